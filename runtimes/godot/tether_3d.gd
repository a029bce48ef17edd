class_name Tether3D
extends "settings.gd"
## Makes a node or a bone face a target and stretch to reach it, or hangs a rope to one.
##
## The importer adds one for each tether of a glTF file. To set one up by hand, add it as a child of
## the node or skeleton, and give it a target. It runs after the animation and after other scripts.

const Aim := preload("aim.gd")
const Place := preload("place.gd")
const Pose := preload("pose.gd")
const Rope := preload("rope.gd")
const Straight := preload("straight.gd")

const LATE := 1000
const Y_TO_Z := Basis(Vector3(1, 0, 0), Vector3(0, 0, 1), Vector3(0, -1, 0))

## The tethers in the tree, by the key of each place that they pose.
static var _posers: Dictionary[Array, Tether3D] = {}
static var _waiting: Array[Tether3D] = []
static var _round := 0
static var _round_frame := -1

@export_group("Ends")
## The bone to pose, when the parent is a skeleton.
@export var bone := "":
	set(value):
		bone = value
		_enrol()
## Once it is freed or out of the tree, the pose is held.
@export var target: Node3D
## The bone to reach, when the target is a skeleton.
@export var target_bone := ""
## The point to reach, in the target's own space.
@export var target_offset := Vector3.ZERO
## The node that [member up_axis] leans toward.
@export var up_target: Node3D

var _places: Array[Place] = []
var _enrolled_joints := PackedStringArray()
var _held: Array[Pose] = []
var _written := Basis(Vector3.ZERO, Vector3.ZERO, Vector3.ZERO)
var _start := Quaternion.IDENTITY
var _last_round := -1
var _is_circular := false
var _said := ""


func _init() -> void:
	process_priority = LATE


func _enter_tree() -> void:
	_enrol()


func _exit_tree() -> void:
	_withdraw()


func _process(_delta: float) -> void:
	if _round_frame != Engine.get_process_frames():
		_round_frame = Engine.get_process_frames()
		_round += 1
	_visit()


## Reaches for a node, or one of its bones, and wakes. With null the pose is held.
func set_stretch_target(node: Node3D, bone_name := "", offset := Vector3.ZERO) -> void:
	target = node
	target_bone = bone_name
	target_offset = offset
	if node:
		wake()


func set_resting_length(length: float) -> void:
	if length > 0.0 and length < TOO_LARGE:
		resting_length = length
	else:
		push_error("%s: the resting length must be above 0." % _label())


func set_width_ratio(ratio: float) -> void:
	if absf(ratio) < TOO_LARGE:
		width_ratio = ratio
	else:
		push_error("%s: the width ratio must be a number." % _label())


## Holds the pose.
func sleep() -> void:
	mute = true


## Follows the target again. A tether that was left to its keys is taken over.
func wake() -> void:
	mute = false
	keyed = false


## Poses it now, after the tethers that move it. Each frame does this by itself.
func pose() -> void:
	_round += 1
	_visit()
	_round += 1


func _visit() -> void:
	if _last_round == _round:
		return
	if self in _waiting:
		for member: Tether3D in _waiting.slice(_waiting.find(self)):
			member._is_circular = true
		return
	if joints != _enrolled_joints or _places.is_empty():
		_enrol()
	var end := Place.find(target, target_bone)
	if keyed:
		_held = []
	elif _places.is_empty():
		_say("has nothing to pose. Make it a child of a Node3D, or of the skeleton with its bones")
	elif end == null and Place.find(target):
		_say('holds its pose: its target has no bone "%s"' % target_bone)
	elif end and not mute:
		_follow(end)
	_last_round = _round
	# A held pose is written too, since the animation may have written over it.
	for index in _held.size():
		if joints:
			_places[index].move(_held[index].position)
		_places[index].shape(_held[index].rotation, _held[index].scale)
	if _held:
		_written = _places[0].local().basis


func _follow(end: Place) -> void:
	var up := Place.find(up_target)
	_is_circular = false
	_waiting.append(self)
	_visit_movers(_places[0].parent(), true)
	_visit_movers(end, target_offset != Vector3.ZERO)
	_visit_movers(up, false)
	_waiting.pop_back()
	if _is_circular:
		_say("holds its pose: it moves its own target")
		return
	var poses := _solve(_aim(end, up))
	if poses and poses.all(func(item: Pose) -> bool: return item.is_sound()):
		_held = poses


## A straight tether leaves its own origin where it is, so it matters only if [param turns].
func _visit_movers(place: Place, turns: bool) -> void:
	while place:
		var poser: Tether3D = _posers.get(place.key())
		if poser and (turns or poser.joints):
			poser._visit()
		place = place.parent()
		turns = true


func _aim(end: Place, up: Place) -> Aim:
	var to_space := Transform3D(Y_TO_Z if world_up == WorldUp.Y else Basis.IDENTITY, Vector3.ZERO)
	var root := Place.find(space)
	if root:
		var placed := root.world()
		if placed.basis.determinant() == 0.0:
			return null
		to_space *= placed.affine_inverse()
	var above := to_space * _places[0].parent_world()
	var aim := Aim.new()
	aim.frame = above.basis
	aim.origin = above.origin if joints else above * _places[0].local().origin
	aim.offset = to_space * (end.world() * target_offset) - aim.origin
	var is_weightless := gravity.length() <= NO_DIRECTION
	aim.down = Vector3(0, 0, -1) if is_weightless else (to_space.basis * gravity).normalized()
	if up:
		aim.has_up = true
		aim.up = to_space * up.world().origin - aim.origin
	return (
		aim if absf(aim.frame.determinant()) > 0.0 and (aim.offset + aim.up).is_finite() else null
	)


## Gives no poses where the settings or the scene allow none.
func _solve(aim: Aim) -> Array[Pose]:
	if aim == null or not resting_length > 0.0 or not is_finite(resting_length + width_ratio):
		return []
	if joints:
		if joints.size() > 1 and rope_length > 0.0 and aim.down.is_finite():
			return Rope.solve(self, aim)
		return []
	if not use_base_scale:
		use_base_scale = true
		base_scale = _places[0].own_scale()
	if use_base_rotation:
		_start = base_rotation.normalized()
	elif _places[0].local().basis != _written:
		_start = Straight.rotation_in(self, _places[0].local().basis)
	return [Straight.solve(self, aim, _start, _held[0].rotation if _held else _start)]


func _enrol() -> void:
	if not is_inside_tree():
		return
	_withdraw()
	_enrolled_joints = joints.duplicate()
	for bone_name in joints if joints else PackedStringArray([bone]):
		_places.append(Place.find(get_parent() as Node3D, bone_name))
	if null in _places:
		_places.clear()
	if _held.size() != _places.size():
		_held = []
	for place in _places:
		_posers[place.key()] = self


func _withdraw() -> void:
	for place in _places:
		if _posers.get(place.key()) == self:
			_posers.erase(place.key())
	_places.clear()


func _say(problem: String) -> void:
	if problem != _said:
		_said = problem
		push_warning("%s %s." % [_label(), problem])


func _label() -> String:
	return 'Stretcher: "%s"' % (get_path() if is_inside_tree() else NodePath(name))
