"""Ropes, catches and riders, through their buttons."""

import math

import bpy
import numpy as np
import pytest
from mathutils import Vector

import stretcher
from stretcher.stretcher_addon.blender.compat import select_bone
from stretcher.stretcher_addon.live.readout import lines_of
from support.ropes import drawn, hanging, joints, skin
from support.scenes import armature, band, empty, go, key, select, strip, tongue, world

CLOSE = 1e-4
OPS = bpy.ops.stretcher


def thickness(thing):
    return np.ptp([vertex.co[:] for vertex in thing.data.vertices], axis=0)[2]


def arc(rope):
    return np.linalg.norm(np.diff(joints(rope), axis=0), axis=1).sum()


def test_one_step_gives_a_thin_slack_leash(scene):
    select(empty("Dog", (4, 0, 0)), empty("Hand", (0, 0, 3)))
    OPS.add_rope()
    rope = bpy.context.object
    assert joints(rope)[[0, -1]] == pytest.approx(np.array([(0, 0, 3), (4, 0, 0)]), abs=CLOSE)
    assert (len(joints(rope)), arc(rope), thickness(skin(rope))) == pytest.approx((25, 6, 0.05), rel=0.002)
    rope.parent.scale = (2, 2, 2)
    assert arc(rope) == pytest.approx(12, rel=0.01)


@pytest.mark.parametrize("options", [{"kind": "ROPE"}, {"kind": "CHAIN"}, {"shape": "BAND"}])
def test_several_targets_give_one_each_of_one_thickness(scene, options):
    targets = [empty("Target", (far, 1, 0)) for far in (2, 3, 6)]
    select(*targets, empty("Same Place"), empty("Bar"))
    (OPS.add_rope if "kind" in options else OPS.add_tether)(**options)
    made = bpy.context.selected_objects
    assert {thing.stretcher.target for thing in made} == set(targets)
    sizes = [thickness(thing if thing.type == "MESH" else skin(thing)) for thing in made]
    assert sizes == pytest.approx([sizes[0]] * 3)
    if options == {"kind": "CHAIN"}:
        pitches = [arc(chain) / (len(joints(chain)) - 1) for chain in made]
        assert pitches == pytest.approx([1.1 * sizes[0]] * 3, rel=0.03)


@pytest.mark.parametrize("add", [OPS.add_rope, OPS.add_tether], ids=["rope", "straight"])
def test_either_end_sits_at_a_bones_tail(scene, add):
    rig = armature(bones={"Rod": ((0, 0, 0), (0, 0, 2), None), "Fish": ((3, 0, 0), (4, 0, 0), None)})
    bpy.ops.object.mode_set(mode="POSE")
    for bone in rig.pose.bones:
        select_bone(bone, True)
    rig.data.bones.active = rig.data.bones["Rod"]
    add(anchor_end="TAIL", target_end="TAIL")
    made = bpy.context.object
    end = joints(made)[-1] if made.pose else world(made) @ Vector((math.hypot(4, 2), 0, 0))
    assert (*world(made).translation, *end) == pytest.approx((0, 0, 2, 4, 0, 0), abs=CLOSE)


def test_a_chain_of_the_artists_own_link_keeps_its_size(scene):
    link = strip("Link")
    link.scale = (0.1, 0.5, 0.5)
    select(empty("Target", (4, 0, 0)), empty("Anchor"))
    with pytest.raises(RuntimeError, match="Choose a Mesh"):
        OPS.add_rope(kind="MESH")
    OPS.add_rope(kind="MESH", mesh="Link", repeat=True, alternate="ON", length=4.9)
    chain = skin(bpy.context.object)
    assert len(chain.data.vertices) == 8 * 25
    assert np.ptp([vertex.co[:] for vertex in chain.data.vertices[:8]], axis=0) == pytest.approx((0.1, 0.2, 0.1))


def test_the_mesh_stands_for_its_rope(scene):
    rope = hanging(thickness=0.1)
    select(skin(rope))
    OPS.resize_rope(length=4, segments=30)
    assert (len(joints(rope)), arc(rope), thickness(skin(rope))) == pytest.approx((31, 4, 0.1), rel=0.005)
    OPS.rest_from_distance()
    assert arc(rope) == pytest.approx(2)
    OPS.rest_from_mesh()
    assert arc(rope) == pytest.approx(4, rel=0.005)
    assert not any(item.poll() for item in (OPS.add, OPS.scale_to_rest, OPS.import_prefab, OPS.preset_add))
    OPS.bake(scope="SELECTED")
    assert rope.stretcher.state == "BAKED"
    OPS.remove()
    assert not rope.is_property_set("stretcher")


