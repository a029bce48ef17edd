extends SceneTree
## Times each run in runs.json on 100 instances, and writes the results to seen.json.

const Extras := preload("res://addons/stretcher/extras.gd")
const COUNT := 100
const FRAMES := 120


func _initialize() -> void:
	var results := []
	for run: Dictionary in JSON.parse_string(FileAccess.get_file_as_string("res://runs.json")):
		results.append(await _measure(run))
	FileAccess.open("res://seen.json", FileAccess.WRITE).store_string(JSON.stringify(results))
	quit()


func _measure(run: Dictionary) -> Dictionary:
	var packed: PackedScene = load("res://%s" % run.file)
	var holder := Node.new()
	for _index in COUNT:
		var scene := packed.instantiate()
		holder.add_child(scene)
		if run.live:
			Extras.add_tethers(scene)
	root.add_child(holder)
	for player: AnimationPlayer in holder.find_children("*", "AnimationPlayer", true, false):
		player.play("Scene")
	await _frames(10)
	for player: AnimationPlayer in holder.find_children("*", "AnimationPlayer", true, false):
		player.active = run.plays
	await _frames(2)
	var objects := _objects_made()
	var start := Time.get_ticks_usec()
	await _frames(FRAMES)
	var result := {"ms": (Time.get_ticks_usec() - start) / 1000.0 / FRAMES}
	result.made = float(_objects_made() - objects - _objects_in_waiting()) / FRAMES / COUNT
	result.gap = _gap(holder.get_child(COUNT - 1))
	holder.free()
	return result


func _frames(count: int) -> void:
	for _frame in count:
		await process_frame


## An instance ID holds a serial number above its lowest 24 bits.
func _objects_made() -> int:
	return (RefCounted.new().get_instance_id() >> 24) & 0xFFFFFFFF


## Each await makes one, as does the count itself.
func _objects_in_waiting() -> int:
	return FRAMES + 2


func _gap(scene: Node) -> float:
	var target: Node3D = scene.find_child("Target")
	var skeleton: Skeleton3D = scene.find_child("Skeleton3D")
	if skeleton:
		var tip := skeleton.get_bone_global_pose(skeleton.find_bone("Tip")).origin
		return target.global_position.distance_to(skeleton.global_transform * tip)
	var band: Node3D = scene.find_child("Band")
	return target.global_position.distance_to(band.global_transform * Vector3(2, 0, 0))
