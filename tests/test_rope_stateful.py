"""After any run of ordinary steps on a rope, its ends hold or a finding says why, and the artist's work is there.

Set STRETCHER_RUNS to try more runs than the suite does.
"""

import os

import bpy
import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

import stretcher
from support.actions import push_down_as_blender_does
from support.libraries import link, publish
from support.ropes import joints, skin
from support.scenes import armature, empty, go, key, reopen, select, world

FRAMES = range(1, 7)
FIX = 0.3


def thing(name):
    """Give the one that the scene shows: an override, if there is one."""
    return min((item for item in bpy.data.objects if item.name == name), key=lambda item: bool(item.library))


def rope():
    return thing("Rope")


def is_editable(_machine=None):
    override = rope().override_library
    return not (rope().library or (override and override.is_system_override))


def is_local(_machine=None):
    return not (rope().library or rope().override_library)


def end_gaps():
    """Give how far the rope's end is from where it should be, on each frame."""
    gaps = []
    for frame in FRAMES:
        go(frame)
        start, end = joints(rope())[[0, -1]]
        out = rope().evaluated_get(bpy.context.evaluated_depsgraph_get()).stretcher.extended
        target, bone = rope().stretcher.target, rope().stretcher.subtarget
        wanted = start + (np.array(world(target.pose.bones[bone] if bone else target).translation) - start) * out
        gaps.append(np.linalg.norm(end - wanted))
    return np.array(gaps)


class RopeArtist(RuleBasedStateMachine):
    folder = None
    done = None

    @initialize(chain=st.booleans())
    def begin(self, chain):
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
        bpy.context.scene.frame_end = FRAMES[-1]
        collar = key(armature("Dog").pose.bones["Root"], "location", {1: (2, 0, 0), 6: (3, 1, 1)})
        empty("Ball", (0, 3, 1))
        stretcher.add_rope(empty("Post", (0, 0, 2)), collar, length=5, segments=3, repeat=chain).name = "Rope"
        skin(rope()).data.materials.append(bpy.data.materials.new("Hemp"))
        skin(rope()).data.uv_layers.new(name="Decal")
        self.clips, self.fixed = False, False

    @precondition(is_local)
    @rule(frame=st.sampled_from(FRAMES), height=st.integers(-2, 2))
    def key_the_dog(self, frame, height):
        key(thing("Dog").pose.bones["Root"], "location", {frame: (2, height, 0)})

    @precondition(lambda self: is_local() and not self.fixed)
    @rule(catches=st.booleans(), frame=st.sampled_from(FRAMES))
    def catch_or_retract(self, catches, frame):
        stretcher.attach(rope(), thing("Ball") if catches else None, frame, travel=1)

    @precondition(is_editable)
    @rule(clips=st.sampled_from([False, False, "actions"]))
    def bake(self, clips):
        assert stretcher.bake(rope(), tolerance=None, clips=clips).ok
        self.clips, self.fixed = clips, False
        assert [item for item in stretcher.validate() if item.severity == "error"] == []

    @precondition(lambda self: is_local() and rope().stretcher.state == "BAKED" and not (self.clips or self.fixed))
    @rule()
    def fix_by_hand(self):
        if rope().animation_data.action and end_gaps().max() < 1e-3:
            go(3)
            rope().pose.bones["Tip"].location.z += FIX
            rope().pose.bones["Tip"].keyframe_insert("location")
            self.fixed, self.fixed_gaps = True, end_gaps()
            self.done.add("fix")
            assert stretcher.export(self.folder / "a.glb", subframes=False, force=True).ok
            assert end_gaps()[2] == pytest.approx(FIX, abs=1e-3)

    @precondition(is_editable)
    @rule()
    def clear(self):
        stretcher.clear_bake(rope())
        self.fixed = False

    @precondition(is_local)
    @rule(name=st.sampled_from(["Dog", "Rope"]))
    def push_down(self, name):
        if thing(name).animation_data and thing(name).animation_data.action:
            push_down_as_blender_does(thing(name))
            self.done.add("push down")

    @precondition(lambda _: is_local() and rope().stretcher.state == "LIVE")
    @rule(length=st.sampled_from([0, 4, 7]), segments=st.sampled_from([0, 2, 5]), thickness=st.sampled_from([0, 0.1]))
    def resize(self, length, segments, thickness):
        select(rope())
        bpy.ops.stretcher.resize_rope(length=length, segments=segments, thickness=thickness)
        self.done.add("resize")

    @precondition(is_local)
    @rule(how=st.sampled_from(["linked", "instanced", "locked override", "editable override"]))
    def link(self, how):
        before = end_gaps()
        link(publish(self.folder / "library.blend"), how)
        bpy.context.scene.frame_end = FRAMES[-1]
        assert end_gaps() == pytest.approx(before, abs=1e-4)
        self.done.add(how)

    @rule()
    def save_and_reopen(self):
        before = end_gaps()
        reopen(self.folder / "shot.blend")
        assert end_gaps() == pytest.approx(before, abs=1e-4)

    @invariant()
    def is_right_or_says_so(self):
        gaps, is_live = end_gaps(), rope().stretcher.state == "LIVE"
        errors = [item for item in stretcher.validate() if item.severity == "error"]
        assert [item.rule for item in errors] in ([], [] if is_live else ["stale-bake"])
        if self.fixed:
            assert not any("Rebake" in item.cure for item in errors)
            gaps -= self.fixed_gaps
        assert errors or (self.clips and not is_live) or np.abs(gaps).max() < 0.002
        assert (skin(rope()).data.materials.keys(), "Decal" in skin(rope()).data.uv_layers) == (["Hemp"], True)


@pytest.mark.filterwarnings("ignore:The baked keys")
def test_a_rope_is_right_after_random_steps(scene, tmp_path):
    RopeArtist.folder, RopeArtist.done = tmp_path, set()
    runs = int(os.environ.get("STRETCHER_RUNS", "20"))
    chosen = settings(
        max_examples=runs, stateful_step_count=12, suppress_health_check=list(HealthCheck), phases=[Phase.generate]
    )
    run_state_machine_as_test(RopeArtist, settings=chosen)
    assert RopeArtist.done >= {"fix", "push down", "resize", "linked", "instanced"}
