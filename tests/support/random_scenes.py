"""Seeded small scenes that mix parents, constraints, drivers, skins, ropes, instances, repeated names and clips.

`python -m support.random_scenes COUNT` exports that many, draws each with three.js, and prints the counts.
"""

import os
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import bpy
import numpy as np

import stretcher
from support.drawing import misses
from support.scenes import armature, empty, go, key

TOLERANCE = 0.005
LAST = 5
_BONES = {
    "Root": ((0, 0, 0), (0, 0, 1), None),
    "Arm": ((0.2, 0, 1), (2.2, 0, 1), "Root"),
    "Tip": ((2.2, 0, 1), (2.7, 0.1, 1), "Arm"),
    "Copy": ((0.2, 0, 1), (2.2, 0, 1), "Root"),
}


class Builder:
    def __init__(self, seed, folder):
        self.random, self.folder = np.random.default_rng(seed), folder
        self.keyed = []
        """What is animated, as (struct, channel, middle, spread)."""
        self.moved = set()
        """The names of the meshes that a tether moves."""
        self.clips = self.pick([False, False, True, "actions"])
        self.from_zero = self.chance(0.4)
        self.names = [None] if not self.clips else ["Walk", "Run"]
        self.clipped = set()
        scene = bpy.context.scene
        scene.frame_start, scene.frame_end, scene.render.fps = 1, LAST, self.pick([24, 30, 60])

    def chance(self, share):
        return bool(self.random.random() < share)

    def pick(self, choices):
        return choices[self.random.integers(len(choices))]

    def near(self, middle, spread):
        return np.add(middle, self.random.uniform(-spread, spread, len(middle))).tolist()

    def mesh(self, name, parent=None, length=0.5, start=(0, 0, 0)):
        """A lopsided tetrahedron, which no turn or mirror maps onto itself."""
        data = bpy.data.meshes.new(name)
        corners = [self.near(corner, 0.04) for corner in ((0, 0.1, 0), (0, -0.1, 0.1), (0.3, 0, -0.15), (length, 0, 0))]
        data.from_pydata(np.add(corners, start).tolist(), [], [(0, 1, 2), (0, 3, 1), (1, 3, 2), (2, 3, 0)])
        return empty(name, parent=parent, data=data)

    def wander(self, thing, middle, spread=1.0, turn=0.0):
        thing.location = self.near(middle, spread)
        self.keyed.append((thing, "location", middle, spread))
        if turn:
            thing.rotation_mode = "XYZ"
            self.keyed.append((thing, "rotation_euler", (0, 0, 0), turn))
        return thing

    def follow(self, thing, kind, leader):
        constraint = thing.constraints.new(kind)
        constraint.target = leader.id_data
        if isinstance(leader, bpy.types.PoseBone):
            constraint.subtarget = leader.name
        return constraint

    def drive(self, struct, path, index, leader):
        driver = (struct.driver_add(path) if index is None else struct.driver_add(path, index)).driver
        variable = driver.variables.new()
        variable.type, source = "TRANSFORMS", variable.targets[0]
        source.id, source.bone_target = leader.id_data, leader.name if leader != leader.id_data else ""
        source.transform_type = "SCALE_Y" if source.bone_target else "SCALE_X"
        driver.expression = f"{variable.name} / 4"

    def target(self):
        kind = self.pick(["plain", "mesh", "parented", "constrained", "bone"])
        if kind == "bone":
            rig = armature("Puppet")
            rig.location = (3, 2, 0)
            self.wander(rig.pose.bones["Root"], (0, 0, 0), 0.5, 0.6)
            return rig.pose.bones["Arm"]
        target = self.mesh("Target") if kind == "mesh" else empty("Target", (4, 1, 1))
        if kind == "parented":
            target.parent = self.wander(empty("Arm"), (0, 0, 0), 0.5, 0.4)
        elif kind == "constrained":
            self.follow(target, "COPY_LOCATION", self.wander(empty("Lure"), (4, 1, 1), 2.0)).influence = 0.7
        else:
            self.wander(target, (4, 1, 1), 2.0, 0.8)
        return target

    def owner(self, target):
        settings = {"resting_length": 2, "width_ratio": self.pick([0, 0.3])}
        parent = self.wander(empty("Holder"), (0, 0, 0), 0.5, 0.4) if self.chance(0.4) else None
        if self.chance(0.15):
            rope = stretcher.add_rope(parent or empty("Post"), target, length=self.pick([3, 5, 7]), segments=3)
            self.moved.add(rope.children[0].name)
            return rope.pose.bones[2]
        if self.chance(0.5):
            owner = self.mesh("Cube", parent, 2.0)
            self.moved.add(owner.name)
        else:
            rig = armature("Rig", _BONES)
            rig.parent, owner = parent, rig.pose.bones["Arm"]
            self.wander(rig.pose.bones["Root"], (0, 0, 0), 0.3, 0.3)
            self.follow(rig.pose.bones["Copy"], "COPY_TRANSFORMS", owner)
            skin = self.mesh("Cube", rig, 2.4, (0.2, 0, 1))
            groups = {name: skin.vertex_groups.new(name=name) for name in _BONES}
            for vertex in range(4):
                groups[self.pick(["Arm", "Copy", "Tip"])].add([vertex], self.random.uniform(0.3, 1), "ADD")
                groups[self.pick(list(_BONES))].add([vertex], self.random.uniform(0.1, 0.5), "ADD")
            skin.modifiers.new("Armature", "ARMATURE").object = rig
            self.moved.add(skin.name)
        stretcher.add(owner, target, **settings)
        return owner

    def follower(self, owner):
        kind = self.pick(["child", "copy", "aim", "driver", "shape", "tether", "prop", "inverse"])
        thing = self.prop() if kind == "prop" else self.mesh("Follower", length=2.0 if kind == "tether" else 0.5)
        self.moved.add(thing.name)
        thing.location = self.near((1, 0, 0), 0.5)
        if kind in ("child", "prop", "inverse"):
            self.hang(thing, owner)
            if kind == "inverse":
                go(1)
                thing.matrix_parent_inverse = (thing.matrix_world @ thing.matrix_basis.inverted()).inverted()
        elif kind == "copy":
            self.follow(thing, self.pick(["COPY_TRANSFORMS", "COPY_ROTATION", "COPY_SCALE"]), owner)
        elif kind == "driver":
            self.drive(thing, "location", 2, owner)
        elif kind == "shape":
            thing.shape_key_add(name="Basis")
            shape = thing.shape_key_add(name="Bulge")
            shape.data[0].co.z += 0.5
            self.drive(shape, "value", None, owner)
        else:
            hook = self.hang(empty("Hook", (1.5, 0.1, 0)), owner)
            thing.location = self.near((-2, -3, 0), 0.5)
            if kind == "aim":
                self.follow(thing, "DAMPED_TRACK", hook)
            else:
                stretcher.add(thing, hook, resting_length=2, width_ratio=0.2)

    def hang(self, thing, owner):
        thing.parent = owner.id_data
        if owner != owner.id_data:
            thing.parent_type, thing.parent_bone = "BONE", owner.name
        return thing

    def prop(self):
        """An instance of a linked collection, whose mesh has the tether's name."""
        if "Props" not in bpy.data.collections:
            with bpy.data.libraries.load(str(self.folder / "props.blend"), link=True) as (_, wanted):
                wanted.collections = ["Props"]
        return self.instance(bpy.data.collections["Props"])

    def instance(self, collection):
        thing = empty("Prop", self.near((0, 3, 0), 2))
        thing.instance_type, thing.instance_collection = "COLLECTION", collection
        thing.rotation_euler = self.near((0, 0, 0), 1)
        return thing

    def animate(self):
        """Each clip keys every wandering thing. As an action, it keys only those of one object."""
        objects = list(dict.fromkeys(struct.id_data for struct, *_ in self.keyed))
        for name in self.names:
            for obj in [self.pick(objects)] if self.clips == "actions" else objects:
                interpolation = self.pick([None, "LINEAR"])
                for struct, channel, middle, spread in self.keyed:
                    if struct.id_data == obj:
                        key(struct, channel, {at: self.near(middle, spread) for at in (1, LAST)}, interpolation)
                if name:
                    data = obj.animation_data
                    self.clipped.add(obj)
                    track = data.nla_tracks.new()
                    track.name = name if self.clips is True else "Shelf"
                    data.action.name = name if self.clips == "actions" else f"{obj.name} {name}"
                    track.strips.new(name, 1, data.action)
                    data.action = None

    def build(self):
        owner = self.owner(self.target())
        for _ in range(self.random.integers(4)):
            self.follower(owner)
        if self.chance(0.25):
            self.prop()
        self.animate()
        if self.chance(0.2):
            everything = bpy.data.collections.new("Everything")
            for obj in bpy.context.scene.objects:
                everything.objects.link(obj)
            everything.instance_offset = self.near((0, 0, 0), self.pick([0, 1]))
            self.instance(everything)
        go(1)

    def play(self, name):
        """Leave one clip playing, by plain means. Other bones are unposed, and other objects as on frame 1."""
        tracks = [track for obj in self.clipped for track in obj.animation_data.nla_tracks]
        for track in tracks:
            track.mute = False
        go(1)
        for obj in self.clipped:
            for track in obj.animation_data.nla_tracks:
                track.mute = track.name != name and track.strips[0].action.name != name
            for bone in obj.pose.bones if obj.pose else ():
                bone.location = bone.rotation_euler = (0, 0, 0)


