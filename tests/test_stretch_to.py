"""Convert from Stretch To never changes the motion in silence."""

import bpy
import numpy as np
import pytest

from stretcher.stretcher_addon.blender.movables import as_movable, movables_of
from stretcher.stretcher_addon.edit.from_stretch_to import convert, stretch_to_of
from support.human import HANDS_AND_FEET, human
from support.libraries import local, override, publish
from support.scenes import apart, armature, empty, go, key, mover, played, reopen, select, snapshot, strip, world

TIMES = (1, 17, 4.5, 24)
CLOSE = 1e-4


def stretching(owner, target, **options):
    constraint = owner.constraints.new("STRETCH_TO")
    for name, value in {"target": target, "rest_length": 2, **options}.items():
        setattr(constraint, name, value)
    return owner


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"keep_axis": "PLANE_X"}, "Swing"),
        ({"volume": "VOLUME_Z"}, "Maintain Volume"),
        ({"influence": 0.5}, "Influence"),
        ({"use_bulge_min": True, "bulge_min": 0.5, "bulge_smooth": 1}, "Smooth"),
    ],
)
def test_one_that_would_differ_only_once_its_target_moves_is_left_alone(scene, options, words):
    owner = stretching(strip(axis="Y"), empty("Target", (0, 2, 0)), **options)
    before = snapshot()
    done = convert(scene, [as_movable(owner)])
    (reason,) = done.left_alone.values()
    assert ("Band" in reason, words in reason, done.converted) == (True, True, [])
    assert snapshot() == before
    assert not owner.is_property_set("stretcher")


def test_one_that_differs_on_one_frame_is_left_alone(scene):
    owner = stretching(strip(axis="Y"), mover())
    key(owner, "scale", {12: (1, 1, 1), 13: (1, 2, 1), 14: (1, 1, 1)})
    go(1)
    (reason,) = convert(scene, [as_movable(owner)]).left_alone.values()
    assert "frame 13" in reason


def test_the_child_of_one_that_is_left_alone_is_still_converted(scene):
    rig = armature(bones={"Upper": ((0, 0, 0), (2, 0, 0), None), "Arm": ((2, 0, 0), (4, 0, 0), "Upper")})
    rig.data.bones["Arm"].inherit_scale = "NONE"
    upper, arm = rig.pose.bones["Upper"], rig.pose.bones["Arm"]
    upper.constraints.new("COPY_ROTATION").target = empty("Guide", (0, 1, 0))
    stretching(upper, mover())
    stretching(arm, mover("Far", {1: (8, 0, 0), 24: (6, 6, 1)}))
    before = played(arm, TIMES)
    done = convert(scene, [as_movable(upper), as_movable(arm)])
    assert done.converted == [as_movable(arm)]
    assert "Copy Rotation" in done.left_alone[as_movable(upper)]
    assert apart(played(arm, TIMES), before) < CLOSE


def test_keys_go_over_to_the_stretcher(scene):
    owner = stretching(strip(axis="Y"), mover())
    key(owner.constraints[0], "bulge", {1: 0, 24: 2})
    before = played(owner, TIMES)
    assert convert(scene, [as_movable(owner)]).converted
    assert apart(played(owner, TIMES), before) < CLOSE


def test_a_librarys_stretch_to_stays_replaced(scene, tmp_path):
    before = played(stretching(armature().pose.bones["Arm"], mover()), TIMES)
    override(publish(tmp_path / "kit.blend"))
    select(local("Rig"))
    bpy.ops.stretcher.convert_from_stretch_to()
    reopen(tmp_path / "shot.blend")
    bone = local("Rig").pose.bones["Arm"]
    assert bone.stretcher.enabled
    assert not bone.constraints["Stretch To"].enabled
    assert apart(played(bone, TIMES), before) < CLOSE


def test_every_bone_of_a_rigify_human_moves_as_before(scene):
    def poses():
        found = []
        for frame, lift in ((1, 0.0), (12, 0.0), (19, 0.15)):
            go(frame)
            for name in (*HANDS_AND_FEET, "chest"):
                rig.pose.bones[name].location.z += lift
            shown = rig.evaluated_get(bpy.context.evaluated_depsgraph_get())
            found.append([np.array(bone.matrix) for bone in shown.pose.bones])
        return np.array(found)

    rig = human()
    before = poses()
    go(1)
    owners = [owner for owner in movables_of(rig) if stretch_to_of(owner)]
    done = convert(bpy.context.scene, owners)
    assert len(done.converted) + len(done.left_alone) == len(owners) > 20
    assert "Copy Transforms" in done.left_alone[as_movable(rig.pose.bones["DEF-forearm.L"])]
    assert np.abs(poses() - before).max() < 1e-3


@pytest.mark.parametrize(("volume", "widths"), [("VOLUME_X", (0.64, 1)), ("VOLUME_XZX", (0.8, 0.8))])
def test_a_volume_limit_becomes_the_same_width(scene, volume, widths):
    owner = stretching(strip(axis="Y"), empty("Target", (0, 8, 0)), volume=volume, use_bulge_min=True, bulge_min=0.64)
    assert convert(scene, [as_movable(owner)]).left_alone == {}
    assert world(owner).to_scale().xz[:] == pytest.approx(widths, abs=CLOSE)
