"""Small scenes, and measurements of them that use nothing but Blender."""

import math
import os
import subprocess
import sys
from functools import partial

import bpy
import numpy as np
from mathutils import Vector

import stretcher


def empty(name, location=(0, 0, 0), parent=None, data=None):
    thing = bpy.data.objects.new(name, data)
    bpy.context.scene.collection.objects.link(thing)
    thing.location, thing.parent = location, parent
    return thing


def strip(name="Band", location=(0, 0, 0), parent=None, axis="X"):
    """A box 2 m long and 0.2 m across, from its origin along an axis."""
    along, sign = "XYZ".index(axis[-1]), -1 if axis[0] == "-" else 1
    points = [np.roll((sign * x, y, z), along) for x in (0, 2) for y in (-0.1, 0.1) for z in (-0.1, 0.1)]
    mesh = bpy.data.meshes.new(name)
    mesh.from_pydata(points, [], [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)])
    return empty(name, location, parent, mesh)


def band(target, name="Band", location=(0, 0, 0), parent=None, **settings):
    owner = strip(name, location, parent, settings.get("axis", "X"))
    stretcher.add(owner, target, **{"resting_length": 2, "width_ratio": 0.5, **settings})
    return owner


def curves(thing):
    data = thing.animation_data
    if not (data and data.action):
        return []
    if bpy.app.version < (4, 4):
        return list(data.action.fcurves)
    bag = data.action_slot and data.action.layers[0].strips[0].channelbag(data.action_slot)
    return list(bag.fcurves) if bag else []


def key(struct, channel, values, interpolation=None):
    for frame, value in values.items():
        setattr(struct, channel, value)
        struct.keyframe_insert(channel, frame=frame)
    for curve in curves(struct.id_data) if interpolation else ():
        if curve.data_path == struct.path_from_id(channel):
            for point in curve.keyframe_points:
                point.interpolation = interpolation
    return struct


def mover(name="Target", keys=None, interpolation=None):
    return key(empty(name), "location", keys or {1: (3, 1, 0), 12: (5, -2, 1), 24: (1, 4, 2)}, interpolation)


def slingshot():
    """The target is released past the anchor at 3 m a frame, 0.4 m to its side."""
    target = mover(
        keys={1: (2, 0.4, 0), 10: (7.5, 0.4, 0), 14: (-4.5, 0.4, 0), 24: (-2, 0.4, 0)}, interpolation="LINEAR"
    )
    return band(target, width_ratio=0), target


def orbit(frames=24):
    """A tilted orbit at 15 degrees a frame."""
    angles = {frame: math.radians(15 * frame + 4) for frame in range(1, frames + 1)}
    return mover(keys={at: (4 * math.cos(a), 3.5 * math.sin(a), 2 * math.sin(a) + 0.5) for at, a in angles.items()})


def armature(name="Rig", bones=None):
    """`bones` gives each bone's head, tail and parent."""
    rig = empty(name, data=bpy.data.armatures.new(name))
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    default = {"Root": ((0, 0, 0), (0, 0, 1), None), "Arm": ((0.2, 0, 1), (2.2, 0, 1), "Root")}
    for bone_name, (head, tail, parent) in (bones or default).items():
        bone = rig.data.edit_bones.new(bone_name)
        bone.head, bone.tail, bone.parent = head, tail, parent and rig.data.edit_bones[parent]
    bpy.ops.object.mode_set(mode="OBJECT")
    return rig


def tongue(target, **settings):
    """A skinned bone, 2 m long, under a keyed root."""
    rig = armature()
    key(rig.pose.bones["Root"], "rotation_quaternion", {1: (1, 0, 0, 0), 24: (0.95, 0.1, 0.3, 0)})
    skin = strip("Skin", parent=rig)
    for vertex in skin.data.vertices:
        vertex.co += Vector((0.2, 0, 1))
    skin.vertex_groups.new(name="Arm").add(range(8), 1, "REPLACE")
    skin.modifiers.new("Armature", "ARMATURE").object = rig
    stretcher.add(rig.pose.bones["Arm"], target, **{"resting_length": 2, "width_ratio": 0.2, **settings})
    return rig.pose.bones["Arm"]


def push_down(thing, name, mute=False):
    data = thing.animation_data
    track = data.nla_tracks.new()
    track.name, track.mute = name, mute
    track.strips.new(name, int(data.action.frame_range[0]), data.action)
    data.action = None


def select(*things):
    """The last one becomes active."""
    bpy.context.view_layer.update()
    for thing in bpy.context.view_layer.objects:
        thing.select_set(thing in things)
    bpy.context.view_layer.objects.active = things[-1]


