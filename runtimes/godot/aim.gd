extends RefCounted
## Where a tether and its targets are, in a space whose vertical is Z, as in Blender.

const Place := preload("place.gd")
const Settings := preload("settings.gd")

const Y_TO_Z := Transform3D(Vector3(1, 0, 0), Vector3(0, 0, 1), Vector3(0, -1, 0), Vector3.ZERO)

## What it reads. Any but the end may be null.
var parent: Place
var end: Place
var up_end: Place
var space: Place

## The parent's axes.
var frame: Basis
var origin: Vector3
## The way from the origin to the target.
var offset: Vector3
## The way from the origin to the up target.
var up: Vector3
## The direction of gravity.
var down: Vector3

var _parent_world: Transform3D
var _end_world: Transform3D
var _up_world: Vector3
var _space_world: Transform3D


## Reads the scene, and says whether anything has moved since the last time.
func look() -> bool:
	var parent_world := parent.world() if parent else _parent_world
	var end_world := end.world()
	var up_world := up_end.world().origin if up_end else _up_world
	var space_world := space.world() if space else _space_world
	if end_world == _end_world and parent_world == _parent_world:
		if space_world == _space_world and up_world == _up_world:
			return false
	_parent_world = parent_world
	_end_world = end_world
	_up_world = up_world
	_space_world = space_world
	return true


## Works the rest out from what it last saw, for an origin at [param position] in the parent.
## Says whether there can be a pose.
func measure(settings: Settings, position: Vector3) -> bool:
	if _space_world.basis.determinant() == 0.0:
		return false
	var to_space := _space_world.affine_inverse()
	if settings.world_up == Settings.WorldUp.Y:
		to_space = Y_TO_Z * to_space
	var above := to_space * _parent_world
	frame = above.basis
	origin = above * position
	offset = to_space * (_end_world * settings.target_offset) - origin
	up = to_space * _up_world - origin if up_end else Vector3.ZERO
	var is_weightless := settings.gravity.length() <= Settings.NO_DIRECTION
	down = Vector3(0, 0, -1) if is_weightless else (to_space.basis * settings.gravity).normalized()
	return absf(frame.determinant()) > 0.0 and (offset + up + down).is_finite()


func places() -> Array[Place]:
	var found: Array[Place] = [parent, end, up_end, space]
	return found.filter(is_instance_valid)
