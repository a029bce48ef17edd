"""Drawing each straight tether through a joint at its end, which is keyed by location.

An engine blends a tether's rotation and scale between its samples, but its target's location, so the two part. A joint
that is keyed as the target is stays with it. On every key the mesh is where it was, whatever the weights.
"""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np

from ....core import quaternions as quat
from ....core.arrays import Floats, Indices
from ....core.fitting import thin
from ....core.transforms import affine, transform_points
from ....kinds.lookup import kind_of
from ...subjects import tip_point
from .data import channel_target
from .edit import TRANSFORM, GltfEditor
from .job import GltfJob
from .settings_extras import ID_KEY, KEY, short_decimals

_THINNING = 0.1
"""The share of the tolerance by which an end joint may leave the tip of its node."""


def add_end_joints(job: GltfJob, tolerance: float) -> None:
    editor, player = job.editor(), job.player()
    owners = {tether.owner for tether in job.tethers if kind_of(tether.owner).poses_owner}
    if editor.has_draco:
        return
    for node, placement in job.nodes.items():
        if placement.movable in owners and (tip := tip_point(placement.movable)).any():
            is_bone = bool(placement.movable.bone)
            tip = tip if is_bone else player.basis(node)[:3, :3] @ tip
            added = _split_bone(editor, node, tip) if is_bone else _skin_object(editor, node, tip)
            above = player.parents[node]
            size = 1.0 if above is None else float(np.abs(player.tree.world_at(above, None, 0.0)[:3, :3]).max()) or 1.0
            for name, joint in added.items():
                editor.set_extra(joint, ID_KEY, joint)
                if name != "mesh":
                    _follow(editor, job, node, joint, tip * (name == "tip_joint"), _THINNING * tolerance / size)
            editor.nodes[node]["extras"][KEY] |= added | ({"tip": short_decimals(tip)} if added else {})
    editor.save()


def _skin_object(editor: GltfEditor, node: int, tip: Floats) -> dict[str, int]:
    """The object keeps its name, keys and children. Its mesh moves to a new node, beside two joints."""
    entry = editor.nodes[node]
    if "mesh" not in entry or any(
        "weights" in channel_target(item)
        for animation in editor.animations
        for item in animation["channels"]
        if channel_target(item)[0] == node
    ):
        return {}
    name, mesh = entry["name"], copy.deepcopy(editor.document.item("meshes", entry.pop("mesh")))
    for primitive in mesh["primitives"]:
        along = _along(editor.document.accessor(primitive["attributes"]["POSITION"], "VEC3"), tip)
        weights = np.column_stack([1.0 - along, along, 0.0 * along, 0.0 * along])
        _set_weights(editor, primitive, np.tile((0, 1, 0, 0), (len(along), 1)), weights)
    joints = [editor.add("nodes", {"name": f"{name} {role}"}) for role in ("Root", "Tip")]
    binds = editor.add_accessor(np.array([np.eye(4), affine(np.eye(3), -tip).T]), "MAT4")
    skin = editor.add("skins", {"joints": joints, "inverseBindMatrices": binds})
    drawn = editor.add("nodes", {"name": f"{name} Mesh", "mesh": editor.add("meshes", mesh), "skin": skin})
    editor.add_sibling(node, {"name": f"{name} Joints", "children": [*joints, drawn]})
    return {"root_joint": joints[0], "tip_joint": joints[1], "mesh": drawn}


def _split_bone(editor: GltfEditor, node: int, tip: Floats) -> dict[str, int]:
    """Give a share of the bone's weights to a new bone beside it."""
    skins = {
        number: skin for number, skin in enumerate(editor.document.json.get("skins", ())) if node in skin["joints"]
    }
    if not skins:
        return {}
    joint = editor.add_sibling(node, {"name": f"{editor.nodes[node]['name']} Tip"})
    for number, skin in skins.items():
        old = skin["joints"].index(node)
        bind = editor.binds(skin)[old]
        new = editor.add_joint(skin, joint, affine(np.eye(3), -tip) @ bind)
        for entry in [entry for entry in editor.nodes if entry.get("skin") == number]:
            mesh = editor.document.item("meshes", entry["mesh"])
            if sum(other.get("mesh") == entry["mesh"] for other in editor.nodes) > 1:
                entry["mesh"] = editor.add("meshes", mesh := copy.deepcopy(mesh))
            for primitive in (item for item in mesh["primitives"] if "JOINTS_0" in item["attributes"]):
                points = transform_points(bind, editor.values(primitive["attributes"]["POSITION"], "VEC3"))
                _share_weights(editor, primitive, old, new, _along(points, tip))
    return {"tip_joint": joint}


def _share_weights(editor: GltfEditor, primitive: dict[str, Any], old: int, new: int, along: Floats) -> None:
    """A vertex with four bones has no room for a fifth, so it goes whole to the nearer joint."""
    joints, weights = (
        editor.values(primitive["attributes"][name], "VEC4").copy() for name in ("JOINTS_0", "WEIGHTS_0")
    )
    rows, slots = np.nonzero((joints == old) & (weights > 0.0))
    spare, is_full = weights[rows].argmin(axis=1), weights[rows].min(axis=1) > 0.0
    joints[rows, slots] = np.where(is_full & (along[rows] > 0.5), new, old)
    rows, slots, spare = rows[~is_full], slots[~is_full], spare[~is_full]
    joints[rows, spare], weights[rows, spare] = new, weights[rows, slots] * along[rows]
    weights[rows, slots] -= weights[rows, spare]
    _set_weights(editor, primitive, joints.astype(np.intp), weights)


def _set_weights(editor: GltfEditor, primitive: dict[str, Any], joints: Indices, weights: Floats) -> None:
    primitive["attributes"] |= {
        "JOINTS_0": editor.add_accessor(joints * (weights > 0.0), "VEC4", is_attribute=True),
        "WEIGHTS_0": editor.add_accessor(weights, "VEC4", is_attribute=True),
    }


def _along(points: Floats, tip: Floats) -> Floats:
    shares: Floats = np.clip(np.round(points @ tip / (tip @ tip) * 4096.0) / 4096.0, 0.0, 1.0)
    return shares


def _follow(editor: GltfEditor, job: GltfJob, node: int, joint: int, offset: Floats, limit: float) -> None:
    """Give a joint a node's rotation and scale, and the location of a point of that node."""

    def place(values: Mapping[str, Floats]) -> Floats:
        moved: Floats = values["translation"] + quat.rotate(
            values["rotation"][..., [3, 0, 1, 2]], values["scale"] * offset
        )
        return moved

    rest = {name: editor.rest(node, name) for name in TRANSFORM}
    for name, value in (rest | {"translation": place(rest)}).items():
        editor.set_rest(joint, name, value)
    for animation in editor.animations:
        tracks = editor.keys(animation, node)
        for name, track in tracks.items():
            if name != "translation" or not offset.any():
                editor.key(animation, joint, name, track.times, track.at(track.times))
        if tracks and offset.any():
            keys = np.concatenate([track.times for track in tracks.values()])
            seconds = np.union1d(keys, np.arange(keys.min(), keys.max(), job.frame_seconds / 16.0))
            places = place(rest | {name: track.at(seconds) for name, track in tracks.items()})
            rows = thin(seconds, places, limit)
            editor.key(animation, joint, "translation", seconds[rows], places[rows])
