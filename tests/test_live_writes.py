"""Poses are written while Blender forbids writes, as it goes on doing when a Cycles render has met a redraw."""

import bpy
import pytest

from stretcher.stretcher_addon.blender.workarounds.write_access import with_write_access
from support.scenes import band, gap, key, mover, tip, tongue


def while_writes_are_forbidden(work):
    """Blender forbids them in an operator's `poll`, with the same switch as in drawing."""

    class Probe(bpy.types.Operator):
        bl_idname, bl_label = "test.probe", "Probe"

        @classmethod
        def poll(cls, context):
            work()
            with pytest.raises(AttributeError, match="not allowed"):
                context.scene.frame_end = 30
            return True

    bpy.utils.register_class(Probe)
    try:
        assert bpy.ops.test.probe.poll()
    finally:
        bpy.utils.unregister_class(Probe)


@pytest.mark.parametrize("make", [band, tongue])
def test_frames_are_played(scene, make):
    target = mover()
    owner = make(target)
    while_writes_are_forbidden(lambda: [scene.frame_set(frame) for frame in range(1, 13)])
    assert gap(owner, target) < 1e-4


def test_keyed_sleep_is_looked_up(scene):
    owner = band(mover())
    key(owner.stretcher, "mute", {1: False, 13: True})
    while_writes_are_forbidden(lambda: scene.frame_set(20))
    assert tip(owner)[:] == pytest.approx((5, -2, 1), abs=1e-4)
    assert len(bpy.data.scenes) == 1


def test_an_error_in_the_work_reaches_the_caller(scene):
    def fail():
        with pytest.raises(ZeroDivisionError):
            with_write_access(scene, lambda: 1 / 0)

    while_writes_are_forbidden(fail)
