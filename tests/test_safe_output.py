"""Exports and saved copies that fail or are stopped leave the old file, and the scene, as they were."""

import signal
import stat
import subprocess
import sys
from contextlib import contextmanager

import bpy
import pytest

import stretcher
from stretcher.stretcher_addon.blender.blend_files import save_copy
from support.disk import contents, size_limit
from support.scenes import band, mover, save, snapshot
from support.unkeyed import leave_unkeyed


@pytest.fixture
def ctrl_c():
    """Tests that run in the background start with the signal ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@contextmanager
def on_each_frame(handler):
    bpy.app.handlers.frame_change_post.append(handler)
    try:
        yield
    finally:
        bpy.app.handlers.frame_change_post.remove(handler)


@pytest.mark.parametrize("name", ["a.glb", "a.gltf", "a.fbx", "a.usdc", "a.usda", "a.abc", "a.blend"])
def test_a_full_disk_keeps_the_old_file(scene, tmp_path, capfd, name):
    band(mover())
    bpy.ops.mesh.primitive_uv_sphere_add(segments=128, ring_count=64)
    (tmp_path / name).write_bytes(b"old")
    write = save_copy if name == "a.blend" else stretcher.export
    with pytest.raises(stretcher.StretcherError, match="Free some space") as caught, size_limit(30_000):
        write(tmp_path / name)
    assert (contents(tmp_path), ".stretcher" in str(caught.value)) == ({name: b"old"}, False)


def test_a_read_only_export_is_refused_before_the_scene_is_played(scene, tmp_path):
    band(mover())
    (tmp_path / "a.glb").write_bytes(b"old")
    (tmp_path / "a.glb").chmod(stat.S_IREAD)
    frames = set()
    with (
        on_each_frame(lambda *_: frames.add(scene.frame_current)),
        pytest.raises(stretcher.StretcherError, match="read-only"),
    ):
        stretcher.export(tmp_path / "a.glb")
    assert (contents(tmp_path), frames - {1}) == ({"a.glb": b"old"}, set())


def test_a_saved_copy_keeps_its_relative_paths_and_no_trace_of_the_draft(scene, tmp_path):
    image = bpy.data.images.new("Wood", 1, 1)
    image.source, image.use_fake_user = "FILE", True
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "in.blend"))
    image.filepath = "//wood.png"
    for _ in range(2):
        save_copy(tmp_path / "out/copy.blend")
    assert set(contents(tmp_path)) == {"in.blend", "out", "out/copy.blend"}
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "out/copy.blend"))
    assert bpy.data.images["Wood"].filepath.replace("\\", "/") == "//../wood.png"


def is_exporting():
    frame = sys._getframe()
    while frame and not (frame.f_code.co_name == "write" and frame.f_code.co_filename.endswith("format.py")):
        frame = frame.f_back
    return frame is not None


@pytest.mark.parametrize("name", ["a.glb", "a.fbx", "a.usdc", "a.abc"])
def test_ctrl_c_inside_an_exporter_stops_a_script(scene, tmp_path, ctrl_c, name):
    band(mover())
    read, unkeyed = leave_unkeyed(scene)
    (tmp_path / name).write_bytes(b"old")
    before, presses = snapshot(), []

    def press(*_):
        if is_exporting() and scene.frame_current > 10 and not presses:
            presses.append(signal.raise_signal(signal.SIGINT))

    with on_each_frame(press), pytest.raises(KeyboardInterrupt):
        stretcher.export(tmp_path / name)
    assert (contents(tmp_path), snapshot(), read()) == ({name: b"old"}, before, unkeyed)


PRESSING = """
import signal, sys, bpy
from pathlib import Path
from stretcher.__main__ import run

@bpy.app.handlers.persistent
def press(scene, _):
    if scene.frame_current == 10 and any(Path(sys.argv[2]).parent.glob(".*/new/*")):
        signal.raise_signal(signal.SIGINT)

signal.signal(signal.SIGINT, signal.default_int_handler)
bpy.app.handlers.frame_change_post.append(press)
run(["export", sys.argv[1], "-o", sys.argv[2]])
"""


@pytest.mark.slow
@pytest.mark.parametrize("name", ["a.usdc", "a.abc"])
def test_ctrl_c_inside_an_exporter_stops_the_command(scene, tmp_path, name):
    band(mover())
    source, output = save(tmp_path / "in.blend"), tmp_path / name
    output.write_bytes(b"old")
    before = contents(tmp_path)
    done = subprocess.run([sys.executable, "-c", PRESSING, source, output], capture_output=True, text=True)
    assert (done.returncode, "Band" in done.stdout, "Traceback" in done.stderr) == (130, False, False), done.stderr
    assert contents(tmp_path) == before


@pytest.mark.parametrize("job", ["bake", "validate", "convert_to_rig", "export", "verify"])
def test_a_job_keeps_unkeyed_values(scene, tmp_path, job):
    band(mover())
    arguments = [tmp_path / "a.glb"] if job in ("export", "verify") else []
    if job == "verify":
        stretcher.export(*arguments)
    read, unkeyed = leave_unkeyed(scene)
    getattr(stretcher, job)(*arguments)
    bpy.context.view_layer.update()
    assert (read(), scene.frame_current) == (unkeyed, 5)


def test_ctrl_c_on_any_frame_of_a_bake_changes_nothing(scene, ctrl_c):
    band(mover())
    scene.frame_end = 6
    read, unkeyed = leave_unkeyed(scene)
    before, calls, due = snapshot(), [], [0]

    def press(*_):
        calls.append(None)
        if len(calls) == due[0]:
            signal.raise_signal(signal.SIGINT)

    with on_each_frame(press):
        while bpy.data.objects["Band"].stretcher.state == "LIVE":
            assert (snapshot(), read()) == (before, unkeyed)
            calls.clear()
            due[0] += 1 + due[0] // 3
            try:
                stretcher.bake(subframes=False)
            except KeyboardInterrupt:
                assert len(calls) >= due[0]
    assert due[0] > 6
