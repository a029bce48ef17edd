"""Eyes and wheels, against closed forms."""

import math

import bpy
import numpy as np
import pytest

import stretcher
from support import libraries
from support.ropes import arc_length, distance_to, drawn, hanging, joints, joints_at, played, well, wheel
from support.scenes import armature, curves, empty, go, key, mover, reopen, select, snapshot, world

CLOSE = 1e-4
OPS = bpy.ops.stretcher


def test_pulling_a_wells_rope_lifts_its_end(scene):
    rope, hand = well()
    assert joints(rope)[-1] == pytest.approx((0.2, 0, 0.62832), abs=CLOSE)
    over = joints(rope)[joints(rope)[:, 2] > 2]
    assert np.linalg.norm(over - (0, 0, 2), axis=1) == pytest.approx([0.2] * len(over), abs=CLOSE)
    hand.location.z -= 0.5
    assert joints(rope)[-1] == pytest.approx((0.2, 0, 1.12832), abs=CLOSE)


def test_a_taut_rope_through_an_eye_is_two_straight_spans(scene):
    rope = stretcher.add_rope(empty("Anchor"), empty("Target", (6, 0, 0)), length=8, width_ratio=1)
    stretcher.add_guide(rope, empty("Eye", (3, 0, 4)))
    along = np.linspace(0, 6, 17)
    assert joints(rope) == pytest.approx(np.c_[along, 0 * along, 4 - np.abs(along - 3) * 4 / 3], abs=CLOSE)
    assert world(rope.pose.bones[2]).to_scale()[:] == pytest.approx([1.25] * 3, abs=CLOSE)


def test_a_tackle_halves_the_pull(scene):
    rope = stretcher.add_rope(empty("Beam", (0, 0, 3)), None, length=7, segments=64)
    block, fixed = wheel((0.2, 0, 1), "Block"), wheel((0.6, 0, 3))
    stretcher.add_guide(rope, block, radius=0.2, flip=True)
    stretcher.add_guide(rope, fixed, radius=0.2)
    assert joints(rope)[-1] == pytest.approx((0.8, 0, 0.4 * math.pi), abs=CLOSE)
    block.location.z += 0.25
    assert joints(rope)[-1] == pytest.approx((0.8, 0, 0.4 * math.pi - 0.5), abs=CLOSE)


@pytest.mark.parametrize("length", [3.0, 4.4, 6.0])
@pytest.mark.parametrize("on_bone", [False, True])
def test_a_slack_rope_passes_through_its_eyes_with_one_length(scene, length, on_bone):
    rope = stretcher.add_rope(empty("Anchor"), empty("Target", (3.5, 0, 0)), length=length, segments=64)
    places = np.array([(1, 0.3, 0.4), (2.2, -0.2, 0.5)])
    rig = armature(bones={"Eye": (places[1], places[1] + 0.1, None)})
    stretcher.add_guide(rope, empty("Eye", places[0]))
    stretcher.add_guide(rope, rig.pose.bones[0] if on_bone else empty("Eye", places[1]))
    points = joints(rope)
    assert max(distance_to(points, place) for place in places) < CLOSE
    route = arc_length(np.array([(0, 0, 0), *places, (3.5, 0, 0)]))
    assert arc_length(points) == pytest.approx(max(length, route), rel=0.03)


def fading(rope, target):
    key(stretcher.add_guide(rope, empty("Hand", (1, 1, 0.5))), "influence", {1: 1, 24: 0}, "LINEAR")


def going_taut(rope, target):
    stretcher.add_guide(rope, empty("Eye", (1, 0, 0.3)))
    key(target, "location", {1: (2, 0, 0), 24: (3.5, 0, 0)}, "LINEAR")


def leaving(rope, target):
    guide = stretcher.add_guide(rope, wheel((1, 0, 0.5)), radius=0.2)
    key(guide.object, "location", {1: (1, 0, 0.5), 24: (1, 0, -0.8)}, "LINEAR")


