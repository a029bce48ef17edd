extends RefCounted
## The curve of a hanging rope. Each function gives the points at some lengths along it.
##
## A Vector3 has 32 bits, and sag grows with the root of the slack. So the slack is passed on as
## "spare", the arc less the distance, and is never worked out again from a vector.

const EASE := 0.05
const THIN := 1e-9
## With plenty to spare, a rope meets the floor with a radius of about this share of its length.
const BEND := 0.03
const TINY := 1e-30
const DOWN := Vector3(0, 0, -1)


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
static func hang(end: Vector3, down: Vector3, spare: float, places: Array[float]) -> Array[Vector3]:
	var distance := norm(end)
	var arc := distance + spare
	var points: Array[Vector3] = []
	if not spare > distance * 1e-12:
		for place in places:
			points.append(end * (place / maxf(arc, TINY)))
		return points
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
	for place in places:
		var over := (asinh((start + place) / a) - asinh(start / a)) / (2.0 * z)
		var upward := place * (2.0 * start + place) / (_hypot(a, start + place) + _hypot(a, start))
		points.append(level * over - down * upward)
	return points


## Does what [method hang] does straight down, over a floor at a height from the origin.
## An end under the floor is reached straight down, as far as there is slack for that.
static func lie(
	end: Vector3, height: float, side: Vector3, spare: float, places: Array[float]
) -> Array[Vector3]:
	var arc := norm(end) + spare
	var first := maxf(height, 0.0)
	var last := maxf(height - end.z, 0.0)
	var share := minf(spare / maxf(first + last, TINY), 1.0)
	first *= share
	last *= share
	var rest := maxf(arc - first - last, TINY)
	var inner: Array[float] = []
	for place in places:
		inner.append(clampf(place - first, 0.0, rest))
	var rise := end.z + last - first
	var lowest := minf(height - first, minf(rise, 0.0))
	var points := _lie_above(Vector3(end.x, end.y, 0.0), rise, lowest, side, rest, inner)
	for index in places.size():
		points[index].z += minf(places[index], first) - maxf(places[index] - (arc - last), 0.0)
	return points


## Each end hangs to the floor in half a catenary. If those would bend too tightly, it bows aside.
static func _lie_above(
	level: Vector3, rise: float, height: float, side: Vector3, arc: float, places: Array[float]
) -> Array[Vector3]:
	var span := norm(level)
	var drops: Array[float] = [maxf(-height, 1e-12 * arc), maxf(rise - height, 1e-12 * arc)]
	var lengths: Array[float] = [0.0, 0.0]
	var runs: Array[float] = [0.0, 0.0]
	var reach := span + _bow(span, drops, arc)
	var a := THIN * arc
	var excess := 0.0
	var between := 0.0
	# Newton's method for the a at which the halves take up the rest. It never overshoots.
	for _step in 40:
		var slope := 0.0
		for half in 2:
			lengths[half] = sqrt(drops[half] * (drops[half] + 2.0 * a))
			runs[half] = a * asinh(lengths[half] / a)
			slope += runs[half] / a - 2.0 * drops[half] / lengths[half]
		excess = lengths[0] - runs[0] + lengths[1] - runs[1] - (arc - reach)
		between = reach - runs[0] - runs[1]
		if not (excess > 1e-10 * arc and between >= 0.0):
			break
		a += excess / maxf(slope, TINY)
	if not (between >= 0.0 or (a == THIN * arc and excess <= 0.0)):
		return hang(level - DOWN * rise, DOWN, arc - _hypot(span, rise), places)

	var middle := maxf(arc - lengths[0] - lengths[1], 0.0)
	var from_above := runs[0] + middle + runs[1]
	var spare := spare_of(span, from_above)
	var along: Array[float] = []
	var rises: Array[float] = []
	for place in places:
		var before := maxf(lengths[0] - place, 0.0)
		var after := maxf(place - (arc - lengths[1]), 0.0)
		var run := runs[0] + a * (asinh(after / a) - asinh(before / a))
		along.append((run + clampf(place - lengths[0], 0.0, middle)) * (span + spare) / from_above)
		rises.append(_hypot(a, before + after) - a)
	var points := hang(level, side, spare, along)
	for index in places.size():
		points[index].z = height + rises[index]
	return points


## Gives how much rope goes into the bow. The halves take the first of what is left over by bending
## tighter for a while, so it starts gently.
static func _bow(span: float, drops: Array[float], arc: float) -> float:
	var room := maxf(arc - drops[0] - drops[1], 0.0) / 4.0
	var a := maxf(room * BEND * arc / (room + BEND * arc), THIN * arc)
	var taken := 0.0
	for drop in drops:
		var length := sqrt(drop * (drop + 2.0 * a))
		taken += length - a * asinh(length / a)
	var left := maxf(arc - span - taken, 0.0)
	var give := (drops[0] + drops[1] - taken) / 2.0
	return left * left * left / maxf(left * left + give * give, TINY)


static func _hypot(a: float, b: float) -> float:
	return sqrt(a * a + b * b)