def go(time):
    bpy.context.scene.frame_set(math.floor(time), subframe=time % 1)


def world(thing):
    evaluated = thing.id_data.evaluated_get(bpy.context.evaluated_depsgraph_get())
    if isinstance(thing, bpy.types.PoseBone):
        return evaluated.matrix_world @ evaluated.pose.bones[thing.name].matrix
    return evaluated.matrix_world.copy()


def tip(owner, axis="X"):
    axis = "Y" if isinstance(owner, bpy.types.PoseBone) else axis
    return world(owner) @ Vector(np.roll((-2 if axis[0] == "-" else 2, 0, 0), "XYZ".index(axis[-1])))


def gap(owner, target, axis="X"):
    return (tip(owner, axis) - world(target).translation).length


def worst_gap(owner, target, times=(1, 17, 4.5, 24, 9.25), axis="X"):
    return max(go(time) or gap(owner, target, axis) for time in times)


def played(owner, times):
    """Return the corners of the strip's box at each time."""
    box = np.array([(x, y, z, 1) for x in (0, 2) for y in (-0.1, 0.1) for z in (-0.1, 0.1)])
    box = box[:, [1, 0, 2, 3]] if isinstance(owner, bpy.types.PoseBone) else box
    return np.array([go(time) or box @ np.array(world(owner))[:3].T for time in times])


def apart(first, second):
    return np.linalg.norm(first - second, axis=-1).max()


def snapshot():
    """All that an artist could miss."""

    def animation(thing):
        data = thing.animation_data
        keys = {
            (curve.data_path, curve.array_index): [
                curve.extrapolation,
                [modifier.type for modifier in curve.modifiers],
                [(*p.co, *p.handle_left, *p.handle_right, p.interpolation, p.type) for p in curve.keyframe_points],
            ]
            for curve in curves(thing)
        }
        return data and (
            data.action and data.action.name,
            keys,
            [(t.name, t.mute) for t in data.nla_tracks],
            len(data.drivers),
        )

    def pose(struct):
        names = ("location", "rotation_euler", "rotation_quaternion", "scale", "delta_rotation_euler", "delta_scale")
        values = [np.round(getattr(struct, name, ()), 5).tolist() for name in names]
        return struct.rotation_mode, values, [(item.name, item.mute) for item in struct.constraints]

    scene = bpy.context.scene
    bpy.context.view_layer.update()
    return {
        "scene": (scene.frame_current, scene.frame_start, scene.frame_end, scene.render.fps, scene.render.fps_base),
        "blocks": [sorted(blocks.keys()) for blocks in (bpy.data.actions, bpy.data.scenes, bpy.data.meshes)],
        **{
            thing.name: (
                thing.parent and thing.parent.name,
                [pose(struct) for struct in (thing, *(thing.pose.bones if thing.pose else ()))],
                animation(thing),
            )
            for thing in bpy.data.objects
        },
    }


def save(path):
    bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True)
    return path


def reopen(path):
    bpy.ops.wm.open_mainfile(filepath=str(save(path)))
    return bpy.data.objects


def python(code, *arguments):
    """Run code in a fresh Blender that has no add-on, and return what it prints last."""
    script = f"import bpy, os, sys\n{code}\nsys.stdout.flush(); os._exit(0)"
    done = subprocess.run([sys.executable, "-c", script, *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()[-1]


def command(*arguments, cwd=None):
    line = [sys.executable, "-m", "stretcher", *map(str, arguments)]
    return subprocess.run(line, capture_output=True, encoding="utf-8", cwd=cwd, env=os.environ)


def import_file(path):
    """Replace the open file with what Blender's own importer makes of an exported one. Return the objects."""
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    importers = {".fbx": partial(bpy.ops.import_scene.fbx, anim_offset=0), ".glb": bpy.ops.import_scene.gltf}
    importers |= {".usda": bpy.ops.wm.usd_import, ".abc": partial(bpy.ops.wm.alembic_import, as_background_job=False)}
    importers[path.suffix](filepath=str(path))
    return bpy.data.objects


def far_end(thing):
    """Return the middle of the four vertices of a strip that are furthest from its origin."""
    shown = thing.evaluated_get(bpy.context.evaluated_depsgraph_get())
    points = np.array([vertex.co for vertex in shown.data.vertices])
    reach = np.linalg.norm(points, axis=1)
    return shown.matrix_world @ Vector(points[reach > 0.9 * reach.max()].mean(axis=0))
