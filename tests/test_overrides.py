"""What is done to a library's stretcher in a shot is still there when the shot is opened again."""

import bpy
import pytest

import stretcher
from support.libraries import local, override, publish, without_the_add_on
from support.scenes import (
    apart,
    band,
    curves,
    empty,
    go,
    key,
    mover,
    played,
    reopen,
    save,
    snapshot,
    tip,
    tongue,
    world,
    worst_gap,
)

TIMES = (1, 17, 4.5, 24)
CLOSE, BAKED = 1e-4, 2e-3
OWN_SCALE = {1: (1, 1, 1), 24: (1, 1, 3)}
each_kind = pytest.mark.parametrize("bone", [False, True], ids=["object", "bone"])
each_state = pytest.mark.parametrize("state", ["LIVE", "BAKED", "RIG"])


def library(folder, bone, state="LIVE", prepare=None):
    """Its owner has keys, so an override of it can store no drivers."""
    owner = tongue(mover()) if bone else band(mover(), parent=empty("Parent", (0, 1, 0)))
    key(owner, "scale", OWN_SCALE)
    key(owner, "location", {1: (0, 0, 0), 24: (0.3, -0.5, 0.2)})
    if prepare:
        prepare(owner)
    {"LIVE": list, "BAKED": stretcher.bake, "RIG": stretcher.convert_to_rig}[state]()
    return publish(folder / "kit.blend")


def owner_in_shot(bone, suffix=""):
    return local("Rig" + suffix).pose.bones["Arm"] if bone else local("Band" + suffix)


def assert_saved_whole(folder, bone, *, needs_add_on=False):
    before, state = played(owner_in_shot(bone), TIMES), owner_in_shot(bone).stretcher.state
    path = save(folder / "shot.blend")
    with without_the_add_on(path):
        assert needs_add_on or apart(played(owner_in_shot(bone), TIMES), before) < CLOSE
    for _ in range(2):
        assert owner_in_shot(bone).stretcher.state == state
        assert apart(played(owner_in_shot(bone), TIMES), before) < CLOSE
        reopen(path)


def gap_in_shot(bone, target="Target"):
    return worst_gap(owner_in_shot(bone), local(target), TIMES)


@each_kind
@each_state
def test_bake_rig_and_live_in_turn(scene, tmp_path, capfd, bone, state):
    override(library(tmp_path, bone, state))
    for step, result in (
        (stretcher.bake, "BAKED"),
        (stretcher.convert_to_rig, "RIG"),
        (stretcher.convert_to_live, "LIVE"),
    ):
        step()
        assert owner_in_shot(bone).stretcher.state == result
        assert_saved_whole(tmp_path, bone, needs_add_on=result == "LIVE")
        assert gap_in_shot(bone) < BAKED
    assert "cycle" not in "".join(capfd.readouterr()).lower()


@each_kind
@pytest.mark.parametrize(
    ("state", "remove"), [("LIVE", False), ("RIG", False), ("LIVE", True), ("BAKED", True), ("RIG", True)]
)
def test_switched_off_or_removed_it_plays_its_own_keys(scene, tmp_path, bone, state, remove):
    override(library(tmp_path, bone, state))
    if remove:
        stretcher.remove(owner_in_shot(bone))
    else:
        owner_in_shot(bone).stretcher.enabled = False
    assert_saved_whole(tmp_path, bone)
    go(24)
    assert not owner_in_shot(bone).stretcher.enabled
    assert world(owner_in_shot(bone)).to_scale()[:] == pytest.approx(OWN_SCALE[24], abs=CLOSE)
    owner_in_shot(bone).stretcher.enabled = True
    assert gap_in_shot(bone) < CLOSE


