"""All that a tether moves is drawn where Blender draws it, or the result is not `ok`."""

import bpy
import numpy as np
import pytest

import stretcher
from stretcher.stretcher_addon.export.formats.usd.player import has_pxr
from stretcher.stretcher_addon.motion.from_curves import CurveReader
from support.drawing import misses
from support.scenes import armature, band, empty, go, key, mover, push_down, snapshot, strip, tongue

TIMES = [1, 2.3, 4, 5.6]
USD = pytest.param("usdc", marks=pytest.mark.skipif(not has_pxr(), reason="this bpy has no pxr: pip install usd-core"))


@pytest.fixture
def target(scene):
    scene.frame_end = 6
    return mover(keys={1: (3, 1, 0), 6: (4, -1, 1)})


def export(path, **options):
    before = snapshot()
    result = stretcher.export(path, **{"tolerance": 0.005, **options})
    assert snapshot() == before
    return result


def assert_right(path, result, **timing):
    assert result.ok, [str(row) for row in result.rows]
    assert max(misses(path, TIMES, **timing).values()) <= 0.005


def instance(collection, name="Prop", location=(0, 5, 0)):
    thing = empty(name, location)
    thing.instance_type, thing.instance_collection = "COLLECTION", collection
    return thing


def collect(*things):
    """Move objects out of the scene, into a collection."""
    collection = bpy.data.collections.new("Things")
    for thing in things:
        collection.objects.link(thing)
        bpy.context.scene.collection.objects.unlink(thing)
    return collection


def linked_prop(folder):
    """Instance a library's collection, in which a mesh named "Cube" rises."""
    cube = key(strip("Cube", axis="Z"), "location", {1: (0, 0, 0), 6: (0, 0, 1)}, "LINEAR")
    collection = collect(cube)
    bpy.data.libraries.write(str(folder / "props.blend"), {collection})
    bpy.data.batch_remove([collection, cube])
    with bpy.data.libraries.load(str(folder / "props.blend"), link=True) as (_, wanted):
        wanted.collections = ["Things"]
    return instance(wanted.collections[0], "A Prop")


def drive(struct, path, owner, *index):
    driver = struct.driver_add(path, *index).driver
    variable = driver.variables.new()
    variable.type, variable.targets[0].id, variable.targets[0].transform_type = "TRANSFORMS", owner, "SCALE_X"
    driver.expression = f"({variable.name} - 1.5) * ({variable.name} - 1.5)"


@pytest.mark.slow
def test_a_prop_with_the_tethers_name_keeps_its_own_motion(target, tmp_path):
    linked_prop(tmp_path)
    band(target, "Cube")
    assert_right(tmp_path / "a.glb", export(tmp_path / "a.glb"))


@pytest.mark.parametrize("suffix", ["glb", "fbx", USD])
def test_a_namesake_in_a_prop_is_not_taken_for_the_tether(target, tmp_path, suffix):
    linked_prop(tmp_path)
    stretcher.export(tmp_path / f"without.{suffix}")
    band(target, "Cube")
    assert [row.cause for row in stretcher.verify(tmp_path / f"without.{suffix}").rows] == ["missing"]
    assert export(tmp_path / f"with.{suffix}").ok


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["glb", "fbx", USD, "abc"])
def test_each_instance_of_a_tether_is_verified(target, tmp_path, suffix):
    collection, path = collect(band(target), target), tmp_path / f"a.{suffix}"
    collection.instance_offset = (1, 0, 0.5)
    instance(collection)
    second = key(instance(collection, "Second"), "location", {1: (0, -4, 0), 6: (1, -4, 0)})
    result = export(path)
    assert (result.ok, len(result.rows), result.warnings) == (True, 1, [])
    if suffix == "glb":
        assert_right(path, result)
    if suffix != "abc":
        key(second, "location", {6: (3, -4, 0)})
        assert stretcher.verify(path).max_error == pytest.approx(2, abs=0.01)


