"""A bake equals the preview, and loses nothing."""

import bpy
import numpy as np
import pytest

import stretcher
from stretcher.stretcher_addon.bake import bake as baking
from stretcher.stretcher_addon.blender.movables import as_movable
from stretcher.stretcher_addon.core.results import Options
from support.panels import says_stale
from support.scenes import (
    apart,
    band,
    curves,
    empty,
    go,
    key,
    mover,
    orbit,
    played,
    push_down,
    python,
    reopen,
    save,
    slingshot,
    snapshot,
    strip,
    tip,
    tongue,
    world,
    worst_gap,
)

TIMES = np.arange(1, 24, 0.0613)


def uneven_parent():
    parent = empty("Parent")
    parent.scale = (1, 2, 1)
    return band(mover(), parent=parent)


def constrained():
    owner = band(mover())
    limit = owner.constraints.new("LIMIT_SCALE")
    limit.use_max_y, limit.max_y = True, 1.4
    owner.constraints.new("COPY_LOCATION").target = mover("Anchor", {1: (0, 0, 0), 24: (-1, 0, 1)})
    return owner


def with_strip():
    owner = key(band(mover()), "rotation_euler", {1: (0, 0, 0), 24: (1, 0, 0)})
    push_down(owner, "Roll")
    return owner


def chain():
    return band(empty("Hook", (2, 0, 0), band(mover(), "First")), "Second", (0, -3, 0))


def hanging():
    return band(
        mover("Far", {1: (9, 0, 0), 24: (8, 5, 1)}), "Second", (2, 0, 0), band(mover(), "First"), scale_with_parent=True
    )


def driven_by_the_scene():
    target = mover()
    bpy.context.scene["height"] = 0.0
    for frame, value in ((1, 0.0), (24, 3.0)):
        bpy.context.scene["height"] = value
        bpy.context.scene.keyframe_insert('["height"]', frame=frame)
    driver = target.driver_add("delta_location", 2).driver
    driver.type, source = "SUM", driver.variables.new().targets[0]
    source.id_type, source.id, source.data_path = "SCENE", bpy.context.scene, '["height"]'
    return band(target)


def time_stretched():
    bpy.context.scene.render.frame_map_new = 200
    return band(mover())


def keyed_settings():
    owner = band(mover(), use_max_stretch=True, max_stretch=2.5, up_target=empty("Up", (0, 0, 9)))
    key(owner.stretcher, "influence", {1: 1, 24: 0.3})
    return owner


SCENES = [
    lambda: band(orbit()),
    lambda: tongue(mover()),
    uneven_parent,
    constrained,
    with_strip,
    chain,
    hanging,
    driven_by_the_scene,
    time_stretched,
    keyed_settings,
]


@pytest.mark.parametrize("build", SCENES)
def test_the_bake_equals_the_preview_and_clears_without_trace(scene, build):
    owner = build()
    live = played(owner, TIMES)
    go(3)
    before = snapshot()
    result = stretcher.bake(tolerance=0.005)
    measured = apart(played(owner, TIMES), live)
    assert result.ok
    assert owner.stretcher.state == "BAKED"
    assert measured <= 0.005
    assert measured <= result.max_error * 1.1
    go(3)
    stretcher.clear_bake()
    assert snapshot() == before


def test_whole_frames_and_a_range(scene):
    owner, _ = slingshot()
    assert stretcher.bake(frames=(5, 15), subframes=False).ok
    frames = {point.co.x for curve in curves(owner) for point in curve.keyframe_points}
    assert {5, 15} <= frames <= set(range(5, 16))


def test_keyed_sleep_is_taken_in(scene):
    owner = band(mover(keys={1: (1, 1, 0), 21: (21, 1, 0)}, interpolation="LINEAR"))
    key(owner.stretcher, "mute", {1: False, 6: True, 10: False})
    go(20)
    assert stretcher.bake().ok
    assert [go(time) or tip(owner).x for time in (9, 7.5, 3, 10)] == pytest.approx([5, 5, 3, 10], abs=0.001)


def test_a_hidden_owner(scene):
    target = mover()
    owner = band(target)
    owner.hide_viewport = True
    assert stretcher.bake().ok
    owner.hide_viewport = False
    assert worst_gap(owner, target) < 0.001


