"""A rig follows what the artist does around it, and a change that it cannot follow changes nothing."""

import bpy
import pytest
from mathutils import Matrix, Vector

import stretcher
from stretcher.stretcher_addon.blender.movables import as_movable
from stretcher.stretcher_addon.rig import wiring
from stretcher.stretcher_addon.rig.status import rig_status
from support.libraries import without_the_add_on
from support.scenes import (
    apart,
    armature,
    band,
    curves,
    empty,
    gap,
    go,
    key,
    mover,
    played,
    save,
    select,
    snapshot,
    strip,
    tip,
    tongue,
    world,
    worst_gap,
)

TIMES = (1, 17, 4.5, 24)
CLOSE = 1e-4


def helpers():
    bpy.context.view_layer.update()
    return [thing.name for thing in bpy.data.objects if "Stretcher" in thing.name]


def rigged(owner):
    stretcher.convert_to_rig(owner)
    return owner


def inner_rig():
    """The target is a bone of the same armature, whose settings therefore keep it alive when it is deleted."""
    rig = armature(bones={"Arm": ((0, 0, 0), (2, 0, 0), None), "Goal": ((3, 1, 0), (3, 2, 0), None)})
    key(rig.pose.bones["Goal"], "location", {1: (0, 0, 0), 24: (2, 1, 3)})
    stretcher.add(rig.pose.bones["Arm"], rig.pose.bones["Goal"], resting_length=2)
    return rigged(rig.pose.bones["Arm"])


def delete(*things):
    select(*things)
    bpy.ops.object.delete()
    bpy.context.view_layer.update()


@pytest.mark.parametrize("how", ["operator", "script"])
@pytest.mark.parametrize("inner", [False, True])
def test_a_duplicate_reaches_its_own_target(scene, how, inner):
    bone = inner_rig() if inner else rigged(tongue(mover()))
    rig = bone.id_data
    if how == "operator":
        select(rig)
        bpy.ops.object.duplicate()
        copy = bpy.context.object
    else:
        copy = rig.copy()
        scene.collection.objects.link(copy)
    copy.location, copy.rotation_euler = (-1, 2, 1), (0, 0, 0.5)
    for thing in (copy, rig):
        target = thing.pose.bones["Goal"] if inner else bpy.data.objects["Target"]
        assert worst_gap(thing.pose.bones["Arm"], target, TIMES) < CLOSE
    stretcher.convert_to_live(rig)
    assert (
        worst_gap(copy.pose.bones["Arm"], copy.stretcher.target or copy.pose.bones["Goal"] if inner else target) < CLOSE
    )


def test_a_pinned_duplicate_has_an_anchor_of_its_own(scene):
    target = mover()
    owner = band(target)
    pin = owner.constraints.new("COPY_LOCATION")
    pin.target, pin.use_offset = mover("Pin", {1: (0, 0, 0), 24: (-2, 1, 1)}), True
    select(rigged(owner))
    bpy.ops.object.duplicate()
    copy = bpy.context.object
    go(2)
    copy.location = (0, -3, 0)
    assert max(worst_gap(thing, target, TIMES) for thing in (copy, owner)) < CLOSE


@pytest.mark.parametrize("keep", [False, True])
def test_parenting_and_unparenting(scene, keep):
    target, parent = mover(), key(empty("Parent", (1, -2, 0)), "rotation_euler", {1: (0, 0, 0.3), 24: (0.5, 0.5, 1)})
    owner = rigged(band(target))
    go(12)
    select(owner, parent)
    bpy.ops.object.parent_set(type="OBJECT", keep_transform=keep)
    assert worst_gap(owner, target, TIMES) < CLOSE
    select(owner)
    bpy.ops.object.parent_clear(type="CLEAR_KEEP_TRANSFORM" if keep else "CLEAR")
    assert worst_gap(owner, target, TIMES) < CLOSE
    assert not helpers()


def test_a_rig_follows_its_parent_inverse_a_new_pin_and_inheritance(scene):
    target = mover()
    owner, bone = rigged(band(target, parent=empty("Parent", (1, 2, 0)))), rigged(tongue(target))
    go(2)
    owner.matrix_parent_inverse = Matrix.Translation((0, -3, 1))
    bone.bone.use_inherit_rotation = False
    assert max(gap(owner, target), gap(bone, target)) < CLOSE
    owner.constraints.new("COPY_LOCATION").target = empty("Pin", (-2, 1, 1))
    assert gap(owner, target) < CLOSE
    pin = next(item for item in owner.constraints if item.name == "Copy Location")
    pin.target = empty("Other Pin", (0, 4, -2))
    assert gap(owner, target) < CLOSE
    pin.use_z = False
    assert worst_gap(owner, target, TIMES) < CLOSE
    assert worst_gap(bone, target, TIMES) < CLOSE


