"""Ropes that are linked, given more bones, joined, or made of awkward meshes."""

import bpy
import numpy as np
import pytest

import stretcher
from stretcher.stretcher_addon.blender.compat import select_bone
from support.artist import artists_data
from support.libraries import link, publish
from support.ropes import add_bones, drawn, hanging, joints, leash, played, skin
from support.scenes import (
    apart,
    armature,
    band,
    empty,
    go,
    key,
    mover,
    push_down,
    reopen,
    select,
    strip,
    world,
    worst_gap,
)

FRAMES = (20, 3, 11.5)


def faults():
    return [item for item in stretcher.validate() if item.severity != "info"]


@pytest.mark.parametrize("how", ["linked", "instanced", "locked override", "editable override"])
def test_a_linked_rope_moves_as_in_its_library(scene, tmp_path, how):
    wanted = played(leash(segments=6), FRAMES)
    name = link(publish(tmp_path / "library.blend"), how).name
    for _ in range(2):
        kit = next(kit for kit in bpy.data.collections if kit.name == name and bool(kit.library) != ("override" in how))
        rope = next(thing for thing in kit.objects if thing.pose)
        assert apart(played(rope, FRAMES), wanted) < 1e-5
        before = joints(rope)
        assert stretcher.export(tmp_path / "a.glb", tolerance=0.005).ok
        assert apart(joints(rope), before) < 1e-5
        reopen(tmp_path / "shot.blend")


@pytest.mark.parametrize("clips", [False, True, "actions"])
@pytest.mark.parametrize("suffix", ["glb", "fbx"])
def test_a_linked_bake_validates_and_exports(scene, tmp_path, clips, suffix):
    rope = leash(segments=3)
    push_down(rope.stretcher.target, "Walk")
    stretcher.bake(tolerance=None, clips=clips)
    link(publish(tmp_path / "library.blend"), "linked")
    before = artists_data()
    assert stretcher.validate() == []
    assert stretcher.export(tmp_path / f"a.{suffix}", clips=clips, subframes=False).ok
    assert artists_data() == before


EXTRA_BONES = {
    "a loose bone": {"Root": ((0, 0, -1), (0, 0, 0), None, ())},
    "a root": {"Root": ((0, 0, 0), (0, 1, 0), None, "all")},
    "a root for one joint": {"Root": ((0, 0, -1), (0, 0, 0), None, ["Joint 000"])},
    "a hook": {"Hook": ((0, 5, 0), (0, 5.3, 0), "Tip", ())},
}


@pytest.mark.parametrize("extra", EXTRA_BONES)
def test_a_rope_goes_on_with_more_bones(scene, tmp_path, extra):
    rope = leash(segments=6)
    wanted = played(rope, FRAMES)
    add_bones(rope, EXTRA_BONES[extra])
    if hook := rope.pose.bones.get("Hook"):
        key(hook, "rotation_quaternion", {1: (1, 0, 0, 0), 24: (0.8, 0.6, 0, 0)})
    assert apart(played(rope, FRAMES), wanted) < 1e-5
    assert not hook or (world(hook).translation - world(rope.stretcher.target).translation).length < 1e-5
    assert faults() == []
    assert stretcher.export(tmp_path / "a.glb", tolerance=0.005).ok
    assert stretcher.bake(tolerance=0.005).ok
    assert apart(played(rope, FRAMES), wanted) < 0.005
    stretcher.clear_bake()
    assert apart(played(rope, FRAMES), wanted) < 1e-5
    assert not hook or go(24) or hook.rotation_quaternion[:] == pytest.approx((0.8, 0.6, 0, 0))


def test_a_root_bone_carries_the_ropes_start(scene, tmp_path):
    rope, twin = leash(segments=6), leash(segments=6)
    add_bones(rope, EXTRA_BONES["a root"])
    key(rope.pose.bones["Root"], "location", {1: (0, 0, 0), 24: (0, 0, 2)})
    key(twin, "location", {1: (0, 0, 0), 24: (0, 0, 2)})
    wanted = played(twin, FRAMES)
    assert apart(played(rope, FRAMES), wanted) < 1e-5
    assert stretcher.export(tmp_path / "a.glb", tolerance=0.005).ok
    assert stretcher.bake(rope, tolerance=0.005).ok
    assert apart(played(rope, FRAMES), wanted) < 0.005


def test_a_bone_that_moves_only_some_joints_is_a_finding(scene):
    rope = leash(segments=6)
    add_bones(rope, EXTRA_BONES["a root for one joint"])
    key(rope.pose.bones["Root"], "location", {1: (0, 0, 0), 24: (0, 0, 2)})
    assert [(item.rule, "only some" in item.message) for item in faults()] == [("cannot-drive", True)]