def test_a_skinned_owner_is_refused_and_never_verifies(target, tmp_path):
    owner = band(target)
    owner.vertex_groups.new(name="Root").add(range(8), 1, "REPLACE")
    owner.modifiers.new("Armature", "ARMATURE").object = owner.parent = armature()
    for name in ("a.glb", "a.fbx", "a.usdc"):
        with pytest.raises(stretcher.StretcherError, match=r'"Band" has an Armature modifier.*on a bone'):
            export(tmp_path / name)
    assert not list(tmp_path.iterdir())
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "a.glb"), export_animation_mode="SCENE")
    assert [row.cause for row in stretcher.verify(tmp_path / "a.glb").rows] == ["skinned"]


def copied_bone(target):
    """The skin is on a bone that copies the stretching one, which does not deform."""
    rig = armature(bones=dict.fromkeys(("Control", "Deform"), ((0, 0, 0), (2, 0, 0), None)))
    rig.data.bones["Control"].use_deform = False
    copy = rig.pose.bones["Deform"].constraints.new("COPY_TRANSFORMS")
    copy.target, copy.subtarget = rig, "Control"
    skin = strip("Skin", parent=rig)
    skin.vertex_groups.new(name="Deform").add(range(8), 1, "REPLACE")
    skin.modifiers.new("Armature", "ARMATURE").object = rig
    stretcher.add(rig.pose.bones["Control"], target, resting_length=2, width_ratio=0.2)


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"export_def_bones": True}])
def test_a_deform_bone_follows_in_clips(target, tmp_path, options):
    copied_bone(target)
    push_down(target, "Lick")
    assert_right(tmp_path / "a.glb", export(tmp_path / "a.glb", clips=True, options=options), clip="Lick")


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["glb", "fbx", USD])
def test_followers_by_constraint_driver_and_shape_key(target, tmp_path, suffix):
    owner, path = band(target), tmp_path / f"a.{suffix}"
    strip("Copy", (0, 3, 0)).constraints.new("COPY_ROTATION").target = owner
    drive(strip("Driven", (0, -3, 0)), "location", owner, 2)
    shaped = strip("Shaped", (0, 6, 0))
    shaped.shape_key_add()
    shaped.shape_key_add(name="Bulge").data[0].co.z += 3
    drive(shaped.data.shape_keys.key_blocks["Bulge"], "value", owner)
    result = export(path)
    assert (result.ok, result.warnings) == (True, []), result.rows
    if suffix == "glb":
        assert_right(path, result)
    shaped.data.shape_keys.key_blocks["Bulge"].data[0].co.z += 3
    (row,) = stretcher.verify(path, tolerance=0.005).rows
    assert (row.cause, "Shaped" in row.cure) == ("out of date", True)


@pytest.mark.parametrize("suffix", ["glb", "fbx", USD])
def test_verify_reads_the_files_own_skin(target, tmp_path, suffix):
    tongue(target)
    assert export(tmp_path / f"a.{suffix}").ok
    bpy.data.objects["Skin"].vertex_groups.new(name="Root").add([7], 1, "REPLACE")
    (row,) = stretcher.verify(tmp_path / f"a.{suffix}", tolerance=0.005).rows
    assert (row.cause, "Skin" in row.cure) == ("out of date", True)


@pytest.mark.slow
def test_a_skin_that_engines_cannot_draw_names_a_cure_that_works(target, tmp_path):
    tongue(target)
    skin = bpy.data.objects["Skin"]
    skin.vertex_groups.new(name="Root").add(range(8), 1, "REPLACE")
    skin.modifiers[0].use_deform_preserve_volume = True
    (row,) = export(tmp_path / "a.glb").rows
    assert (row.cause, "Preserve Volume" in row.cure) == ("deformed", True)
    assert misses(tmp_path / "a.glb", [row.worst_frame])["Skin"] >= row.max_error - 1e-4 > 0.005
    skin.modifiers[0].use_deform_preserve_volume = False
    assert_right(tmp_path / "a.glb", export(tmp_path / "a.glb"))


