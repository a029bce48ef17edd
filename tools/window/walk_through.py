"""An animator's first hour, in a real window: add, drag, sleep, undo, render, bake, export, validate and key."""

import json
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import bpy
import numpy as np
from bl_ext.user_default import stretcher
from bl_ext.user_default.stretcher.panels.overlay import COLOURS, STRETCHED
from bl_ext.user_default.stretcher.stretcher_addon.live.readout import last_results
from driver import (
    Steps,
    centre,
    click,
    draw_cheaply,
    find_button,
    move,
    open_sidebar,
    pixel_of,
    press,
    run,
    screenshot,
    until,
    view3d,
    wait,
    window,
    write,
)
from mathutils import Matrix, Vector

FOLDER = Path(tempfile.mkdtemp())


def gap() -> float:
    objects = bpy.data.objects  # Undo frees Python's references.
    return (objects["Cube"].matrix_world @ Vector((2, 0, 0)) - objects["Ball"].matrix_world.translation).length


def state() -> str:
    return bpy.data.objects["Cube"].stretcher.state


def select(point: tuple[float, float, float], name: str, **modifiers: bool) -> Steps:
    yield from press("LEFTMOUSE", pixel_of(point), **modifiers)
    yield from until(lambda: bpy.context.view_layer.objects.active.name == name, f"{name} is selected", 10)


def drag(*, follows: bool) -> Steps:
    x, y = centre()
    yield from press("G")
    for step in range(1, 4):
        before = bpy.data.objects["Ball"].location.copy()
        yield from move((x - 20 * step, y + 20 * step))
        yield from wait()
        assert bpy.data.objects["Ball"].location != before
        assert (gap() < 1e-4) == follows, gap()
    yield from press("LEFTMOUSE", (x - 60, y + 60))


def preview() -> Steps:
    bpy.data.meshes["Cube"].transform(Matrix.Diagonal((1, 0.2, 0.2, 1)) @ Matrix.Translation((1, 0, 0)))
    bpy.ops.mesh.primitive_uv_sphere_add(radius=0.4, location=(1, -4, 1))
    bpy.context.view_layer.objects.active.name = "Ball"
    bpy.ops.ed.undo_push()
    yield from press("ESC")
    yield from open_sidebar()
    yield from select((1, 0, 0), "Cube", shift=True)
    yield from click("stretcher.add(")
    yield from until(lambda: gap() < 1e-4, "Add Stretcher puts the tip on the target", 10)
    assert (np.abs(screenshot() - 255 * COLOURS[STRETCHED, :3]).max(axis=2) < 12).sum() > 50, "no overlay"

    yield from select((1, -4.2, 1.1), "Ball")
    yield from drag(follows=True)
    yield from select((0, 0, 0), "Cube")
    yield from click("stretcher.sleep(")
    yield from select(bpy.data.objects["Ball"].location[:], "Ball")
    yield from drag(follows=False)
    for _ in range(3):  # The drag, the selection and the sleep.
        yield from press("Z", ctrl=True)
    yield from until(lambda: not bpy.data.objects["Cube"].stretcher.mute and gap() < 1e-4, "undo wakes it", 10)


def render() -> Steps:
    scene, ball = bpy.context.scene, bpy.data.objects["Ball"]
    for frame, place in ((1, (1, -4, 1)), (3, (3, 1, 0)), (250, (2, 3, 1))):
        ball.location = place
        ball.keyframe_insert("location", frame=frame)
    ball.hide_render, scene.frame_end, scene.render.engine = True, 3, "BLENDER_WORKBENCH"
    scene.render.resolution_percentage, scene.render.film_transparent, scene.render.filepath = 8, True, f"{FOLDER}/"
    yield from press("F12", ctrl=True)
    yield from until(lambda: (FOLDER / "0003.png").exists() and not bpy.app.is_job_running("RENDER"), "it renders")
    first, last = (np.array(bpy.data.images.load(str(FOLDER / f"000{n}.png")).pixels)[3::4] for n in (1, 3))
    assert np.abs(first - last).sum() > 100, "the tether stood still in the render"
    scene.frame_end = 250
    scene.frame_set(2)
    assert gap() < 1e-4