def test_a_deleted_parent_and_a_deleted_helper(scene):
    target = mover()
    owner = rigged(band(target, parent=empty("Parent", (1, 2, 0))))
    bpy.data.objects.remove(bpy.data.objects[helpers()[0]])
    assert worst_gap(owner, target, TIMES) < CLOSE
    delete(owner.parent)
    assert worst_gap(owner, target, TIMES) < CLOSE
    assert not helpers()


@pytest.mark.parametrize("inner", [False, True])
def test_a_deleted_armature_leaves_no_helper(scene, inner):
    bone = inner_rig() if inner else rigged(tongue(mover()))
    assert helpers()
    delete(bone.id_data)
    assert not helpers()


def test_a_tether_downstream_of_a_rig_that_loses_its_target(scene):
    target = mover()
    bone = rigged(tongue(target))
    follower = strip("Follower", (0, -3, 0))
    stretcher.add(follower, bone, head_tail=1, resting_length=2)
    go(12)
    delete(target)
    assert (tip(follower) - tip(bone)).length < CLOSE
    assert not helpers()


def test_edit_mode_moves_and_deletes_a_rigged_bone(scene):
    target = mover()
    rig = rigged(tongue(target)).id_data
    select(rig)
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones["Arm"].translate(Vector((0, 1, 1)))
    rig.data.edit_bones["Root"].length = 3
    bpy.ops.object.mode_set(mode="OBJECT")
    assert worst_gap(rig.pose.bones["Arm"], target, TIMES) < CLOSE
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones.remove(rig.data.edit_bones["Arm"])
    bpy.ops.object.mode_set(mode="OBJECT")
    assert not helpers()
    assert not rig.animation_data.drivers


def test_undo_takes_a_parent_and_its_helper_away(scene):
    rigged(band(mover()))
    empty("Parent", (1, 2, 0))
    bpy.ops.ed.undo_push()
    bpy.ops.ed.undo_push()
    bpy.data.objects["Band"].parent = bpy.data.objects["Parent"]
    assert helpers()
    bpy.ops.ed.undo_push()
    bpy.ops.ed.undo()
    assert worst_gap(bpy.data.objects["Band"], bpy.data.objects["Target"], TIMES) < CLOSE
    assert not helpers()


@pytest.mark.parametrize("how", ["add", "property"])
def test_ground_facing_is_refused_for_a_tilted_rig(scene, how):
    owner = band(mover(), parent=empty("Parent"))
    owner.rotation_euler = (0.5, 0.4, 0)
    motion = played(rigged(owner), TIMES)
    before = snapshot()
    if how == "add":
        with pytest.raises(stretcher.StretcherError, match=r"Band.*off on frame"):
            stretcher.add(owner, facing="GROUND", width_ratio=0.9, influence=0.8)
    else:
        owner.stretcher.facing = "GROUND"
        assert "off on frame" in rig_status.refusals.get(as_movable(owner).key, "")
    assert (owner.stretcher.facing, owner.stretcher.width_ratio, owner.stretcher.influence) == ("FREE", 0.5, 1)
    assert snapshot() == before
    assert apart(played(owner, TIMES), motion) < CLOSE


def test_an_upright_rig_takes_ground_facing_and_back(scene):
    target = mover()
    owner, twin = rigged(band(target)), band(target, "Twin")
    for name, value in (("facing", "GROUND"), ("flat", True), ("axis", "-X"), ("influence", 0.5), ("facing", "FREE")):
        for thing in (owner, twin):
            setattr(thing.stretcher, name, value)
        assert apart(played(owner, TIMES), played(twin, TIMES)) < CLOSE
    assert owner.stretcher.state == "RIG"


def test_a_rig_refuses_a_target_that_would_close_a_cycle(scene):
    target = mover()
    owner = rigged(band(target))
    owner.stretcher.target = empty("Child", (1, 1, 0), parent=owner)
    assert owner.stretcher.target == target
    assert worst_gap(owner, target, TIMES) < CLOSE


def reader_of(owner, path):
    reader = empty("Reader")
    driver = reader.driver_add("location", 0).driver
    driver.type, source = "SUM", driver.variables.new().targets[0]
    source.id, source.data_path = owner.id_data, path
    return reader


@pytest.mark.parametrize("bone", [False, True])
@pytest.mark.parametrize("keyed", ["before", "after", "on the setting", "never"])
def test_drivers_read_the_value_that_the_panel_shows(scene, bone, keyed):
    owner = tongue(mover()) if bone else band(mover())
    prefix = 'pose.bones["Arm"].' if bone else ""
    reader = reader_of(owner, prefix + "stretcher.width_ratio")
    if keyed == "before":
        key(owner.stretcher, "width_ratio", {1: 0, 24: 0.75})
    rigged(owner)
    for frame, value in {1: 0.0, 24: 0.75}.items() if keyed != "before" else ():
        if keyed == "on the setting":
            key(owner.stretcher, "width_ratio", {frame: value})
        else:
            owner["stretcher_width_ratio"] = value
            owner.id_data.update_tag()
        if keyed == "after":
            owner.keyframe_insert('["stretcher_width_ratio"]', frame=frame)
        bpy.context.view_layer.update()
    for convert in (stretcher.convert_to_rig, stretcher.convert_to_live):
        convert()
        for frame, value in {1: 0.75 if keyed == "never" else 0.0, 24: 0.75}.items():
            go(frame)
            assert (world(reader).translation.x, owner.stretcher.width_ratio) == pytest.approx((value, value))
            length, width = (world(owner).to_scale()[axis] for axis in ((1, 0) if bone else (0, 1)))
            assert width == pytest.approx(1 + value * (length - 1), abs=CLOSE)


