"""Catching and releasing."""

import math

import bpy
import numpy as np
import pytest

import stretcher
from support.libraries import local, override, publish
from support.ropes import drawn, joints
from support.scenes import band, curves, empty, go, mover, save, snapshot, tip, tongue, world

START, A, B = (2, 0, 1), (0, 4, 1), (-3, 1, 5)


def grapple(kind):
    """Give the owner, and functions for where its tip is and for all that it draws."""
    start = empty("Start", START)
    if kind == "rope":
        rope = stretcher.add_rope(empty("Hand"), start, length=8, resting_length=1, pay_out=True)
        return rope, lambda: joints(rope)[-1], lambda: drawn(rope)
    owner = (band if kind == "object" else tongue)(start, width_mode="VOLUME", width_ratio=1)

    def corners():
        shown = bpy.data.objects["Band" if kind == "object" else "Skin"].evaluated_get(
            bpy.context.evaluated_depsgraph_get()
        )
        return np.array([(shown.matrix_world @ vertex.co)[:] for vertex in shown.data.vertices])

    return owner, lambda: np.array(tip(owner)), corners


def at(frames, where):
    return np.array([go(frame) or where() for frame in frames])


KINDS = pytest.mark.parametrize("kind", ["object", "bone", "rope"])


@KINDS
@pytest.mark.parametrize("baked", [False, True])
def test_it_fires_holds_moves_on_and_comes_back(scene, kind, baked):
    owner, end, shape = grapple(kind)
    a, b = empty("A", A), mover("B", {1: (9, 9, 9), 14: B, 16: B, 24: (0, 3, 3)})
    for target, frame in ((b, 14), (None, 22), (a, 6)):
        stretcher.attach(owner, target, frame)
    if baked:
        assert stretcher.bake(tolerance=0.01).ok
    halfway = np.mean([START, A], axis=0)
    assert np.allclose(
        at((1, 2, 4, 6, 10, 14, 16), end), [START, START, halfway, A, A, B, B], atol=0.01 if baked else 1e-4
    )
    assert np.abs(at((22, 24), lambda: shape() - world(owner).translation[:])).max() < (0.01 if baked else 0.001)


@pytest.mark.parametrize("kind", ["object", "bone"])
def test_it_does_not_swell_as_it_retracts(scene, kind):
    owner, _, _ = grapple(kind)
    stretcher.attach(owner, None, 10, travel=8)
    widths = at(np.arange(2, 10.1, 0.25), lambda: world(owner).to_scale().z)
    assert widths.max() < widths[0] * 1.05


@KINDS
def test_it_starts_holstered_and_flies_straight(scene, kind):
    owner, end, shape = grapple(kind)
    stretcher.attach(owner, None, 1)
    stretcher.attach(owner, empty("A", A), 12)
    assert np.ptp(at((1, 8), shape), axis=1).max() < 0.001
    go(10)
    assert np.allclose(end(), np.mean([world(owner).translation[:], A], axis=0), atol=1e-4)
    assert np.allclose(at((12, 24), end), A, atol=1e-4)
    assert {finding.rule for finding in stretcher.validate()} <= {"not-baked"}


def test_a_stretcher_with_no_target_starts_in(scene):
    owner = band(None)
    stretcher.attach(owner, empty("A", A), 12)
    assert np.allclose(at((1, 12), lambda: tip(owner)), [(0, 0, 0), A], atol=1e-3)


@pytest.mark.parametrize("first", ["A", None])
@pytest.mark.parametrize("second", ["B", None])
def test_a_second_call_for_one_frame_replaces_the_first(scene, first, second):
    def motion(calls):
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
        owner, end, _ = grapple("object")
        things = {"A": empty("A", A), "B": empty("B", B), None: None}
        for name, frame, travel in (("A", 20, 4), *calls):
            stretcher.attach(owner, things[name], frame, travel=travel)
        return at(range(1, 25), end)

    assert np.allclose(motion([(first, 10, 7), (second, 10, 2)]), motion([(second, 10, 2)]), atol=1e-5)


def test_no_travel_and_catches_that_overlap(scene):
    owner, end, _ = grapple("object")
    stretcher.attach(owner, empty("A", A), 5, travel=0)
    stretcher.attach(owner, empty("B", B), 7, travel=10)
    assert np.allclose(at((4.9, 5, 6, 7), end), [START, A, np.mean([A, B], axis=0), B], atol=1e-4)


def test_its_keys_can_be_moved(scene):
    owner, end, _ = grapple("object")
    stretcher.attach(owner, empty("A", A), 6)
    stretcher.attach(owner, None, 12)
    for curve in [curve for thing in scene.objects for curve in curves(thing)]:
        for point in curve.keyframe_points:
            point.co.x += 10
        curve.update()
    stretcher.attach(owner, empty("B", B), 16)
    assert np.allclose(at((12, 16, 22), end), [START, B, (0, 0, 0)], atol=1e-3)


