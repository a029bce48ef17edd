@tool
extends EditorScenePostImportPlugin
## Adds a Tether3D for each tether in a scene that is being imported.

const Extras := preload("extras.gd")

var _rests := {}


func _pre_process(scene: Node) -> void:
	_rests = Extras.rests_under(scene)


func _post_process(scene: Node) -> void:
	var size := 1.0
	if get_option_value("nodes/apply_root_scale"):
		size = get_option_value("nodes/root_scale")
	Extras.add_tethers(scene, size, _rests)
