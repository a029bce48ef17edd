@tool
extends RefCounted
## A node, or a bone of a skeleton, so that other code need not tell them apart.

const Place := preload("place.gd")

var node: Node3D
## -1 stands for the node itself.
var bone: int


func _init(of_node: Node3D, of_bone: int = -1) -> void:
	node = of_node
	bone = of_bone


## Gives null for a node that is freed or out of the tree, and for a bone that it lacks.
static func find(candidate: Variant, bone_name: String = "") -> Place:
	if not is_instance_valid(candidate):
		return null
	var found: Node3D = candidate
	if not found.is_inside_tree():
		return null
	if bone_name.is_empty():
		return Place.new(found)
	var skeleton := found as Skeleton3D
	var index := skeleton.find_bone(bone_name) if skeleton else -1
	return Place.new(found, index) if index >= 0 else null


func key() -> Array:
	return [node.get_instance_id(), bone]


## An attachment counts as its bone's child.
func parent() -> Place:
	if bone >= 0:
		return Place.new(node, _skeleton().get_bone_parent(bone))
	var followed := _followed_bone()
	if followed:
		return followed
	var above := null if node.top_level else node.get_parent() as Node3D
	return Place.new(above) if above else null


## Godot moves an attachment only at the end of the frame, so this works it out from the bone.
func world() -> Transform3D:
	if bone >= 0:
		return Place.new(node).world() * _skeleton().get_bone_global_pose(bone)
	var followed := _followed_bone()
	return followed.world() if followed else parent_world() * node.transform


func parent_world() -> Transform3D:
	var above := parent()
	return above.world() if above else Transform3D.IDENTITY


func local() -> Transform3D:
	return _skeleton().get_bone_pose(bone) if bone >= 0 else node.transform


func own_scale() -> Vector3:
	return _skeleton().get_bone_pose_scale(bone) if bone >= 0 else node.scale


func move(position: Vector3) -> void:
	if bone >= 0:
		_skeleton().set_bone_pose_position(bone, position)
	else:
		node.position = position


func shape(rotation: Quaternion, scale: Vector3) -> void:
	if bone >= 0:
		_skeleton().set_bone_pose_rotation(bone, rotation)
		_skeleton().set_bone_pose_scale(bone, scale)
	else:
		node.basis = Basis(rotation) * Basis.from_scale(scale)


func _skeleton() -> Skeleton3D:
	return node as Skeleton3D


func _followed_bone() -> Place:
	var attachment := node as BoneAttachment3D
	if attachment == null or attachment.override_pose or attachment.bone_idx < 0:
		return null
	var skeleton := attachment.get_skeleton()
	return Place.new(skeleton, attachment.bone_idx) if skeleton else null
