"""A bake is stale when Blender gives other inputs than it was made from. Editing it by hand is another matter."""

import math

import bpy
import numpy as np
import pytest

import stretcher
from support import ropes
from support.actions import assign, edit_bone, named_action, stash
from support.artist import all_curves, artists_data
from support.panels import panel, says_stale
from support.scenes import (
    apart,
    armature,
    band,
    curves,
    empty,
    far_end,
    go,
    import_file,
    key,
    mover,
    played,
    push_down,
    reopen,
    select,
    tongue,
)


def stale_findings():
    return [item for item in stretcher.validate() if item.rule == "stale-bake"]


def verdicts(owner, folder, frame=7, **options):
    """Give what the panel, Export and the rule say."""
    go(frame)
    in_panel = says_stale(owner)
    warnings = stretcher.export(folder / "a.glb", tolerance=None, **options).warnings
    return in_panel, any("stale" in text for text in warnings), bool(stale_findings())


def on_a_strip():
    push_down(target := mover(), "Walk")
    return target


def first_strip(thing):
    return thing.animation_data.nla_tracks[0].strips[0]


def on_a_tether():
    return empty("Hook", (2, 0, 0), band(mover(), "Upstream", (0, 1, 0)))


def driven():
    control, target = empty("Control"), empty("Target", (3, 0, 0))
    control["reach"] = 1.0
    driver = target.driver_add("location", 1).driver
    driver.expression, source = "var * frame / 8", driver.variables.new().targets[0]
    source.id, source.data_path = control, '["reach"]'
    return target


def change_reach(_target):
    bpy.data.objects["Control"]["reach"] = 2.0
    bpy.data.objects["Control"].update_tag()


def on_a_path():
    bpy.ops.curve.primitive_bezier_circle_add(radius=3, location=(5, 0, 0))
    target = empty("Target")
    follow = target.constraints.new("FOLLOW_PATH")
    follow.target = bpy.context.object
    key(follow, "offset", {1: 0, 24: 30})
    return target


def edit_path(target):
    for point in target.constraints[0].target.data.splines[0].bezier_points:
        point.co.z = 1


def on_a_vertex():
    bpy.ops.mesh.primitive_cube_add(location=(4, 0, 0))
    target = empty("Target", parent=bpy.context.object)
    target.parent_type = "VERTEX"
    return target


CHANGES = {
    "reverse a strip": (on_a_strip, lambda target: setattr(first_strip(target), "use_reverse", True)),
    "blend a strip": (on_a_strip, lambda target: setattr(first_strip(target), "blend_in", 20)),
    "switch NLA off": (on_a_strip, lambda target: (go(1), setattr(target.animation_data, "use_nla", False))),
    "edit a tether upstream": (on_a_tether, lambda target: stretcher.add(target.parent, influence=0.5)),
    "change a driving property": (driven, change_reach),
    "edit a path": (on_a_path, edit_path),
    "move a parent vertex": (on_a_vertex, lambda target: setattr(target.parent.data.vertices[0].co, "z", 2)),
}
OWNERS = {
    "band": band,
    "bone": tongue,
    "rope": lambda target: stretcher.add_rope(empty("Anchor"), target, length=6, segments=4),
}


@pytest.mark.parametrize("kind", OWNERS)
@pytest.mark.parametrize("change", CHANGES)
def test_whatever_changes_the_inputs_makes_it_stale(scene, tmp_path, change, kind):
    make_target, edit = CHANGES[change]
    owner = OWNERS[kind](target := make_target())
    stretcher.bake(owner, tolerance=0.005, subframes=False)
    assert verdicts(owner, tmp_path) == (False,) * 3
    edit(target)
    assert verdicts(owner, tmp_path) == (True,) * 3
    stretcher.bake(owner, tolerance=None)
    assert verdicts(owner, tmp_path) == (False,) * 3


@pytest.mark.parametrize("kind", OWNERS)
@pytest.mark.parametrize("change", ["unlink", "reverse", "sleep", "setting", "longer range"])
def test_a_change_to_the_owner_makes_it_stale(scene, tmp_path, change, kind):
    owner = OWNERS[kind](mover())
    scene.frame_end = 4 if change == "longer range" else 24
    stretcher.bake(tolerance=None)
    if change == "unlink":
        assign(owner.id_data, None)
    elif change == "reverse":
        push_down(owner.id_data, "Baked")
        assert verdicts(owner, tmp_path) == (False,) * 3
        first_strip(owner.id_data).use_reverse = True
    elif change == "sleep":
        key(owner.stretcher, "mute", {1: False, 5: True})
    elif change == "setting":
        owner.stretcher.resting_length *= 0.8
    scene.frame_end = 24
    assert verdicts(owner, tmp_path) == (True,) * 3


