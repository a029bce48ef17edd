extends RefCounted
## The pose of a rope's joints.

const Aim := preload("aim.gd")
const Catenary := preload("catenary.gd")
const Pose := preload("pose.gd")
const Settings := preload("settings.gd")

## The share of the rope over which the direction in which it leaves its anchor is measured.
const START := 1e-3
## A segment whose ends are nearer than this share of its length lies across a fold.
const FOLDED := 0.8
## An end that is less than this share of the arc to the side counts as straight ahead or behind.
const STEADY_BAND := 0.06
const STEADY_LEAN := 0.25
const PULL := 8.0
const X := Vector3(1, 0, 0)


static func solve(settings: Settings, aim: Aim) -> Array[Pose]:
	var count := settings.joints.size() - 1
	var unit := pow(absf(aim.frame.determinant()), 1.0 / 3.0) if settings.scale_with_parent else 1.0
	var distance := Catenary.norm(aim.offset)
	var whole := settings.rope_length * unit
	var out := settings.resting_length * unit
	if settings.pay_out:
		out = maxf(out, minf(distance, whole))
	var length := settings.length_at(maxf(distance / out, 1.0))
	var width := settings.width_at(length) * unit
	var extended := maxf(settings.extended, 1e-6)
	var end := aim.offset * extended
	out *= extended
	var spare := Catenary.spare_of(distance * extended, out)
	var arc := Catenary.norm(end) + spare

	# Joints keep their spacing, counted from the target. Those that do not fit wait at the anchor.
	var spacing := maxf(whole, out) / count
	var shares: Array[float] = []
	var places: Array[float] = []
	for index in count + 1:
		shares.append(maxf(1.0 - spacing / out * (count - index), 0.0))
		places.append(shares[index] * arc)
	places.append(START * arc)
	var hanging := _hanging_axes(settings, aim)
	var points := Catenary.hang(end, aim.down, spare, places)
	if settings.use_floor:
		var height := settings.floor_height - aim.origin.z
		var lying := Catenary.lie(end, height, _level(hanging.x), spare, places)
		var straight := Catenary.hang(end, Catenary.DOWN, spare, places)
		# Under a slanted gravity, the floor moves it as much as it would move one that hung straight.
		for index in points.size():
			points[index] += (lying[index] - straight[index]) * maxf(-aim.down.z, 0.0)
			points[index].z = maxf(points[index].z, minf(lying[index].z, height))
	points[0] = Vector3.ZERO
	points[count] = end

	var inverse := aim.frame.inverse()
	var poses: Array[Pose] = []
	for index in count:
		var part := shares[index + 1] - shares[index]
		var chord := points[-1] if shares[index + 1] < START else points[index + 1] - points[index]
		var shortfall := maxf(FOLDED * part * arc - chord.length(), 0.0)
		var forward := (chord + hanging.y * shortfall).normalized()
		var upward := aim.up - points[index]
		upward -= forward * upward.dot(forward)
		if not (aim.has_up and upward.length() > Settings.NO_DIRECTION):
			upward = hanging * _upward(forward * hanging, end * hanging / arc)
		var y := (inverse * forward).normalized()
		var x := y.cross(inverse * upward).normalized()
		var axes := Basis(x, y, x.cross(y))
		var filled := part * out / spacing
		var scale := Vector3.ONE * minf(filled / Settings.LAST_STRETCH, 1.0) * width
		scale.y = filled * length * spacing * count / settings.rope_length
		for own in 3:
			scale[own] = Settings.floored(scale[own] / (aim.frame * axes[own]).length())
		var rotation := axes.get_rotation_quaternion() if x else Quaternion.IDENTITY
		poses.append(Pose.new(inverse * points[index], rotation, scale))
	poses.append(Pose.new(inverse * end, poses[-1].rotation, poses[-1].scale))
	return poses


## Gives the rope's own axes, swung the shortest way to stand upright: side, heading and up.
static func _hanging_axes(settings: Settings, aim: Aim) -> Basis:
	var heading := (aim.frame * settings.own_forward()).normalized()
	var own_up := (aim.frame * settings.own_up()).slide(heading).normalized()
	heading = _swung(heading, own_up, -aim.down, heading)
	return Basis(aim.down.cross(heading), heading, -aim.down)


static func _level(side: Vector3) -> Vector3:
	var level := Vector3(side.x, side.y, 0.0)
	return level.normalized() if level.length() > Settings.NO_DIRECTION else X


## Carries a vector that is square to [param start] along the shortest turn to [param end].
static func _swung(vector: Vector3, start: Vector3, end: Vector3, otherwise: Vector3) -> Vector3:
	var halfway := start + end
	var size := halfway.length_squared()
	return vector - halfway * (2.0 * vector.dot(halfway) / size) if size > 1e-12 else otherwise


## Gives a segment's Z axis, swung from straight down by way of a direction that is pulled toward
## the rope's end. That is given as a share of the arc.
static func _upward(forward: Vector3, end: Vector3) -> Vector3:
	var ignored := STEADY_BAND / maxf(absf(end.x), STEADY_BAND)
	var lean := clampf(ignored * forward.x, -STEADY_LEAN, STEADY_LEAN)
	var pull := Vector3(PULL * (1.0 - ignored) * end.x - lean, PULL * end.y, 0.0)
	var steady := (forward + pull).normalized()
	var side := _swung(X, Catenary.DOWN, steady, X)
	return _swung(side, steady, forward, Vector3(-side.x, -side.y, side.z)).cross(forward)