@each_kind
@pytest.mark.parametrize("made_in", ["library", "shot"])
def test_a_rig_takes_new_numbers_and_a_new_target(scene, tmp_path, bone, made_in):
    override(library(tmp_path, bone, "RIG" if made_in == "library" else "LIVE"))
    stretcher.convert_to_rig()
    owner_in_shot(bone).stretcher.width_ratio = 0
    assert_saved_whole(tmp_path, bone)
    stretcher.add(owner_in_shot(bone), mover("Other", {1: (4, 4, 0), 24: (6, -1, 2)}))
    assert_saved_whole(tmp_path, bone)
    go(1)
    assert world(owner_in_shot(bone)).to_scale().z == pytest.approx(1)
    assert gap_in_shot(bone, "Other") < CLOSE


@each_kind
def test_a_rig_in_a_shot_follows_keys_on_its_numbers(scene, tmp_path, bone):
    override(library(tmp_path, bone, prepare=lambda owner: key(owner.stretcher, "width_ratio", {1: 0, 24: 1})))
    live = played(owner_in_shot(bone), TIMES)
    stretcher.convert_to_rig()
    assert apart(played(owner_in_shot(bone), TIMES), live) < CLOSE
    assert_saved_whole(tmp_path, bone)


@each_kind
def test_a_rig_in_a_shot_never_uses_the_numbers_of_the_frame_before(scene, tmp_path, bone):
    """Blender's threads make that happen now and then, on an object with drivers on custom and other properties."""
    override(library(tmp_path, bone, prepare=lambda owner: key(owner.stretcher, "width_ratio", {1: 0, 24: 1})))
    live = played(owner_in_shot(bone), TIMES * 250)
    stretcher.convert_to_rig()
    for data in filter(None, (thing.animation_data for thing in bpy.data.objects)):
        assert len({curve.data_path.startswith("[") for curve in data.drivers}) < 2, data.id_data.name
    assert apart(played(owner_in_shot(bone), TIMES * 250), live) < CLOSE


def test_a_rig_in_a_shot_follows_its_owner_and_edited_keys(scene, tmp_path):
    band(empty("Target", (6, 0, 0)))
    override(publish(tmp_path / "kit.blend"))
    stretcher.convert_to_rig()
    owner = local("Band")
    owner.location = (1, 2, 0)
    assert tip(owner)[:] == pytest.approx((6, 0, 0), abs=CLOSE)
    key(owner, "location", {1: (0, 0, 0), 24: (2, 0, 0)})
    go(24)
    curves(owner)[0].keyframe_points[1].co.y = 4
    assert gap_in_shot(False) < CLOSE


def test_a_rig_in_a_shot_follows_keys_made_after_it(scene, tmp_path):
    band(empty("Target", (6, 0, 0)))
    override(publish(tmp_path / "kit.blend"))
    stretcher.convert_to_rig()
    key(local("Band"), "location", {1: (0, 0, 0), 24: (2, 0, 0)})
    key(local("Band").stretcher, "width_ratio", {1: 0, 24: 1})
    with without_the_add_on(save(tmp_path / "shot.blend")):
        go(24)
        assert world(local("Band")).to_scale()[:] == pytest.approx((2, 2, 2))


@each_kind
@pytest.mark.parametrize("state", ["LIVE", "RIG"])
def test_two_overrides_are_independent(scene, tmp_path, bone, state):
    path = library(tmp_path, bone, state)
    override(path)
    override(path)
    local("Target.001").delta_location = (0, 0, 3)
    stretcher.add(owner_in_shot(bone), width_mode="VOLUME")
    stretcher.convert_to_rig(owner_in_shot(bone))
    assert stretcher.bake(owner_in_shot(bone)).ok
    reopen(tmp_path / "shot.blend")
    second = owner_in_shot(bone, ".001")
    assert (second.stretcher.state, second.stretcher.width_mode) == (state, "LINEAR")
    assert worst_gap(second, local("Target.001"), TIMES) < CLOSE
    assert gap_in_shot(bone) < BAKED


