extends SceneTree
## Sets tethers up with no file, as the manual says to, and prints how far each is from right.

const Tether := preload("res://addons/stretcher/tether_3d.gd")


class Lift:
	extends SkeletonModifier3D

	func _process_modification_with_delta(_delta: float) -> void:
		get_skeleton().set_bone_pose_position(0, Vector3(1, 5, 0))


func _skeleton(bones: Array) -> Skeleton3D:
	var skeleton := Skeleton3D.new()
	for bone: String in bones:
		skeleton.add_bone(bone)
	root.add_child(skeleton)
	return skeleton


func _tether(parent: Node3D, target: Node3D, bone := "") -> Tether:
	var tether := Tether.new()
	parent.add_child(tether)
	tether.set_resting_length(2.0)
	tether.set_width_ratio(0.0)
	tether.set_stretch_target(target, bone)
	return tether


func _initialize() -> void:
	await process_frame
	var goal := Node3D.new()
	root.add_child(goal)
	goal.position = Vector3(2, 0, 0)

	var frog := _skeleton(["tongue"])
	var tongue := _tether(frog, goal)
	tongue.bone = "tongue"
	tongue.axis = Tether.Axis.Y
	tongue.set_resting_length(-1.0)

	var cable := _skeleton(["a", "b", "c"])
	var rope := _tether(cable, goal)
	rope.joints = ["a", "b", "c"]
	rope.rope_length = 3.0
	rope.resting_length = 3.0

	var hero := _skeleton(["hand"])
	hero.add_child(Lift.new())
	var band := Node3D.new()
	root.add_child(band)
	hero.skeleton_updated.connect(_tether(band, hero, "hand").pose)
	_tether(goal, hero, "nose")

	for _frame in 3:
		await process_frame
	print("bone ", (frog.get_bone_global_pose(0) * Vector3(0, 2, 0)).distance_to(goal.position))
	print("rope ", cable.get_bone_global_pose(1).origin.distance_to(Vector3(1, -1.00527, 0)))
	print("modified ", (band.transform * Vector3(2, 0, 0)).distance_to(Vector3(1, 5, 0)))
	print("kept ", tongue.resting_length, " ", tongue.width_ratio)
	quit()