def bake() -> Steps:
    bpy.data.objects["Ball"].constraints.new("LIMIT_LOCATION")  # It makes the bake step the scene, which takes time.
    bpy.context.scene.frame_end = 20_000
    yield from click("stretcher.bake(")
    yield from press("RET")
    yield from until(lambda: window().modal_operators, "the bake runs", 10)
    yield from press("ESC")
    yield from until(lambda: not window().modal_operators, "Esc stops it", 10)
    assert (state(), len(bpy.data.scenes)) == ("LIVE", 1)

    bpy.context.scene.frame_end = 250
    bpy.ops.ed.undo_push()
    yield from click("stretcher.bake(")
    yield from press("RET")
    yield from until(lambda: state() == "BAKED" and not window().modal_operators, "it is baked")
    assert gap() < 0.001
    assert last_results.result
    yield from press("Z", ctrl=True)
    yield from until(lambda: state() == "LIVE" and gap() < 1e-4, "one undo takes the bake back", 10)
    assert last_results.result is None


def is_browsing() -> bool:
    return any(area.type == "FILE_BROWSER" for area in window().screen.areas)


def export_and_validate() -> Steps:
    bpy.ops.wm.save_as_mainfile(filepath=str(FOLDER / "shot.blend"))
    bpy.context.preferences.view.filebrowser_display_type = "SCREEN"
    yield from click("stretcher.export(")
    yield from until(is_browsing, "the browser opens")
    for attempt in range(5):  # It ignores keys until it has listed the folder.
        yield from wait(10)
        if is_browsing():
            yield from press("RET", (window().width / 2 + attempt, window().height / 2))
    yield from until(lambda: (FOLDER / "shot.glb").exists() and not window().modal_operators, "it is exported")
    sidebar = view3d("UI")[1]
    for name in ("stretcher.validate(", "stretcher.fix("):
        yield from press("PAGE_DOWN", (sidebar.x + 4, sidebar.y + 100))
        yield from wait()
        yield from click(name)
    yield from until(lambda: state() == "BAKED", "Fix bakes it", 10)


def run_in_view(operator: Callable[..., object], **options: object) -> None:
    area, region = view3d()
    with bpy.context.temp_override(window=window(), area=area, region=region):
        operator(**options)


def start_again() -> Steps:
    bpy.ops.wm.read_homefile(use_factory_startup=True)
    yield from wait()
    bpy.data.objects.remove(bpy.data.objects["Cube"])
    bpy.data.objects["Light"].name = "Ball"
    yield from open_sidebar()


def search(text: str) -> Steps:
    yield from press("F3")
    yield from write(text)
    yield from press("RET")


def grapple() -> Steps:
    """It starts holstered, fires, holds A, moves to B and comes back. A step is a click, a command or a new frame."""
    yield from start_again()
    scene, places = bpy.context.scene, {"A": (3, 0, 2), "B": (-2, -3, 1), "Gun": (0, 0, 0)}
    for name, place in places.items():
        run_in_view(bpy.ops.mesh.primitive_cube_add, size=0.5, location=place)
        bpy.context.view_layer.objects.active.name = name

    def go(frame: int) -> Steps:
        scene.frame_set(frame)
        yield from wait()

    steps = [
        go(10),
        select(places["A"], "A"),
        select(places["Gun"], "Gun", shift=True),
        search("stretcher grapple"),
        go(30),
        select(places["B"], "B", shift=True),
        click("stretcher.attach("),
        go(50),
        click("stretcher.retract("),
    ]
    for step in steps:
        yield from step
    for frame, held in ((1, "Gun"), (10, "A"), (26, "A"), (30, "B"), (46, "B"), (50, "Gun")):
        yield from go(frame)
        rope = bpy.data.objects["Grapple"]
        assert (rope.matrix_world @ rope.pose.bones["Tip"].head - Vector(places[held])).length < 1e-4, frame
    print("ok: a grapple in", len(steps), "steps")

    yield from go(30)
    yield from select(Vector(places["B"]) / 2, "Grapple Mesh")
    yield from click("stretcher.resize_rope(")
    yield from press("RET")
    yield from until(lambda: bpy.context.window_manager.operators[-1].name == "Resize Rope", "its mesh resizes it", 10)
    yield from draw_panels()


