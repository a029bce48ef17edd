class_name Tether3D
extends "settings.gd"
## Makes a node or a bone face a target and stretch to reach it, or hangs a rope to one.
##
## The importer adds one for each tether of a glTF file. To set one up by hand, add it as a child of
## the node or skeleton, and give it a target. It runs after the animation and after other scripts,
## and again after the modifiers of a skeleton that carries one of its ends.

const Aim := preload("aim.gd")
const Links := preload("links.gd")
const Posed := preload("posed.gd")
const Rope := preload("rope.gd")
const Straight := preload("straight.gd")
const Watch := preload("watch.gd")

const LATE := 1000

## The tethers in the tree, and the same by the key of each place that they pose.
static var _all: Dictionary[Tether3D, bool] = {}
static var _posers: Dictionary[Array, Tether3D] = {}
## It grows whenever the order of tethers may have changed.
static var _version := 0

var _links: Links
var _ordered_at := -1
## The tethers that move what this one reads, each after those that it needs itself.
var _needs: Array[Tether3D] = []
var _is_circular := false
## Null while it holds its pose.
var _aim: Aim
## Null unless the last frame found nothing to do.
var _resting: Watch
var _posed_frame := -1
var _rope := Rope.new()
var _start := Quaternion.IDENTITY
var _said := ""


func _init() -> void:
	process_priority = LATE


func _enter_tree() -> void:
	_all[self] = true
	_is_linked = false
	if get_parent() is Node3D and get_parent() is not Skeleton3D:
		# It is posed on every frame, so Godot must not blend those poses again.
		get_parent().physics_interpolation_mode = PHYSICS_INTERPOLATION_MODE_OFF


func _exit_tree() -> void:
	_all.erase(self)
	_withdraw()


func _process(_delta: float) -> void:
	if not _is_linked or _ordered_at != _version:
		_order()
	for need in _needs:
		if need._posed_frame != Engine.get_process_frames():
			need._posed_frame = Engine.get_process_frames()
			need._update()
	if _is_changed or _resting == null or not _resting.is_unchanged():
		_update()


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
	if is_inside_tree():
		if not _is_linked or _ordered_at != _version:
			_order()
		for need in _needs:
			need._update()
		_update()


func _update() -> void:
	if not _is_linked or _ordered_at != _version:
		_order()
	_resting = null
	var posed := _links.posed
	if posed == null:
		return
	if keyed:
		_links.release()
		return
	var was_animated := posed.note_animation()
	var is_due := _aim and (_aim.look() or _is_changed or (was_animated and not joints))
	if is_due:
		if not joints:
			_note_base(posed)
		if _solve(posed):
			_links.show(posed.next, tip)
			return
	# A held pose is written again where the animation has written over it.
	if (
		(was_animated or (_links.end_joints and _links.end_joints.note_animation()))
		and posed.is_held
	):
		_links.show(posed.held, tip)
	elif _aim and not is_due and _links.watch.is_complete:
		_resting = _links.watch
		_resting.remember()


func _note_base(posed: Posed) -> void:
	if not use_base_scale:
		use_base_scale = true
		base_scale = posed.own_scale()
	if use_base_rotation:
		_start = base_rotation.normalized()
	elif posed.was_shaped():
		_start = Straight.rotation_in(self, posed.local().basis)


## Fills the next pose, unless the settings or the scene allow none.
func _solve(posed: Posed) -> bool:
	_is_changed = false
	if not (resting_length > 0.0 and is_finite(resting_length + width_ratio)):
		return false
	if joints:
		return _aim.measure(self, Vector3.ZERO) and _rope.solve(self, _aim, posed.next)
	var held := posed.held.rotations[0] if posed.is_held else _start
	return (
		_aim.measure(self, posed.local().origin)
		and Straight.solve(self, _aim, _start, held, posed.next)
	)


func _on_skeleton_updated(skeleton: Skeleton3D) -> void:
	if _is_linked and _ordered_at == _version:
		for need in _needs:
			need._follow_modifiers(skeleton)
		_follow_modifiers(skeleton)


func _follow_modifiers(skeleton: Skeleton3D) -> void:
	if not _is_linked:
		return
	_links.note_modified(skeleton)
	if _aim and _links.posed.is_held and (_aim.look() or _is_changed) and _solve(_links.posed):
		_is_changed = _links.show_late(skeleton, tip)


## Links the tethers that have changed, and finds those that this one needs.
func _order() -> void:
	if not _is_linked:
		for tether in _all:
			if not tether._is_linked:
				tether._link()
	_ordered_at = _version
	_resting = null
	_needs.clear()
	_is_circular = false
	_gather(self, {})
	if _is_circular:
		_say("holds its pose: it moves its own target")
	_aim = null if mute or keyed or _is_circular else _links.aim
	for tether: Tether3D in _needs + [self]:
		for skeleton in tether._links.skeletons:
			_watch_modifiers(skeleton)


func _gather(tether: Tether3D, seen: Dictionary) -> void:
	if tether.mute or tether.keyed:
		return
	var links := tether._links
	for key: Array in links.turners + links.movers:
		var poser: Tether3D = _posers.get(key)
		# A straight tether leaves its own origin where it is.
		if (
			poser == null
			or not (poser.joints or key in links.turners or key != poser._links.keys[0])
		):
			continue
		if poser == self:
			_is_circular = true
		elif poser not in seen:
			seen[poser] = true
			_gather(poser, seen)
			_needs.append(poser)


func _link() -> void:
	_withdraw()
	_links = Links.new(self, _links)
	_is_linked = true
	_is_changed = true
	for key in _links.keys:
		_posers[key] = self
	if _links.problem and not keyed:
		_say(_links.problem)
	for node: Variant in [target, up_target, space, end_skeleton, get_parent()]:
		if is_instance_valid(node):
			var watched: Node = node
			_watch(watched.tree_entered)
			_watch(watched.tree_exiting)
			var skeleton := watched as Skeleton3D
			if skeleton:
				_watch(skeleton.bone_list_changed)


func _withdraw() -> void:
	_version += 1
	if _links:
		for key in _links.keys:
			if _posers.get(key) == self:
				_posers.erase(key)


func _watch_modifiers(skeleton: Skeleton3D) -> void:
	_watch(skeleton.child_order_changed)
	var follow := _on_skeleton_updated.bind(skeleton)
	var has_modifiers := skeleton.get_children().any(is_instance_of.bind(SkeletonModifier3D))
	if has_modifiers and not skeleton.skeleton_updated.is_connected(follow):
		skeleton.skeleton_updated.connect(follow)


func _watch(event: Signal) -> void:
	if not event.is_connected(_unlink):
		event.connect(_unlink)


func _unlink() -> void:
	_is_linked = false


func _say(problem: String) -> void:
	if problem != _said:
		_said = problem
		push_warning("%s %s." % [_label(), problem])


func _label() -> String:
	return 'Stretcher: "%s"' % (get_path() if is_inside_tree() else NodePath(name))
