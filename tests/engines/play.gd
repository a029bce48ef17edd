extends SceneTree
## Plays the runs in runs.json, as tests/support/engines.py describes them, and writes seen.json.
## Places are read from Godot's own transforms, after each whole frame.

const Extras := preload("res://addons/stretcher/extras.gd")
const Tether := preload("res://addons/stretcher/tether_3d.gd")

var scene: Node3D
var player: AnimationPlayer
var watched: Array
var seen: Dictionary


func _initialize() -> void:
	await process_frame
	var answers := []
	for run: Dictionary in JSON.parse_string(FileAccess.get_file_as_string("res://runs.json")):
		seen = {"frames": [], "problems": [], "keys": 0}
		_load(run.path)
		watched = run.watch.map(_find)
		for step: Array in run.steps:
			await callv("_" + step[0], step.slice(1))
		answers.append(seen)
		scene.free()
	FileAccess.open("res://seen.json", FileAccess.WRITE).store_string(JSON.stringify(answers))
	quit()


func _load(path: String) -> void:
	if path.begins_with("res://"):
		scene = load(path).instantiate()
	else:
		var document := GLTFDocument.new()
		var state := GLTFState.new()
		document.append_from_file(path, state)
		scene = document.generate_scene(state)
		seen.problems = Extras.add_tethers(scene)
	root.add_child(scene)
	player = scene.find_child("AnimationPlayer")
	for clip in player.get_animation_list() if player else PackedStringArray():
		for track in player.get_animation(clip).get_track_count():
			seen.keys += player.get_animation(clip).track_get_key_count(track)


## Gives a node and a bone, or -1. Godot puts a number after a name that repeats,
## and makes a bone of an armature that hangs from a bone.
func _find(path: String) -> Array:
	var place := [scene, -1]
	for part in path.split("/", false):
		var above: Node = place[0]
		var found := []
		for skeleton: Node in [above] + above.find_children("*", "Skeleton3D", true, false):
			if skeleton is Skeleton3D and skeleton.find_bone(part) >= 0:
				found.append([skeleton, skeleton.find_bone(part)])
		for pattern: String in [part, part + "?"]:
			for node in above.find_children(pattern, "Node3D", true, false):
				found.append([node, -1])
		place = found[0]
	return place


func _tether(path: String) -> Tether:
	var place := _find(path)
	var bone: String = place[0].get_bone_name(place[1]) if place[1] >= 0 else ""
	var nodes: Array = place[0].get_children()
	for skeleton: Node in place[0].find_children("*", "Skeleton3D", false, false):
		nodes += skeleton.get_children()
	return nodes.filter(func(node: Node) -> bool: return node is Tether and node.bone == bone)[0]


func _frames(count: float) -> void:
	for _frame in int(count):
		await process_frame
		var rows := []
		for place: Array in watched:
			var world: Transform3D = place[0].global_transform
			if place[1] >= 0:
				world *= place[0].get_bone_global_pose(place[1])
			for column: Vector3 in [world.basis.x, world.basis.y, world.basis.z, world.origin]:
				rows += [column.x, column.y, column.z]
		seen.frames.append(rows)


func _play(clip: String, fade: float) -> void:
	player.play(clip, fade)


func _seek(clip: String, seconds: Array) -> void:
	player.play(clip, 0.0)
	player.pause()
	for second: float in seconds:
		player.seek(second, true)
		await _frames(1)


func _place(path: String, at: Array) -> void:
	if not scene.find_child(path.get_file(), true, false):
		var node := Node3D.new()
		node.name = path
		scene.add_child(node)
	_find(path)[0].position = Vector3(at[0], at[1], at[2])


func _carry(at: Array, yaw: float, size: float) -> void:
	var turned := Basis(Vector3.UP, yaw).scaled(Vector3.ONE * size)
	scene.transform = Transform3D(turned, Vector3(at[0], at[1], at[2]))


func _destroy(path: String) -> void:
	_find(path)[0].free()


func _by_hand(path: String) -> void:
	var tether := Tether.new()
	tether.facing = Tether.Facing.GROUND
	tether.flat = true
	_find(path)[0].add_child(tether)


func _to_keys(path: String) -> void:
	_tether(path).keyed = true


func _set_to(path: String, setting: String, value: Variant) -> void:
	_tether(path).set(setting, value)


func _tell(path: String, method: String, arguments: Array) -> void:
	if arguments and arguments[0] is String:
		arguments = [_find(arguments[0])[0]]
	_tether(path).callv(method, arguments)
