"""Writes a sample of every kind of file that a release can store. Run it once, in `tests`:

    PYTHONPATH=<the folder above that release's checkout, named stretcher> python -m support.stored_samples data/<name>

Each file holds a text, "Expected": what that release showed, and the artist's keys before anything was baked.
"""

import json
import os
import sys
from pathlib import Path

import bpy
import numpy as np

import stretcher
from support.actions import assign, named_action, stash
from support.artist import played_keys
from support.libraries import local, override, publish
from support.scenes import armature, band, empty, go, key, mover, push_down, tongue, world

FRAMES = (1, 7, 13, 24)
SIZES = {1: (1, 1, 1), 24: (1, 1.5, 1.5)}
HAS_ROPES, HAS_GUIDES = hasattr(stretcher, "add_rope"), hasattr(stretcher, "add_guide")


def things():
    found = [thing for thing in bpy.context.scene.objects if "Stretcher" not in thing.name]
    return sorted(found, key=lambda thing: thing.name)


def parts():
    """Every object and bone, by name."""
    bones = {f"{thing.name}/{bone.name}": bone for thing in things() if thing.pose for bone in thing.pose.bones}
    return {thing.name: thing for thing in things()} | bones


def owners():
    return {
        name: part for name, part in parts().items() if part.is_property_set("stretcher") and part.stretcher.version
    }


def settings():
    """A rig's numbers are its custom properties."""

    def plain(value):
        if isinstance(value, bpy.types.bpy_prop_collection):
            names = [name for name in value[0].bl_rna.properties.keys() if name != "rna_type"] if value else []  # noqa: SIM118
            return [{name: plain(getattr(item, name)) for name in names} for item in value]
        return value.name if isinstance(value, bpy.types.ID) else np.array(value).tolist()

    go(1)
    return {
        name: {
            item.identifier: plain(owner.get(f"stretcher_{item.identifier}", getattr(owner.stretcher, item.identifier)))
            for item in owner.stretcher.bl_rna.properties
            if not item.is_hidden and item.identifier != "rna_type"
        }
        for name, owner in owners().items()
    }


def motion():
    """Play every frame in order, as the first release needed for keyed sleep."""
    seen = {
        frame: go(frame) or {name: np.array(world(part)).round(6).tolist() for name, part in parts().items()}
        for frame in range(1, FRAMES[-1] + 1)
    }
    return [seen[frame] for frame in FRAMES]


def artists_keys():
    """What each object plays, other than the keys that Stretcher makes for catches."""

    def keys(user):
        found = played_keys(user).items()
        return sorted([*place, *curve] for place, curve in found if not curve[0] or curve[0][0] != "Catches")

    def plays(data):
        tracks = [[track.name, [keys(strip) for strip in track.strips]] for track in data.nla_tracks] if data else []
        return [keys(data), [track for track in tracks if any(track[1])]]

    return json.loads(json.dumps({thing.name: plays(thing.animation_data) for thing in things()}))


def named_tongue(name, target):
    bone = tongue(target)
    bone.id_data.name = name
    return bone


def add_ropes(target):
    if not HAS_ROPES:
        return []
    anchor = empty("Anchor", (0, 0, 3))
    rope = stretcher.add_rope(anchor, target, length=6, segments=6, use_floor=True, floor=-0.2)
    key(rope.stretcher, "resting_length", {1: 6, 24: 5})
    chain = stretcher.add_rope(anchor, target, length=6, segments=4, repeat=True)
    grapple = stretcher.add_rope(anchor, target, length=8, segments=4, pay_out=True, resting_length=1)
    grapple.name = "Grapple"
    frog, fly = band(target, "Frog"), empty("Fly", (1, -3, 1))
    for owner in (grapple, frog):
        stretcher.attach(owner, fly, 10)
        stretcher.attach(owner, None, 20)
    return [rope, chain, grapple, frog]


def live():
    target = mover()
    band(target, "Plain")
    band(target, "Turned", axis="-Z", flat=True, width_mode="VOLUME", up_target=empty("Up", (0, 0, 9)), prefab="arm")
    band(target, "Limited", use_max_stretch=True, max_stretch=2, use_min_width=True, min_width=1.4, influence=0.75)
    key(band(target, "Keyed").stretcher, "width_ratio", {1: 0.5, 24: 0})
    key(band(target, "Dozing").stretcher, "mute", {1: False, 10: True, 20: False})
    band(target, "Sleeping").stretcher.mute = True
    band(target, "Off").stretcher.enabled = False
    band(named_tongue("Bone", target).id_data.pose.bones["Root"], "To Bone", (0, 4, 0), head_tail=1)
    add_ropes(target)
    return artists_keys()


def asleep():
    keys = live()
    bpy.context.scene.stretcher.mute = True
    return keys


def rigs():
    target = mover()
    plain, keyed = band(target, "Plain"), band(target, "Keyed", parent=empty("Parent", (0, 1, 0)))
    key(keyed.stretcher, "width_ratio", {1: 0.5, 24: 0})
    owners = [plain, keyed, band(target, "Ground", facing="GROUND"), named_tongue("Bone", target)]
    keys = artists_keys()
    stretcher.convert_to_rig(owners)
    return keys