@dataclass
class Outcome:
    seed: int
    result: object
    error: float
    """The furthest that three.js draws any vertex from where Blender does."""

    @property
    def wrong(self):
        return self.error > TOLERANCE


def _new_file():
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    stretcher.register()


def _make_library(folder):
    _new_file()
    props = bpy.data.collections.new("Props")
    props.objects.link(Builder(0, folder).mesh("Cube"))
    bpy.data.libraries.write(str(folder / "props.blend"), {props})


def build(seed, folder):
    if not (folder / "props.blend").exists():
        _make_library(folder)
    _new_file()
    builder = Builder(seed, folder)
    builder.build()
    return builder


def outcome(seed, folder):
    """Every mesh is compared on whole frames. What a tether moves is compared between them too."""
    builder, path = build(seed, folder), folder / "scene.glb"
    result = stretcher.export(path, tolerance=TOLERANCE, clips=builder.clips, from_zero=builder.from_zero)
    errors = []
    for name in builder.names:
        if name:
            builder.play(name)
        timing = {"clip": name, "zero": int(builder.from_zero)}
        errors += misses(path, range(1, LAST + 1), **timing).values()
        between = misses(path, builder.random.uniform(1, LAST, 8).tolist(), **timing)
        errors += [error for mesh, error in between.items() if mesh in builder.moved]
    return Outcome(seed, result, max(errors))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        outcomes = [outcome(seed, Path(scratch)) for seed in range(int(sys.argv[1]))]
    for item in outcomes:
        if item.wrong or not item.result.ok:
            print(f"Seed {item.seed}: {item.error:.3g} off.", *(row for row in item.result.rows if row.cause))
    good = [item for item in outcomes if item.result.ok]
    print(f"{len(outcomes)} scenes, {len(good)} ok, {sum(item.wrong for item in good)} of those wrong", flush=True)
    os._exit(0)  # Blender 4.2 crashes on exit after a glTF export.
