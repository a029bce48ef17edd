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
const ABOUT_Z := Vector3(-1, -1, 1)

var _catenary := Catenary.new()
## For each joint, its share of the arc, that as a length, and its point. One more is for START.
var _shares := PackedFloat64Array()
var _places := PackedFloat64Array()
var _points := PackedVector3Array()
var _lying := PackedVector3Array()
var _straight := PackedVector3Array()


## Fills [param pose], and says whether it is sound.
func solve(settings: Settings, aim: Aim, pose: Pose) -> bool:
	var count := pose.positions.size() - 1
	if not (count > 0 and settings.rope_length > 0.0):
		return false
	if _places.size() != count + 2:
		_resize(count + 2)
	var unit := pow(absf(aim.frame.determinant()), 1.0 / 3.0) if settings.scale_with_parent else 1.0
	var distance := Catenary.norm(aim.offset)
	var whole := settings.rope_length * unit
	var out := settings.resting_length * unit
	if settings.pay_out:
		out = maxf(out, minf(distance, whole))
	var length := settings.length_at(maxf(distance / out, 1.0))
	var extended := maxf(settings.extended, 1e-6)
	var end := aim.offset * extended
	out *= extended
	var spare := Catenary.spare_of(distance * extended, out)
	var arc := Catenary.norm(end) + spare

	# Joints keep their spacing, counted from the target. Those that do not fit wait at the anchor.
	var spacing := maxf(whole, out) / count / out
	for index in count + 1:
		_shares[index] = maxf(1.0 - spacing * (count - index), 0.0)
		_places[index] = _shares[index] * arc
	_places[-1] = START * arc
	var hanging := _hanging_axes(settings, aim)
	if settings.use_floor:
		_lie(end, aim.down, spare, settings.floor_height - aim.origin.z, _level(hanging.x))
	else:
		Catenary.hang(end, aim.down, spare, _places, _points)
	_points[0] = Vector3.ZERO
	_points[count] = end

	var width := settings.width_at(length) * unit
	var full := Vector3(width, length * spacing * out * count / settings.rope_length, width)
	return _place_joints(aim, hanging, arc, spacing, full, pose)


func _resize(count: int) -> void:
	_catenary.resize(count)
	_shares.resize(count)
	_places.resize(count)
	_points.resize(count)
	_lying.resize(count)
	_straight.resize(count)


func _lie(end: Vector3, down: Vector3, spare: float, height: float, side: Vector3) -> void:
	if down.is_equal_approx(Catenary.DOWN):
		_catenary.lie(end, height, side, spare, _places, _points)
		return
	# Under a slanted gravity, the floor moves it as much as it would move one that hung straight.
	_catenary.lie(end, height, side, spare, _places, _lying)
	Catenary.hang(end, down, spare, _places, _points)
	Catenary.hang(end, Catenary.DOWN, spare, _places, _straight)
	for index in _points.size():
		var point := _points[index] + (_lying[index] - _straight[index]) * maxf(-down.z, 0.0)
		point.z = maxf(point.z, minf(_lying[index].z, height))
		_points[index] = point


## [param full] is the size of a segment that is all the way out, and [param spacing] its share.
func _place_joints(
	aim: Aim, hanging: Basis, arc: float, spacing: float, full: Vector3, pose: Pose
) -> bool:
	var positions := pose.positions
	var rotations := pose.rotations
	var scales := pose.scales
	var count := positions.size() - 1
	var frame := aim.frame
	var inverse := frame.inverse()
	var has_up := aim.up_end != null
	var reach := _points[count] * hanging / arc
	# How far the end counts as straight ahead or behind.
	var ignored := STEADY_BAND / maxf(absf(reach.x), STEADY_BAND)
	var pull := Vector3(PULL * (1.0 - ignored) * reach.x, PULL * reach.y, 0.0)
	var points := _points
	var shares := _shares
	var is_even := frame.is_conformal()
	var even := full / frame.x.length()
	var total := Vector3.ZERO
	# Calls cost more than the arithmetic, so this loop has none.
	for index in count:
		var point := points[index]
		var part := shares[index + 1] - shares[index]
		var chord := points[-1] if shares[index + 1] < START else points[index + 1] - point
		var shortfall := FOLDED * part * arc - chord.length()
		var forward := (chord + hanging.y * shortfall if shortfall > 0.0 else chord).normalized()
		var upward := (aim.up - point).slide(forward) if has_up and forward else Vector3.ZERO
		if not (has_up and upward.length() > Settings.NO_DIRECTION):
			# X is swung from straight down, by way of a direction that is pulled toward the end.
			var own := forward * hanging
			var lean := clampf(ignored * own.x, -STEADY_LEAN, STEADY_LEAN)
			var steady := (own + pull - X * lean).normalized()
			var half := steady + Catenary.DOWN
			var size := half.length_squared()
			var side := X - half * (2.0 * half.x / size) if size > 1e-12 else X
			half = steady + own
			size = half.length_squared()
			side = side - half * (2.0 * side.dot(half) / size) if size > 1e-12 else side * ABOUT_Z
			upward = hanging * side.cross(own)
		var y := (inverse * forward).normalized()
		var x := y.cross(inverse * upward).normalized()
		var axes := Basis(x, y, x.cross(y))
		var scale := even if is_even else full / (frame * axes).get_scale().abs()
		var filled := part / spacing
		if filled < Settings.LAST_STRETCH:
			scale *= Vector3(filled / Settings.LAST_STRETCH, 1.0, filled / Settings.LAST_STRETCH)
		scale.y *= filled
		if not scale[scale.min_axis_index()] >= Settings.SCALE_FLOOR:
			scale = Vector3(
				Settings.floored(scale.x), Settings.floored(scale.y), Settings.floored(scale.z)
			)
		positions[index] = inverse * point
		rotations[index] = axes.get_rotation_quaternion() if x else Quaternion.IDENTITY
		scales[index] = scale
		total += scale + point + x
	positions[count] = inverse * _points[count]
	rotations[count] = rotations[count - 1]
	scales[count] = scales[count - 1]
	return is_finite(total.length())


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
