"""A stretcher from a library is baked and cleared in a shot's override, and stays so when that is opened again."""

import bpy
import numpy as np
import pytest

import stretcher
from support.artist import played_keys
from support.libraries import local, override, publish, without_the_add_on
from support.panels import says_stale
from support.scenes import apart, band, key, mover, played, push_down, python, reopen, save, tongue

FRAMES = [1, 5, 12, 20]
SCALES = {1: (1, 1, 1), 9: (1.5, 1, 2)}


def library(tmp_path, kind, prepare):
    """Give the motion in the library, and its path."""
    target = mover()
    owner = tongue(target) if kind == "bone" else band(target)
    prepare(owner, target)
    return played(owner, FRAMES), publish(tmp_path / "library.blend")


def owner_in(kind, suffix=""):
    thing = local(("Rig" if kind == "bone" else "Band") + suffix)
    return thing.pose.bones["Arm"] if kind == "bone" else thing


def keyed(owner, _target):
    key(owner, "scale", SCALES)


def as_a_clip(owner, target):
    push_down(target, "Walk")
    push_down(key(owner, "scale", SCALES).id_data, "Walk")


def baked(**options):
    def prepare(owner, target):
        (as_a_clip if options else keyed)(owner, target)
        stretcher.bake(tolerance=None, **options)

    return prepare


@pytest.mark.parametrize("kind", ["object", "bone"])
@pytest.mark.parametrize(
    ("prepare", "clips"),
    [
        (lambda owner, target: None, False),
        (keyed, False),
        (keyed, "actions"),
        (as_a_clip, True),
        (lambda owner, target: (push_down(target, "Walk"), owner.id_data.animation_data_clear()), True),
        (baked(), False),
        (baked(clips=True), True),
    ],
)
def test_bake_rebake_and_clear(scene, tmp_path, kind, prepare, clips):
    live, path = library(tmp_path, kind, prepare)
    override(path)
    stretcher.clear_bake()
    shot = tmp_path / "shot.blend"
    reopen(shot)
    own = [action.name for action in bpy.data.actions if not action.library]
    keys = played_keys(owner_in(kind).id_data.animation_data)
    for _ in range(2):
        assert stretcher.bake(tolerance=None, clips=clips).ok
        reopen(shot)
        owner = owner_in(kind)
        assert (owner.stretcher.state, says_stale(owner)) == ("BAKED", False)
        if clips != "actions":  # There, the owner's action and the target's are two clips.
            assert apart(played(owner, FRAMES), live) < 1e-4
    stretcher.clear_bake()
    reopen(shot)
    owner = owner_in(kind)
    assert owner.stretcher.state == "LIVE"
    assert apart(played(owner, FRAMES), live) < 1e-4
    assert played_keys(owner.id_data.animation_data) == keys
    assert [action.name for action in bpy.data.actions if not action.library] == own


@pytest.mark.slow
def test_two_overrides_are_independent_and_need_no_add_on(scene, tmp_path):
    _, path = library(tmp_path, "bone", keyed)
    override(path)
    override(path)
    local("Rig.001").location.y = 2
    live = [played(owner_in("bone", suffix), FRAMES) for suffix in ("", ".001")]
    assert apart(*live) > 1
    stretcher.bake(tolerance=None)
    stretcher.clear_bake(owner_in("bone"))
    reopen(tmp_path / "shot.blend")
    owners = [owner_in("bone", suffix) for suffix in ("", ".001")]
    assert [owner.stretcher.state for owner in owners] == ["LIVE", "BAKED"]
    assert apart(np.array([played(owner, FRAMES) for owner in owners]), np.array(live)) < 1e-4
    code = """bpy.ops.wm.open_mainfile(filepath=sys.argv[1]); bpy.context.scene.frame_set(12)
from mathutils import Vector
rig = bpy.data.objects["Rig.001", None]
print((rig.matrix_world @ rig.pose.bones["Arm"].tail - Vector((5, -2, 1))).length)"""
    assert float(python(code, tmp_path / "shot.blend")) < 1e-4


@pytest.mark.parametrize("kind", ["object", "bone"])
def test_a_driver_from_the_library(scene, tmp_path, kind):
    def drive(owner, _target):
        owner.driver_add("scale", 2).driver.expression = "1 + frame / 24"

    live, path = library(tmp_path, kind, drive)
    override(path, editable=False)
    stretcher.bake(tolerance=None)
    reopen(tmp_path / "shot.blend")
    assert apart(played(owner_in(kind), FRAMES), live) < 1e-4


@pytest.mark.parametrize("kind", ["object", "bone"])
def test_a_shot_that_is_saved_without_the_add_on_keeps_its_bake(scene, tmp_path, kind):
    live, path = library(tmp_path, kind, keyed)
    override(path)
    keys = played_keys(owner_in(kind).id_data.animation_data)
    stretcher.bake(tolerance=None)
    with without_the_add_on(save(tmp_path / "shot.blend")):
        bpy.ops.wm.save_mainfile()
    assert owner_in(kind).stretcher.state == "BAKED"
    assert apart(played(owner_in(kind), FRAMES), live) < 1e-4
    stretcher.clear_bake()
    assert apart(played(owner_in(kind), FRAMES), live) < 1e-4
    assert played_keys(owner_in(kind).id_data.animation_data) == keys