def test_a_copy_catches_for_itself(scene):
    owner, end, _ = grapple("object")
    stretcher.attach(owner, empty("A", A), 6)
    copy = owner.copy()
    scene.collection.objects.link(copy)
    stretcher.attach(copy, empty("B", B), 12)
    assert np.allclose(at((6, 12), lambda: [end(), tip(copy)]), [[A, A], [A, B]], atol=1e-4)


@KINDS
def test_remove_takes_all_of_it_away(scene, kind):
    owner, _, _ = grapple(kind)
    a = empty("A", A)
    before = sorted(bpy.data.objects.keys()), sorted(bpy.data.actions.keys())
    stretcher.attach(owner, a, 6)
    stretcher.attach(owner, None, 12)
    stretcher.remove(owner)
    assert (sorted(bpy.data.objects.keys()), sorted(bpy.data.actions.keys())) == before
    assert not [curve for curve in curves(owner.id_data) if "stretcher" in curve.data_path]


@pytest.mark.parametrize(
    "bad", [{"frame": math.nan}, {"frame": "9"}, {"travel": -1}, {"target": "Child"}, {"owner": "A"}], ids=str
)
def test_bad_input_changes_nothing(scene, bad):
    owner, _, _ = grapple("object")
    empty("Child", (1, 0, 0), owner)
    given = {"owner": "Band", "target": empty("A", A).name, "frame": 5, **bad}
    before = snapshot()
    with pytest.raises(stretcher.StretcherError, match=given["owner"]):
        stretcher.attach(**given | {name: bpy.data.objects[given[name]] for name in ("owner", "target")})
    assert snapshot() == before


@pytest.mark.parametrize("kind", ["object", "bone"])
@pytest.mark.parametrize("flat", [False, True])
def test_a_rig_catches_and_retracts_as_the_live_stretcher_did(scene, kind, flat):
    owner, _, shape = grapple(kind)
    owner.stretcher.flat = flat
    stretcher.attach(owner, empty("A", A), 6)
    stretcher.attach(owner, None, 16, travel=8)
    times = (1, 4, 7, 12, 15.5, 16)
    live = at(times, shape)
    stretcher.convert_to_rig()
    assert np.allclose(at(times, shape), live, atol=1e-3)


@pytest.mark.parametrize("kind", ["object", "bone"])
@pytest.mark.parametrize("baked", [False, True])
def test_a_rig_takes_catches_and_stays_a_rig(scene, kind, baked):
    owner, end, shape = grapple(kind)
    stretcher.convert_to_rig()
    if baked:
        stretcher.bake(tolerance=None)
    a, b = empty("A", A), empty("B", B)
    for target, frame in ((None, 12), (a, 6), (None, 20), (b, 20), (None, 28)):
        stretcher.attach(owner, target, frame)
    stretcher.clear_bake()
    assert owner.stretcher.state == "RIG"
    stretcher.unregister()
    try:
        assert np.allclose(at((1, 4, 6, 20, 24), end), [START, np.mean([START, A], axis=0), A, B, B], atol=1e-3)
        assert np.ptp(at((12, 16, 28), shape), axis=1).max() < 0.001
    finally:
        stretcher.register()


@pytest.mark.parametrize("kind", ["rig", "rope"])
def test_an_override_keeps_its_catches(scene, tmp_path, kind):
    owner = grapple("object" if kind == "rig" else kind)[0]
    name = owner.name
    if kind == "rig":
        stretcher.convert_to_rig()
    override(publish(tmp_path / "kit.blend"))
    stretcher.attach(local(name), empty("A", A), 6)
    stretcher.attach(local(name), None, 12)
    bpy.ops.wm.open_mainfile(filepath=str(save(tmp_path / "shot.blend")))
    ends = at((1, 6, 12), lambda: np.array(tip(local(name))) if kind == "rig" else joints(local(name))[-1])
    assert np.allclose(ends, [START, A, (0, 0, 0)], atol=1e-3)


def test_remove_takes_a_rigs_catches_away(scene):
    owner, _, _ = grapple("object")
    a = empty("A", A)
    before = sorted(bpy.data.objects.keys()), sorted(bpy.data.actions.keys())
    stretcher.convert_to_rig()
    stretcher.attach(owner, a, 6)
    stretcher.attach(owner, None, 12)
    stretcher.remove(owner)
    assert (sorted(bpy.data.objects.keys()), sorted(bpy.data.actions.keys()), curves(owner)) == (*before, [])


def test_a_rig_that_cannot_follow_a_catch_is_left_as_it_was(scene):
    owner = band(empty("Ahead", (3, 0, 0)))
    owner.parent = empty("Squashed")
    stretcher.convert_to_rig()
    owner.parent.scale.z = 0.3
    a = empty("A", (3, 1, 3))
    go(1)
    before = snapshot()
    with pytest.raises(stretcher.StretcherError, match="Band"):
        stretcher.attach(owner, a, 6)
    assert snapshot() == before


def test_a_rig_follows_extended(scene):
    owner = band(empty("A", A))
    stretcher.convert_to_rig()
    stretcher.add(owner, extended=0.5)
    assert tip(owner)[:] == pytest.approx(np.array(A) / 2, abs=1e-4)
