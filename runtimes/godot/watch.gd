extends RefCounted
## Tells that a tether is still at rest. Calls cost more than the reading, so this takes one.

const Place := preload("place.gd")

## An attachment may change its bone, which this would miss.
var is_complete := true

## Each list is followed by what was last seen of it: worlds, local transforms, and bones' poses.
var _roots: Array[Node3D] = []
var _worlds: Array[Transform3D] = []
var _nodes: Array[Node3D] = []
var _locals: Array[Transform3D] = []
var _skeletons: Array[Skeleton3D] = []
var _bones := PackedInt32Array()
var _poses: Array[Transform3D] = []


## Watches all that [method Place.world] reads.
func add_world(place: Place) -> void:
	if place.above:
		is_complete = is_complete and place.node is not BoneAttachment3D
		add_own(place)
		add_world(place.above)
	elif place.node not in _roots:
		_roots.append(place.node)
		_worlds.append(Transform3D.IDENTITY)


## Watches a node's local transform, or a bone's in its skeleton.
func add_own(place: Place) -> void:
	if place.bone >= 0:
		_skeletons.append(place.node as Skeleton3D)
		_bones.append(place.bone)
		_poses.append(Transform3D.IDENTITY)
	elif place.node not in _nodes:
		_nodes.append(place.node)
		_locals.append(Transform3D.IDENTITY)


func remember() -> void:
	for index in _roots.size():
		_worlds[index] = _roots[index].get_global_transform_interpolated()
	for index in _nodes.size():
		_locals[index] = _nodes[index].transform
	for index in _bones.size():
		_poses[index] = _skeletons[index].get_bone_global_pose(_bones[index])


func is_unchanged() -> bool:
	var index := 0
	for root in _roots:
		if root.get_global_transform_interpolated() != _worlds[index]:
			return false
		index += 1
	index = 0
	for node in _nodes:
		if node.transform != _locals[index]:
			return false
		index += 1
	index = 0
	for skeleton in _skeletons:
		if skeleton.get_bone_global_pose(_bones[index]) != _poses[index]:
			return false
		index += 1
	return true
