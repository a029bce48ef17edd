@tool
extends RefCounted
## Reads the extras that Stretcher writes into a glTF file, as tether.schema.json describes them.

const Place := preload("place.gd")
const Tether := preload("tether_3d.gd")

const VERSION := 1
const AXES := ["X", "Y", "Z", "-X", "-Y", "-Z"]
const NUMBER := "a number"
const LENGTH := "a number above 0"
const SHARE := "a number from 0 to 1"
const FLAG := "true or false"
const VECTOR := "3 numbers"
const ROTATION := "4 numbers"
const PLACE := "the tether_id of a node in the file"
const NODE := "the tether_id of a node in the file that is not a bone"
const BONE := "the tether_id of a bone in the file"
const JOINTS := "the tether_ids of two or more bones of one skeleton"
## What each value must be. A list holds the choices, in the order of their enum.
const KINDS := {
	"target": PLACE,
	"target_offset": VECTOR,
	"up_target": NODE,
	"space": NODE,
	"world_up": ["Y", "Z"],
	"resting_length": LENGTH,
	"width_ratio": NUMBER,
	"width_mode": ["LINEAR", "VOLUME"],
	"flat": FLAG,
	"influence": SHARE,
	"extended": SHARE,
	"axis": AXES,
	"up_axis": AXES,
	"facing": ["FREE", "GROUND"],
	"min_stretch": NUMBER,
	"max_stretch": NUMBER,
	"min_width": NUMBER,
	"max_width": NUMBER,
	"scale_with_parent": FLAG,
	"parent_unit": LENGTH,
	"base_rotation": ROTATION,
	"base_scale": VECTOR,
	"mute": FLAG,
	"keyed": FLAG,
	"joints": JOINTS,
	"rope_length": LENGTH,
	"gravity": VECTOR,
	"floor": NUMBER,
	"pay_out": FLAG,
	"root_joint": BONE,
	"tip_joint": BONE,
	"tip": VECTOR,
}


## Adds a Tether3D for each tether under [param root], and gives a message for each bad one.
## The importer calls this. Call it yourself on a scene that GLTFDocument loads while the game runs.
## [param size] is the scale that the importer has applied to the file's lengths.
## [param rests] is what [method rests_under] gave before the importer could change any skeleton.
static func add_tethers(root: Node, size := 1.0, rests := {}) -> PackedStringArray:
	var found := _extras_under(root)
	var marked: Dictionary[float, Place] = {}
	for place in found:
		var id: Variant = found[place].get("tether_id")
		if _is_number(id):
			var number: float = id
			marked[number] = place
	var problems := PackedStringArray()
	for place in found:
		if not found[place].has("tether"):
			continue
		var values := {}
		var problem := _read(found[place]["tether"], marked, values)
		if not problem and rests and _was_refitted(place, values, found, rests):
			problem = "a bone map or a rest fix has changed its skeleton. Import it without those"
		if problem:
			problems.append('Stretcher: "%s" is left to its keys: %s.' % [place.label(), problem])
			push_warning(problems[-1])
		else:
			_add(root, place, values, size)
	if found.size() > 0:
		_stop_interpolating(root)
	return problems


## Gives the rest pose of each place that has a tether_id: in its parent, and in the scene.
static func rests_under(root: Node) -> Dictionary:
	var rests := {}
	var found := _extras_under(root)
	for place in found:
		rests[found[place].get("tether_id")] = _rests_of(place)
	return rests


static func _rests_of(place: Place) -> Array[Transform3D]:
	var rests: Array[Transform3D] = [place.rest(), place.rest()]
	var above := place.parent()
	while above:
		rests[1] = above.rest() * rests[1]
		above = above.parent()
	return rests


## The extras hold axes and lengths of the file's own bones.
static func _was_refitted(
	own: Place, values: Dictionary, found: Dictionary[Place, Dictionary], rests: Dictionary
) -> bool:
	var used: Array = (
		[own, values.get("target"), values.get("tip_joint")] + values.get("joints", [])
	)
	for place: Place in used.filter(is_instance_valid):
		var now := _rests_of(place)
		var before: Array[Transform3D] = rests.get(found[place].get("tether_id"), now)
		if not (now[0].is_equal_approx(before[0]) and now[1].is_equal_approx(before[1])):
			return true
	return false


## The file's own animation moves nodes on every frame, not on physics ticks. Godot would draw them
## late, at places that a script cannot know.
static func _stop_interpolating(root: Node) -> void:
	for player: AnimationPlayer in root.find_children("*", "AnimationPlayer", false, false):
		for clip in player.get_animation_list():
			var animation := player.get_animation(clip)
			for track in animation.get_track_count():
				var path := animation.track_get_path(track)
				var node := root.get_node_or_null(path) if path.get_subname_count() == 0 else null
				if node:
					node.physics_interpolation_mode = Node.PHYSICS_INTERPOLATION_MODE_OFF


