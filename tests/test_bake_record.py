"""Clear Bake gives the artist's animation back, whatever was done to the owner and its actions meanwhile."""

import warnings

import bpy
import pytest

import stretcher
from support.actions import assign, duplicate, edit_bone, push_down_as_blender_does, shelve, stash
from support.artist import artists_data, keys_in, played_keys
from support.panels import says_stale
from support.scenes import (
    armature,
    band,
    curves,
    go,
    key,
    mover,
    push_down,
    reopen,
    save,
    select,
    snapshot,
    strip,
    worst_gap,
)

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
SCALES = {1: (1, 1, 1), 9: (1, 2, 2)}
BONES = {
    "Root": ((0, 0, 0), (0, 0, 1), None),
    "Arm.L": ((0.2, 0, 1), (2.2, 0, 1), "Root"),
}


def quick_bake(owners=None, **options):
    return stretcher.bake(owners, **{"tolerance": None, **options})


def keyed_owner(kind):
    """An object or a bone with keys on its scale and its location."""
    owner = strip() if kind == "object" else armature(bones=BONES).pose.bones["Arm.L"]
    return key(key(owner, "scale", SCALES), "location", {1: (0, 0, 0), 20: (0, 0, 0.2)})


def rename_bone(thing, old="Arm.L", new="Limb.L"):
    if thing.pose:
        thing.data.bones[old].name = new


def shelve_and_key_another(thing):
    thing.animation_data.action.name = "First"
    shelve(thing)
    key(thing, "location", {1: (0, 0, 0), 5: (0, 1, 0)})


def rename_all(thing):
    rename_bone(thing)
    thing.name, thing.animation_data.action.name = "Other", "Other Action"
    for slot in getattr(thing.animation_data.action, "slots", ()):
        slot.name_display = "Renamed"


def rename_around_shelving(thing):
    rename_bone(thing)
    shelve(thing)
    rename_bone(thing, "Limb.L", "Third")


def stash_and_key_on(thing):
    action = thing.animation_data.action
    stash(thing)
    assign(thing, action)
    key(thing, "location", {30: (1, 1, 1)})


def copy_the_action(thing):
    action = thing.animation_data.action
    action.use_fake_user = True
    assign(thing, action.copy())


def share_the_action(thing):
    other = strip("Other") if not thing.pose else armature("Other", BONES)
    assign(other, thing.animation_data.action)


def mirror_and_rename(thing):
    if thing.pose:
        edit_bone(thing, "Arm.L", bpy.ops.armature.symmetrize)
        rename_bone(thing)


def shelve_and_copy(thing):
    shelve(thing)
    duplicate(thing, linked=True)


STEPS = [
    shelve_and_key_another,
    rename_all,
    rename_around_shelving,
    stash_and_key_on,
    copy_the_action,
    share_the_action,
    mirror_and_rename,
    shelve_and_copy,
    push_down_as_blender_does,
    lambda thing: duplicate(thing, linked=True),
    lambda thing: duplicate(thing, linked=False),
    lambda thing: thing.pose and edit_bone(thing, "Arm.L", bpy.ops.armature.duplicate),
]


def owners():
    things = [part for thing in bpy.data.objects for part in (thing, *(thing.pose.bones if thing.pose else ()))]
    return [thing for thing in things if thing.is_property_set("stretcher")]


def story(kind, steps, *, baked, order=1):
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bpy.context.scene.frame_end = 12
    target, owner = mover(), keyed_owner(kind)
    if baked:
        stretcher.add(owner, target, resting_length=2)
        quick_bake()
    steps(owner.id_data)
    for each in owners()[::order]:
        stretcher.remove(each)
    return artists_data()


@pytest.mark.parametrize("steps", STEPS)
@pytest.mark.parametrize(("kind", "order"), [("object", 1), ("bone", -1), ("bone", 1)])
def test_it_is_as_if_there_had_been_no_stretcher(scene, kind, order, steps):
    assert story(kind, steps, baked=True, order=order) == story(kind, steps, baked=False)


@pytest.mark.parametrize("kind", ["object", "bone"])
@pytest.mark.parametrize("how", ["linked", "whole", "mirrored"])
def test_clearing_a_copy_leaves_the_original_baked(scene, kind, how):
    target, owner = mover(), keyed_owner(kind)
    stretcher.add(owner, target, resting_length=2)
    quick_bake()
    thing = owner.id_data
    before = played_keys(thing.animation_data)
    if how == "mirrored" and thing.pose:
        edit_bone(thing, "Arm.L", bpy.ops.armature.symmetrize)
        copy = thing.pose.bones["Arm.R"]
    else:
        copy = duplicate(thing, linked=how != "whole")
    quick_bake(copy)
    stretcher.clear_bake(copy)
    assert played_keys(thing.animation_data) == before


