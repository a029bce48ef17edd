extends RefCounted
## The pose of a straight tether.

const Aim := preload("aim.gd")
const Pose := preload("pose.gd")
const Settings := preload("settings.gd")

const VERTICAL := Vector3(0, 0, 1)


## Fills [param pose], unless there is none. With no direction to face, it keeps [param held].
static func solve(
	settings: Settings, aim: Aim, start: Quaternion, held: Quaternion, pose: Pose
) -> bool:
	var mirror := _signs(settings.base_scale)
	var forward := start * (settings.own_forward() * mirror)
	var upward := start * (settings.own_up() * mirror)
	var inverse := aim.frame.inverse()
	var local := inverse * aim.offset

	var turn := _swing(forward, local.normalized(), upward, settings.influence)
	var aimed := aim.offset.length() > Settings.NO_DIRECTION
	if settings.facing == Settings.Facing.GROUND:
		var heading := (aim.frame * forward).normalized()
		var from := Vector2(heading.x, heading.y)
		var to := Vector2(aim.offset.x, aim.offset.y)
		var yaw := settings.influence * from.angle_to(to)
		var wanted := (inverse * heading.rotated(VERTICAL, yaw)).normalized()
		turn = _about(inverse.z.normalized(), yaw * signf(aim.frame.determinant()))
		# This swing is nothing unless the parent is scaled unevenly.
		turn = _swing(turn * forward, wanted, upward, 1.0) * turn
		aimed = minf(from.length(), to.length()) > Settings.NO_DIRECTION
	var facing := turn * forward
	if aim.up_end:
		var toward := inverse * aim.up
		var leaning := turn * upward
		var roll := Vector2(leaning.dot(toward), leaning.cross(toward).dot(facing))
		if roll.length() > Settings.NO_DIRECTION:
			turn = _about(facing, settings.influence * roll.angle()) * turn

	var distance := local.length() / settings.parent_unit
	var skew := 1.0
	if not settings.scale_with_parent:
		distance = aim.offset.length()
		# An unevenly scaled parent changes the axis's size as it turns. Take that back out.
		skew = (aim.frame * forward).length() / (aim.frame * facing).length()
	var scale := _factors(settings, distance, skew) * settings.base_scale
	var rotation := (turn * start).normalized() if aimed else held
	if not (rotation.is_finite() and is_finite(scale.length())):
		return false
	pose.rotations[0] = rotation
	pose.scales[0] = scale
	return true


## Gives the rotation that, with the base scale, points the axes as [param shown] does.
static func rotation_in(settings: Settings, shown: Basis) -> Quaternion:
	var mirror := _signs(settings.base_scale)
	var y := settings.own_forward()
	var z := settings.own_up()
	var forward := (shown * (y * mirror)).normalized()
	var upward := (shown * (z * mirror)).slide(forward).normalized() if forward else Vector3.ZERO
	if not upward:
		return Quaternion.IDENTITY
	var turned := Basis(forward.cross(upward), forward, upward)
	return (turned * Basis(y.cross(z), y, z).transposed()).get_rotation_quaternion()


static func _factors(settings: Settings, distance: float, skew: float) -> Vector3:
	var length := settings.length_at(distance / settings.resting_length)
	var thinning := minf(settings.extended / Settings.LAST_STRETCH, 1.0)
	var factors := Vector3.ONE * Settings.floored(settings.width_at(length) * thinning)
	if settings.flat:
		factors[settings.own_up().abs().max_axis_index()] = Settings.floored(thinning)
	factors[settings.axis % 3] = Settings.floored(length * skew * settings.extended)
	return factors


## Gives a share of the shortest turn. Godot's own Quaternion(start, end) ignores small angles.
static func _swing(start: Vector3, end: Vector3, otherwise: Vector3, share: float) -> Quaternion:
	var halfway := start + end
	if halfway.length() < 2.0 * Settings.NO_DIRECTION:
		return _about(otherwise, share * PI)
	var normal := start.cross(halfway)
	var angle := 2.0 * atan2(normal.length(), halfway.length_squared() / 2.0)
	return _about(normal.normalized(), share * angle)


static func _about(axis: Vector3, angle: float) -> Quaternion:
	var part := axis * sin(angle / 2.0)
	return Quaternion(part.x, part.y, part.z, cos(angle / 2.0)).normalized()


static func _signs(scale: Vector3) -> Vector3:
	return (scale.sign() + Vector3.ONE * 0.5).sign()
