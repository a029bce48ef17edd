extends "posed.gd"
## A node that a tether turns and scales.

var _node: Node3D


func _init(node: Node3D) -> void:
	super(1)
	_node = node


func local() -> Transform3D:
	return _node.transform


func own_scale() -> Vector3:
	return _node.scale


func note_animation() -> bool:
	if is_held and _node.transform == _shown[0]:
		return false
	var now := _node.basis
	if not (is_held and now.get_scale().is_equal_approx(_shown[0].basis.get_scale())):
		_keyed.scales[0] = now.get_scale()
	if now.determinant() != 0.0:
		if not (
			is_held and now.orthonormalized().is_equal_approx(_shown[0].basis.orthonormalized())
		):
			_keyed.rotations[0] = now.get_rotation_quaternion()
	return true


func show_late(pose: Pose, _updating: Skeleton3D) -> bool:
	show(pose)
	return false


## A node's own rotation is kept as Euler angles, which are coarse near gimbal lock.
func _write(pose: Pose) -> void:
	_node.basis = Basis(pose.rotations[0]) * Basis.from_scale(pose.scales[0])


func _remember() -> void:
	_shown[0] = _node.transform
