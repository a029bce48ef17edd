"""Live ropes in a real scene: their shape, their meshes, and the edits that they survive."""

import math

import bpy
import numpy as np
import pytest
from mathutils import Vector

import stretcher
from stretcher.stretcher_addon.blender.movables import as_movable
from stretcher.stretcher_addon.edit.rope.adding import resize_rope
from stretcher.stretcher_addon.kinds.rope.build import RopeSize
from support.ropes import drawn, hanging, joints, leash, played, skin
from support.scenes import (
    apart,
    armature,
    band,
    empty,
    go,
    key,
    mover,
    reopen,
    save,
    select,
    snapshot,
    strip,
    tip,
    world,
)

MIDDLE = (1, 0, -1.00527)


def test_a_new_rope(scene):
    anchor, target = empty("Anchor", (1, 2, 3)), empty("Target", (4, 2, 7))
    rope = stretcher.add_rope(anchor, target)
    settings = rope.stretcher
    assert (rope.type, rope.parent, settings.target, len(rope.pose.bones)) == ("ARMATURE", anchor, target, 17)
    assert (settings.resting_length, settings.width_ratio) == pytest.approx((6, 0))
    assert np.allclose(joints(rope)[[0, -1]], [(1, 2, 3), (4, 2, 7)], atol=1e-5)
    rings = drawn(rope).reshape(17, -1, 3)
    assert np.allclose(rings.mean(axis=1), joints(rope), atol=1e-5)
    assert np.allclose(np.linalg.norm(rings - joints(rope)[:, None], axis=2), 6 / 240, atol=1e-5)


def test_a_round_ropes_faces_point_outward_and_its_texture_is_square(scene):
    (skin,) = hanging(thickness=0.1).children
    middle = Vector((0, 1.5, 0))
    assert all(face.normal.dot(face.center - middle) > 0 for face in skin.data.polygons)
    uvs = np.array([corner.vector[:] for corner in skin.data.uv_layers[0].uv])
    assert uvs.max(axis=0) == pytest.approx((3 / (math.pi * 0.1), 1))


def test_dragging_either_end(scene):
    rope = hanging()
    assert joints(rope)[8] == pytest.approx(MIDDLE, abs=1e-4)
    rope.stretcher.target.location = (0, 0, -1)
    assert joints(rope)[8] == pytest.approx((0, 0, -1.5), abs=1e-4)
    rope.location = (0, 0, 5)
    assert joints(rope)[:, 2] == pytest.approx(np.linspace(5, -1, 17), abs=1e-4)


@pytest.mark.parametrize("scale", [(1, 1, 1), (0.01, 0.01, 0.01), (1, 3, -1)])
def test_a_turning_and_scaled_anchor(scene, scale):
    anchor = key(empty("Anchor"), "rotation_euler", {1: (0, 0, 0), 24: (2, 1, 3)})
    anchor.scale = scale
    rope = stretcher.add_rope(anchor, empty("Target", (2, 0, 0)), length=3, thickness=0.1)
    for frame in (1, 13, 24):
        go(frame)
        assert joints(rope)[8] == pytest.approx(MIDDLE, abs=1e-4)
        assert np.linalg.norm(drawn(rope)[:8], axis=1) == pytest.approx([0.05] * 8, abs=1e-4)


def test_between_bones_while_posing(scene):
    rig = armature()
    key(rig.pose.bones["Root"], "rotation_quaternion", {1: (1, 0, 0, 0), 24: (0.8, 0.1, 0.5, 0)})
    bpy.ops.object.mode_set(mode="POSE")
    rope = stretcher.add_rope(rig.pose.bones["Root"], rig.pose.bones["Arm"], head_tail=1)
    assert (bpy.context.object, rig.mode) == (rig, "POSE")
    go(17)
    assert np.allclose(joints(rope)[[0, -1]], [(0, 0, 0), tip(rig.pose.bones["Arm"])], atol=1e-5)


def test_a_taut_ropes_width_follows_the_formula(scene):
    rope = hanging((0, 6, 0), thickness=0.1, width_ratio=0.5)
    assert np.linalg.norm(drawn(rope)[:, [0, 2]], axis=1) == pytest.approx([0.05 * 1.5] * 17 * 8, abs=1e-5)


def test_keyed_gravity_floor_and_reel(scene):
    rope = hanging()
    key(rope.stretcher, "gravity", {1: (0, 0, -1), 5: (0, 1, 0), 9: (0, 0, -1)})
    key(rope.stretcher, "use_floor", {1: False, 9: True, 12: False})
    key(rope.stretcher, "resting_length", {12: 3, 20: 2})
    rope.stretcher.floor = -0.7
    middles = [go(frame) or joints(rope) for frame in (5, 9, 20)]
    assert middles[0][8] == pytest.approx((1, 1.00527, 0), abs=1e-4)
    assert middles[1][:, 2].min() == pytest.approx(-0.7, abs=1e-5)
    assert middles[2][-3:, 0] == pytest.approx([2 - 6 / 16, 2 - 3 / 16, 2], abs=1e-5)