def test_push_down_onto_the_baked_track(scene):
    target = mover()
    push_down(target, "Walk")
    owner = band(target)
    quick_bake(clips=True)
    action = key(owner, "location", {40: (0, 0, 0), 50: (1, 0, 0)}).animation_data.action
    push_down_as_blender_does(owner)
    assert [len(track.strips) for track in owner.animation_data.nla_tracks] == [2]
    stretcher.clear_bake()
    assert [strip.action for track in owner.animation_data.nla_tracks for strip in track.strips] == [action]
    assert set(bpy.data.actions) == {action, target.animation_data.nla_tracks[0].strips[0].action}


def test_keys_made_under_a_bake_of_clips_join_the_earlier_ones(scene):
    target = mover()
    push_down(target, "Walk")
    owner = key(band(target), "scale", SCALES)
    quick_bake(clips=True)
    key(owner, "scale", {15: (1, 3, 3)})
    stretcher.clear_bake()
    assert [point.co[:] for point in curves(owner)[1].keyframe_points] == [(1, 1), (9, 2), (15, 3)]


def test_a_bone_that_is_renamed_after_its_shared_action_was_copied_still_moves(scene):
    bone = keyed_owner("bone")
    rig = key(bone.id_data.pose.bones["Root"], "location", {1: (0, 0, 0), 9: (3, 0, 0)}).id_data
    share_the_action(rig)
    stretcher.add(bone, mover(), resting_length=2)
    quick_bake()
    rename_bone(rig, "Root", "Hips")
    stretcher.clear_bake()
    go(9)
    assert rig.pose.bones["Hips"].location.x == bpy.data.objects["Other"].pose.bones["Root"].location.x == 3
    assert not rig.animation_data.action.keys()


def test_an_action_that_is_also_stashed_stays_one_action(scene):
    owner = key(band(mover()), "scale", SCALES)
    stash_and_key_on(owner)
    quick_bake()
    key(owner, "location", {35: (2, 2, 2)})
    stretcher.clear_bake()
    data = owner.animation_data
    assert data.action == data.nla_tracks[0].strips[0].action
    assert len(bpy.data.actions) == 2
    assert [len(played_keys(data)[name, 0][2]) for name in ("location", "scale")] == [2, 2]


def test_a_refused_conversion_leaves_a_shared_action_alone(scene):
    owner = key(band(mover()), "scale", SCALES)
    share_the_action(owner)
    limit = owner.constraints.new("LIMIT_LOCATION")
    limit.use_min_z, limit.min_z = True, 1
    key(owner.stretcher, "mute", {1: False, 30: False})
    quick_bake()
    before = artists_data(), snapshot()
    with pytest.raises(stretcher.StretcherError, match="cannot become a rig"):
        stretcher.convert_to_rig()
    assert (artists_data(), snapshot()) == before


@pytest.mark.skipif(bpy.app.version < (4, 4), reason="Actions have no slots")
def test_another_slot_of_the_action_is_left_alone(scene):
    target = mover()
    owner = band(target)
    action = target.animation_data.action
    owner.animation_data_create().action = action
    owner.animation_data.action_slot = action.slots.new("OBJECT", "Band")
    key(owner, "scale", SCALES)
    before, theirs = artists_data(), played_keys(target.animation_data)
    quick_bake()
    assert (owner.animation_data.action, played_keys(target.animation_data)) == (action, theirs)
    stretcher.clear_bake()
    assert artists_data() == before


@pytest.mark.skipif(bpy.app.version < (4, 5), reason="Slots cannot be duplicated")
def test_a_duplicated_slot_is_cleared_too(scene):
    data = key(band(mover()), "scale", SCALES).animation_data
    before = played_keys(data)
    quick_bake()
    data.action_slot = data.action_slot.duplicate()
    stretcher.clear_bake()
    assert [keys_in(data.action, slot) for slot in data.action.slots] == [before, before]


@pytest.mark.parametrize("kind", ["object", "bone"])
def test_keys_whose_action_was_purged_stay_in_the_file(scene, tmp_path, kind):
    owner = keyed_owner(kind)
    before = {place: keys for place, keys in played_keys(owner.id_data.animation_data).items() if "scale" in place[0]}
    stretcher.add(owner, mover(), resting_length=2)
    quick_bake()
    owner.id_data.animation_data.action = None
    bpy.data.orphans_purge()
    with pytest.warns(UserWarning, match="Keys Before Bake"):
        stretcher.clear_bake()
    reopen(tmp_path / "a.blend")
    (kept,) = [action for action in bpy.data.actions if "Keys Before Bake" in action.name]
    assert keys_in(kept) == before