@each_kind
@pytest.mark.parametrize("state", ["LIVE", "RIG"])
def test_a_rig_survives_a_save_without_the_add_on(scene, tmp_path, bone, state):
    override(library(tmp_path, bone, state))
    stretcher.convert_to_rig()
    changes = {"width_mode": "VOLUME", "width_ratio": 0.75, "use_max_stretch": True, "max_stretch": 2.5, "flat": True}
    stretcher.add(owner_in_shot(bone), mover("Other", {1: (4, 4, 0), 24: (6, -1, 2)}), **changes)
    before = played(owner_in_shot(bone), TIMES)
    with without_the_add_on(save(tmp_path / "shot.blend")):
        bpy.ops.wm.save_mainfile()
    for _ in range(2):
        assert apart(played(owner_in_shot(bone), TIMES), before) < CLOSE
        assert {name: getattr(owner_in_shot(bone).stretcher, name) for name in changes} == changes
        stretcher.convert_to_live()


def test_a_rig_that_is_added_and_removed_in_a_shot_leaves_nothing(scene, tmp_path, capfd):
    stretcher.remove(tongue(mover()))
    override(publish(tmp_path / "kit.blend"))
    stretcher.add(owner_in_shot(True), local("Target"), resting_length=2)
    stretcher.convert_to_rig()
    assert_saved_whole(tmp_path, True)
    stretcher.remove(owner_in_shot(True))
    objects = reopen(tmp_path / "shot.blend")
    assert not owner_in_shot(True).constraints
    assert not [thing for thing in objects if "Stretcher" in thing.name]
    assert "ERROR" not in "".join(capfd.readouterr())


def test_what_an_override_cannot_store_is_refused(scene, tmp_path):
    override(library(tmp_path, False, prepare=lambda owner: key(owner.stretcher, "influence", {1: 0, 24: 1})))
    before = snapshot()
    with pytest.raises(stretcher.StretcherError, match=r"Band.*Influence.*library's file"):
        stretcher.convert_to_rig()
    assert snapshot() == before


def test_a_library_rig_with_a_driven_number_is_not_taken_apart(scene, tmp_path):
    def drive(owner):
        owner.stretcher.driver_add("width_ratio").driver.expression = "frame / 24"

    override(library(tmp_path, False, "RIG", drive))
    before, motion = snapshot(), played(local("Band"), TIMES)
    go(1)
    for attempt in (stretcher.convert_to_live, lambda: stretcher.add(local("Band"), flat=True)):
        with pytest.raises(stretcher.StretcherError, match=r"Width Ratio.*library's file"):
            attempt()
    local("Band").stretcher.width_mode = "VOLUME"
    assert (local("Band").stretcher.flat, local("Band").stretcher.width_mode) == (False, "LINEAR")
    assert snapshot() == before
    assert apart(played(local("Band"), TIMES), motion) < CLOSE


def test_a_switched_off_object_ignores_the_pose_that_its_library_is_saved_in(scene, tmp_path):
    band(empty("Target", (2, 0, 0)))
    path = publish(tmp_path / "kit.blend")
    override(path)
    local("Band").stretcher.enabled = False
    shot = save(tmp_path / "shot.blend")
    bpy.ops.wm.open_mainfile(filepath=str(path))
    local("Target").location = (0, 6, 0)
    go(2)
    bpy.ops.wm.save_mainfile()
    bpy.ops.wm.open_mainfile(filepath=str(shot))
    assert tip(local("Band"))[:] == pytest.approx((2, 0, 0))


def test_an_override_that_is_made_local_becomes_an_ordinary_rig(scene, tmp_path):
    override(library(tmp_path, False, "RIG"))
    stretcher.add(local("Band"), flat=True, width_ratio=0.25)
    before = played(local("Band"), TIMES)
    for thing in [thing for thing in bpy.context.scene.objects if thing.override_library]:
        thing.make_local(clear_liboverride=True)
    reopen(tmp_path / "shot.blend")
    assert apart(played(local("Band"), TIMES), before) < CLOSE
    assert local("Band")["stretcher_width_ratio"] == 0.25
    assert len([item for item in local("Band").constraints if "Rig" in item.name]) == 2
