extends Node
## What decides a tether's pose. Any of it may be changed, or animated, while the game runs.

enum Axis { X, Y, Z, MINUS_X, MINUS_Y, MINUS_Z }
enum Facing { FREE, GROUND }
enum WidthMode { LINEAR, VOLUME }
enum WorldUp { Y, Z }

const SCALE_FLOOR := 1e-4
const LAST_STRETCH := 0.125
const NO_DIRECTION := 1e-6
const TOO_LARGE := 1e18
const DIRECTIONS: Array[Vector3] = [
	Vector3.RIGHT, Vector3.UP, Vector3.BACK, Vector3.LEFT, Vector3.DOWN, Vector3.FORWARD
]

@export_group("Ends")
## The bone to pose, when the parent is a skeleton.
@export var bone := "":
	set(value):
		_is_linked = _is_linked and is_same(bone, value)
		bone = value
## Once it is freed or out of the tree, the pose is held.
@export var target: Node3D:
	set(value):
		_is_linked = _is_linked and is_same(target, value)
		target = value
## The bone to reach, when the target is a skeleton.
@export var target_bone := "":
	set(value):
		_is_linked = _is_linked and is_same(target_bone, value)
		target_bone = value
## The point to reach, in the target's own space.
@export var target_offset := Vector3.ZERO:
	set(value):
		_is_linked = _is_linked and (value != Vector3.ZERO) == (target_offset != Vector3.ZERO)
		target_offset = value
		_is_changed = true
## The node that [member up_axis] leans toward.
@export var up_target: Node3D:
	set(value):
		_is_linked = _is_linked and is_same(up_target, value)
		up_target = value

@export_group("Stretch")
## The distance at which it has its own size. For a rope, how much of it is out.
@export var resting_length := 1.0:
	set(value):
		resting_length = value
		_is_changed = true
## How width follows length: 1 scales evenly and 0 keeps the width.
@export var width_ratio := 1.0:
	set(value):
		width_ratio = value
		_is_changed = true
@export var width_mode := WidthMode.LINEAR:
	set(value):
		width_mode = value
		_is_changed = true
## How much of the turn and the stretch applies.
@export_range(0.0, 1.0) var influence := 1.0:
	set(value):
		influence = value
		_is_changed = true
## How far it is out. At 0 it is drawn into its own origin.
@export_range(0.0, 1.0) var extended := 1.0:
	set(value):
		extended = value
		_is_changed = true
## Asleep: the last pose is held.
@export var mute := false:
	set(value):
		_is_linked = _is_linked and is_same(mute, value)
		mute = value
## Leave it to its animation.
@export var keyed := false:
	set(value):
		_is_linked = _is_linked and is_same(keyed, value)
		keyed = value

@export_group("Axes")
## Its own axis that faces the target.
@export var axis := Axis.X:
	set(value):
		axis = value
		_is_changed = true
## Its own axis that leans toward the up target. Where it is along [member axis], Z or Y is used.
@export var up_axis := Axis.Y:
	set(value):
		up_axis = value
		_is_changed = true
## Ground turns about the vertical only.
@export var facing := Facing.FREE:
	set(value):
		facing = value
		_is_changed = true
## Widen only the axis that is neither [member axis] nor [member up_axis].
@export var flat := false:
	set(value):
		flat = value
		_is_changed = true

@export_group("Limits")
@export var min_stretch := -INF:
	set(value):
		min_stretch = value
		_is_changed = true
@export var max_stretch := INF:
	set(value):
		max_stretch = value
		_is_changed = true
@export var min_width := -INF:
	set(value):
		min_width = value
		_is_changed = true
@export var max_width := INF:
	set(value):
		max_width = value
		_is_changed = true

@export_group("Base")
## Start each turn from [member base_rotation], not from whatever else last turned it.
@export var use_base_rotation := false:
	set(value):
		use_base_rotation = value
		_is_changed = true
@export var base_rotation := Quaternion.IDENTITY:
	set(value):
		base_rotation = value
		_is_changed = true
## Stretch [member base_scale], not the scale that it has when it is first posed.
@export var use_base_scale := false:
	set(value):
		use_base_scale = value
		_is_changed = true
@export var base_scale := Vector3.ONE:
	set(value):
		base_scale = value
		_is_changed = true
## Measure [member resting_length] in the parent's units.
@export var scale_with_parent := false:
	set(value):
		scale_with_parent = value
		_is_changed = true
## With [member scale_with_parent], how many of the parent's units make one of the resting length.
@export var parent_unit := 1.0:
	set(value):
		parent_unit = value
		_is_changed = true
## The node that stands for Blender's world, in which lengths, ground and floor are measured.
@export var space: Node3D:
	set(value):
		_is_linked = _is_linked and is_same(space, value)
		space = value
## The vertical of that space.
@export var world_up := WorldUp.Y:
	set(value):
		world_up = value
		_is_changed = true

@export_group("Rope")
## A rope's bones from anchor to target, all with one parent. A straight tether has none.
@export var joints := PackedStringArray():
	set(value):
		joints = value
		_is_linked = false
## The length of the whole rope.
@export var rope_length := 1.0:
	set(value):
		rope_length = value
		_is_changed = true
## The world direction in which it hangs.
@export var gravity := Vector3.DOWN:
	set(value):
		gravity = value
		_is_changed = true
@export var use_floor := false:
	set(value):
		use_floor = value
		_is_changed = true
## The height on which it lies.
@export var floor_height := 0.0:
	set(value):
		floor_height = value
		_is_changed = true
## Let more of the rope out before it stretches.
@export var pay_out := false:
	set(value):
		pay_out = value
		_is_changed = true

@export_group("End Joints")
## The skeleton that draws a straight tether in a file that was exported for an engine.
@export var end_skeleton: Skeleton3D:
	set(value):
		_is_linked = _is_linked and is_same(end_skeleton, value)
		end_skeleton = value
## Its bones there, which share the tether's parent. The last is the tip, and any other the root.
@export var end_joints := PackedStringArray():
	set(value):
		end_joints = value
		_is_linked = false
## Where the tip is, in the tether's own space.
@export var tip := Vector3.ZERO:
	set(value):
		tip = value
		_is_changed = true

## A setting has been set since the last pose.
var _is_changed := true
## What is posed and read has been looked up since one of those was set.
var _is_linked := false


## At exactly 0, children would lose their rotation.
static func floored(size: float) -> float:
	return minf(size, -SCALE_FLOOR) if size < 0.0 else maxf(size, SCALE_FLOOR)


func own_forward() -> Vector3:
	return DIRECTIONS[axis]


func own_up() -> Vector3:
	if up_axis % 3 != axis % 3:
		return DIRECTIONS[up_axis]
	return DIRECTIONS[Axis.Z if axis % 3 == Axis.Y else Axis.Y]


## Gives the length factor for a reach, which is the distance over the resting length.
func length_at(reach: float) -> float:
	return 1.0 + influence * (minf(maxf(reach, min_stretch), max_stretch) - 1.0)


func width_at(length: float) -> float:
	var width := 1.0 + width_ratio * (length - 1.0)
	if width_mode == WidthMode.VOLUME:
		width = pow(maxf(length, SCALE_FLOOR), -width_ratio if flat else -width_ratio / 2.0)
	return minf(maxf(width, min_width), max_width)