def cast(target):
    """Owners with each kind of animation that a bake must make room for."""
    shared = key(band(target, "Shared"), "scale", SIZES)
    assign(empty("Twin"), shared.animation_data.action)
    pushed, blended = (key(band(target, name), "scale", SIZES) for name in ("Pushed", "Blended"))
    push_down(pushed, "Walk")
    blended.animation_data.action_extrapolation = "HOLD_FORWARD"
    band(target, "Driven").driver_add("scale", 1).driver.expression = "1 + frame / 48"
    pair = armature("Pair", {"Left": ((0, 0, 0), (2, 0, 0), None), "Right": ((0, 1, 0), (2, 1, 0), None)})
    for bone in pair.pose.bones:
        stretcher.add(bone, target, resting_length=2)
    key(band(target, "Own Keys"), "scale", SIZES)
    key(named_tongue("Bone", target), "scale", SIZES)
    band(target, "Bare")
    rigged = band(target, "Rigged")
    add_ropes(target)
    keys = artists_keys()
    stretcher.convert_to_rig(rigged)
    return keys


def baked():
    keys = cast(mover())
    stretcher.bake(tolerance=0.005)
    stretcher.bake(local("Bare"), tolerance=None, frames=(1, 24))
    return keys


def clips():
    target = mover()
    push_down(target, "Walk")
    push_down(key(target, "location", {1: (2, 2, 2), 12: (3, -1, 0)}), "Run", mute=True)
    keys = cast(target)
    stretcher.bake(tolerance=0.005, clips=True)
    return keys


def actions():
    rig = armature("Dog")
    root = rig.pose.bones["Root"]
    named_action("Run", root, "location", {1: (0, 0, 0), 12: (1, 0.5, 0)})
    stash(rig)
    named_action("Walk", root, "location", {1: (0, 0, 0), 24: (0, 0, 1)})
    stretcher.add(rig.pose.bones["Arm"], empty("Ball", (3, 1, 2)), resting_length=2)
    band(root, "Band", (0, 3, 0))
    stretcher.add_rope(empty("Post", (2, 2, 2)), root, length=4, segments=4)
    keys = artists_keys()
    stretcher.bake(tolerance=0.005, clips="actions")
    return keys


def directed():
    target, anchor = mover(keys={1: (3, 1, 1), 24: (2, 3, 2)}), empty("Anchor", (0, 0, 3))
    guided = stretcher.add_rope(anchor, target, length=7, segments=8)
    key(stretcher.add_guide(guided, empty("Eye", (1, 0, 4))), "influence", {8: 1, 16: 0})
    stretcher.add_guide(guided, empty("Wheel", (2, -1, 3)), radius=0.2)
    key(stretcher.add_handle(guided, 0.8, falloff=0.1), "location", {1: (0, 0, 0), 24: (0.3, 0, 0)})
    stretcher.let_go(stretcher.add_rope(anchor, target, length=5, segments=4), 12)
    frog = band(target, "Frog")
    stretcher.attach(frog, empty("Fly", (1, -3, 1)), 10, arc=0.2)
    stretcher.attach(frog, None, 20, carry=True)
    bpy.ops.mesh.primitive_cube_add(size=1, location=(1.5, 0.5, 0.8))
    (solids := bpy.data.collections.new("Solids")).objects.link(bpy.context.object)
    draped = stretcher.add_rope(anchor, target, length=5, segments=8, colliders=solids, stiffness=0.2, wind=(0, 2, 0))
    stretcher.simulate([draped, stretcher.add_rope(target, None, length=1, segments=4, end_weight=2)])
    return artists_keys()


def overrides(folder):
    target = mover()
    for state in ("Live", "Baked", "Rig"):
        for fate in ("Kept", "Changed", "Baked"):
            owner = key(band(target, f"{state} {fate}"), "scale", SIZES)
            {"Baked": stretcher.bake, "Rig": stretcher.convert_to_rig}.get(state, id)(owner)
    band(target, "Live Rigged")
    named_tongue("Bone", target)
    if HAS_ROPES:
        stretcher.add_rope(empty("Anchor", (0, 0, 3)), target, length=6, segments=4)
    bpy.context.preferences.filepaths.use_file_compression = True
    library = publish(folder / "library.blend")
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "overrides.blend"))
    override(library)
    for state in ("Live", "Baked", "Rig"):
        stretcher.add(local(f"{state} Changed"), prefab="arm")
    stretcher.add(local("Live Changed"), width_ratio=0.1)
    stretcher.bake([*(local(f"{state} Baked") for state in ("Live", "Baked", "Rig")), local("Bone")], tolerance=0.005)
    stretcher.convert_to_rig(local("Live Rigged"))
    return {}


def write(folder):
    folder.mkdir(parents=True)  # A sample is never written again.
    stretcher.register()
    makers = {
        make.__name__: make
        for make in (live, asleep, rigs, baked, clips, *[actions] * HAS_ROPES, *[directed] * HAS_GUIDES)
    }
    for name, make in (makers | {"overrides": lambda: overrides(folder)}).items():
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
        bpy.context.preferences.filepaths.save_version = 0
        bpy.context.scene.frame_end = 24
        expected = {"keys": make(), "settings": settings(), "motion": motion()}
        bpy.data.texts.new("Expected").write(json.dumps(expected))
        bpy.ops.file.make_paths_relative() if bpy.data.libraries else None
        bpy.ops.wm.save_as_mainfile(filepath=str(folder / f"{name}.blend"), compress=True)


if __name__ == "__main__":
    write(Path(sys.argv[1]).absolute())
    sys.stdout.flush()
    os._exit(0)
