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

## The distance at which it has its own size. For a rope, how much of it is out.
@export var resting_length := 1.0
## How width follows length: 1 scales evenly and 0 keeps the width.
@export var width_ratio := 1.0
@export var width_mode := WidthMode.LINEAR
## How much of the turn and the stretch applies.
@export_range(0.0, 1.0) var influence := 1.0
## How far it is out. At 0 it is drawn into its own origin.
@export_range(0.0, 1.0) var extended := 1.0
## Asleep: the last pose is held.
@export var mute := false
## Leave it to its animation.
@export var keyed := false

@export_group("Axes")
## Its own axis that faces the target.
@export var axis := Axis.X
## Its own axis that leans toward the up target. Where it is along [member axis], Z or Y is used.
@export var up_axis := Axis.Y
## Ground turns about the vertical only.
@export var facing := Facing.FREE
## Widen only the axis that is neither [member axis] nor [member up_axis].
@export var flat := false

@export_group("Limits")
@export var min_stretch := -INF
@export var max_stretch := INF
@export var min_width := -INF
@export var max_width := INF

@export_group("Base")
## Start each turn from [member base_rotation], not from whatever else last turned it.
@export var use_base_rotation := false
@export var base_rotation := Quaternion.IDENTITY
## Stretch [member base_scale], not the scale that it has when it is first posed.
@export var use_base_scale := false
@export var base_scale := Vector3.ONE
## Measure [member resting_length] in the parent's units.
@export var scale_with_parent := false
## With [member scale_with_parent], how many of the parent's units make one of the resting length.
@export var parent_unit := 1.0
## The node that stands for Blender's world, in which lengths, ground and floor are measured.
@export var space: Node3D
## The vertical of that space.
@export var world_up := WorldUp.Y

@export_group("Rope")
## A rope's bones from anchor to target, all with one parent. A straight tether has none.
@export var joints := PackedStringArray()
## The length of the whole rope.
@export var rope_length := 1.0
## The world direction in which it hangs.
@export var gravity := Vector3.DOWN
@export var use_floor := false
## The height on which it lies.
@export var floor_height := 0.0
## Let more of the rope out before it stretches.
@export var pay_out := false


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