def test_a_falling_rigid_body_as_the_target(scene):
    target = strip("Weight", (3, 0, 5))
    bpy.context.view_layer.objects.active = target
    bpy.ops.rigidbody.object_add()
    owner = band(target)
    assert stretcher.bake(subframes=False).ok
    assert worst_gap(owner, target, range(1, 25)) < 0.001
    assert tip(owner).z < 1


def test_another_user_of_the_action_does_not_change(scene):
    owner = key(band(mover()), "rotation_euler", {1: (0, 0, 0), 24: (1, 0, 0)})
    other = owner.copy()
    scene.collection.objects.link(other)
    stretcher.remove(other)
    before = played(other, [1, 9, 24])
    stretcher.bake()
    assert apart(played(other, [1, 9, 24]), before) == 0
    stretcher.clear_bake()
    assert owner.animation_data.action == other.animation_data.action


def test_clear_bake_after_reopening_gives_back_every_key_and_keeps_later_edits(scene, tmp_path):
    owner = key(band(mover()), "location", {-10: (0, 0, 1), 40: (0, 0, 0)})
    key(owner, "hide_render", {1: False, 5: True})
    key(owner, "scale", {1: (1, 1, 1), 7.5: (1, 2, 2)}, "BOUNCE")
    curves(owner)[-1].modifiers.new("NOISE").strength = 0.01
    before = snapshot()["Band"][2][1]
    stretcher.bake()
    owner = reopen(tmp_path / "a.blend")["Band"]
    key(owner, "pass_index", {1: 4})
    stretcher.clear_bake()
    after = snapshot()["Band"][2][1]
    assert after.pop(("pass_index", 0))
    assert after == before


def test_baking_twice_is_baking_once(scene):
    key(band(mover()), "scale", {1: (1, 1, 1), 9: (1, 2, 2)})
    stretcher.bake()
    once = snapshot()
    stretcher.bake()
    assert snapshot() == once


@pytest.mark.parametrize("until", [0.2, 0.8])
def test_stopping_halfway_changes_nothing(scene, until):
    owner = constrained()
    stretcher.bake(tolerance=0.1)
    before = snapshot()
    steps = baking.bake(scene, [as_movable(owner)], Options())
    next(done for done in steps if done > until)
    steps.close()
    assert snapshot() == before


def test_a_broken_stretcher_stops_the_bake_before_any_change(scene):
    band(mover())
    band(empty("Other"), "Broken").stretcher.subtarget = "Gone"
    before = snapshot()
    with pytest.raises(stretcher.StretcherError, match="Broken"):
        stretcher.bake()
    assert snapshot() == before


@pytest.mark.slow
def test_a_bake_plays_without_the_add_on(scene, tmp_path):
    band(mover())
    stretcher.bake()
    code = """bpy.ops.wm.open_mainfile(filepath=sys.argv[1]); bpy.context.scene.frame_set(12)
from mathutils import Vector
print((bpy.data.objects["Band"].matrix_world @ Vector((2, 0, 0)) - Vector((5, -2, 1))).length)"""
    assert float(python(code, save(tmp_path / "a.blend"))) < 0.001


@pytest.mark.parametrize("options", [{}, {"frames": (2, 20)}])
def test_staleness_follows_the_target_and_not_the_frame(scene, tmp_path, options):
    band(mover()).constraints.new("COPY_LOCATION").target = mover("Anchor", {1: (0, 0, 0), 9: (0, 0, 1)})
    stretcher.bake(**options)
    objects = reopen(tmp_path / "a.blend")
    owner, target = objects["Band"], objects["Target"]
    go(9)
    target.name = "Goal"
    bpy.context.view_layer.update()
    assert not says_stale(owner)
    key(target, "location", {5: (9, 9, 9)})
    go(9)
    assert says_stale(owner)


def test_each_clip_gets_a_track_of_its_name(scene):
    target = mover()
    push_down(target, "Walk", mute=True)
    push_down(key(target, "location", {1: (2, 2, 0), 40: (6, 1, 1)}), "Run", mute=True)
    owner = band(target)
    result = stretcher.bake(clips=True)
    assert [(row.clip, row.cause) for row in result.rows] == [("Walk", None), ("Run", None)]
    for name, last in (("Walk", 24), ("Run", 40)):
        for track in (*owner.animation_data.nla_tracks, *target.animation_data.nla_tracks):
            track.mute = track.name != name
        target.animation_data.action = None  # Blender does not notice an unmuted track by itself.
        assert apart(played(target, [1]), played(target, [12])) > 0.1
        assert worst_gap(owner, target, np.arange(1, last, 0.37)) < 0.001
    stretcher.clear_bake()
    assert owner.animation_data is None