@pytest.mark.parametrize("other", [armature, hanging])
def test_a_rope_that_was_joined_to_another_armature_is_a_finding(scene, tmp_path, other):
    select(leash(), host := other())
    bpy.ops.object.join()
    (found,) = faults()
    assert (found.rule, found.object, "parent the rope" in found.cure) == ("cannot-drive", host.name, True)
    assert any("joined" in text for text in stretcher.export(tmp_path / "a.glb", tolerance=None).warnings)


def test_a_removed_rope_is_an_ordinary_armature(scene):
    stretcher.remove(rope := leash())
    select(rope, armature())
    bpy.ops.object.join()
    assert faults() == []


def test_without_gravity_the_ends_hold(scene, tmp_path):
    rope = leash(gravity=(0, 0, 0))
    for frame in FRAMES:
        go(frame)
        assert apart(joints(rope)[[0, -1]], np.array([(0, 0, 0), world(rope.stretcher.target).translation])) < 1e-5
    assert faults() == []
    assert stretcher.export(tmp_path / "a.glb", tolerance=0.005).ok


@pytest.mark.parametrize("axis", ["X", "-X", "Y", "-Y"])
def test_a_flat_deck_lies_level(scene, axis):
    deck = strip("Deck", axis=axis)
    deck.scale = (1, 5, 0.1) if "X" in axis else (5, 1, 0.1)
    bridge = hanging((3, 0, 0), mesh=deck, use_floor=True)
    assert np.ptp(drawn(bridge), axis=0) == pytest.approx((3, 1, 0.02), abs=1e-4)


@pytest.mark.parametrize("inward", [False, True])
def test_links_hook_into_each_other_whichever_way_their_faces_point(scene, inward):
    bpy.ops.mesh.primitive_torus_add(major_radius=0.1, minor_radius=0.025)
    ring = bpy.context.object
    ring.scale.y = 2
    if inward:
        ring.data.flip_normals()
    select(empty("Target", (2, 0, 0)), empty("Anchor"))
    bpy.ops.stretcher.add_rope(kind="MESH", mesh=ring.name, repeat=True, length=2.99)
    assert bpy.context.object.stretcher.segments == 10  # The hole is 0.3 long, and the ring 0.5.


def test_a_new_rope_lies_on_the_ground_and_not_half_in_it(scene):
    rope = stretcher.add_rope(
        empty("A", (0, 0, 0.3)), empty("B", (2, 0, 0.3)), length=2.3, thickness=0.1, use_floor=True
    )
    assert drawn(rope)[:, 2].min() == pytest.approx(0, abs=0.002)
    assert hanging(floor=-1).stretcher.floor == -1


@pytest.mark.parametrize("add", ["add_rope", "add_tether"])
def test_each_selected_bone_gets_a_tether(scene, add):
    hands = {"Left": ((1, 0, 1), (2, 0, 1), None), "Right": ((-1, 0, 1), (-2, 0, 1), None)}
    puppet = armature(bones=hands | {"Body": ((0, 0, 0), (0, 0, 1), None)})
    for bone in puppet.pose.bones:
        select_bone(bone, bone.name in hands)
    select(puppet, empty("Bar", (0, 0, 4)))
    getattr(bpy.ops.stretcher, add)()
    assert sorted(made.stretcher.subtarget for made in bpy.context.selected_objects) == ["Left", "Right"]
    select(puppet, strip())
    with pytest.raises(RuntimeError, match="one target"):
        bpy.ops.stretcher.add()


@pytest.mark.parametrize("how", ["add", "field", "method", "rig"])
def test_a_new_target_replaces_the_old_targets_bone(scene, how):
    owner, target = band(armature().pose.bones["Arm"]), mover()
    if how == "rig":
        stretcher.convert_to_rig()
    if how == "add":
        stretcher.add(owner, target)
    elif how == "method":
        owner.stretcher.set_stretch_target(target)
    else:
        owner.stretcher.target = target
    assert (owner.stretcher.subtarget, worst_gap(owner, target) < 1e-4) == ("", True)


def test_the_cure_for_a_live_rope_works(scene):
    select(skin(leash()))
    (found,) = stretcher.validate()
    assert (found.rule, "rig" in found.cure) == ("not-baked", False)


def test_a_joint_that_is_connected_to_a_root_stops_the_rope(scene):
    rope = hanging(segments=2)
    add_bones(rope, {"Root": ((0, 0, -1), (0, 1.5, 0), None, "all")})
    bpy.ops.object.mode_set(mode="EDIT")
    rope.data.edit_bones["Joint 001"].use_connect = True
    bpy.ops.object.mode_set(mode="OBJECT")
    assert "cannot-drive" in [finding.rule for finding in stretcher.validate()]
