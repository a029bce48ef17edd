extends RefCounted
## The curve of a hanging rope. Each function fills in the points at some lengths along it.
##
## A Vector3 has 32 bits, and sag grows with the root of the slack. So the slack is passed on as
## "spare", the arc less the distance, and is never worked out again from a vector.

const EASE := 0.05
const THIN := 1e-9
## With plenty to spare, a rope meets the floor with a radius of about this share of its length.
const BEND := 0.03
const TINY := 1e-30
const DOWN := Vector3(0, 0, -1)

var _inner := PackedFloat64Array()
var _along := PackedFloat64Array()
var _rises := PackedFloat64Array()


## Makes room for this many points.
func resize(count: int) -> void:
	_inner.resize(count)
	_along.resize(count)
	_rises.resize(count)


## The first of the slack is eased in, or the sag would pop.
static func spare_of(distance: float, length: float) -> float:
	var slack := clampf(1.0 - distance / length, 0.0, 1.0)
	if slack < EASE:
		slack *= slack * (2.0 * EASE - slack) / (EASE * EASE)
	return slack * length


## Gives a vector's length in 64 bits.
static func norm(vector: Vector3) -> float:
	return sqrt(vector.x * vector.x + vector.y * vector.y + vector.z * vector.z)


## The catenary from the origin to [param end].
static func hang(
	end: Vector3,
	down: Vector3,
	spare: float,
	places: PackedFloat64Array,
	points: PackedVector3Array
) -> void:
	var distance := norm(end)
	var arc := distance + spare
	if not spare > distance * 1e-12:
		for index in places.size():
			points[index] = end * (places[index] / maxf(arc, TINY))
		return
	var level := end - down * end.dot(down)
	var span := maxf(norm(level), THIN * arc)
	var rise := -(end.x * down.x + end.y * down.y + end.z * down.z) / norm(down)
	# With z = span / 2a, sinh(z) / z is this ratio.
	var ratio := maxf(sqrt(1.0 + spare * (arc + distance) / (span * span)), 1.0 + 1e-13)
	var z := sqrt(6.0 * (ratio - 1.0)) if ratio < 3.0 else log(2.0 * ratio * log(2.0 * ratio))
	for _step in 5:
		if z > 1e-3:
			z -= log(sinh(z) / (z * ratio)) / (1.0 / tanh(z) - 1.0 / z)
	var a := span / (2.0 * z)
	var start := (rise / tanh(z) - arc) / 2.0
	var first_angle := asinh(start / a)
	var first_height := _hypot(a, start)
	for index in places.size():
		var place := places[index]
		var from_lowest := start + place
		var over := (asinh(from_lowest / a) - first_angle) / (2.0 * z)
		var height := sqrt(a * a + from_lowest * from_lowest)
		points[index] = (
			level * over - down * (place * (start + from_lowest) / (height + first_height))
		)


## Does what [method hang] does straight down, over a floor at a height from the origin.
## An end under the floor is reached straight down, as far as there is slack for that.
func lie(
	end: Vector3,
	height: float,
	side: Vector3,
	spare: float,
	places: PackedFloat64Array,
	points: PackedVector3Array
) -> void:
	var arc := norm(end) + spare
	var first := maxf(height, 0.0)
	var last := maxf(height - end.z, 0.0)
	var share := minf(spare / maxf(first + last, TINY), 1.0)
	first *= share
	last *= share
	var rest := maxf(arc - first - last, TINY)
	for index in places.size():
		_inner[index] = clampf(places[index] - first, 0.0, rest)
	var rise := end.z + last - first
	var lowest := minf(height - first, minf(rise, 0.0))
	_lie_above(Vector3(end.x, end.y, 0.0), rise, lowest, side, rest, points)
	if first + last > 0.0:
		for index in places.size():
			points[index].z += minf(places[index], first) - maxf(places[index] - (arc - last), 0.0)


## Each end hangs to the floor in half a catenary. If those would bend too tightly, it bows aside.
func _lie_above(
	level: Vector3,
	rise: float,
	height: float,
	side: Vector3,
	arc: float,
	points: PackedVector3Array
) -> void:
	var span := norm(level)
	var first_drop := maxf(-height, 1e-12 * arc)
	var last_drop := maxf(rise - height, 1e-12 * arc)
	var reach := span + _bow(span, first_drop, last_drop, arc)
	var a := THIN * arc
	var first := 0.0
	var last := 0.0
	var runs := 0.0
	var excess := 0.0
	# Newton's method for the a at which the halves take up the rest. It never overshoots.
	for _step in 40:
		first = sqrt(first_drop * (first_drop + 2.0 * a))
		last = sqrt(last_drop * (last_drop + 2.0 * a))
		runs = a * (asinh(first / a) + asinh(last / a))
		excess = first + last - runs - (arc - reach)
		if not (excess > 1e-10 * arc and reach >= runs):
			break
		a += excess / maxf(runs / a - 2.0 * (first_drop / first + last_drop / last), TINY)
	if not (reach >= runs or (a == THIN * arc and excess <= 0.0)):
		hang(level - DOWN * rise, DOWN, arc - _hypot(span, rise), _inner, points)
		return

	var middle := maxf(arc - first - last, 0.0)
	var first_run := a * asinh(first / a)
	var spare := spare_of(span, runs + middle)
	var spread := (span + spare) / (runs + middle)
	for index in _inner.size():
		var place := _inner[index]
		var hanging := minf(place - first, 0.0) + maxf(place - (arc - last), 0.0)
		var run := first_run + a * asinh(hanging / a) + clampf(place - first, 0.0, middle)
		_along[index] = run * spread
		_rises[index] = sqrt(a * a + hanging * hanging) - a
	hang(level, side, spare, _along, points)
	for index in _inner.size():
		points[index].z = height + _rises[index]


## Gives how much rope goes into the bow. The halves take the first of what is left over by bending
## tighter for a while, so it starts gently.
static func _bow(span: float, first_drop: float, last_drop: float, arc: float) -> float:
	var room := maxf(arc - first_drop - last_drop, 0.0) / 4.0
	var a := maxf(room * BEND * arc / (room + BEND * arc), THIN * arc)
	var first := sqrt(first_drop * (first_drop + 2.0 * a))
	var last := sqrt(last_drop * (last_drop + 2.0 * a))
	var taken := first + last - a * (asinh(first / a) + asinh(last / a))
	var left := maxf(arc - span - taken, 0.0)
	var give := (first_drop + last_drop - taken) / 2.0
	return left * left * left / maxf(left * left + give * give, TINY)


static func _hypot(a: float, b: float) -> float:
	return sqrt(a * a + b * b)
