"""Playing shows what jumping does, and follows changes that are made meanwhile."""

import bpy
import numpy as np
import pytest

import stretcher
from support.ropes import drawn, joints
from support.scenes import band, curves, empty, go, key, mover, tip, tongue, world

FRAMES = range(1, 71)


def far_mover(name="Target"):
    return mover(name, {1: (2, 1, 0), 30: (6, -2, 1), 70: (-1, 3, 2)})


def make(kind, target):
    """Give a function for where the new stretcher's tip is, and one for all that it shows."""
    if kind in {"rope", "carried rope"}:
        hand = empty("Hand")
        if kind == "carried rope":
            key(key(hand, "location", {1: (0, 0, 1), 70: (1, 0, 2)}), "rotation_euler", {1: (0, 0, 0), 70: (1, 0, 2)})
        rope = stretcher.add_rope(hand, target, length=5, use_floor=True, floor=-0.5)
        return lambda: joints(rope)[-1], lambda: drawn(rope)
    owner = {"object": band, "bone": tongue}[kind](target)
    return lambda: np.array(tip(owner)), lambda: np.array(world(owner))


@pytest.mark.parametrize("kind", ["object", "bone", "rope", "carried rope"])
def test_playing_shows_what_jumping_does(scene, kind):
    _, shown = make(kind, far_mover())
    played = np.array([go(frame) or shown() for frame in FRAMES])
    jumped = np.array([go(frame) or shown() for frame in reversed(FRAMES)])[::-1]
    assert np.abs(played - jumped).max() == 0


def shift_keys(target):
    for curve in curves(target):
        for point in curve.keyframe_points:
            point.co.y += 1
        curve.update()


def shift_keys_unseen(target):
    """`foreach_set` tells Blender of no change."""
    for curve in curves(target):
        values = np.empty(2 * len(curve.keyframe_points), dtype=np.float32)
        curve.keyframe_points.foreach_get("co", values)
        values[1::2] += 1
        curve.keyframe_points.foreach_set("co", values)


CHANGES = {
    "keys": shift_keys,
    "unseen keys": shift_keys_unseen,
    "no action": lambda target: bpy.data.actions.remove(target.animation_data.action),
    "parent": lambda target: setattr(target, "parent", far_mover("Parent")),
    "constraint": lambda target: setattr(target.constraints.new("COPY_LOCATION"), "target", empty("Pin", (1, 2, 3))),
    "time stretching": lambda _: setattr(bpy.context.scene.render, "frame_map_new", 200),
}


@pytest.mark.parametrize("kind", ["object", "rope"])
@pytest.mark.parametrize("change", CHANGES)
def test_a_change_during_playback_is_followed(scene, kind, change):
    target = far_mover()
    end, _ = make(kind, target)
    for frame in range(1, 45):
        if frame == 10:
            CHANGES[change](target)
        scene.frame_set(frame)
        assert end() == pytest.approx(world(target).translation[:], abs=1e-4), frame


@pytest.mark.parametrize("whose", ["its own", "the scene's"])
def test_sleep_during_playback_keeps_the_pose(scene, whose):
    target = far_mover()
    sleeper, other = band(target), stretcher.add_rope(empty("Hand"), target, length=5)
    rope = stretcher.add_rope(empty("Post"), target, length=5)
    for frame in range(1, 10):
        scene.frame_set(frame)
    held = joints(rope).tolist(), tip(sleeper)
    for thing in (rope, sleeper) if whose == "its own" else (scene,):
        thing.stretcher.mute = True
    for frame in range(10, 30):
        scene.frame_set(frame)
        assert (joints(rope).tolist(), tip(sleeper)) == held
    assert np.allclose(joints(other)[-1], target.location, atol=1e-4) == (whose == "its own")
