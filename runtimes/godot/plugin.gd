@tool
extends EditorPlugin
## Has every imported scene's tethers made live.

const Importer := preload("importer.gd")

var _importer: Importer


func _enter_tree() -> void:
	_importer = Importer.new()
	add_scene_post_import_plugin(_importer)


func _exit_tree() -> void:
	remove_scene_post_import_plugin(_importer)
	_importer = null