def test_copying_between_ropes(scene):
    source, other = hanging(use_floor=True, floor=-0.3), hanging((0, 2, 0))
    select(skin(other), skin(source))
    OPS.copy_to_selected(keep_own=True)
    assert joints(other)[:, 2].min() == pytest.approx(-0.3, abs=CLOSE)
    assert joints(other)[-1] == pytest.approx((0, 2, 0), abs=CLOSE)


def test_both_ends_can_be_dragged(scene):
    select(rope := hanging())
    target = rope.stretcher.target
    OPS.select_handle()
    handle = bpy.context.object
    assert joints(rope)[-1] == pytest.approx((2, 0, 0), abs=CLOSE)
    handle.location.z, target.location.y, rope.location.x = 0.5, 1, -0.25
    assert joints(rope)[[0, -1]] == pytest.approx(np.array([(-0.25, 0, 0), (2, 1, 0.5)]), abs=CLOSE)
    select(rope)
    OPS.select_handle()
    assert bpy.context.object == handle


@pytest.mark.parametrize("kind", ["rope", "object", "bone"])
def test_a_hook_rides_the_end_unscaled(scene, kind):
    target = empty("Target", (6, 3, 1))
    owner = {"rope": lambda: stretcher.add_rope(empty("Gun"), target, length=3), "object": lambda: band(target)}.get(
        kind, lambda: tongue(target)
    )()
    select(target, owner.id_data)
    with pytest.raises(RuntimeError, match="cannot ride"):
        OPS.put_on_end()
    select(hook := strip("Hook"), owner.id_data)
    OPS.put_on_end()
    go(9)
    start, along = world(owner).translation, world(hook).col[0 if kind == "object" else 1].xyz
    assert (*world(hook).translation, *world(hook).to_scale()) == pytest.approx((6, 3, 1, 1, 1, 1), abs=CLOSE)
    assert along[:] == pytest.approx((target.location - start).normalized()[:], abs=CLOSE)
    owner.stretcher.extended = 0.5
    assert world(hook).translation[:] == pytest.approx(((start + target.location) / 2)[:], abs=CLOSE)


def test_a_grapple_fires_holds_moves_on_and_comes_back(scene):
    first, second, gun = empty("A", (3, 0, 2)), empty("B", (-2, 5, 1)), empty("Gun")
    key(first, "location", {1: (3, 0, 2), 24: (3, 2, 2)})
    go(6)
    select(first, gun)
    OPS.add_rope(kind="GRAPPLE")
    rope = bpy.context.object
    go(14)
    select(*bpy.context.selected_objects, skin(rope), second)
    OPS.attach()
    assert (bpy.context.object, second.select_get(), rope.stretcher.target.select_get()) == (rope, False, True)
    go(22)
    OPS.retract()
    for frame, held in ((1, None), (6, first), (9, first), (14, second), (18, second), (22, None)):
        go(frame)
        assert joints(rope)[-1] == pytest.approx(world(held or gun).translation[:], abs=CLOSE)
        assert arc(rope) == pytest.approx(world(held or gun).translation.length, abs=0.001)
        assert held or np.abs(drawn(rope)).max() < 0.001
    assert [finding.rule for finding in stretcher.validate() if finding.severity != "info"] == []


def test_the_overlay_follows_a_rope_and_gives_its_slack(scene):
    rope = hanging(segments=8)
    band(empty("Far", (5, 0, 0)))
    lines = lines_of(bpy.context.evaluated_depsgraph_get(), lambda _: True)
    row = int(np.argmax(lines.slack))
    assert sorted(lines.slack) == pytest.approx([0, 1])
    assert lines.pieces[np.repeat([0, 1], lines.piece_counts) == row, 1] == pytest.approx(joints(rope)[1:])
    assert lines.middle[row] == pytest.approx((1, 0, -1.00527), abs=CLOSE)


def test_a_rope_that_is_half_out_has_half_the_slack(scene):
    hanging(extended=0.5)
    assert lines_of(bpy.context.evaluated_depsgraph_get(), lambda _: True).slack == pytest.approx([0.5])


def test_a_thicker_rope_still_lies_on_the_ground(scene):
    select(rope := hanging(thickness=0.1))
    OPS.resize_rope(thickness=0.4)
    assert rope.stretcher.floor == pytest.approx(0.2)