@pytest.mark.parametrize("build", [SCENES[0], SCENES[1], uneven_parent, chain, hanging])
def test_reading_curves_agrees_with_evaluating_the_scene(scene, build):
    from stretcher.stretcher_addon.blender.clips import Take
    from stretcher.stretcher_addon.core.steps import finish
    from stretcher.stretcher_addon.model.activity import without_handlers
    from stretcher.stretcher_addon.motion.sampler import Sampler

    node, worlds = as_movable(build()), []
    for quick in (True, False):
        with without_handlers(), Sampler(scene, Take(None, 1, 24), [node]) as sampler:
            if not quick:
                sampler.drop_shortcuts()
            assert sampler.is_quick(node) == quick
            worlds.append(finish(sampler.worlds({node: TIMES[::9]}))[node][0])
    assert np.allclose(*worlds, atol=1e-4)


def test_clear_bake_gives_back_curve_modifiers(scene):
    owner = key(band(mover()), "scale", {1: (1, 1, 1), 5: (1, 2, 2)})
    curves(owner)[1].modifiers.new("CYCLES").mode_after = "MIRROR"
    noise = curves(owner)[2].modifiers.new("NOISE")
    noise.strength, noise.phase = 0.3, 7
    before = [[curve.evaluate(time) for time in TIMES] for curve in curves(owner)]
    stretcher.bake(tolerance=0.01)
    stretcher.clear_bake()
    assert [[curve.evaluate(time) for time in TIMES] for curve in curves(owner)] == before


def test_a_driver_on_the_scale_is_baked_in_and_given_back(scene):
    target = mover()
    owner = band(target)
    driver = owner.driver_add("scale", 1)
    driver.driver.expression = "1 + frame / 24"
    live = played(owner, TIMES[::30])
    stretcher.bake()
    assert apart(played(owner, TIMES[::30]), live) <= 0.001
    stretcher.clear_bake()
    go(24)
    assert owner.scale.y == pytest.approx(2)


@pytest.mark.parametrize("muted", ["curve", "group"])
def test_a_muted_curve_of_the_target_does_not_play(scene, muted):
    target = mover()
    go(1)
    curve = curves(target)[0]
    curve.group = curve.group or curve.id_data.groups.new("Moves")
    (curve if muted == "curve" else curve.group).mute = True
    owner = band(target)
    stretcher.bake()
    go(12)
    assert tip(owner).x == pytest.approx(3 if muted == "curve" else world(target).translation.x, abs=0.001)


@pytest.mark.parametrize(
    "change",
    [
        {"resting_length": 3},
        {"width_ratio": 0},
        {"influence": 0.5},
        {"mute": True},
        {"axis": "Y"},
        {"facing": "GROUND"},
        {"extended": 0.9},
        {"flat": True},
        {"width_mode": "VOLUME"},
        *(
            {f"use_{limit}": True, limit: 1.9 if "min" in limit else 1}
            for limit in ("min_stretch", "max_stretch", "min_width", "max_width")
        ),
    ],
    ids=str,
)
def test_a_changed_setting_makes_the_bake_stale(scene, change):
    owner = band(mover(keys={1: (3, 1, 1), 24: (5, 0, 0)}))
    stretcher.bake(tolerance=None)
    assert not says_stale(owner)
    stretcher.add(owner, **change)
    assert says_stale(owner)


def test_neighbouring_keys_take_the_short_way_as_the_target_passes_behind(scene):
    owner = band(mover(keys={1: (-3, 2.1, 0), 24: (-3, -2, 0)}))
    stretcher.bake(tolerance=None)
    keys = np.array(
        [[point.co.y for point in curve.keyframe_points] for curve in curves(owner) if "quat" in curve.data_path]
    )
    assert (keys[:, 1:] * keys[:, :-1]).sum(axis=0).min() > 0.5


def test_clear_bake_switches_the_nla_off_again(scene):
    owner = key(band(mover()), "location", {1: (0, 0, 0), 24: (0, 0, 1)})
    owner.animation_data.use_nla, owner.animation_data.action_influence = False, 0.5
    stretcher.bake(tolerance=None)
    assert owner.animation_data.use_nla
    stretcher.clear_bake()
    assert not owner.animation_data.use_nla