@pytest.mark.parametrize("change", [fading, going_taut, leaving])
def test_nothing_pops(scene, change):
    rope = hanging(segments=48)
    change(rope, rope.stretcher.target)
    steps = np.linalg.norm(np.diff(joints_at(rope, np.linspace(1, 24, 600)), axis=0), axis=2)
    assert 0.001 < steps.max() < 0.02


def test_the_rope_beyond_an_eye_does_not_roll_as_joints_pass_it(scene):
    rope = hanging(segments=24)
    stretcher.add_guide(rope, empty("Eye", (0.8, 0.4, 0.3)))
    key(rope.stretcher, "resting_length", {1: 2.4, 24: 5}, "LINEAR")
    sides = np.array(
        [go(time) or world(rope.pose.bones[21]).col[0].xyz.normalized()[:] for time in np.arange(1, 24, 0.1)]
    )
    assert np.linalg.norm(np.diff(sides, axis=0), axis=1).sum() < 0.5


@pytest.mark.parametrize("how", ["influence", "deleted", "unlinked", "removed"])
def test_a_guide_that_is_gone_leaves_the_plain_rope(scene, how):
    rope = hanging()
    plain, guide = drawn(rope), stretcher.add_guide(rope, empty("Eye", (1, 1, 1)))
    assert np.abs(drawn(rope) - plain).max() > 0.5
    if how == "influence":
        guide.influence = 0
    elif how == "deleted":
        bpy.data.objects.remove(guide.object)
    elif how == "unlinked":
        select(guide.object)
        bpy.ops.object.delete()
    else:
        select(rope)
        OPS.remove_guide()
    assert drawn(rope) == pytest.approx(plain, abs=CLOSE)
    assert [finding.rule for finding in stretcher.validate()] == ["not-baked"]


def test_a_hidden_guide_on_a_renamed_bone_still_guides(scene):
    rope, rig = hanging(), key(armature(), "location", {1: (1, 0, 0), 24: (1, 1, 0)})
    stretcher.add_guide(rope, rig.pose.bones["Arm"])
    rig.data.bones["Arm"].name, rig.hide_viewport = "Rod", True
    go(24)
    assert distance_to(joints(rope), (1.2, 1, 1)) < CLOSE


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda rope: stretcher.add_guide(rope, empty("Eye", parent=rope)), "hangs from"),
        (lambda rope: stretcher.add_guide(rope, rope.pose.bones[3]), "hangs from"),
        (lambda rope: stretcher.add_guide(rope, wheel((0.1, 0, 0)), radius=0.3), "hold the anchor"),
        (lambda rope: stretcher.add_guide(rope, wheel((1, 0, 1)), radius=-1), "radius cannot be -1"),
        (lambda rope: stretcher.add_guide(rope, wheel((1, 0, 1)), radius=math.nan), "radius cannot be nan"),
        (lambda rope: stretcher.add_guide(rope.parent, empty("Eye")), "is not a rope"),
        (lambda rope: stretcher.add_handle(rope, 1.5), "position cannot be 1.5"),
        (lambda rope: stretcher.add_handle(rope, falloff=0), "falloff cannot be 0"),
        (lambda rope: stretcher.let_go(rope, "soon"), "frame cannot be"),
        (lambda rope: stretcher.add_rope(rope.parent, None), "Give it a length"),
    ],
)
def test_bad_input_changes_nothing(scene, make, words):
    rope = hanging()
    before = snapshot()
    with pytest.raises(stretcher.StretcherError, match=words):
        make(rope)
    for thing in [thing for thing in bpy.data.objects if thing.name in ("Eye", "Wheel")]:
        bpy.data.objects.remove(thing)
    assert snapshot() == before