def test_an_owner_that_is_appended_twice(scene, tmp_path):
    before = played_keys(key(band(mover()), "scale", SCALES).animation_data)
    quick_bake()
    path = save(tmp_path / "a.blend")
    baked = played_keys(bpy.data.objects["Band"].animation_data)
    for _ in range(2):
        with bpy.data.libraries.load(str(path)) as (_, wanted):
            wanted.objects = ["Band"]
        scene.collection.objects.link(appended := wanted.objects[0])
        stretcher.clear_bake(appended)
        assert played_keys(appended.animation_data) == before
    assert played_keys(bpy.data.objects["Band"].animation_data) == baked


def test_edits_to_baked_keys_are_not_discarded_in_silence(scene):
    owner = band(mover())
    quick_bake()
    curves(owner)[0].keyframe_points[3].select_control_point = False
    assert quick_bake().warnings == []
    curves(owner)[0].keyframe_points[3].co.y += 0.1
    assert ["edited by hand" in text for text in quick_bake().warnings] == [True]
    key(owner, "scale", {4.5: (1, 1, 1)})
    edited = artists_data()
    with pytest.raises(UserWarning, match="edited by hand"):
        stretcher.clear_bake()
    assert (owner.stretcher.state, artists_data()) == ("BAKED", edited)
    with warnings.catch_warnings(action="ignore"):
        stretcher.clear_bake()
    assert owner.animation_data is None


@pytest.mark.parametrize("operator", ["clear_bake", "rebake"])
def test_the_buttons_report_discarded_edits(scene, capfd, operator):
    owner = band(mover())
    quick_bake()
    key(owner, "scale", {4.5: (1, 1, 1)})
    select(owner)
    getattr(bpy.ops.stretcher, operator)()
    assert "edited by hand" in "".join(capfd.readouterr())


@pytest.mark.parametrize("channel", ["location", "scale"])
def test_a_muted_group_does_not_silence_the_bake(scene, channel):
    target = mover()
    owner = band(target)
    owner.keyframe_insert(channel, group="Object Transforms")
    curves(owner)[0].group.mute = True
    before = artists_data()
    assert stretcher.bake().ok
    assert worst_gap(owner, target) < 0.001
    stretcher.clear_bake()
    assert artists_data() == before


def test_the_record_that_the_panel_reads_holds_no_curves(scene):
    owner = key(band(mover()), "scale", {frame: (1, 1 + frame % 3, 1) for frame in range(300)})
    quick_bake()
    assert len(owner.stretcher.bake) < 1500


def test_bones_that_are_cleared_one_by_one_leave_no_animation_data(scene):
    rig, target = armature(), mover()
    for bone in rig.pose.bones:
        stretcher.add(bone, target)
        quick_bake(bone)
    for bone in rig.pose.bones:
        stretcher.clear_bake(bone)
    assert rig.animation_data is None


def move_head():
    bpy.context.object.data.edit_bones["Arm.L"].head.x -= 0.5


@pytest.mark.parametrize(
    ("change", "stale"),
    [
        (lambda rig: edit_bone(rig, "Arm.L", move_head), True),
        (shelve, True),
        (lambda rig: edit_bone(rig, "Arm.L", lambda: None), False),
        (rename_all, False),
    ],
)
def test_staleness_follows_the_rest_pose_and_the_baked_keys(scene, change, stale):
    rig = armature(bones=BONES)
    stretcher.add(rig.pose.bones["Arm.L"], mover(keys={1: (4, 0, 1), 24: (6, 0, 1)}), resting_length=2)
    quick_bake()
    change(rig)
    go(12)
    assert says_stale(rig.pose.bones[1]) == stale


def test_a_change_of_interpolation_is_an_edit(scene):
    owner = band(mover())
    quick_bake()
    curves(owner)[0].keyframe_points[3].interpolation = "CONSTANT"
    with pytest.warns(UserWarning, match="edited by hand"):
        stretcher.clear_bake()


def test_the_artists_keys_in_a_new_action_are_not_taken_for_the_bake(scene):
    owner = band(mover())
    quick_bake()
    bpy.data.actions.remove(owner.animation_data.action)
    key(key(owner, "scale", SCALES), "rotation_quaternion", {1: (1, 0, 0, 0), 9: (0, 1, 0, 0)})
    stretcher.clear_bake()
    assert [len(curve.keyframe_points) for curve in curves(owner)] == [2] * 7