@pytest.mark.parametrize("axis", ["X", "-Y", "Z"])
def test_the_artists_own_mesh_is_copied_and_bends(scene, axis):
    source = strip("Ribbon", (9, 9, 9), axis=axis)
    source.scale = (2, 2, 2)
    source.data.materials.append(bpy.data.materials.new("Silk"))
    rope = hanging(mesh=source)
    assert len(source.data.vertices) == 8
    assert rope.children[0].data.materials[0].name == "Silk"
    nearest = np.linalg.norm(drawn(rope)[:, None] - joints(rope), axis=2).min(axis=1)
    assert nearest == pytest.approx([0.2 * 2**0.5] * len(nearest), abs=1e-4)
    assert drawn(rope)[:, 2].min() < -1.1


def test_a_chains_links_keep_their_size_and_turn_by_quarters(scene):
    link = strip("Link")
    link.scale = (3 / 32, 0.5, 0.1)
    rope = stretcher.add_rope(
        empty("Anchor"), mover(keys={1: (2.9, 0, 0), 24: (0.2, 0, -1)}), length=3, mesh=link, repeat=True
    )
    for links in played(rope, (1, 9, 24)).reshape(3, 16, 8, 3):
        assert np.linalg.norm(links[:, 7] - links[:, 0], axis=1) == pytest.approx(
            [math.hypot(3 / 16, 0.1, 0.02)] * 16, abs=1e-5
        )
        widths = np.ptp(links[..., 1], axis=1)
        assert sorted([widths[::2].max(), widths[1::2].max()]) == pytest.approx([0.02, 0.1], abs=1e-5)


@pytest.mark.parametrize("kind", ["round", "mesh", "links"])
def test_resizing(scene, kind):
    rope = hanging(mesh=strip() if kind == "mesh" else None, repeat=kind == "links")
    hook = empty("Hook", parent=rope)
    hook.parent_type, hook.parent_bone = "BONE", rope.pose.bones[-1].name
    resize_rope(as_movable(rope), RopeSize(2, 10, 0.05))
    assert joints(rope)[:, 0] == pytest.approx(np.linspace(0, 2, 11), abs=1e-5)
    assert np.ptp(drawn(rope), axis=0) == pytest.approx((2, 0.05, 0.05), abs=0.11 if kind == "links" else 1e-5)
    assert world(hook).translation.x == pytest.approx(2 + 3 / 16, abs=1e-5)
    assert len(bpy.data.armatures) == 1


@pytest.mark.parametrize(
    "bad",
    [
        {"segments": 0},
        {"segments": 257},
        {"segments": 2.5},
        {"length": 0},
        {"length": math.nan},
        {"thickness": -1},
        {"gravity": (0, 0, math.inf)},
        {"gravity": "down"},
        {"facing": "GROUND"},
        {"axis": "Z"},
        {"sag": 1},
        {"mesh": "Anchor"},
        {"mesh": "Point"},
    ],
    ids=str,
)
def test_bad_input_changes_nothing(scene, bad):
    anchor, target = empty("Anchor"), empty("Target", (2, 0, 0))
    empty("Point", data=bpy.data.meshes.new("Point")).data.vertices.add(3)
    bad = {name: bpy.data.objects[value] if name == "mesh" else value for name, value in bad.items()}
    before = snapshot()
    with pytest.raises(stretcher.StretcherError, match=r'"(Anchor|Rope|Point)"'):
        stretcher.add_rope(anchor, target, **bad)
    assert (snapshot(), len(bpy.data.armatures)) == (before, 0)


def test_settings_of_the_other_kind_are_refused(scene):
    rope = hanging()
    for owner, settings in ((rope, {"flat": True}), (strip(), {"pay_out": True}), (rope.pose.bones[3], {})):
        with pytest.raises(stretcher.StretcherError, match=owner.name):
            stretcher.add(owner, **settings)
    with pytest.raises(stretcher.StretcherError, match=r"Rope.*Bake"):
        stretcher.convert_to_rig()


@pytest.mark.parametrize("fault", ["gravity", "bones"])
def test_a_spoilt_rope_says_why(scene, fault):
    rope = hanging()
    assert [finding.rule for finding in stretcher.validate()] == ["not-baked"]
    if fault == "gravity":
        rope.stretcher.gravity = (0, 0, math.nan)
    else:
        select(rope)
        bpy.ops.object.mode_set(mode="EDIT")
        rope.data.edit_bones.remove(rope.data.edit_bones[3])
        bpy.ops.object.mode_set(mode="OBJECT")
    assert {finding.rule for finding in stretcher.validate()} - {"not-baked"} == {
        "bad-setting" if fault == "gravity" else "cannot-drive"
    }
    assert np.isfinite(drawn(rope)).all()


