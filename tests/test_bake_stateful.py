"""Any run of ordinary steps ends with the same animation as that run without a stretcher.

Set STRETCHER_RUNS to try more runs than the suite does.
"""

import os

import bpy
import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

import stretcher
from support.actions import assign, duplicate, edit_bone, shelve, stash
from support.artist import all_curves, keys_in, played_keys
from support.libraries import override, publish
from support.scenes import armature, key, mover, push_down, reopen, strip

BONES = {"Root": ((0, 0, 0), (0, 0, 1), None), "Arm.L": ((0.2, 0, 1), (2.2, 0, 1), "Root")}
PICKS = st.integers(0, 3)
CHANNELS = st.sampled_from(["location", "scale", "rotation_euler"])
PUT_AWAY = {"push down": lambda thing: push_down(thing, "Pushed"), "stash": stash, "shelve": shelve}


def things():
    """Objects are known by their pass index, which renaming leaves alone."""
    found = [thing for thing in bpy.data.objects if thing.pass_index and not thing.library]
    return sorted(found, key=lambda thing: thing.pass_index)


def owner_at(pick):
    parts = [sorted(it.pose.bones[1:], key=lambda bone: -bone.head.x) if it.pose else [it] for it in things()]
    owners = [owner for part in parts for owner in part]
    return owners[pick % len(owners)]


def action_of(thing):
    return thing.animation_data and thing.animation_data.action


def start(folder, kind, keyed, linked, *, stretched):
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bpy.context.scene.frame_end = 4
    push_down(target := mover(keys={1: (3, 1, 0), 4: (4, -2, 1)}), "Walk")
    (strip() if kind == "object" else armature(bones=BONES)).pass_index = 1
    owner_at(0).rotation_mode = "XYZ"
    for channel in keyed:
        key(owner_at(0), channel, {1: (1, 1, 1), 3: (1, 1.5, 1.5)})
    if stretched:
        stretcher.add(owner_at(0), target, resting_length=2)
    if linked:
        override(publish(folder / "library.blend"))
        bpy.context.scene.frame_end = 4


def animation():
    """Give what each object plays, and what every action holds. A bake may have named an action, so not the names."""

    def plays(data):
        tracks = [(track.name, track.mute, [played_keys(part) for part in track.strips]) for track in data.nla_tracks]
        return played_keys(data), tracks

    local = [action for action in bpy.data.actions if not action.library and action.users]
    held = [
        (action.use_fake_user, action.users, list(action.keys()), sorted(keys_in(action).items())) for action in local
    ]
    played = [plays(thing.animation_data) if thing.animation_data else ({}, []) for thing in things()]
    return played, sorted(held, key=repr)


