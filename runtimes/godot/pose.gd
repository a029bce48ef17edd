extends RefCounted
## The local transform of one node or bone. Only a rope's joints use the position.

var position: Vector3
var rotation: Quaternion
var scale: Vector3


func _init(at: Vector3, turned: Quaternion, sized: Vector3) -> void:
	position = at
	rotation = turned
	scale = sized


func is_sound() -> bool:
	return rotation.is_finite() and is_finite(position.length() + scale.length())
