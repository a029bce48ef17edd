"""Stretchers survive what artists do to files, and bad input harms nothing."""

import math

import bpy
import numpy as np
import pytest

import stretcher
from stretcher.stretcher_addon.blender.movables import as_movable
from stretcher.stretcher_addon.live.readout import status_and_advice
from stretcher.stretcher_addon.model.settings import DATA_VERSION
from support.scenes import (
    band,
    empty,
    gap,
    go,
    key,
    mover,
    python,
    reopen,
    save,
    select,
    snapshot,
    strip,
    tip,
    tongue,
    world,
    worst_gap,
)

CLOSE = 1e-4


def problem(owner):
    return status_and_advice(bpy.context.evaluated_depsgraph_get(), as_movable(owner))[0]


def test_remove_gives_the_object_back(scene):
    target, owner = mover(), key(strip(), "rotation_euler", {1: (0, 0, 0), 24: (1, 0, 0)})
    owner.delta_scale, owner.delta_rotation_euler = (1, 2, 3), (0.1, 0.2, 0.3)
    go(1)
    before = snapshot()
    key(stretcher.add(owner, target), "width_ratio", {1: 0, 9: 1})
    stretcher.remove(owner)
    go(1)
    assert snapshot() == before
    assert not owner.is_property_set("stretcher")


def test_switching_off_gives_the_base_pose_and_keeps_the_settings(scene):
    owner = band(mover())
    owner.stretcher.enabled = False
    assert tip(owner)[:] == (2, 0, 0)
    assert owner.stretcher.resting_length == 2


def test_save_reopen_rename_and_duplicate(scene, tmp_path):
    band(mover())
    objects = reopen(tmp_path / "a.blend")
    objects["Target"].name = "Goal"
    copy = objects["Band"].copy()
    copy.location = (0, 0, -2)
    bpy.context.scene.collection.objects.link(copy)
    assert max(worst_gap(owner, objects["Goal"]) for owner in (copy, objects["Band"])) < CLOSE


def test_deleting_the_target_holds_the_pose_and_undo_brings_both_back(scene):
    owner = band(empty("Target", (0, 6, 0)))
    bpy.ops.ed.undo_push()
    select(bpy.data.objects["Target"])
    bpy.ops.ed.undo_push()
    bpy.ops.object.delete()
    assert tip(owner)[:] == pytest.approx((0, 6, 0), abs=CLOSE)
    assert owner.stretcher.target is None
    bpy.ops.ed.undo_push()
    bpy.ops.ed.undo()
    bpy.data.objects["Target"].location = (1, 2, 3)
    assert gap(bpy.data.objects["Band"], bpy.data.objects["Target"]) < CLOSE


def linked_collection(scene, tmp_path, how, make=band):
    make(mover())
    kit = bpy.data.collections.new("Kit")
    scene.collection.children.link(kit)
    for thing in list(scene.objects):
        kit.objects.link(thing)
    path = save(tmp_path / "kit.blend")
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bpy.context.scene.frame_end = 24
    with bpy.data.libraries.load(str(path), link=how != "append") as (_, wanted):
        wanted.collections = ["Kit"]
    (kit,) = wanted.collections
    if how == "instance":
        holder = empty("Holder")
        holder.instance_type, holder.instance_collection = "COLLECTION", kit
        return
    children = bpy.context.scene.collection.children
    children.link(kit)
    if how == "override":
        bpy.context.view_layer.update()
        assert kit.override_hierarchy_create(bpy.context.scene, bpy.context.view_layer, do_fully_editable=True)
        if kit in children[:]:
            children.unlink(kit)


def local_first(name):
    return bpy.data.objects.get((name, None)) or bpy.data.objects[name]


@pytest.mark.parametrize("how", ["append", "link", "instance", "override"])
@pytest.mark.parametrize("bone", [False, True])
def test_from_a_library(scene, tmp_path, how, bone):
    linked_collection(scene, tmp_path, how, tongue if bone else band)
    for _ in range(2):
        owner = local_first("Rig").pose.bones["Arm"] if bone else local_first("Band")
        assert worst_gap(owner, local_first("Target")) < CLOSE
        reopen(tmp_path / "shot.blend")


@pytest.mark.parametrize("how", ["link", "instance", "override"])
@pytest.mark.parametrize("suffix", ["glb", "fbx"])
def test_a_library_stretcher_exports(scene, tmp_path, how, suffix):
    linked_collection(scene, tmp_path, how)
    result = stretcher.export(tmp_path / f"a.{suffix}", tolerance=0.01)
    assert result.ok
    assert len(result.rows) == 1