static func _extras_under(root: Node) -> Dictionary[Place, Dictionary]:
	var found: Dictionary[Place, Dictionary] = {}
	for skeleton: Skeleton3D in root.find_children("*", "Skeleton3D", true, false):
		for bone in skeleton.get_bone_count():
			if skeleton.has_bone_meta(bone, "extras"):
				if skeleton.get_bone_meta(bone, "extras") is Dictionary:
					found[Place.new(skeleton, bone)] = skeleton.get_bone_meta(bone, "extras")
	# Godot copies a bone's extras to its attachment, and to the skeleton too.
	var of_bones := found.values()
	for child: Node in [root] + root.find_children("*", "Node3D", true, false):
		var extras: Variant = child.get_meta("extras", false)
		if child is Node3D and extras is Dictionary and extras not in of_bones:
			found[Place.new(child as Node3D)] = extras
	return found


## Fills [param values], or says what is wrong.
static func _read(given: Variant, marked: Dictionary[float, Place], values: Dictionary) -> String:
	var extras: Dictionary = given if given is Dictionary else {}
	if not _is_number(extras.get("version")):
		return "its extras have no version. Export again"
	if extras["version"] != VERSION:
		var message := 'its extras are version %d, not %d. Run "stretcher runtime" again'
		return message % [extras["version"], VERSION]
	for key: String in KINDS:
		var required := key == "resting_length" or (key == "rope_length" and extras.has("joints"))
		if required or extras.has(key):
			values[key] = _value(extras.get(key), KINDS[key], marked)
			if values[key] == null:
				var wanted: String = (
					KINDS[key] if KINDS[key] is String else "one of %s" % [KINDS[key]]
				)
				return '"%s" in its extras must be %s. Export again' % [key, wanted]
	return ""


## Gives null for a value that is not of its kind.
static func _value(given: Variant, kind: Variant, marked: Dictionary[float, Place]) -> Variant:
	if kind is Array:
		var choices: Array = kind
		return choices.find(given) as Variant if given in choices else null
	var list: Array = given if given is Array else []
	var number: float = given if _is_number(given) else NAN
	var value: Variant = null
	if kind == FLAG and given is bool:
		value = given
	elif kind == NUMBER and not is_nan(number):
		value = number
	elif (kind == LENGTH and number > 0.0) or (kind == SHARE and number >= 0.0 and number <= 1.0):
		value = number
	elif marked.has(number) and kind == NODE and marked[number].bone < 0:
		value = marked[number].node
	elif marked.has(number) and (kind == PLACE or (kind == BONE and marked[number].bone >= 0)):
		value = marked[number]
	elif list.all(_is_number):
		var numbers := PackedFloat64Array(list)
		if kind == VECTOR and numbers.size() == 3:
			value = Vector3(numbers[0], numbers[1], numbers[2])
		elif kind == ROTATION and numbers.size() == 4:
			value = Quaternion(numbers[0], numbers[1], numbers[2], numbers[3])
		elif kind == JOINTS and numbers.size() > 1:
			value = _joints(numbers, marked)
	return value


static func _joints(ids: PackedFloat64Array, marked: Dictionary[float, Place]) -> Variant:
	var joints: Array[Place] = []
	for id in ids:
		if not marked.has(id) or marked[id].bone < 0 or marked[id].node != marked[ids[0]].node:
			return null
		joints.append(marked[id])
	return joints


static func _add(root: Node, place: Place, values: Dictionary, size: float) -> void:
	var tether := Tether.new()
	tether.name = (place.label() + " Tether").validate_node_name()
	tether.space = root as Node3D
	tether.use_floor = values.has("floor")
	tether.floor_height = values.get("floor", 0.0) * size
	tether.use_base_rotation = values.has("base_rotation")
	tether.use_base_scale = values.has("base_scale")
	for key: String in values:
		if key not in ["target", "joints", "floor", "root_joint", "tip_joint"]:
			tether.set(key, values[key])
	tether.resting_length *= size
	tether.rope_length *= size
	tether.target_offset *= size
	tether.tip *= size
	for key: String in ["root_joint", "tip_joint"]:
		if values.has(key) and values.has("tip_joint"):
			var joint: Place = values[key]
			tether.end_skeleton = joint.node as Skeleton3D
			tether.end_joints.append(joint.label())
	if values.has("target"):
		var target: Place = values["target"]
		tether.target = target.node
		tether.target_bone = target.label() if target.bone >= 0 else ""
	var parent := place.node
	for joint: Place in values.get("joints", []):
		tether.joints.append(joint.label())
		parent = joint.node
	if place.bone >= 0 and not tether.joints:
		tether.bone = place.label()
	parent.add_child(tether, true)
	tether.owner = root


static func _is_number(value: Variant) -> bool:
	return (value is float or value is int) and abs(value) < Tether.TOO_LARGE
