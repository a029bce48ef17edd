extends SceneTree
## Sets a scene up as runs.json says, and writes each mesh's vertices on each frame to seen.json.
## They are skinned with the matrices that the renderer holds when it draws.

var scene: Node3D
var seen := {}


class Turn:
	extends SkeletonModifier3D

	var bone: String
	var angle := 0.0

	func _process_modification_with_delta(delta: float) -> void:
		angle += 3.0 * delta
		var index := get_skeleton().find_bone(bone)
		var turned := (
			get_skeleton().get_bone_pose_rotation(index) * Quaternion(Vector3.RIGHT, angle)
		)
		get_skeleton().set_bone_pose_rotation(index, turned)


class Runner:
	extends Node

	var speed: float

	func _physics_process(delta: float) -> void:
		get_parent().position.x += speed * delta


func _initialize() -> void:
	var run: Dictionary = JSON.parse_string(FileAccess.get_file_as_string("res://runs.json"))
	scene = load(run.path).instantiate()
	root.add_child(scene)
	await process_frame
	for step: Array in run.steps:
		callv("_" + step[0], step.slice(1))
	await RenderingServer.frame_pre_draw
	for _frame in int(run.frames):
		await RenderingServer.frame_pre_draw
		for mesh: MeshInstance3D in scene.find_children("*", "MeshInstance3D", true, false):
			seen.get_or_add(mesh.name, []).append(_vertices(mesh))
	FileAccess.open("res://seen.json", FileAccess.WRITE).store_string(JSON.stringify(seen))
	quit()


func _vertices(mesh: MeshInstance3D) -> Array:
	var arrays := mesh.mesh.surface_get_arrays(0)
	var world := mesh.get_global_transform_interpolated()
	var skin := mesh.get_skin_reference()
	var numbers := []
	for index: int in arrays[Mesh.ARRAY_VERTEX].size():
		var rest: Vector3 = arrays[Mesh.ARRAY_VERTEX][index]
		var point := Vector3.ZERO if skin else rest
		for slot in range(4 * index, 4 * index + 4) if skin else []:
			var bone: int = arrays[Mesh.ARRAY_BONES][slot]
			var matrix := RenderingServer.skeleton_bone_get_transform(skin.get_skeleton(), bone)
			point += matrix * rest * arrays[Mesh.ARRAY_WEIGHTS][slot]
		point = world * point
		numbers.append_array([point.x, point.y, point.z])
	return numbers


func _play(clip: String) -> void:
	scene.find_child("AnimationPlayer").play(clip)


func _run(name: String, speed: float) -> void:
	var runner := Runner.new()
	runner.speed = speed
	scene.find_child(name).add_child(runner)


func _turn(bone: String) -> void:
	for skeleton: Skeleton3D in scene.find_children("*", "Skeleton3D", true, false):
		if skeleton.find_bone(bone) >= 0:
			var turn := Turn.new()
			turn.bone = bone
			skeleton.add_child(turn)
