@abstract
extends RefCounted
## What a tether poses. It remembers what the animation gave each channel, to hand that back.

const Pose := preload("pose.gd")

## The pose that it shows, once [member is_held].
var held: Pose
var is_held := false
## Room for the next one.
var next: Pose

var _keyed: Pose
var _shown: Array[Transform3D] = []


func _init(count: int) -> void:
	held = Pose.new(count)
	next = Pose.new(count)
	_keyed = Pose.new(count)
	_shown.resize(count)


## Gives the transform of the first thing that it poses.
@abstract func local() -> Transform3D

@abstract func own_scale() -> Vector3

## Says whether something else has written to it since [method show], and remembers what.
@abstract func note_animation() -> bool

## Shows a pose while a skeleton updates, and says whether it will have to be shown again.
@abstract func show_late(pose: Pose, updating: Skeleton3D) -> bool

@abstract func _write(pose: Pose) -> void

@abstract func _remember() -> void


## Takes [member held] or [member next].
func show(pose: Pose) -> void:
	_write(pose)
	_remember()
	is_held = true
	if pose == next:
		next = held
		held = pose


## Says whether something else has turned or scaled the first thing that it poses.
func was_shaped() -> bool:
	return not is_held or local().basis != _shown[0].basis


func release() -> void:
	if is_held:
		note_animation()
		_write(_keyed)
		is_held = false