class Artist(RuleBasedStateMachine):
    """Each rule acts at once on a file with no stretcher. At the end, all are played again on one that has."""

    folder = None
    counts = None

    def __init__(self):
        super().__init__()
        self.beginning, self.steps = None, []

    def both(self, step):
        step()
        self.steps.append(step)

    def before_changing_actions_of(self, pick):
        """While it is baked or a rig, an object has its own copy of a shared action, which the others do not see."""
        data = owner_at(pick).id_data.animation_data
        users = [data, *(part for track in data.nla_tracks for part in track.strips)] if data else []
        if any(user.action and user.action.users - user.action.use_fake_user > 1 for user in users):
            self.steps.append(stretcher.convert_to_live)

    def is_linked(self, pick):
        action = action_of(owner_at(pick).id_data)
        return bool(action and action.library)

    @initialize(kind=st.sampled_from(["object", "bone"]), keyed=st.sets(CHANNELS), linked=st.sampled_from([0, 0, 0, 1]))
    def begin(self, kind, keyed, linked):
        self.beginning = self.folder, kind, sorted(keyed), linked
        start(*self.beginning, stretched=False)
        self.bake(0, False)

    @rule(pick=PICKS, channel=CHANNELS, frame=st.integers(1, 6))
    def key(self, pick, channel, frame):
        if not self.is_linked(pick):
            self.before_changing_actions_of(pick)
            if channel != "location":  # On a baked owner, that would be an edit to the bake.
                self.steps.append(lambda: stretcher.clear_bake(owner_at(pick)))
            self.both(lambda: key(owner_at(pick), channel, {frame: (1, 1 + frame / 8, 1)}))

    @rule(pick=PICKS, clips=st.sampled_from([False, True, "actions"]))
    def bake(self, pick, clips):
        self.steps.append(lambda: stretcher.bake(owner_at(pick), tolerance=None, clips=clips))

    @rule(pick=PICKS)
    def edit_a_baked_key(self, pick):
        def step():
            owner = owner_at(pick)
            for curve in all_curves(action) if (action := action_of(owner.id_data)) else ():
                if curve.data_path == owner.path_from_id("rotation_quaternion"):
                    curve.keyframe_points[0].co.y += 0.01

        self.steps.append(step)

    @rule(pick=PICKS)
    def clear(self, pick):
        self.steps.append(lambda: stretcher.clear_bake(owner_at(pick)))

    @rule(pick=PICKS)
    def rig(self, pick):
        def step():
            try:
                stretcher.convert_to_rig(owner_at(pick))
            except stretcher.StretcherError as error:
                if "cannot become a rig" not in str(error):
                    raise

        self.steps.append(step)

    @rule(pick=PICKS, what=st.sampled_from(["object", "action", "bone"]))
    def rename(self, pick, what):
        name, thing = f"Name {len(self.steps)}", owner_at(pick).id_data
        if what == "object":
            self.both(lambda: setattr(owner_at(pick).id_data, "name", name))
        elif what == "action" and action_of(thing) and not self.is_linked(pick):
            self.before_changing_actions_of(pick)
            self.both(lambda: setattr(action_of(owner_at(pick).id_data), "name", name))
        elif what == "bone" and thing.pose and thing.data.users == 1 and not thing.override_library:
            self.before_changing_actions_of(pick)
            self.both(lambda: setattr(owner_at(pick).bone, "name", name + owner_at(pick).name[-2:]))

    @rule(pick=PICKS, linked=st.booleans())
    def copy(self, pick, linked):
        number = len(things()) + 1
        if not owner_at(pick).id_data.override_library:
            self.both(lambda: setattr(duplicate(owner_at(pick).id_data, linked=linked), "pass_index", number))

    @rule(pick=PICKS)
    def mirror(self, pick):
        thing = owner_at(pick).id_data
        if thing.pose and len(thing.pose.bones) == 2 and thing.data.users == 1 and not thing.override_library:
            self.both(lambda: edit_bone(owner_at(pick).id_data, owner_at(pick).name, bpy.ops.armature.symmetrize))

    @rule(pick=PICKS, how=st.sampled_from(sorted(PUT_AWAY)))
    def put_away(self, pick, how):
        if not self.is_linked(pick):
            self.before_changing_actions_of(pick)
            self.both(lambda: action_of(owner_at(pick).id_data) and PUT_AWAY[how](owner_at(pick).id_data))

    @rule(giver=PICKS, taker=PICKS)
    def share(self, giver, taker):
        if action_of(owner_at(giver).id_data) and owner_at(giver).id_data != owner_at(taker).id_data:
            self.before_changing_actions_of(giver)
            self.put_away(taker, "shelve")
            self.both(lambda: assign(owner_at(taker).id_data, action_of(owner_at(giver).id_data)))

    @rule()
    def save_and_reopen(self):
        self.both(lambda: reopen(self.folder / "shot.blend"))

    def teardown(self):
        if self.beginning:
            expected = animation()
            start(*self.beginning, stretched=True)
            for step in self.steps:
                step()
            for thing in things():
                for owner in thing.pose.bones[1:] if thing.pose else [thing]:
                    stretcher.remove(owner)
            assert animation() == expected
            self.counts.append(len(self.steps))


@pytest.mark.filterwarnings("ignore:The baked keys")
def test_after_remove_it_is_as_if_there_had_been_no_stretcher(scene, tmp_path):
    Artist.folder, Artist.counts = tmp_path, []
    runs = int(os.environ.get("STRETCHER_RUNS", "12"))
    chosen = settings(
        max_examples=runs, stateful_step_count=14, suppress_health_check=list(HealthCheck), phases=[Phase.generate]
    )
    run_state_machine_as_test(Artist, settings=chosen)
    print(f"{len(Artist.counts)} runs, {sum(Artist.counts)} steps")
    assert len(Artist.counts) >= runs
