"""Whatever the artist did, and in whatever order, the handlers' short cuts give the pose that a fresh start gives."""

import random

import bpy
import numpy as np
import pytest

import stretcher
from support.scenes import armature, band, curves, empty, go, key, mover, world

BONES = {
    f"Bone {index}": ((index, 0, 0), (index, 2, 0), f"Bone {index - 1}" if index % 3 else None) for index in range(6)
}


class Stage:
    """Things in a fixed order. Each depends only on earlier ones, so no edit makes a cycle."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.things, self.owners = [mover(), empty("Post", (1, 4, 2))], []
        for index in range(2):
            self.owners.append(band(self.earlier(None), f"Band {index}", self.place()))
            self.things += self.owners[-1], empty(f"Hook {index}", (2, 0, 0), self.owners[-1])
        self.rig = armature(bones=BONES)
        for bone in self.rig.pose.bones:
            if bone.name[-1] in "0245":
                stretcher.add(bone, self.earlier(None), resting_length=2, width_ratio=0.2)
                self.owners.append(bone)
            self.things.append(bone)
        self.things.append(empty("Last", (0, -2, 1)))
        self.owners.append(band(self.things[-1], "Band 2", (3, 3, 3)))
        self.things.append(self.owners[-1])

    def place(self):
        return [self.random.uniform(-3, 3) for _ in range(3)]

    def earlier(self, thing):
        return self.random.choice(self.things[: self.things.index(thing) if thing else None])

    def later(self):
        return self.random.choice(self.things[2:])

    def move(self):
        self.random.choice([*self.things, self.rig]).location = self.place()

    def turn(self):
        thing = self.later()
        thing.rotation_mode, thing.rotation_euler = self.random.choice(["XYZ", "ZXY"]), self.place()

    def jump(self):
        go(self.random.randint(1, 24))

    def animate(self):
        key(self.later(), "location", {1: self.place(), 24: self.place()})

    def edit_keys(self):
        self.random.choice(curves(self.things[0])).keyframe_points[1].co.y += 1

    def constrain(self):
        thing = self.later()
        link, other = thing.constraints.new("COPY_LOCATION"), self.earlier(thing)
        link.target, link.influence = other.id_data, 0.3
        link.subtarget = other.name if other != other.id_data else ""

    def switch(self):
        for thing in self.things:
            for link in thing.constraints:
                link.mute ^= link.name.startswith("Copy") and self.random.random() < 0.5

    def retarget(self):
        owner = self.random.choice(self.owners)
        target = self.earlier(owner)
        stretcher.add(owner, target, **({} if target != target.id_data else {"subtarget": ""}))

    def adjust(self):
        self.random.choice(self.owners).stretcher.resting_length = self.random.uniform(1.5, 3)

    def disinherit(self):
        self.random.choice(self.rig.data.bones).inherit_scale = self.random.choice(["FULL", "NONE"])

    def nap(self):
        key(self.owners[0].stretcher, "mute", {1: False, self.random.randint(2, 23): self.random.random() < 0.7})

    def shown(self):
        return np.array([world(owner) for owner in self.owners])


EDITS = [
    *("move", "move", "move", "turn", "jump", "jump", "animate", "edit_keys"),
    *("constrain", "switch", "retarget", "adjust", "disinherit", "nap"),
]


@pytest.mark.parametrize("seed", range(4))
def test_any_edits(scene, seed):
    stage, done = Stage(seed), []
    for _ in range(6):
        for name in stage.random.choices(EDITS, k=5):
            done.append(name)
            getattr(stage, name)()
            if stage.random.random() < 0.7:
                bpy.context.view_layer.update()
        shown = stage.shown()
        for handler in bpy.app.handlers.undo_pre:  # The handlers then forget all that they knew.
            handler(scene)
        stage.things[0].update_tag()
        assert shown == pytest.approx(stage.shown(), rel=2e-3, abs=2e-3), done
