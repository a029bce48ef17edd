"""Exports from Blender, live in real three.js and through the real Godot editor's default import."""

import json

import bpy
import jsonschema
import numpy as np
import pytest
from mathutils import Euler, Matrix

import stretcher
from stretcher.stretcher_addon.export.formats.gltf.data import Document
from support import three
from support.engines import ENGINES, ROOT, Y_UP, Run
from support.scenes import armature, band, empty, go, key, mover, push_down, select, strip, tongue, world

LIVE = 1e-4
"""A tenth of a millimetre."""
SCHEMA = json.loads((ROOT / "runtimes" / "tether.schema.json").read_text()) | {"additionalProperties": False}


@pytest.fixture(params=ENGINES)
def engine(request, tmp_path):
    return ENGINES[request.param](tmp_path)


def tethers_in(path):
    nodes = Document(path).json["nodes"]
    found = {node["name"]: node["extras"]["tether"] for node in nodes if "tether" in node.get("extras", ())}
    for extras in found.values():
        jsonschema.validate(extras, SCHEMA)
    return found


def in_file_axes(thing):
    return Y_UP @ np.array(world(thing)) @ (np.eye(4) if isinstance(thing, bpy.types.PoseBone) else Y_UP.T)


def at(worlds, point=(0, 0, 0)):
    return (worlds @ (*point, 1))[:, :3]


def every_kind(target):
    """Give owners by their paths in the file. None is keyed, so the live pose owes nothing to the keys."""
    holder = empty("Holder", (1, -1, 0.5))
    holder.rotation_euler, holder.scale = (0.3, -0.4, 1.0), (1.5, 0.7, 1.1)
    up = empty("Up", (0, 1, 5))
    owners = {
        "Plain": band(target, "Plain"),
        "Game": band(target, "Game", (0, 1, 0), facing="GROUND", flat=True),
        "Upward": band(target, "Upward", axis="Z", up_target=up, flat=True, width_mode="VOLUME"),
        "Limited": band(target, "Limited", axis="-Y", influence=0.6, max_stretch=1.5, use_max_stretch=True),
        "Skewed": band(target, "Skewed", (0.2, 0, 0), holder),
        "Socketed": band(target, "Socketed", (0, 0.3, 0), holder),
        "Inverted": band(target, "Inverted", (0, 0, 0.4), holder, scale_with_parent=True),
    }
    owners["Limited"].rotation_euler, owners["Limited"].scale = (0.2, 0.5, -0.3), (1.2, 0.8, -0.9)
    owners["Socketed"].matrix_parent_inverse = Matrix.Diagonal((0.5, 2, 1, 1))
    owners["Inverted"].matrix_parent_inverse = Matrix.LocRotScale((1, 0, 0), Euler((1, 2, 3)), (0.5, 0.5, 0.5))
    rig = armature("Arm Rig", {"Upper": ((0, 0, 0), (0, 0.5, 1), None), "Arm.L": ((0, 0.5, 1), (1, 2, 1), "Upper")})
    arm = rig.pose.bones["Arm.L"]
    arm.rotation_quaternion = (0.9, 0.1, 0.4, 0)
    stretcher.add(arm, target, resting_length=2, width_ratio=-0.2, up_target=up)
    held = band(target, "Held", parent=rig)
    held.parent_type, held.parent_bone = "BONE", "Upper"
    chained = band(rig, "Chained", (-2, 0, 0), subtarget="Arm.L", head_tail=0.7)
    return owners | {"Arm Rig/Arm.L": arm, "Held": held, "Chained": chained}


@pytest.mark.slow
def test_a_target_that_a_script_moves_gives_blenders_pose(scene, engine):
    target = empty("Target", (3, 1, 0))
    owners, path = every_kind(target), engine.folder / "kinds.glb"
    assert stretcher.export(path, frames=(1, 2)).ok
    assert three.validate(path) == []
    steps, wanted = [("play", "Scene", 0)], []
    for place in [(3, 1, 0), (-2, 4, 1), (0.5, -3, -2), (6, 0, 3)]:
        target.location = place
        wanted.append([in_file_axes(owner) for owner in owners.values()])
        steps += [("place", "Target", (Y_UP[:3, :3] @ place).tolist()), ("frames", 1)]
    (seen,) = engine.play(Run(path, list(owners), steps))
    errors = {
        name: np.abs(seen.worlds[name] - [row[index] for row in wanted]).max() for index, name in enumerate(owners)
    }
    assert {name: error for name, error in errors.items() if not error < LIVE} == {}


