"""Interrupts a running job in every way that Blender allows, and checks that nothing is harmed."""

import tempfile
from collections.abc import Callable
from pathlib import Path

import bpy
from bl_ext.user_default import stretcher
from driver import Steps, draw_cheaply, move, press, run, until, wait, window

FOLDER = Path(tempfile.mkdtemp(dir=bpy.app.tempdir))
SHOT = FOLDER / "shot.blend"
LONG, SHORT = 20_000, 200


def build() -> None:
    """A bone that reaches for a constrained target, so that the job has to play the scene, and an unkeyed light."""
    cube, light = bpy.data.objects["Cube"], bpy.data.objects["Light"]
    for frame, place, power in ((1, (3, 1, 2), 10), (SHORT, (1, 4, 2), 20)):
        cube.location, light.data.energy = place, power
        cube.keyframe_insert("location", frame=frame)
        light.data.keyframe_insert("energy", frame=frame)
    light.constraints.new("COPY_LOCATION").target = cube
    bpy.ops.object.armature_add()
    stretcher.add(bpy.data.objects["Armature"].pose.bones[0], light, resting_length=1)
    bpy.context.scene.frame_end = LONG
    bpy.context.scene.frame_set(7)
    bpy.ops.ed.undo_push()


def contents() -> object:
    scene, bone = window().scene, bpy.data.objects["Armature"].pose.bones[0]
    blocks = [sorted(blocks.keys()) for blocks in (bpy.data.objects, bpy.data.actions, bpy.data.scenes)]
    return blocks, scene.frame_current, bone.stretcher.state, bone.id_data.mode


def is_live() -> bool:
    """Move to another frame, and see the tail follow."""
    window().scene.frame_set(SHORT)
    found = (bpy.data.objects["Armature"].pose.bones[0].tail - bpy.data.objects["Cube"].location).length < 1e-3
    window().scene.frame_set(7)
    return found


def is_running() -> bool:
    return any(item.modal_operators for item in bpy.context.window_manager.windows)


def start(operator: Callable[..., object], *, settle: bool = True) -> Steps:
    yield from press("ESC")  # Close the last job's error. A user could not open a file browser under it.
    with bpy.context.temp_override(window=window()):
        bpy.ops.ed.undo_push()
        operator("INVOKE_DEFAULT")
    yield from wait()
    place = {"x": window().width // 2, "y": window().height // 2}
    yield from move((place["x"], place["y"]))
    for value in ("PRESS", "RELEASE"):
        window().event_simulate("RET", value, **place)
    yield from until(lambda: all(item.modal_operators for item in bpy.context.window_manager.windows), "it runs", 20)
    yield from wait(3 if settle else 0)


def press_elsewhere(key: str, **modifiers: bool) -> Steps:
    other = bpy.context.window_manager.windows[1]
    place = {"x": other.width // 2, "y": other.height // 2}
    other.event_simulate("MOUSEMOVE", "NOTHING", **place)
    for value in ("PRESS", "RELEASE"):
        yield
        other.event_simulate(key, value, **place, **modifiers)
    yield from wait()


def in_window(operator: Callable[..., object], index: int = 0, **properties: object) -> None:
    with bpy.context.temp_override(window=bpy.context.window_manager.windows[index]):
        operator(**properties)


def edit_a_key() -> None:
    bpy.data.objects["Cube"].keyframe_insert("scale", frame=1)


def steps() -> Steps:
    draw_cheaply()
    yield from press("ESC")
    with bpy.context.temp_override(window=window()):
        build()
        bpy.ops.wm.save_as_mainfile(filepath=str(SHOT))
        bpy.ops.wm.window_new()
    yield from wait(10)
    before = contents()

    bpy.data.lights["Light"].energy = 77
    yield from start(bpy.ops.stretcher.bake)
    yield from press_elsewhere("Z", ctrl=True)
    yield from press_elsewhere("DEL")
    assert is_running(), "keys in another window stopped the job"
    yield from press_elsewhere("ESC")
    yield from until(lambda: not is_running(), "another window takes no keys but Esc", 20)
    assert (contents(), bpy.data.lights["Light"].energy, is_live()) == (before, 77, True)

    interruptions = {
        "undo": lambda: in_window(bpy.ops.ed.undo),
        "saving": lambda: in_window(bpy.ops.wm.save_mainfile),
        "an edit": edit_a_key,
        "opening what was saved": lambda: in_window(bpy.ops.wm.open_mainfile, filepath=str(SHOT), load_ui=False),
    }
    for name, interrupt in interruptions.items():
        yield from start(bpy.ops.stretcher.bake)
        interrupt()
        yield from until(lambda: not is_running(), f"{name} stops a bake", 20)
        assert (contents(), is_live()) == (before, True), (contents(), before)

    yield from start(bpy.ops.stretcher.bake)
    bpy.data.objects.remove(bpy.data.objects["Armature"])
    yield from until(lambda: not is_running(), "deleting the owner stops a bake", 20)
    assert (sorted(bpy.data.objects.keys()), len(bpy.data.scenes)) == (["Camera", "Cube", "Light"], 1)
    in_window(bpy.ops.wm.open_mainfile, filepath=str(SHOT), load_ui=False)
    yield from wait()

    bpy.context.preferences.view.filebrowser_display_type = "SCREEN"
    SHOT.with_suffix(".glb").write_text("old")
    window().scene.frame_end = SHORT  # Blender's exporter is one step, however long it takes.
    yield from start(bpy.ops.stretcher.export, settle=False)
    yield from until(lambda: list(FOLDER.glob(".*")), "it has a draft", 20)
    in_window(bpy.ops.ed.undo)
    yield from until(lambda: not is_running(), "undo stops an export", 20)
    assert (contents(), SHOT.with_suffix(".glb").read_text(), list(FOLDER.glob(".*"))) == (before, "old", [])

    window().scene.frame_end = SHORT
    in_window(bpy.ops.object.mode_set, mode="POSE")
    yield from start(bpy.ops.stretcher.export, settle=False)
    yield from until(lambda: not is_running(), "an export from Pose Mode that is left alone ends")
    assert SHOT.with_suffix(".glb").read_bytes().startswith(b"glTF")
    in_window(bpy.ops.object.mode_set, mode="OBJECT")

    window().scene.frame_end = LONG
    yield from start(bpy.ops.stretcher.bake)
    stretcher.unregister()
    stretcher.register()
    yield from wait()
    assert (contents(), is_live()) == (before, True)
    print("ok: switching the add-on off stops a bake")


run(steps())