def test_a_rig_with_keyed_numbers_is_saved_with_no_driver_that_needs_the_add_on(scene, tmp_path):
    owner = band(mover())
    key(owner.stretcher, "width_ratio", {1: 0, 24: 0.75})
    reader = reader_of(rigged(owner), "stretcher.width_ratio")
    path = save(tmp_path / "a.blend")
    go(24)
    assert world(reader).translation.x == pytest.approx(0.75)
    with without_the_add_on(path):
        go(2)
        assert [curve.driver.is_valid for curve in bpy.data.objects["Band"].animation_data.drivers] == [True] * 3
    go(24)
    assert world(bpy.data.objects["Reader"]).translation.x == pytest.approx(0.75)


def test_a_driver_on_a_rigs_custom_property_goes_on_after_convert_to_live(scene):
    owner = rigged(band(mover()))
    reader = reader_of(owner, '["stretcher_width_ratio"]')
    stretcher.convert_to_live()
    owner.stretcher.width_ratio = 0.25
    assert world(reader).translation.x == pytest.approx(0.25)


def test_a_rig_follows_a_setting_that_is_first_keyed_after_conversion(scene):
    owner = rigged(band(empty("Target", (6, 0, 0))))
    owner.stretcher.keyframe_insert("influence", frame=1)
    curves(owner)[0].keyframe_points.insert(24, 0.5)
    go(24)
    assert world(owner).to_scale().x == pytest.approx(2)


def sharing_an_action():
    owner = key(band(mover()), "location", {1: (0, 0, 0), 24: (0, 0, 3)})
    key(owner.stretcher, "width_ratio", {1: 0, 24: 1})
    other = owner.copy()
    bpy.context.scene.collection.objects.link(other)
    stretcher.remove(other)
    other.animation_data.action = owner.animation_data.action
    assert stretcher.bake(owner).ok
    return owner


def test_a_refused_conversion_of_a_baked_owner_changes_nothing(scene):
    owner = sharing_an_action()
    owner.rotation_euler = (0, 0, 0)
    owner.constraints.new("DAMPED_TRACK").target = empty("Look", (0, 5, 5))
    limit = owner.constraints.new("LIMIT_LOCATION")
    limit.use_max_z, limit.max_z = True, 1
    before = snapshot()
    with pytest.raises(stretcher.StretcherError, match="off on frame"):
        stretcher.convert_to_rig(owner)
    assert snapshot() == before
    assert owner.stretcher.state == "BAKED"
    assert "stretcher_resting_length" not in owner


def test_an_error_halfway_through_building_changes_nothing(scene, monkeypatch):
    def fail(*_arguments):
        raise OSError

    owners = [sharing_an_action(), tongue(mover("Far"))]
    before = snapshot()
    for stop_at in (0, 1):
        steps = [wiring._stretch] * stop_at + [fail]
        with monkeypatch.context() as patch, pytest.raises(OSError, match=r"^$"):  # noqa: PT012
            patch.setattr(wiring, "_stretch", lambda *arguments, steps=steps: steps.pop(0)(*arguments))
            stretcher.convert_to_rig(owners)
        assert snapshot() == before


def test_a_pose_that_only_plain_playback_shows_is_refused(scene):
    """Another add-on's handler moves the owner only while it is live, which no rig can do."""
    target = mover()
    owner = band(target)

    def lift(_scene, _depsgraph):
        owner.delta_location.z = 2.0 * (owner.stretcher.state == "LIVE")

    bpy.app.handlers.frame_change_pre.append(lift)
    try:
        with pytest.raises(stretcher.StretcherError, match="off on frame"):
            stretcher.convert_to_rig()
    finally:
        bpy.app.handlers.frame_change_pre.remove(lift)
    assert gap(owner, target) < CLOSE


@pytest.mark.parametrize("scale_with_parent", [False, True])
def test_keep_transform_off_a_scaled_parent_stretches_once(scene, scale_with_parent):
    parent = empty("Parent")
    parent.scale = (2, 2, 2)
    owner = strip(parent=parent)
    stretcher.add(
        owner, empty("Target", (12, 0, 0)), resting_length=2, width_ratio=0, scale_with_parent=scale_with_parent
    )
    select(rigged(owner))
    bpy.ops.object.parent_clear(type="CLEAR_KEEP_TRANSFORM")
    bpy.context.view_layer.update()
    assert owner.scale[:] == pytest.approx((2, 2, 2), abs=CLOSE)
