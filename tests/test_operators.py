"""The operators and presets, called as their buttons call them."""

import bpy
import pytest

import stretcher
from stretcher.stretcher_addon.blender.compat import select_bone
from support.faults import LUA
from support.presets import use_preset
from support.scenes import armature, band, empty, go, key, mover, select, strip, tip, world, worst_gap

CLOSE = 1e-4
OPS = bpy.ops.stretcher


@pytest.mark.parametrize("axis", ["X", "-Y", "Z"])
def test_add_proposes_the_axis_and_length(scene, axis):
    target, owner = mover(), strip(axis=axis, parent=empty("Parent"))
    owner.scale, owner.parent.scale = (1.5,) * 3, (2,) * 3
    select(target, owner)
    OPS.add()
    assert (owner.stretcher.axis, owner.stretcher.resting_length) == (axis, 3)
    assert worst_gap(owner, target, axis=axis) < CLOSE
    OPS.remove()
    assert not owner.is_property_set("stretcher")


def test_add_between_two_bones(scene):
    rig = armature(bones={"Arm": ((0, 0, 0), (2, 0, 0), None), "Goal": ((3, 1, 0), (3, 2, 0), None)})
    bpy.ops.object.mode_set(mode="POSE")
    for bone in rig.pose.bones:
        select_bone(bone, True)
    rig.data.bones.active = rig.data.bones["Arm"]
    OPS.add()
    assert tip(rig.pose.bones["Arm"])[:] == pytest.approx((3, 1, 0), abs=CLOSE)


@pytest.mark.parametrize("shape", ["BAND", "RIBBON"])
@pytest.mark.parametrize("from_bone", [False, True])
def test_add_tether(scene, shape, from_bone):
    rig, post = armature(), mover()
    key(rig, "rotation_euler", {1: (0, 0, 0), 24: (1, 0, 0)})
    for bone in rig.pose.bones:
        select_bone(bone, bone.name == "Arm")
    ends = [rig.pose.bones["Arm"], post][:: 1 if from_bone else -1]
    select(ends[1].id_data, ends[0].id_data)
    OPS.add_tether(shape=shape)
    tether = bpy.context.object
    far = max(vertex.co.x for vertex in tether.data.vertices)
    go(20)
    assert (world(tether).translation - world(ends[0]).translation).length < CLOSE
    assert (world(tether).col[0].xyz * far + world(tether).translation - world(ends[1]).translation).length < CLOSE


def test_copy_resting_lengths_sleep_and_wake(scene):
    target = empty("Target", (5, 0, 0))
    owner, other = band(target), strip("Other")
    select(other, owner)
    OPS.rest_from_distance()
    OPS.copy_to_selected()
    assert (other.stretcher.target, other.stretcher.resting_length, other.stretcher.width_ratio) == (target, 5, 0.5)
    OPS.rest_from_mesh()
    assert owner.stretcher.resting_length == 2
    OPS.sleep()
    assert (owner.stretcher.mute, other.stretcher.mute) == (True, True)
    select(other)
    OPS.wake()
    assert (owner.stretcher.mute, other.stretcher.mute) == (True, False)


@pytest.mark.parametrize(
    ("name", "scale"),
    [
        ("Shadow Hand Arm", (2, 1.35, 1)),
        ("Stage Usher Arm", (3.8, 1.28, 1)),
        ("Rope", (4.75, 4.75**-0.25, 4.75**-0.25)),
        ("Rubber Band", (4.75, 4.75**-0.5, 4.75**-0.5)),
    ],
)
def test_presets(scene, name, scale):
    select(owner := band(empty("Target", (9.5, 0, 0))))
    use_preset(name)
    assert world(owner).to_scale()[:] == pytest.approx(scale)


def test_a_users_own_preset(scene):
    select(owner := band(mover(), width_ratio=0.125))
    OPS.preset_add(name="Mine")
    owner.stretcher.width_ratio = 1
    use_preset("Mine")
    assert owner.stretcher.width_ratio == 0.125


def test_bake_rebake_export_verify_and_clear(scene, tmp_path):
    scene.unit_settings.scale_length = 0.01
    scene.use_preview_range, scene.frame_preview_start, scene.frame_preview_end = True, 3, 20
    target = mover()
    owner, other = band(target), band(target, "Other")
    select(owner)
    OPS.bake(scope="SELECTED", frames="PREVIEW")
    assert (owner.stretcher.state, other.stretcher.state) == ("BAKED", "LIVE")
    assert 0.01 < worst_gap(owner, target, range(3, 21)) <= 0.1
    key(target, "location", {8: (2, 5, 5)})
    OPS.rebake()
    assert worst_gap(owner, target, range(3, 21)) <= 0.1 < worst_gap(owner, target, [24])
    assert OPS.export(filepath=str(tmp_path / "a")) == OPS.verify(filepath=str(tmp_path / "a.glb")) == {"FINISHED"}
    assert stretcher.verify(tmp_path / "a.glb", tolerance=0.1).ok
    OPS.clear_bake()
    OPS.convert_to_rig()
    assert owner.stretcher.state == "RIG"
    OPS.convert_to_live()
    assert owner.stretcher.state == "LIVE"


def test_import_prefab(scene, tmp_path):
    (tmp_path / "arms.lua").write_text(LUA)
    select(owner := band(mover()))
    with pytest.raises(RuntimeError, match="three, tuned, two"):
        OPS.import_prefab(filepath=str(tmp_path / "arms.lua"))
    with pytest.raises(RuntimeError, match=r"arms\.lua:\d+"):
        OPS.import_prefab(filepath=str(tmp_path / "arms.lua"), prefab="tuned")
    OPS.import_prefab(filepath=str(tmp_path / "arms.lua"), prefab="three")
    settings = owner.stretcher
    assert (settings.prefab, settings.resting_length, settings.facing, settings.flat) == ("three", 3, "GROUND", True)


def test_everything_has_a_tooltip(scene):
    owner = band(None)
    structs = [
        owner.stretcher.bl_rna,
        scene.stretcher.bl_rna,
        *(getattr(OPS, name).get_rna_type() for name in dir(OPS)),
    ]
    assert all(struct.description for struct in structs[2:])
    blenders = {"rna_type", "name", "remove_name", "remove_active"}
    assert [
        p.identifier for s in structs for p in s.properties if not (p.description or p.identifier in blenders)
    ] == []
