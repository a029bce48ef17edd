"""glTF files of tethers that are made with no Blender, and seeded cases with the pose that the solver gives them."""

import json
import struct
from types import SimpleNamespace

import numpy as np

from stretcher.stretcher_addon.core import quaternions as quat
from stretcher.stretcher_addon.core.inputs import Inputs, as_columns
from stretcher.stretcher_addon.core.settings import AXES, SETTINGS
from stretcher.stretcher_addon.core.stretch import DIRECTIONS
from stretcher.stretcher_addon.core.transforms import affine, compose, transform_points
from stretcher.stretcher_addon.export.formats.gltf.settings_extras import base_extras, settings_extras
from stretcher.stretcher_addon.kinds.rope.kind import Rope
from stretcher.stretcher_addon.kinds.straight.kind import STRAIGHT
from stretcher.stretcher_addon.kinds.straight.solver import solve
from support.engines import Y_UP


class File:
    def __init__(self):
        self.nodes, self.skins, self.roots = [], [], []

    def add(self, name, parent=None, tether=None, **channels):
        """Return the node's number, which is its tether_id too."""
        number = len(self.nodes)
        extras = {"tether_id": number} | ({} if tether is None else {"tether": tether})
        self.nodes.append({"name": name, "extras": extras} | {k: np.asarray(v).tolist() for k, v in channels.items()})
        (self.roots if parent is None else self.nodes[parent].setdefault("children", [])).append(number)
        return number

    def save(self, path):
        document = {"asset": {"version": "2.0"}, "scene": 0, "scenes": [{"nodes": self.roots}], "nodes": self.nodes}
        text = json.dumps(document | {"skins": [{"joints": joints} for joints in self.skins]}).encode()
        text += b" " * (-len(text) % 4)
        path.write_bytes(struct.pack("<4sIII4s", b"glTF", 2, 20 + len(text), len(text), b"JSON") + text)
        return path