def test_an_override_keeps_its_own_settings_and_bake(scene, tmp_path):
    linked_collection(scene, tmp_path, "override")
    local_first("Band").stretcher.width_ratio = 0
    assert stretcher.bake().ok
    reopen(tmp_path / "shot.blend")
    assert local_first("Band").stretcher.state == "BAKED"
    assert worst_gap(local_first("Band"), local_first("Target")) < 0.001
    stretcher.clear_bake()
    assert worst_gap(local_first("Band"), local_first("Target")) < CLOSE
    assert world(local_first("Band")).to_scale().y == pytest.approx(1)


def test_a_bone_stretcher_added_to_an_override(scene, tmp_path):
    linked_collection(scene, tmp_path, "override", lambda target: stretcher.remove(tongue(target)))
    stretcher.add(local_first("Rig").pose.bones["Arm"], local_first("Target"), resting_length=2)
    for _ in range(3):
        reopen(tmp_path / "shot.blend")
    assert worst_gap(local_first("Rig").pose.bones["Arm"], local_first("Target")) < CLOSE


@pytest.mark.slow
def test_settings_survive_a_save_without_the_add_on(scene, tmp_path):
    band(mover())
    path = save(tmp_path / "a.blend")
    python("bpy.ops.wm.open_mainfile(filepath=sys.argv[1]); bpy.ops.wm.save_mainfile(); print()", path)
    bpy.ops.wm.open_mainfile(filepath=str(path))
    assert worst_gap(bpy.data.objects["Band"], bpy.data.objects["Target"]) < CLOSE
    assert bpy.data.objects["Band"].stretcher.version == DATA_VERSION


@pytest.mark.parametrize(
    "settings",
    [{"resting_length": 0}, {"resting_length": -1}, {"width_ratio": math.nan}, {"axis": "W"}, {"colour": 1}],
)
def test_a_bad_value_is_refused_and_nothing_changes(scene, settings):
    target, owner = mover(), strip()
    with pytest.raises(stretcher.StretcherError, match="Band"):
        stretcher.add(owner, target, **settings)
    assert not owner.is_property_set("stretcher")


def test_a_target_that_hangs_from_the_owner_is_refused(scene):
    owner = strip()
    for target in (owner, empty("Child", parent=owner)):
        with pytest.raises(ValueError, match="Band"):
            stretcher.add(owner, target)


SPOILERS = {
    "cycle": (lambda owner: setattr(owner.stretcher.target, "parent", owner), "depends on"),
    "zero": (lambda owner: setattr(owner.stretcher, "resting_length", 0), "above 0"),
    "nan": (lambda owner: setattr(owner.stretcher, "width_ratio", math.nan), "finite"),
    "bone": (lambda owner: setattr(owner.stretcher, "subtarget", "Gone"), "no bone"),
    "deltas": (lambda owner: owner.keyframe_insert("delta_scale"), "Delta"),
}


@pytest.mark.parametrize("fault", SPOILERS)
def test_a_spoilt_stretcher_holds_and_says_why_while_others_go_on(scene, fault):
    spoil, words = SPOILERS[fault]
    owner, target = band(empty("Near", (0, 4, 0))), mover()
    other = band(target, "Other")
    spoil(owner)
    assert worst_gap(other, target) < CLOSE
    assert tip(owner)[:] == pytest.approx((0, 4, 0), abs=CLOSE)
    assert words in problem(owner).message


def test_axis_angle_has_a_cure(scene):
    target = mover()
    owner = band(target)
    owner.rotation_mode = "AXIS_ANGLE"
    bpy.ops.stretcher.fix(object="Band", repair=problem(owner).fix)
    assert worst_gap(owner, target) < CLOSE


def test_applying_transforms_is_noticed_and_has_a_cure(scene):
    target = empty("Target", (6, 0, 0))
    owner = band(target)
    select(owner)
    bpy.ops.object.transform_apply(location=False, rotation=True, scale=True)
    go(2)
    assert "applied" in problem(owner).message
    assert owner.dimensions.x == pytest.approx(6)
    bpy.ops.stretcher.fix(object="Band", repair=problem(owner).fix)
    target.location.x = 9
    go(3)
    assert owner.dimensions.x == pytest.approx(9)


def test_a_target_on_the_origin_gives_no_zero_scale(scene):
    target = empty("Target", (0, 3, 0))
    owner = band(target, width_ratio=1)
    target.location = (0, 0, 0)
    matrix = np.array(world(owner).to_3x3())
    assert 0 < matrix[1, 0] <= 0.001
    assert np.linalg.det(matrix) > 0


def test_register_and_unregister_twice(scene):
    for call in (stretcher.register, stretcher.unregister, stretcher.unregister):
        call()
    assert not hasattr(empty("Any"), "stretcher")
    assert not bpy.app.handlers.frame_change_post
    stretcher.register()
    stretcher.register()
    assert len(bpy.app.handlers.frame_change_post) == 1