@pytest.mark.parametrize("kind", OWNERS)
def test_what_leaves_the_pose_alone_does_not(scene, tmp_path, kind):
    owner = OWNERS[kind](target := on_a_tether())
    key(owner.stretcher, "mute", {1: False, 15: True, 19: False})
    stretcher.bake(tolerance=0.005)
    target.name, target.rotation_euler.x, target.scale.z = "Renamed", 1, 2
    assert [frame for frame in range(-2, 30) if go(frame) or says_stale(owner)] == []
    assert verdicts(owner, tmp_path) == (False,) * 3
    scene.stretcher.mute = True
    assert verdicts(owner, tmp_path) == (False,) * 3


def test_sleep_all_does_not_freeze_an_exported_bake(scene, tmp_path):
    band(mover())
    stretcher.bake(tolerance=1e-4)
    scene.stretcher.mute = True
    assert stretcher.export(tmp_path / "a.glb").ok
    owner = import_file(tmp_path / "a.glb")["Band"]
    assert go(12) or math.dist(far_end(owner), (5, -2, 1)) <= 0.001


@pytest.mark.parametrize("kind", ["band", "bone"])
def test_a_baked_rig_with_keyed_numbers_is_not_stale_when_reopened(scene, tmp_path, kind):
    owner = OWNERS[kind](mover())
    key(owner.stretcher, "width_ratio", {1: 0, 24: 0.5})
    stretcher.convert_to_rig()
    stretcher.bake()
    go(13)
    name = owner.id_data.name
    thing = reopen(tmp_path / "a.blend")[name]
    assert verdicts(thing.pose.bones["Arm"] if thing.pose else thing, tmp_path) == (False,) * 3


def test_the_artists_own_scale_under_a_bake_counts(scene):
    push_down(owner := key(band(mover()), "scale", {1: (1, 1, 1), 24: (1, 2, 2)}), "Swell")
    stretcher.bake()
    assert stale_findings() == []
    first_strip(owner).use_reverse = True
    assert len(stale_findings()) == 1


def dog_on_a_leash():
    root = armature("Dog").pose.bones["Root"]
    named_action("Run", root, "location", {1: (0, 0, 0), 12: (1, 0.5, 0)})
    stash(root.id_data)
    named_action("Walk", root, "location", {1: (0, 0, 0), 12: (0, 0, 1)})
    return root, stretcher.add_rope(empty("Post", (2, 2, 2)), root, length=4, segments=4)


def test_a_bake_by_actions_is_stale_in_the_action_that_changed(scene, tmp_path):
    root, rope = dog_on_a_leash()
    stretcher.bake(clips="actions", tolerance=None)
    assert verdicts(rope, tmp_path, clips="actions") == (False,) * 3
    all_curves(bpy.data.actions["Run"])[0].keyframe_points[1].co.y += 1
    assert verdicts(rope, tmp_path, clips="actions") == (False, True, True)
    assert [item.clip for item in stale_findings()] == ["Run"]
    assign(root.id_data, bpy.data.actions["Run"])
    go(7)
    assert says_stale(rope)


def move_and_key(part, channel):
    go(9)
    getattr(part, channel)[0] += 0.3
    part.keyframe_insert(channel)


def add_noise(part, channel):
    next(curve for curve in curves(part.id_data) if curve.data_path == part.path_from_id(channel)).modifiers.new(
        "NOISE"
    ).strength = 4
    part.id_data.animation_data.action.update_tag()


def key_above(part, channel):
    push_down(part.id_data, "Baked")
    move_and_key(part, channel)


def track_above(part, channel):
    key_above(part, channel)
    push_down(part.id_data, "Fix")


def drive(part, channel):
    part.driver_add(channel, 0).driver.expression = "1 + frame / 30"


