"""Stretch To's controls, bones as owners, and rigs that need no add-on."""

import bpy
import numpy as np
import pytest
from mathutils import Vector

import stretcher
from support.scenes import (
    apart,
    armature,
    band,
    empty,
    gap,
    go,
    key,
    mover,
    orbit,
    played,
    python,
    save,
    select,
    snapshot,
    strip,
    tip,
    tongue,
    world,
    worst_gap,
)

TIMES = (1, 17, 4.5, 24, 9.25)
CLOSE = 1e-4


@pytest.mark.parametrize(
    ("settings", "scale"),
    [
        ({"influence": 0.5}, (2, 1.5, 1.5)),
        ({"use_max_stretch": True, "max_stretch": 2}, (2, 1.5, 1.5)),
        ({"use_min_stretch": True, "min_stretch": 5}, (5, 3, 3)),
        ({"use_max_width": True, "max_width": 1.2}, (3, 1.2, 1.2)),
        ({"use_min_width": True, "min_width": 0.5, "width_ratio": -1}, (3, 0.5, 0.5)),
        ({"width_mode": "VOLUME", "width_ratio": 2}, (3, 1 / 3, 1 / 3)),
        ({"width_mode": "VOLUME", "width_ratio": 1, "flat": True}, (3, 1 / 3, 1)),
    ],
)
@pytest.mark.parametrize("rig", [False, True])
def test_controls(scene, settings, scale, rig):
    owner = band(empty("Target", (0, 6, 0)), **settings)
    if rig:
        stretcher.convert_to_rig()
    assert world(owner).to_scale()[:] == pytest.approx(scale, abs=1e-5)
    assert world(owner).to_euler().z == pytest.approx(np.pi / 2 * settings.get("influence", 1), abs=1e-5)


def test_an_up_target_keeps_the_roll(scene):
    owner = band(orbit(), up_target=empty("Up", (0, 0, 9)))
    for frame in range(1, 25):
        go(frame)
        axes = world(owner).to_3x3().normalized()
        assert abs(axes.col[1].z) < 1e-5
        assert axes.col[2].z > 0


@pytest.mark.parametrize("bone", [False, True])
@pytest.mark.parametrize(
    "options",
    [{}, {"bulge": 0.4}, {"volume": "VOLUME_X"}, {"volume": "NO_VOLUME"}, {"use_bulge_min": True, "bulge_min": 0.5}],
)
def test_converting_stretch_to_keeps_the_motion(scene, options, bone):
    target = mover()
    owner = armature().pose.bones["Arm"] if bone else strip(axis="Y")
    constraint = owner.constraints.new("STRETCH_TO")
    for name, value in {"target": target, "rest_length": 2, **options}.items():
        setattr(constraint, name, value)
    before = played(owner, TIMES)
    select(owner.id_data)
    bpy.ops.stretcher.convert_from_stretch_to()
    assert not any(item.type == "STRETCH_TO" for item in owner.constraints)
    assert apart(played(owner, TIMES), before) < CLOSE


def keyed_bone():
    target = mover()
    bone = tongue(target)
    key(bone, "rotation_quaternion", {1: (1, 0, 0, 0), 24: (0.8, 0.2, 0.5, 0)})
    key(bone, "location", {1: (0, 0, 0), 24: (0.3, 0.2, 0)})
    key(bone.id_data, "scale", {1: (1, 1, 1), 24: (2, 2, 2)})
    return bone, target


def bone_to_bone():
    rig = armature(bones={"Arm": ((0, 0, 0), (2, 0, 0), None), "Goal": ((3, 1, 0), (3, 2, 0), None)})
    goal = key(rig.pose.bones["Goal"], "location", {1: (0, 0, 0), 24: (2, 1, 3)})
    stretcher.add(rig.pose.bones["Arm"], rig, subtarget="Goal", resting_length=2)
    return rig.pose.bones["Arm"], goal


def bone_chain():
    bones = {"Upper": ((0, 0, 0), (2, 0, 0), None), "Arm": ((2, 0, 0), (4, 0, 0), "Upper")}
    rig, far = armature(bones=bones), mover("Far", {1: (8, 0, 0), 24: (6, 6, 1)})
    rig.data.bones["Arm"].inherit_scale = "NONE"
    stretcher.add(rig.pose.bones["Arm"], far, resting_length=2)
    stretcher.add(rig.pose.bones["Upper"], mover(), resting_length=2)
    return rig.pose.bones["Arm"], far


def moving_pivot():
    target = mover()
    return key(band(target), "location", {1: (0, 0, 0), 24: (-2, 1, 1)}), target


def carried():
    target, parent = mover(), key(empty("Parent"), "rotation_euler", {1: (0, 0, 0), 24: (0.5, 0.5, 1)})
    key(parent, "scale", {1: (1, 1, 1), 24: (2, 2, 2)})
    return band(target, location=(0, 1, 0), parent=parent, scale_with_parent=True), target


def on_a_bone():
    target, rig = mover(), armature()
    key(rig.pose.bones["Root"], "rotation_quaternion", {1: (1, 0, 0, 0), 24: (0.9, 0.3, 0, 0)})
    rig.name, owner = "Holder", band(target, parent=rig)
    owner.parent_type, owner.parent_bone = "BONE", "Arm"
    return owner, target


def pinned():
    target = mover()
    owner = band(target)
    owner.constraints.new("COPY_LOCATION").target = mover("Anchor", {1: (0, 0, 0), 24: (-2, 1, 1)})
    return owner, target


