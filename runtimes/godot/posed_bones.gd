extends "posed.gd"
## Bones of one skeleton that a tether poses.

## Two skeletons with modifiers could otherwise update each other for ever.
const MOST_UPDATES := 4

var _skeleton: Skeleton3D
var _bones: PackedInt32Array
var _moves: bool
var _frame := -1
var _updates := 0


## Without [param moves], their positions are left alone.
func _init(skeleton: Skeleton3D, bones: PackedInt32Array, moves: bool) -> void:
	super(bones.size())
	_skeleton = skeleton
	_bones = bones
	_moves = moves


func local() -> Transform3D:
	return _skeleton.get_bone_pose(_bones[0])


func own_scale() -> Vector3:
	return _skeleton.get_bone_pose_scale(_bones[0])


func note_animation() -> bool:
	var first := 0
	var count := _bones.size()
	while is_held and first < count and _skeleton.get_bone_pose(_bones[first]) == _shown[first]:
		first += 1
	var skeleton := _skeleton
	var positions := held.positions
	var rotations := held.rotations
	var scales := held.scales
	var is_new := not is_held
	for index in range(first, count):
		var bone := _bones[index]
		var position := skeleton.get_bone_pose_position(bone)
		var rotation := skeleton.get_bone_pose_rotation(bone)
		var scale := skeleton.get_bone_pose_scale(bone)
		if is_new or position != positions[index]:
			_keyed.positions[index] = position
		if is_new or rotation != rotations[index]:
			_keyed.rotations[index] = rotation
		if is_new or scale != scales[index]:
			_keyed.scales[index] = scale
	return first < count


## A skeleton with modifiers takes back what is written during its own update.
func show_late(pose: Pose, updating: Skeleton3D) -> bool:
	if updating == _skeleton:
		_write(pose)
		for bone in _skeleton.get_bone_count():
			_skeleton.get_bone_global_pose(bone)  # The skin takes only what has been read.
		for index in _skeleton.get_child_count():
			var attachment := _skeleton.get_child(index) as BoneAttachment3D
			if attachment and not attachment.override_pose:
				attachment.on_skeleton_update()
		return true
	_updates = _updates + 1 if _frame == Engine.get_process_frames() else 1
	_frame = Engine.get_process_frames()
	if _updates <= MOST_UPDATES:
		show(pose)
		_skeleton.advance(0.0)  # Or a second update would leave its own modifiers out.
	return _updates > MOST_UPDATES


func _write(pose: Pose) -> void:
	var positions := pose.positions
	var rotations := pose.rotations
	var scales := pose.scales
	for index in _bones.size():
		var bone := _bones[index]
		if _moves:
			_skeleton.set_bone_pose_position(bone, positions[index])
		_skeleton.set_bone_pose_rotation(bone, rotations[index])
		_skeleton.set_bone_pose_scale(bone, scales[index])


func _remember() -> void:
	for index in _bones.size():
		_shown[index] = _skeleton.get_bone_pose(_bones[index])