def two_clips():
    """A bone, and an object that reaches for another bone, with a very different motion in each clip."""
    target = mover()
    bone = tongue(target)
    rig, root = bone.id_data, bone.parent
    band(rig, "Leash", (-3, 2, 1), subtarget=root.name, head_tail=1.0)
    for thing in (target, rig):
        push_down(thing, "Walk")
    key(target, "location", {1: (-4, 1, 3), 24: (-2, -5, 0)})
    key(root, "rotation_quaternion", {1: (0.7, 0.7, 0, 0), 24: (0.7, 0, 0, 0.7)})
    key(bone, "rotation_quaternion", {1: (1, 0, 0, 0), 24: (0.7, 0, 0.7, 0)})
    for thing in (target, rig):
        push_down(thing, "Run")
    return bone, root


@pytest.mark.slow
def test_tips_stay_on_their_targets_through_a_cross_fade(scene, engine):
    bone, root = two_clips()
    path = engine.folder / "clips.glb"
    assert stretcher.export(path, clips=True, from_zero=True).ok
    watch = [f"Rig/{bone.name}", "Target", "Leash", f"Rig/{root.name}"]
    fade = [("play", "Walk", 0), ("frames", 12), ("play", "Run", 0.3), ("frames", 30)]
    to_keys = [("to_keys", name) for name in watch[::2]]
    runs = [fade, [("carry", [5, 1, -2], 1.0, 2.0), *fade], [*to_keys, *fade]]

    def gaps(seen):
        tongue, target, leash, neck = (seen.worlds[name] for name in watch)
        pairs = [at(tongue, (0, 2, 0)) - at(target), at(leash, (2, 0, 0)) - at(neck, (0, root.length, 0))]
        return np.linalg.norm(pairs, axis=2).max(axis=1)

    live, carried, keys = map(gaps, engine.play(*(Run(path, watch, steps) for steps in runs)))
    assert max(*live, *carried) < LIVE
    assert keys.min() > 0.01


@pytest.mark.slow
def test_keyed_settings_are_left_to_the_keys_until_a_script_wakes_them(scene, engine):
    owner = band(mover(keys={1: (4, 0, 0), 24: (4, 0, 0)}))
    key(owner.stretcher, "resting_length", {1: 2, 7: 4}, "LINEAR")
    path = engine.folder / "keyed.glb"
    assert stretcher.export(path, from_zero=True).ok
    look = ("seek", "Scene", [0.8])
    steps = [look, ("tell", "Band", "wake", []), look, ("tell", "Band", "sleep", []), look]
    (seen,) = engine.play(Run(path, ["Band"], steps))
    assert seen.worlds["Band"][:, 0, 0] == pytest.approx([1, 2, 2], abs=1e-3)


@pytest.mark.slow
def test_each_instance_reaches_for_its_own_target(scene, engine):
    target = empty("Target", (3, 1, 0))
    collection = bpy.data.collections.new("Prop")
    for thing in (target, band(target)):
        scene.collection.objects.unlink(thing)
        collection.objects.link(thing)
    for name, size in (("Left", 1), ("Right", 2)):
        holder = empty(name, (0, 5 * size, 0))
        holder.instance_type, holder.instance_collection, holder.scale = "COLLECTION", collection, (size,) * 3
    path = engine.folder / "instances.glb"
    assert stretcher.export(path, frames=(1, 2)).ok
    watch = [f"{side}/{name}" for side in ("Left", "Right") for name in ("Band", "Target")]
    steps = [("place", "Left/Target", [1, 2, 3]), ("place", "Right/Target", [-2, 0, 1]), ("frames", 1)]
    (seen,) = engine.play(Run(path, watch, steps))
    for side in ("Left", "Right"):
        assert np.abs(at(seen.worlds[f"{side}/Band"], (2, 0, 0)) - at(seen.worlds[f"{side}/Target"])).max() < LIVE


@pytest.mark.slow
def test_a_keyed_roll_is_kept_while_the_tether_is_live(scene, engine):
    owner = key(band(mover()), "rotation_euler", {1: (0, 0, 0), 24: (2, 0, 0)})
    path = engine.folder / "roll.glb"
    assert stretcher.export(path, from_zero=True).ok
    (seen,) = engine.play(Run(path, ["Band", "Target"], [("seek", "Scene", [0.25, 0.5, 0.75])]))
    assert np.abs(at(seen.worlds["Band"], (2, 0, 0)) - at(seen.worlds["Target"])).max() < LIVE
    # Godot's default import moves the target's keys by this much.
    assert np.abs(seen.worlds["Band"] - [go(frame) or in_file_axes(owner) for frame in (7, 13, 19)]).max() < 0.05


