extends RefCounted
## The local transforms of a node, or of some bones.

var positions := PackedVector3Array()
var rotations: Array[Quaternion] = []
var scales := PackedVector3Array()


func _init(count: int) -> void:
	positions.resize(count)
	rotations.resize(count)
	scales.resize(count)