class Cases:
    """`wanted` has the world matrix of each posed node, in the file's axes."""

    def __init__(self, straight, ropes):
        self.file, self.wanted, self._random = File(), {}, np.random.default_rng(7)
        for index in range(straight):
            self._straight(f"straight{index}", bone=index % 2 == 1)
        for index in range(ropes):
            self._rope(f"rope{index}")

    def _chance(self, share):
        return bool(self._random.random() < share)

    def _turn(self):
        return quat.normalize(self._random.normal(size=4))

    def _sizes(self):
        return self._random.uniform(0.6, 1.6, 3) * self._random.choice([1, 1, 1, 1, -1], 3)

    def _carrier(self, name):
        """Add two nested nodes, which may be skewed or mirrored. Return the inner one, and its world matrix."""
        node, world = None, np.eye(4)
        plain, even = self._chance(0.25), self._chance(0.4)
        for level in "ab":
            location, turn = self._random.uniform(-1, 1, 3), quat.IDENTITY if plain else self._turn()
            sizes = np.ones(3) if plain else self._sizes()[[0, 0, 0] if even else [0, 1, 2]]
            node = self.file.add(name + level, node, translation=location, rotation=turn[[1, 2, 3, 0]], scale=sizes)
            world = world @ compose(location, turn, sizes)
        return node, world

    def _settings(self, **own):
        uniform = self._random.uniform
        values = {name: setting.default for name, setting in SETTINGS.items()} | {
            "resting_length": uniform(1, 4),
            "width_ratio": uniform(-1, 1.5),
            "width_mode": "VOLUME" if self._chance(0.4) else "LINEAR",
            "scale_with_parent": self._chance(0.5),
            "extended": self._random.choice([1, 1, 1, 1, uniform(), uniform(0, 0.125), 0]),
            "min_width": uniform(0.3, 1),
            "max_width": uniform(0.9, 1.5),
            "use_min_width": self._chance(0.3),
            "use_max_width": self._chance(0.3),
        }
        return as_columns(SimpleNamespace(**values | own))

    def _ends(self, name, space, target, up):
        offset = self._random.uniform(-1, 1, 3) * self._chance(0.5)
        target_node = self.file.add(f"{name}target", translation=transform_points(space, target[None])[0] - offset)
        ends = {"target": target_node, "target_offset": offset.tolist()}
        if not np.isnan(up).any():
            ends["up_target"] = self.file.add(f"{name}up", translation=transform_points(space, up[None])[0])
        return ends

    def _space_and_up(self):
        up = self._random.uniform(-4, 4, 3) if self._chance(0.3) else np.full(3, np.nan)
        return Y_UP if self._chance(0.8) else np.eye(4), up

    def _straight(self, name, bone):
        uniform, (space, up) = self._random.uniform, self._space_and_up()
        own, (parent, above) = np.eye(4) if bone else space, self._carrier(name)
        offset = quat.to_matrix(self._turn()) * self._sizes()[0]
        location, rotation, scale = uniform(-1, 1, 3), self._turn(), self._sizes()
        frame, origin = (space.T @ above)[:3, :3] @ offset, transform_points(space.T @ above, location[None])[0]
        axis = 1 if bone else int(self._random.integers(6))
        forward = quat.normalize(frame @ (quat.to_matrix(rotation) * scale) @ DIRECTIONS[axis])
        way = 2 * forward + uniform(-1e-3, 1e-3, 3) if self._chance(0.1) else uniform(-3, 3, 3)
        settings = self._settings(
            axis=AXES[axis],
            facing="GROUND" if self._chance(0.3) else "FREE",
            flat=self._chance(0.3),
            influence=self._random.choice([1, 1, 1, uniform(), uniform(), 0]),
            min_stretch=uniform(0.5, 1.2),
            max_stretch=uniform(1, 2),
            use_min_stretch=self._chance(0.3),
            use_max_stretch=self._chance(0.3),
        )
        inputs = Inputs(np.array([[*frame.flat, *origin, *[*rotation, *scale] * 2, *settings, *(origin + way), *up]]))
        extras = settings_extras(STRAIGHT, inputs, own[:3, :3], space[:3, :3]) | base_extras(
            inputs, offset, own[:3, :3]
        )
        extras |= self._ends(name, space, origin + way, up)
        # What the node itself holds must not matter.
        node = self.file.add(name, parent, extras, translation=location, rotation=self._turn(), scale=(2, 3, 4))
        self.file.skins += [[node]] * bone
        pose = solve(inputs)
        world = affine(frame @ (quat.to_matrix(pose.joints.rotation[0, 0]) * pose.joints.scale[0, 0]), origin)
        self.wanted[f"{name}b/{name}"] = space @ world @ own.T

    def _rope(self, name):
        uniform, (space, up) = self._random.uniform, self._space_and_up()
        parent, above = self._carrier(name)
        world = space.T @ above @ space
        count, whole, origin = int(self._random.integers(1, 13)), uniform(2, 6), world[:3, 3]
        way = uniform(-2, 2, 3)
        out = self._random.choice([whole, whole, uniform(1, 7), np.linalg.norm(way) * uniform(1, 1.06)])
        settings = self._settings(
            segments=count,
            rope_length=whole,
            resting_length=out,
            pay_out=self._chance(0.25),
            gravity=(0, 0, -self._chance(0.8)) if self._chance(0.6) else tuple(uniform(-1, 0.5, 3)),
            use_floor=self._chance(0.5),
            floor=origin[2] + uniform(-1.5, 0.3),
        )
        rest = [1, 0, 0, 0, 1, 1, 1] * 2
        inputs = Inputs(np.array([[*world[:3, :3].flat, *origin, *rest, *settings, *(origin + way), *up]]))
        extras = settings_extras(Rope(count), inputs, space[:3, :3], space[:3, :3]) | self._ends(
            name, space, origin + way, up
        )
        rope = self.file.add(name, parent, extras)
        extras["joints"] = [self.file.add(f"{name}j{index}", rope) for index in range(count + 1)]
        self.file.skins.append(extras["joints"])
        location, rotation, scale = (values[0] for values in Rope(count).solve(inputs).joints)
        joints = compose(location + np.linspace(0, whole, count + 1)[:, None] * (0, 1, 0), rotation, scale)
        self.wanted |= {f"{name}/{name}j{index}": space @ world @ joint for index, joint in enumerate(joints)}