def fixed_by_hand(kind, edit):
    owner = OWNERS[kind](mover())
    stretcher.bake(tolerance=None)
    shape = ropes.played if kind == "rope" else played
    before = shape(owner, range(1, 25))
    edit(*((owner.pose.bones["Joint 002"], "location") if kind == "rope" else (owner, "scale")))
    after = shape(owner, range(1, 25))
    assert apart(before, after) > 0.02
    return owner


@pytest.mark.parametrize("kind", OWNERS)
@pytest.mark.parametrize("edit", [move_and_key, add_noise, key_above, track_above, drive])
def test_an_edited_bake_is_exported_as_it_is_shown(scene, tmp_path, edit, kind):
    owner = fixed_by_hand(kind, edit)
    before = artists_data()
    result = stretcher.export(tmp_path / "a.glb", subframes=False)
    assert (result.ok, result.warnings, stretcher.verify(tmp_path / "a.glb", subframes=False).ok) == (True, [], True)
    assert [item for item in stretcher.validate() if item.severity != "info"] == []
    go(9)
    assert not {"The bake is stale", "stretcher.rebake"} & panel(owner).keys()
    assert artists_data() == before

    wanted = vertices(bpy.context.scene.objects)
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bpy.ops.import_scene.gltf(filepath=str(tmp_path / "a.glb"))
    go(9)
    found = vertices(thing for thing in bpy.context.scene.objects if not thing.name.startswith("Icosphere"))
    assert np.linalg.norm(wanted[:, None] - found[None], axis=2).min(axis=1).max() < 0.001


def vertices(things):
    shown = [thing.evaluated_get(bpy.context.evaluated_depsgraph_get()) for thing in things if thing.type == "MESH"]
    return np.array([thing.matrix_world @ vertex.co for thing in shown for vertex in thing.data.vertices])


@pytest.mark.parametrize("suffix", ["fbx", "usdc", pytest.param("abc", marks=pytest.mark.slow)])
def test_every_format_takes_the_edit(scene, tmp_path, suffix):
    fixed_by_hand("rope", move_and_key)
    assert stretcher.export(tmp_path / f"a.{suffix}", tolerance=0.01).ok
    with pytest.warns(UserWarning, match="edited by hand"):
        stretcher.clear_bake()
    assert stretcher.verify(tmp_path / f"a.{suffix}", subframes=False).max_error == pytest.approx(0.3, abs=0.01)


@pytest.mark.parametrize("kind", OWNERS)
def test_an_edited_bake_can_go_stale_and_no_cure_deletes_the_edit(scene, tmp_path, kind):
    owner = fixed_by_hand(kind, move_and_key)
    key(owner.stretcher.target, "location", {7: (1, 1, 3)})
    assert verdicts(owner, tmp_path) == (True,) * 3
    advice = [stale_findings()[0].cure, *stretcher.export(tmp_path / "a.glb", tolerance=None).warnings, *panel(owner)]
    assert [text for text in advice if "rebake" in text.lower() or "again" in text] == []


def test_an_edited_bake_that_lacks_the_frames_says_so(scene, tmp_path):
    fixed_by_hand("band", move_and_key)
    (warning,) = stretcher.export(tmp_path / "a.glb", frames=(1, 30), tolerance=None).warnings
    assert "not made for frames 1 to 30" in warning


@pytest.mark.parametrize("button", [False, True])
def test_clear_bake_removes_what_a_deleted_rope_left_in_the_actions(scene, button):
    root, rope = dog_on_a_leash()
    before = {name: artists_data()["actions"][name] for name in ("Run", "Walk")}
    stretcher.bake(clips="actions", tolerance=None)
    select(ropes.skin(rope), rope)
    bpy.ops.object.delete()
    select(root.id_data)
    bpy.ops.stretcher.clear_bake() if button else stretcher.clear_bake()
    assert artists_data()["actions"] == before
    assert not bpy.ops.stretcher.clear_bake.poll()


def test_clear_bake_removes_what_a_deleted_bone_left(scene):
    rig = tongue(mover()).id_data
    before = artists_data()
    stretcher.bake(tolerance=None)
    edit_bone(rig, "Arm", bpy.ops.armature.delete)
    stretcher.clear_bake()
    assert artists_data() == before


def test_extended_can_be_edited_on_a_rig(scene):
    owner = band(mover())
    stretcher.convert_to_rig()
    assert panel(owner, "ends")["Extended"]