def test_the_button_orders_guides_and_measures_wheels(scene):
    rope = hanging((4, 0, 0), thickness=0.04)
    bpy.ops.mesh.primitive_cylinder_add(radius=0.3, depth=0.1, location=(2, 0, 1), rotation=(math.pi / 2, 0, 0))
    disc = bpy.context.object
    bpy.ops.mesh.primitive_torus_add(major_radius=0.1, minor_radius=0.02, location=(3, 0, 0.3))
    ring, first = bpy.context.object, empty("Eye", (1, 0, 0.3))
    for chosen in ((ring,), (disc, first)):
        select(*chosen, rope)
        OPS.pass_through()
    guides = rope.stretcher.guides
    assert [guide.object for guide in guides] == [first, disc, ring]
    assert [guide.radius for guide in guides] == pytest.approx([0, 0.32, 0], abs=1e-3)
    assert joints(rope)[:, 2].max() == pytest.approx(1.32, abs=0.05)


def test_keys_on_an_influence_stay_with_their_guide(scene):
    rope = hanging()
    for index, name in enumerate("ABC"):
        key(stretcher.add_guide(rope, empty(name, (0.5 * index + 0.5, 0, 0))), "influence", {1: index / 4})
    select(rope)
    OPS.move_guide(step=-2)
    go(2)
    assert [(guide.object.name, guide.influence) for guide in rope.stretcher.guides] == [
        ("C", 0.5),
        ("A", 0),
        ("B", 0.25),
    ]
    OPS.remove_guide()
    go(3)
    assert [(guide.object.name, guide.influence) for guide in rope.stretcher.guides] == [("A", 0), ("B", 0.25)]
    assert len(curves(rope)) == 2


def directed():
    rope = stretcher.add_rope(empty("Anchor"), mover(), length=7, segments=24, thickness=0.05)
    stretcher.add_guide(rope, wheel((1, 0, 1)), radius=0.3)
    key(stretcher.add_guide(rope, mover("Eye", {1: (2, 0, 1), 24: (2, 1, 1)})), "influence", {6: 1, 18: 0})
    key(stretcher.add_handle(rope, 0.7), "location", {4: (0, 0, 0), 12: (0, 0.5, 0), 20: (0, 0, 0)})
    return rope


@pytest.mark.parametrize("how", ["reopened", "linked", "locked override", "editable override"])
def test_a_directed_rope_is_the_same_in_any_order_and_file(scene, tmp_path, how):
    times = [1, 7.5, 12, 19, 24]
    wanted = played(directed(), times)
    if how == "reopened":
        reopen(tmp_path / "shot.blend")
    else:
        libraries.link(libraries.publish(tmp_path / "kit.blend"), how)
    rope = next(thing for thing in bpy.context.scene.objects if thing.type == "ARMATURE")
    assert played(rope, times[::-1])[::-1] == pytest.approx(wanted, abs=CLOSE)


def test_an_override_takes_a_guide_and_a_handle_of_its_own(scene, tmp_path):
    directed()
    libraries.override(libraries.publish(tmp_path / "kit.blend"))
    rope = libraries.local("Rope")
    stretcher.add_guide(rope, empty("Post", (2.5, 0, 2)))
    stretcher.add_handle(rope, 0.1, falloff=0.1).location.y = 0.2
    wanted = played(rope, [1, 12])
    assert distance_to(joints(rope), (2.5, 0, 2)) < 0.5
    reopen(tmp_path / "shot.blend")
    assert played(libraries.local("Rope"), [1, 12]) == pytest.approx(wanted, abs=CLOSE)


def test_a_directed_rope_bakes_exports_and_goes_stale(scene, tmp_path):
    rope, times = directed(), np.arange(1, 24, 0.37)
    wanted = played(rope, times)
    assert stretcher.export(tmp_path / "rope.glb").ok
    assert stretcher.bake().ok
    assert np.linalg.norm(played(rope, times) - wanted, axis=2).max() < 1.1e-3
    assert stretcher.validate() == []
    rope.stretcher.guides[0].radius = 0.4
    assert [finding.rule for finding in stretcher.validate()] == ["stale-bake"]
    rope.stretcher.guides[0].radius = 0.3
    stretcher.clear_bake()
    assert played(rope, times) == pytest.approx(wanted, abs=CLOSE)
