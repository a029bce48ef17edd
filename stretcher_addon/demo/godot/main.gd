extends Node2D
## Plays the demo, and lets the mouse drag a tether's target. Nothing here poses a tether.

const RING := 14.0

var _tethers: Array[Tether3D] = []
var _dragged: Tether3D
var _plane: Plane
var _mouse: Vector2
var _home: Vector3

@onready var _camera: Camera3D = $Camera
@onready var _player: AnimationPlayer = $Demo/AnimationPlayer


func _ready() -> void:
	for node in $Demo.find_children("*", "Node"):
		var tether := node as Tether3D
		if tether and tether.target and not tether.keyed:
			_tethers.append(tether)
	var clip := _player.get_animation_list()[0]
	_player.get_animation(clip).loop_mode = Animation.LOOP_LINEAR
	_player.play(clip)


## This runs after the animation, so the mouse wins, and before the tethers.
func _process(_delta: float) -> void:
	if _dragged:
		var origin := _camera.project_ray_origin(_mouse)
		var hit: Variant = _plane.intersects_ray(origin, _camera.project_ray_normal(_mouse))
		if hit != null:
			var point: Vector3 = hit
			_handle(_dragged).global_position += point - _end(_dragged)
	queue_redraw()


func _draw() -> void:
	for tether in _tethers:
		var colour := Color.GOLD if _dragged and tether.target == _dragged.target else Color.WHITE
		draw_circle(_camera.unproject_position(_end(tether)), RING, colour, false, 1.5, true)


func _unhandled_input(event: InputEvent) -> void:
	var mouse := event as InputEventMouse
	if mouse:
		_mouse = mouse.position
	var button := event as InputEventMouseButton
	if button and button.button_index == MOUSE_BUTTON_LEFT:
		_let_go()
		if button.pressed:
			_grab()
	if event.is_action_pressed("ui_select"):
		_player.speed_scale = 1.0 - _player.speed_scale


func _grab() -> void:
	var nearest := 3.0 * RING
	for tether in _tethers:
		var distance := _camera.unproject_position(_end(tether)).distance_to(_mouse)
		if distance < nearest:
			nearest = distance
			_dragged = tether
	if _dragged:
		var on_ground := _dragged.facing == Tether3D.Facing.GROUND or _dragged.target is Skeleton3D
		_plane = Plane(Vector3.UP if on_ground else _camera.global_basis.z, _end(_dragged))
		_home = _handle(_dragged).position


func _let_go() -> void:
	if _dragged:
		_handle(_dragged).position = _home
	_dragged = null


## A bone is dragged by its whole character.
func _handle(tether: Tether3D) -> Node3D:
	return tether.target.get_parent_node_3d() if tether.target is Skeleton3D else tether.target


func _end(tether: Tether3D) -> Vector3:
	var world := tether.target.global_transform
	var skeleton := tether.target as Skeleton3D
	if skeleton and tether.target_bone:
		world *= skeleton.get_bone_global_pose(skeleton.find_bone(tether.target_bone))
	return world * tether.target_offset