def test_keyed_sleep_in_any_order_and_baked(scene):
    rope = leash()
    go(5)
    held = drawn(rope)
    key(rope.stretcher, "mute", {1: False, 6: True, 15: False})
    assert apart(played(rope, (20, 12, 3, 7.5))[[1, 3]], held) < 1e-5
    assert stretcher.bake(tolerance=0.01).ok
    assert apart(played(rope, (12, 7.5)), held) < 0.01


def test_remove_leaves_a_straight_skinned_mesh(scene):
    rope = leash()
    stretcher.bake(tolerance=None)
    stretcher.remove(rope)
    go(9)
    assert np.linalg.norm(joints(rope)[-1] - joints(rope)[0]) == pytest.approx(5)
    assert (rope.animation_data, len(rope.constraints), rope.is_property_set("stretcher")) == (None, 0, False)


def test_duplicate_reopen_and_undo(scene, tmp_path):
    rope = hanging()
    bpy.ops.ed.undo_push()
    select(rope.children[0], rope)
    bpy.ops.object.duplicate()
    bpy.context.object.location = (4, 0, 0)
    assert joints(bpy.context.object)[8] == pytest.approx((3, 0, -1.00527), abs=1e-4)
    bpy.ops.ed.undo_push()
    bpy.ops.ed.undo()
    objects = reopen(tmp_path / "a.blend")
    objects["Target"].location = (0, 0, -1)
    assert joints(objects["Rope"])[8] == pytest.approx((0, 0, -1.5), abs=1e-4)


def test_a_tether_from_a_joint_and_a_rope_from_a_tether(scene):
    scene.frame_end = 6
    first = band(mover(), "First", width_ratio=1)
    rope = stretcher.add_rope(empty("Hook", (2, 0, 0), first), empty("Post", (0, 0, 4)), length=9)
    second = band(rope.pose.bones[8], "Second", (0, -6, 0))

    def worst():
        return max(
            go(time) or max(math.dist(tip(second), joints(rope)[8]), math.dist(tip(first), joints(rope)[0]))
            for time in (6, 2, 4.5)
        )

    assert worst() < 1e-4
    assert stretcher.bake(tolerance=0.01).ok
    assert worst() < 0.02


@pytest.mark.parametrize("how", ["append", "override"])
def test_from_a_library(scene, tmp_path, how):
    hanging()
    prop = bpy.data.collections.new("Prop")
    scene.collection.children.link(prop)
    for thing in list(scene.collection.objects):
        scene.collection.objects.unlink(thing)
        prop.objects.link(thing)
    path = save(tmp_path / "library.blend")
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    with bpy.data.libraries.load(str(path), link=how == "override") as (_, wanted):
        wanted.collections = ["Prop"]
    scene = bpy.context.scene
    scene.frame_end = 9
    scene.collection.children.link(wanted.collections[0])
    if how == "override":
        wanted.collections[0].override_hierarchy_create(scene, bpy.context.view_layer, do_fully_editable=True)
        if wanted.collections[0] in list(scene.collection.children):
            scene.collection.children.unlink(wanted.collections[0])
    key(bpy.data.objects["Target", None], "location", {1: (2, 0, 0), 9: (0, 0, -1)})
    for step in (lambda: None, lambda: stretcher.bake(tolerance=None), stretcher.clear_bake):
        step()
        rope = reopen(tmp_path / "shot.blend")["Rope", None]
        assert np.allclose([go(frame) or joints(rope)[8] for frame in (9, 1)], [(0, 0, -1.5), MIDDLE], atol=1e-4)


def test_a_rope_holds_its_pose_while_a_setting_is_not_allowed(scene):
    rope = leash()
    key(rope.stretcher, "resting_length", {1: 5, 6: -1, 12: 5}, "CONSTANT")
    before = go(5) or joints(rope)
    assert (go(8) or joints(rope)) == pytest.approx(before)
    assert (go(12) or joints(rope))[-1] == pytest.approx((5, -2, 1), abs=1e-4)


def test_a_reel_pays_out_its_whole_rope_and_then_stretches(scene):
    rope = hanging((6, 0, 0), pay_out=True, resting_length=1, width_ratio=-0.5, thickness=0.2)
    assert np.ptp(drawn(rope)[:, 2]) == pytest.approx(0.1, abs=1e-4)


def test_a_rope_that_scales_with_its_anchor_is_that_much_longer(scene):
    rope = hanging(scale_with_parent=True, segments=128)
    rope.parent.scale = (2, 2, 2)
    assert np.linalg.norm(np.diff(joints(rope), axis=0), axis=1).sum() == pytest.approx(6, abs=0.01)


def test_a_vertex_between_two_joints_is_shared_by_its_distance(scene):
    source = strip("Source")
    source.data.vertices.add(1)
    source.data.vertices[8].co = (0.25, 0, 0)
    mesh = skin(hanging(mesh=source, segments=2)).data
    assert [entry.weight for entry in mesh.vertices[8].groups] == pytest.approx([0.75, 0.25])
