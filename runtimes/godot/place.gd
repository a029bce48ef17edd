@tool
extends RefCounted
## A node, or a bone of a skeleton, so that other code need not tell them apart.

const Place := preload("place.gd")

var node: Node3D
## -1 stands for the node itself.
var bone: int
## What its world transform is worked out from. It is null where Godot's own is right.
var above: Place

var _skeleton: Skeleton3D
var _attachment: BoneAttachment3D
var _is_modified := false
var _modified: Transform3D


func _init(of_node: Node3D, of_bone: int = -1) -> void:
	node = of_node
	bone = of_bone
	if bone >= 0:
		_skeleton = node as Skeleton3D
		above = Place.new(node)
	elif _followed_bone():
		_attachment = node as BoneAttachment3D
		above = _followed_bone()
	else:
		# Godot moves an attachment at the end of a frame, and interpolates at the start of one.
		var holder := parent()
		if holder and (holder.above or not node.is_physics_interpolated()):
			above = holder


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


func label() -> String:
	return _skeleton.get_bone_name(bone) if _skeleton else String(node.name)


## An attachment counts as its bone's child.
func parent() -> Place:
	if _skeleton:
		return Place.new(node, _skeleton.get_bone_parent(bone))
	if _attachment:
		return above
	var holder := null if node.top_level else node.get_parent() as Node3D
	return Place.new(holder) if holder else null


## Gives where it is drawn: between physics ticks, and after a skeleton's modifiers.
func world() -> Transform3D:
	if above == null:
		return node.get_global_transform_interpolated()
	if _skeleton:
		return above.world() * (_modified if _is_modified else _skeleton.get_bone_global_pose(bone))
	if _attachment:
		above.bone = maxi(_attachment.bone_idx, 0)
		return above.world()
	return above.world() * node.transform


## A skeleton shows its modified pose only while it emits skeleton_updated.
func note_modified(skeleton: Skeleton3D) -> void:
	if skeleton == _skeleton:
		_is_modified = true
		_modified = skeleton.get_bone_global_pose(bone)
	elif above:
		above.note_modified(skeleton)


## Gives its local transform with no pose.
func rest() -> Transform3D:
	if _skeleton:
		return _skeleton.get_bone_rest(bone)
	return Transform3D.IDENTITY if _attachment else node.transform


func _followed_bone() -> Place:
	var attachment := node as BoneAttachment3D
	if attachment == null or attachment.override_pose:
		return null
	var skeleton := attachment.get_parent() as Skeleton3D
	if attachment.use_external_skeleton:
		skeleton = attachment.get_node_or_null(attachment.external_skeleton) as Skeleton3D
	var index := skeleton.find_bone(attachment.bone_name) if skeleton else -1
	return Place.new(skeleton, index) if index >= 0 else null