def hand_fix() -> Steps:
    """Resize asks before it discards weights, and a fix to a bake is kept, and is not called stale."""
    yield from start_again()
    ball = bpy.data.objects["Ball"]
    for frame, place in ((1, (2, 0, 1)), (24, (-3, 3, 2))):
        ball.location = place
        ball.keyframe_insert("location", frame=frame)
    bpy.context.scene.frame_end = 24
    rope = stretcher.add_rope(bpy.data.objects["Camera"], ball, segments=8, thickness=0.1)
    rope.children[0].vertex_groups["Tip"].add([0], 0.01, "REPLACE")
    bpy.context.view_layer.objects.active = rope
    rope.select_set(True)
    area, region = view3d()
    with bpy.context.temp_override(window=window(), area=area, region=region):
        bpy.ops.stretcher.resize_rope("INVOKE_DEFAULT", segments=12)
    yield from wait()
    yield from press("ESC")
    assert stretcher.bake(tolerance="1cm").ok
    bpy.context.scene.frame_set(9)
    rope.pose.bones[4].location.z += 0.3
    rope.pose.bones[4].keyframe_insert("location")
    yield from wait()
    yield from find_button("stretcher.clear_bake(")
    assert [finding.rule for finding in stretcher.validate()] == []
    print("ok: a fix by hand is no fault")


def playback() -> Steps:
    """Each frame that is drawn shows the ends on the target, though its keys are edited while it plays."""
    yield from start_again()
    ball, gaps = bpy.data.objects["Ball"], {}
    for frame, place in ((1, (2, 0, 1)), (250, (-9, 9, 3))):
        ball.location = place
        ball.keyframe_insert("location", frame=frame)
    rope = stretcher.add_rope(bpy.data.objects["Camera"], ball)

    def look() -> None:
        end = rope.matrix_world @ rope.pose.bones["Tip"].head
        gaps[bpy.context.scene.frame_current] = (end - ball.matrix_world.translation).length

    handle = bpy.types.SpaceView3D.draw_handler_add(look, (), "WINDOW", "POST_VIEW")
    yield from press("SPACE")
    yield from until(lambda: len(gaps) > 10, "it plays")
    ball.location.z += 3
    ball.keyframe_insert("location")
    yield from until(lambda: len(gaps) > 25, "it plays on after an edit")
    yield from press("SPACE")
    bpy.types.SpaceView3D.draw_handler_remove(handle, "WINDOW")
    assert max(gaps.values()) < 1e-4, gaps


def stock_cylinder() -> Steps:
    yield from start_again()
    run_in_view(bpy.ops.mesh.primitive_cylinder_add)
    cylinder, ball = bpy.data.objects["Cylinder"], bpy.data.objects["Ball"]
    ball.select_set(True)
    yield from search("stretcher add stretcher")
    yield from until(lambda: cylinder.is_property_set("stretcher"), "F3 finds Add Stretcher", 10)
    for rear in (-ball.location, Vector((0, 0, -1))):
        ring = [cylinder.matrix_world @ vertex.co for vertex in cylinder.data.vertices]
        for points, middle in ((ring[1::2], ball.location), (ring[::2], rear)):
            assert (sum(points, Vector()) / len(points) - middle).length < 1e-4
            assert all(abs((point - middle).length - 1) < 1e-4 for point in points), "it is as thick as it was"
        if cylinder.location.z == 0:
            yield from click("stretcher.origin_to_end(")
    print("ok: a stock cylinder runs from its end to the target")