def test_verify_in_edit_mode(target, tmp_path):
    tongue(target)
    assert export(tmp_path / "a.glb").ok
    bpy.ops.object.mode_set(mode="EDIT")
    assert (stretcher.verify(tmp_path / "a.glb", tolerance=0.005).ok, bpy.context.mode) == (True, "EDIT_ARMATURE")


def test_a_hook_on_a_tether_needs_alembic(target, tmp_path):
    hook = strip("Cloth", (0, 2, 0)).modifiers.new("Hook", "HOOK")
    hook.object = band(target)
    hook.vertex_indices_set([4, 5, 6, 7])
    (row,) = export(tmp_path / "a.glb").rows
    assert (row.cause, "Cloth" in row.cure, "Alembic" in row.cure) == ("deformed", True, True)
    result = export(tmp_path / "a.abc", tolerance=0.01, from_zero=True)
    assert (result.ok, result.warnings) == (True, []), result.rows


@pytest.mark.slow
def test_modifiers_that_are_not_applied_are_named(target, tmp_path):
    band(target).modifiers.new("Round", "SUBSURF")
    result = export(tmp_path / "a.glb")
    assert (result.ok, ['"Round"' in text and "export_apply" in text for text in result.warnings]) == (True, [True])
    result = export(tmp_path / "a.glb", options={"export_apply": True})
    assert result.warnings == []
    assert_right(tmp_path / "a.glb", result)


@pytest.mark.slow
def test_a_target_keeps_the_turn_that_does_not_move_its_origin(scene, tmp_path):
    scene.frame_end = 6
    spinner = key(strip("Spinner", (4, 0, 0)), "rotation_euler", {1: (0, 0, 0), 3: (0, 0, 2), 6: (0, 0, 0)})
    band(spinner)
    assert export(tmp_path / "a.glb").ok
    assert misses(tmp_path / "a.glb", range(1, 7))["Spinner"] < 1e-4


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["glb", "fbx"])
def test_a_wrong_shortcut_is_noticed_and_the_work_is_done_again(target, tmp_path, monkeypatch, suffix):
    band(target)
    stretcher.export(tmp_path / f"right.{suffix}", tolerance=0.005)
    read = CurveReader.world

    def misread(self, movable):
        world, scale = read(self, movable)
        return world + np.eye(4, k=3) * (movable.object == target), scale

    monkeypatch.setattr(CurveReader, "world", misread)
    assert stretcher.verify(tmp_path / f"right.{suffix}", tolerance=0.005).ok
    result = export(tmp_path / f"a.{suffix}")
    monkeypatch.undo()
    assert result.ok
    assert stretcher.verify(tmp_path / f"a.{suffix}", tolerance=0.005).ok
    if suffix == "glb":
        assert_right(tmp_path / "a.glb", result)


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["glb", "fbx", USD])
def test_another_add_ons_handler_moves_the_target(scene, tmp_path, suffix):
    scene.frame_end = 6
    target = empty("Target", (3, 0, 0))
    band(target)

    def move(scene, *_):
        target.location.y = (scene.frame_current + scene.frame_subframe) / 3

    bpy.app.handlers.frame_change_pre.append(move)
    try:
        go(1)
        result = export(tmp_path / f"a.{suffix}", tolerance=0.002)
        if suffix == "glb":
            assert_right(tmp_path / "a.glb", result)
        assert [row.cause for row in result.rows] == [None]
        assert stretcher.verify(tmp_path / f"a.{suffix}", tolerance=0.002, subframes=False).ok
    finally:
        bpy.app.handlers.frame_change_pre.remove(move)


@pytest.mark.parametrize("suffix", ["glb", "fbx", USD])
def test_keyed_visibility_is_named_and_does_not_stop_the_motion(target, tmp_path, suffix):
    owner = band(target)
    for name in ("hide_viewport", "hide_render"):
        key(owner, name, {3: True, 5: False, 1: False})
    result = export(tmp_path / f"a.{suffix}")
    assert (result.ok, ['"Band" has visibility keys' in text for text in result.warnings]) == (True, [True])
