extends SceneTree
## Plays the demo's project, drags the slingshot's pouch with the mouse, and prints what came of it.


func _initialize():
	root.size = Vector2i(1152, 648)
	var main = load(ProjectSettings.get_setting("application/run/main_scene")).instantiate()
	root.add_child(main)
	var pouch = main.find_child("Pouch")
	var band = main.find_child("Left Band Mesh").get_parent()
	var first = pouch.position
	for frame in 40:
		await process_frame
	print("played ", pouch.position.distance_to(first))
	var camera = root.get_camera_3d()
	var press = InputEventMouseButton.new()
	press.button_index = MOUSE_BUTTON_LEFT
	press.pressed = true
	press.position = camera.unproject_position(pouch.global_position)
	root.push_input(press)
	var move = InputEventMouseMotion.new()
	move.position = press.position + Vector2(90, 120)
	root.push_input(move)
	await process_frame
	await process_frame
	print("pixels ", camera.unproject_position(pouch.global_position).distance_to(move.position))
	var tip = band.global_transform * band.get_bone_global_pose(band.find_bone("Left Band Tip"))
	print("gap ", tip.origin.distance_to(pouch.global_position))
	print("leash ", "keyed" if main.find_child("Leash Tether").keyed else "live")
	quit()