def bone_settings() -> Steps:
    """Key and drive a bone's settings from the panel, paste a pose, and symmetrize."""
    yield from start_again()
    run_in_view(bpy.ops.object.armature_add)
    rig, ball = bpy.data.objects["Armature"], bpy.data.objects["Ball"]
    run_in_view(bpy.ops.object.mode_set, mode="EDIT")
    edited = rig.data.edit_bones[0]
    edited.name, edited.head, edited.tail = "Arm.L", (1, 0, 0), (2, 0, 0)
    run_in_view(bpy.ops.object.mode_set, mode="POSE")
    run_in_view(bpy.ops.pose.select_all, action="SELECT")
    rig.data.bones.active = rig.data.bones[0]
    stretcher.add(rig.pose.bones[0], ball)
    graph = next(area for area in window().screen.areas if area.ui_type == "TIMELINE")
    graph.ui_type = "FCURVES"

    def listed() -> list[str]:
        with bpy.context.temp_override(window=window(), area=graph):
            return [curve.data_path for curve in bpy.context.visible_fcurves or ()]

    path = 'pose.bones["Arm.L"].stretcher.'
    field = yield from find_button("stretcher.resting_length")
    yield from press("I", field)
    yield from until(lambda: listed() == [f"{path}resting_length"], "I keys a bone's setting", 10)
    yield from press("I", field, alt=True)
    yield from until(lambda: not listed(), "Alt+I takes the key away", 10)
    rig.pose.bones[0].stretcher.keyframe_insert("mute", frame=9)
    yield from until(lambda: listed() == [f"{path}mute"], "Python keys one too", 10)
    yield from press("D", (yield from find_button("stretcher.width_ratio")), ctrl=True)
    yield from until(lambda: rig.animation_data.drivers.find(f"{path}width_ratio"), "Ctrl+D drives one", 10)
    yield from press("ESC")

    for key in "CV":
        yield from press(key, ctrl=True)
    yield from until(lambda: bpy.context.window_manager.operators[-1].bl_idname == "POSE_OT_paste", "it pastes", 10)
    assert (rig.pose.bones[0].tail - ball.location).length < 1e-4
    assert rig.pose.bones[0].stretcher.target == ball
    run_in_view(bpy.ops.object.mode_set, mode="EDIT")
    run_in_view(bpy.ops.armature.select_all, action="SELECT")
    run_in_view(bpy.ops.armature.symmetrize, direction="POSITIVE_X")
    view3d()[0].tag_redraw()
    yield from wait()
    run_in_view(bpy.ops.object.mode_set, mode="POSE")
    yield from until(lambda: (rig.pose.bones["Arm.R"].tail - ball.location).length < 1e-4, "it is mirrored", 10)


def draw_panels() -> Steps:
    """Open each sub-panel that the active object or bone has. An error in drawing one ends the run."""
    area, region = view3d()
    for name in dir(bpy.types):
        if name.startswith(("STRETCHER_PT_sidebar", "STRETCHER_PT_presets")):
            with bpy.context.temp_override(window=window(), area=area, region=region):
                bpy.ops.wm.call_panel(name=name)
            yield from wait()
            yield from press("ESC")


def every_panel() -> Steps:
    """Draw the panels of a baked object, and of a bone that is a rig."""
    area, region = view3d()
    for is_bone in (False, True):
        if is_bone:
            with bpy.context.temp_override(window=window(), area=area, region=region):
                bpy.ops.object.armature_add()
                bpy.ops.object.mode_set(mode="POSE")
                bone = bpy.context.object.pose.bones[0]
                bpy.context.object.data.bones.active = bone.bone
                stretcher.add(bone, bpy.data.objects["Ball"], use_max_stretch=True, max_stretch=3)
                stretcher.convert_to_rig(bone)
            yield from wait()
            next(item for item in window().screen.areas if item.type == "PROPERTIES").spaces.active.context = "BONE"
        yield from draw_panels()
    run_in_view(bpy.ops.wm.call_menu, name="STRETCHER_MT_commands")
    yield from wait()
    yield from press("ESC")
    print("ok: drew the panels")


def command_line() -> None:
    (FOLDER / "arm.lua").write_text('Prefab("a", function() local e = CreateEntity() e:AddComponent("stretcher") end)')
    blender = [bpy.app.binary_path, "-c", "stretcher"]
    check = [*blender, "check", FOLDER, "--format", "json", "--prefabs", FOLDER / "arm.lua"]
    (file,) = json.loads(subprocess.run(check, capture_output=True, check=True).stdout)["files"]
    assert [finding["rule"] for finding in file["findings"]] == ["not-baked"]
    subprocess.run([*blender, "verify", FOLDER / "shot.blend", FOLDER / "shot.glb"], check=True)
    subprocess.run([*blender, "demo", FOLDER / "demo"], check=True)
    assert subprocess.run([*blender, "check", FOLDER / "nowhere"], check=False).returncode == 2


def walk_through() -> Steps:
    draw_cheaply()
    first_hour = (preview, render, bake, export_and_validate, every_panel)
    for part in (*first_hour, stock_cylinder, bone_settings, grapple, hand_fix, playback):
        yield from part()
    command_line()


run(walk_through())