@pytest.mark.slow
def test_ropes_hang_as_in_blender_from_an_object_and_from_a_bone(scene, engine):
    target, rig = empty("Target", (3, 1, 1)), armature()
    rig.rotation_euler, rig.scale = (0.2, 0.1, 1), (0.5, 0.5, 0.5)
    ropes = {
        "Leash": stretcher.add_rope(rig.pose.bones[-1], target, segments=6, length=5, use_floor=True, floor=-0.3),
        "Cable": stretcher.add_rope(empty("Post", (0, 0, 2)), target, segments=5, gravity=(0.3, 0, -1), pay_out=True),
    }
    joints = {}
    for name, rope in ropes.items():
        rope.name = name
        joints |= {f"{name}/{bone.name}": bone for bone in rope.pose.bones}
    mover("Bystander")  # With nothing that moves, Blender 4.2 writes no clip.
    path = engine.folder / "ropes.glb"
    assert stretcher.export(path, frames=(1, 2)).ok
    assert [extras.get("keyed") for extras in tethers_in(path).values()] == [None, None]
    steps, wanted = [("play", "Scene", 0)], []
    for place in [(3, 1, 1), (-1, 2, 0), (7, -3, 2)]:
        target.location = place
        wanted.append([in_file_axes(joint) for joint in joints.values()])
        steps += [("place", "Target", (Y_UP[:3, :3] @ place).tolist()), ("frames", 1)]
    (seen,) = engine.play(Run(path, list(joints), steps))
    assert np.abs(np.stack(list(seen.worlds.values()), axis=1) - wanted).max() < LIVE


def test_what_a_runtime_could_not_reproduce_is_left_to_its_keys(scene, tmp_path):
    target = mover()
    band(target, "Live")
    key(band(target, "Swelling"), "scale", {1: (1, 1, 1), 24: (1, 3, 3)})
    limit = band(target, "Clamped").constraints.new("LIMIT_SCALE")
    limit.use_max_x, limit.max_x = True, 1.2
    key(band(target, "Reeled").stretcher, "extended", {1: 0, 24: 1})
    stretcher.add(strip("Aimless"), resting_length=2)
    stretcher.export(tmp_path / "a.gltf")
    found = tethers_in(tmp_path / "a.gltf")
    assert {name for name, extras in found.items() if not extras.get("keyed")} == {"Live"}
    assert len(found) == 5
    assert found["Reeled"]["extended"] == 1
    select(bpy.data.objects["Live"])
    stretcher.export(tmp_path / "b.glb", selected=True)
    assert "target" not in tethers_in(tmp_path / "b.glb")["Live"]


@pytest.mark.parametrize("change", ["bake", "convert_to_rig"])
def test_bakes_and_rigs_have_the_extras_of_live_stretchers(scene, tmp_path, change):
    target = mover()
    band(target).rotation_euler = (0.4, 0.2, 0.1)
    bone = tongue(target)
    stretcher.export(tmp_path / "live.glb")
    getattr(stretcher, change)()
    stretcher.export(tmp_path / "changed.glb")
    live, changed = (tethers_in(tmp_path / name) for name in ("live.glb", "changed.glb"))
    for name in ("Band", bone.name):
        assert "keyed" not in live[name]
        assert changed[name] | {"target": 0} == live[name] | {"target": 0}


def test_extras_that_came_in_with_an_import_are_not_written_again(scene, tmp_path):
    band(mover())["note"] = "mine"
    stretcher.export(tmp_path / "first.glb", options={"export_extras": True})
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bpy.ops.import_scene.gltf(filepath=str(tmp_path / "first.glb"))
    assert "tether" in bpy.data.objects["Band"]
    assert not bpy.data.objects["Band"].stretcher.enabled
    stretcher.export(tmp_path / "second.glb", options={"export_extras": True})
    assert [node["extras"] for node in Document(tmp_path / "second.glb").json["nodes"] if "extras" in node] == [
        {"note": "mine"}
    ]


def test_an_export_leaves_no_address_of_an_earlier_scene_in_the_context(scene, tmp_path):
    """Blender 4.2 crashes on one only when its memory has been used again, so look at the address itself."""
    earlier = bpy.data.scenes.new("Earlier")
    with bpy.context.temp_override(scene=earlier):
        assert bpy.context.tool_settings.id_data == earlier
    owners = []
    bpy.app.handlers.frame_change_post.append(note := lambda *_: owners.append(bpy.context.window.id_data))
    try:
        stretcher.export(tmp_path / "a.glb", frames=(1, 2))
    finally:
        bpy.app.handlers.frame_change_post.remove(note)
    assert owners[-1] != earlier
