extends RefCounted
## Where a tether and its targets are, in a space whose vertical is Z, as in Blender.

## The parent's axes.
var frame: Basis
var origin: Vector3
## The way from the origin to the target.
var offset: Vector3
var has_up := false
## The way from the origin to the up target.
var up: Vector3
## The direction of gravity.
var down: Vector3
