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
}


## Adds a Tether3D for each tether under [param root], and gives a message for each bad one.
## The importer calls this. Call it yourself on a scene that GLTFDocument loads while the game runs.
## [param size] is the scale that the importer has applied to the file's lengths.
static func add_tethers(root: Node, size := 1.0) -> PackedStringArray:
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
		if problem:
			problems.append('Stretcher: "%s" is left to its keys: %s.' % [_name_of(place), problem])
			push_warning(problems[-1])
		else:
			_add(root, place, values, size)
	return problems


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
	elif marked.has(number) and (kind == PLACE or (kind == NODE and marked[number].bone < 0)):
		value = marked[number] as Variant if kind == PLACE else marked[number].node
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
	tether.name = (_name_of(place) + " Tether").validate_node_name()
	tether.space = root as Node3D
	tether.use_floor = values.has("floor")
	tether.floor_height = values.get("floor", 0.0) * size
	tether.use_base_rotation = values.has("base_rotation")
	tether.use_base_scale = values.has("base_scale")
	for key: String in values:
		if key not in ["target", "joints", "floor"]:
			tether.set(key, values[key])
	tether.resting_length *= size
	tether.rope_length *= size
	tether.target_offset *= size
	if values.has("target"):
		var target: Place = values["target"]
		tether.target = target.node
		tether.target_bone = _name_of(target) if target.bone >= 0 else ""
	var parent := place.node
	for joint: Place in values.get("joints", []):
		tether.joints.append(_name_of(joint))
		parent = joint.node
	if place.bone >= 0 and not tether.joints:
		tether.bone = _name_of(place)
	parent.add_child(tether, true)
	tether.owner = root


static func _name_of(place: Place) -> String:
	var skeleton := place.node as Skeleton3D
	return skeleton.get_bone_name(place.bone) if place.bone >= 0 else String(place.node.name)


static func _is_number(value: Variant) -> bool:
	return (value is float or value is int) and abs(value) < Tether.TOO_LARGE
