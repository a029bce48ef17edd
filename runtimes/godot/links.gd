extends RefCounted
## What one tether poses and reads, looked up once and kept until the scene changes around it.

const Aim := preload("aim.gd")
const Links := preload("links.gd")
const Place := preload("place.gd")
const Pose := preload("pose.gd")
const Posed := preload("posed.gd")
const PosedBones := preload("posed_bones.gd")
const PosedNode := preload("posed_node.gd")
const Settings := preload("settings.gd")
const Watch := preload("watch.gd")

## Null where there is nothing to pose.
var posed: Posed
## The joints that its mesh is drawn through, if any.
var end_joints: PosedBones
## Null where it has no target.
var aim: Aim
var watch := Watch.new()
var problem := ""
## The keys of the places that it poses.
var keys: Array[Array] = []
## The keys of the places that carry what it reads: by turning, and only by moving.
var turners: Array[Array] = []
var movers: Array[Array] = []
## The skeletons that carry what it reads.
var skeletons: Array[Skeleton3D] = []

var _places: Array[Place] = []


## [param earlier] hands on what it holds, if that is still what is posed.
func _init(settings: Settings, earlier: Links) -> void:
	var holder := settings.get_parent() as Node3D
	var own := _find_all(
		holder, settings.joints if settings.joints else PackedStringArray([settings.bone])
	)
	if own.is_empty():
		problem = "has nothing to pose. Make it a child of a Node3D, or of the skeleton with its bones"
		return
	var ends := _find_all(settings.end_skeleton, settings.end_joints)
	for place in own + ends:
		keys.append(place.key())
		watch.add_own(place)
	if earlier and earlier.keys == keys:
		posed = earlier.posed
		end_joints = earlier.end_joints
	else:
		end_joints = _bones(ends, true) if ends else null
		if own[0].bone < 0:
			posed = PosedNode.new(holder)
		else:
			posed = _bones(own, own.size() > 1)
	var end := Place.find(settings.target, settings.target_bone)
	if end:
		_link(settings, own[0].parent(), end)
	elif Place.find(settings.target):
		problem = 'holds its pose: its target has no bone "%s"' % settings.target_bone


## Takes one of the two poses that [member posed] has.
func show(pose: Pose, tip: Vector3) -> void:
	posed.show(pose)
	if end_joints:
		end_joints.note_animation()
		end_joints.show(_ends_of(pose, tip))


## Shows the next pose while a skeleton updates, and says whether it will have to be shown again.
func show_late(updating: Skeleton3D, tip: Vector3) -> bool:
	var pose := posed.next
	var is_undone := posed.show_late(pose, updating)
	return (end_joints and end_joints.show_late(_ends_of(pose, tip), updating)) or is_undone


func release() -> void:
	posed.release()
	if end_joints:
		end_joints.release()


func note_modified(skeleton: Skeleton3D) -> void:
	for place in _places:
		place.note_modified(skeleton)


func _ends_of(pose: Pose, tip: Vector3) -> Pose:
	var ends := end_joints.next
	ends.positions.fill(posed.local().origin)
	ends.rotations.fill(pose.rotations[0])
	ends.scales.fill(pose.scales[0])
	ends.positions[-1] += pose.rotations[0] * (pose.scales[0] * tip)
	return ends


func _link(settings: Settings, parent: Place, end: Place) -> void:
	aim = Aim.new()
	aim.parent = parent
	aim.end = end
	aim.up_end = Place.find(settings.up_target)
	aim.space = Place.find(settings.space)
	_places = aim.places()
	for place in _places:
		watch.add_world(place)
	_note_carriers(parent, true)
	_note_carriers(end, settings.target_offset != Vector3.ZERO)
	_note_carriers(aim.up_end, false)


func _note_carriers(place: Place, turns: bool) -> void:
	while place:
		(turners if turns else movers).append(place.key())
		var skeleton := place.node as Skeleton3D
		if place.bone >= 0 and skeleton not in skeletons:
			skeletons.append(skeleton)
		place = place.parent()
		turns = true


## Gives none unless all are there.
static func _find_all(node: Variant, bones: PackedStringArray) -> Array[Place]:
	var found: Array[Place] = []
	for bone in bones:
		found.append(Place.find(node, bone))
	if null in found:
		found.clear()
	return found


static func _bones(places: Array[Place], moves: bool) -> PosedBones:
	var bones := PackedInt32Array()
	for place in places:
		bones.append(place.bone)
	return PosedBones.new(places[0].node as Skeleton3D, bones, moves)