@pytest.mark.parametrize("build", [keyed_bone, bone_to_bone, bone_chain])
def test_a_live_bones_tail_is_on_its_target(scene, build):
    bone, target = build()
    assert worst_gap(bone, target) < CLOSE
    target.location = (4, 4, -1)
    assert gap(bone, target) < CLOSE


def test_a_bone_sleeps_and_is_given_back(scene):
    rig, target = armature(), mover()
    go(1)
    before, bone = snapshot(), rig.pose.bones["Arm"]
    stretcher.add(bone, target, resting_length=2).sleep()
    go(12)
    assert (tip(bone) - Vector((3, 1, 0))).length < CLOSE
    stretcher.remove(bone)
    go(1)
    assert snapshot() == before


def test_a_bone_mirrors_with_a_negative_width(scene):
    bone = tongue(empty("Target", (6.2, 0, 1)), width_ratio=-1, flat=True)
    go(1)
    assert world(bone).determinant() == pytest.approx(3 * -1)


WITHOUT_THE_ADD_ON = """
from mathutils import Vector
bpy.ops.wm.open_mainfile(filepath=sys.argv[1], use_scripts=False)
objects, gaps = bpy.data.objects, []
rig = objects.get("Rig")
for frame in (17, 2, 24, 9):
    bpy.context.scene.frame_set(frame)
    tip = rig.matrix_world @ rig.pose.bones["Arm"].tail if rig else objects["Band"].matrix_world @ Vector((2, 0, 0))
    goal = objects[sys.argv[2]].matrix_world.translation if sys.argv[2] in objects else rig.pose.bones["Goal"].head
    gaps.append((tip - goal).length)
print(max(gaps))
"""


@pytest.mark.slow
@pytest.mark.parametrize("build", [keyed_bone, bone_to_bone, bone_chain, moving_pivot, carried, on_a_bone, pinned])
def test_a_rig_needs_no_add_on_and_converts_back(scene, tmp_path, capfd, build):
    owner, target = build()
    live = played(owner, TIMES)
    before = snapshot()
    stretcher.convert_to_rig()
    assert owner.stretcher.state == "RIG"
    assert apart(played(owner, TIMES), live) < CLOSE
    assert float(python(WITHOUT_THE_ADD_ON, save(tmp_path / "a.blend"), target.name)) < CLOSE
    stretcher.convert_to_live()
    assert snapshot() == before
    assert "cycle" not in "".join(capfd.readouterr()).lower()


def test_a_rig_keeps_keyed_settings_and_stays_adjustable(scene):
    owner = band(empty("Target", (6, 0, 0)))
    key(owner.stretcher, "width_ratio", {1: 0, 24: 1})
    stretcher.convert_to_rig()
    owner.stretcher.resting_length = 3
    go(24)
    assert world(owner).to_scale()[:] == pytest.approx((2, 2, 2))
    stretcher.convert_to_live()
    go(1)
    assert world(owner).to_scale()[:] == pytest.approx((2, 1, 1))


def test_a_ground_facing_rig(scene):
    owner = band(mover(), facing="GROUND", flat=True)
    live = played(owner, TIMES)
    stretcher.convert_to_rig()
    assert apart(played(owner, TIMES), live) < CLOSE


@pytest.mark.parametrize("fault", ["sleep", "parent"])
def test_what_a_rig_cannot_do_is_refused_before_any_change(scene, fault):
    band(mover(), "Sound")
    owner = band(empty("Goal", (3, 1, 0)), parent=empty("Parent"))
    if fault == "sleep":
        key(owner.stretcher, "mute", {1: False, 5: True})
    else:
        owner.parent.scale = (1, 2, 1)
    before = snapshot()
    with pytest.raises(stretcher.StretcherError, match=r"Band.*Bake"):
        stretcher.convert_to_rig()
    assert snapshot() == before


@pytest.mark.parametrize("build", [keyed_bone, moving_pivot])
def test_a_rig_bakes_validates_and_is_removed(scene, build):
    owner, target = build()
    stretcher.convert_to_rig()
    assert stretcher.validate() == []
    assert stretcher.bake().ok
    assert worst_gap(owner, target) < 0.001
    stretcher.clear_bake()
    assert owner.stretcher.state == "RIG"
    assert worst_gap(owner, target) < CLOSE
    stretcher.remove(owner)
    assert not owner.constraints
    assert not [name for name in bpy.data.objects.keys() if "Stretcher" in name]  # noqa: SIM118


def test_influence_comes_after_the_limits(scene):
    owner = band(empty("Target", (10, 0, 0)), influence=0.5, use_max_stretch=True, max_stretch=2)
    assert world(owner).to_scale().x == pytest.approx(1 + 0.5 * (2 - 1))


def test_a_rig_that_would_move_differently_is_refused(scene):
    owner = band(mover(), facing="GROUND")
    owner.rotation_euler = (0.5, 0.4, 0)
    before = snapshot()
    with pytest.raises(stretcher.StretcherError, match="off on frame"):
        stretcher.convert_to_rig()
    assert snapshot() == before


def test_a_rig_follows_a_new_target_and_a_new_limit(scene):
    owner = band(mover())
    stretcher.convert_to_rig()
    owner.stretcher.target = empty("Other", (0, 8, 0))
    assert tip(owner)[:] == pytest.approx((0, 8, 0), abs=CLOSE)
    stretcher.add(owner, use_max_stretch=True, max_stretch=3)
    assert owner.stretcher.state == "RIG"
    assert tip(owner)[:] == pytest.approx((0, 6, 0), abs=CLOSE)


def test_a_sleeper_is_told_to_wake_first(scene):
    band(empty("Still", (3, 1, 0))).stretcher.mute = True
    with pytest.raises(stretcher.StretcherError, match="Wake it first"):
        stretcher.convert_to_rig()
