"""Widening the bounds of each skin that a tether takes far from where it starts.

three.js measures a skin's vertices on the first frame that it draws, and from then on culls it by that sphere. So such
a skin gets eight more vertices, on no face, at the corners of all that the tether reaches. A still joint holds them.
"""

from typing import Any

import numpy as np

from ....core.arrays import Floats
from ....core.transforms import transform_points
from ....model.shape import corners
from ...playback.tree import Tree
from ...subjects import posed_by_all
from .edit import GltfEditor
from .job import GltfJob

_SLACK = 0.05
"""The share of its size by which a tether may leave its box, and get no corners."""
_BODY_SLACK = 0.5
"""The same, of the rest of its mesh. A character's limbs go that far with no tether."""


def widen_bounds(job: GltfJob) -> None:
    editor = job.editor()
    entries = [entry for entry in editor.nodes if "skin" in entry]
    if editor.has_draco or not entries:
        return
    tree, movables = job.player().tree, posed_by_all(job.tethers)
    posed = {node for node, placement in job.nodes.items() if placement.movable in movables}
    skins = [_Skin(editor, tree, entry) for entry in entries]
    # Instances of a mesh share its accessors, and so may its primitives.
    reaches: dict[int, list[Floats]] = {}
    for skin in skins:
        if (reach := skin.far_reach(posed, job.frame_seconds)) is not None:
            for positions in skin.primitives:
                reaches.setdefault(positions, []).append(reach)
    if not reaches:
        return
    # Every matrix is read before any vertex is added, which moves the accessors.
    joints: dict[int, int] = {}
    for skin in skins:
        if reaches.keys() & skin.primitives and skin.number not in joints:
            still = editor.add_sibling(skin.top, {"name": f"{skin.json['name']} Bounds"})
            joints[skin.number] = editor.add_joint(skin.json, still, np.eye(4))
    for skin in skins:
        for positions in sorted(reaches.keys() & skin.primitives):
            points = corners(*_box(np.concatenate(reaches.pop(positions))))
            _add_vertices(editor, skin.primitives[positions], points, joints[skin.number])
    editor.save()


class _Skin:
    """A node's mesh and its joints."""

    def __init__(self, editor: GltfEditor, tree: Tree, entry: dict[str, Any]) -> None:
        self._editor, self._tree, document = editor, tree, editor.document
        self.number: int = entry["skin"]
        self.json: dict[str, Any] = document.item("skins", self.number)
        self.top: int = min(self.json["joints"], key=lambda joint: len(tree.parent_chain(joint)))
        self.primitives: dict[int, dict[str, Any]] = {
            item["attributes"]["POSITION"]: item
            for item in document.item("meshes", entry["mesh"])["primitives"]
            if "JOINTS_0" in item["attributes"] and "indices" in item
        }

    def far_reach(self, posed: set[int], frame_seconds: float) -> Floats | None:
        """Return the box of all that the posed joints draw, in the armature's space, unless each pose fills it."""
        own = posed.intersection(self.json["joints"])
        if self._tree.parents[self.top] is None or not (self.primitives and own):
            return None
        parts, body = self._parts(own)
        if not parts:
            return None
        boxes = [self._boxes(parts, None, np.zeros(1))]
        for number, clip in enumerate(self._tree.clips):
            seconds = np.append(np.arange(clip.start, clip.end, frame_seconds), clip.end)
            boxes.append(self._boxes(parts, number, seconds))
        poses = np.concatenate(boxes)
        reach = _box(poses.reshape(-1, 3))
        slack = _SLACK * np.linalg.norm(reach[1] - reach[0]) + _BODY_SLACK * body
        return reach if np.abs(poses - reach).max() > slack else None

    def _parts(self, posed: set[int]) -> tuple[dict[int, Floats], float]:
        """Return the corners of what each joint draws in its own space, if a tether moves it, and the rest's size."""
        points, joints, weights = (
            np.concatenate([self._editor.values(item["attributes"][name], kind) for item in self.primitives.values()])
            for name, kind in (("POSITION", "VEC3"), ("JOINTS_0", "VEC4"), ("WEIGHTS_0", "VEC4"))
        )
        binds = self._editor.binds(self.json)
        parts, is_body = {}, np.ones(len(points), dtype=bool)
        for index, joint in enumerate(self.json["joints"]):
            is_moved = posed.intersection(self._tree.parent_chain(joint))
            if is_moved and (rows := ((joints == index) & (weights > 0.0)).any(axis=1)).any():
                parts[joint] = corners(*_box(transform_points(binds[index], points[rows])))
                is_body &= ~rows
        return parts, float(np.linalg.norm(np.ptp(points[is_body], axis=0))) if is_body.any() else 0.0

    def _boxes(self, parts: dict[int, Floats], clip: int | None, seconds: Floats) -> Floats:
        """Return the parts' box at each time."""
        depth = len(self._tree.parent_chain(self.top)) - 1
        boxes = np.empty((len(seconds), 0, 3))
        for joint, points in parts.items():
            matrices: Floats = np.broadcast_to(np.eye(4), (len(seconds), 4, 4))
            for link in self._tree.parent_chain(joint)[depth:]:
                matrices = self._tree.pose(link, clip, seconds, matrices)
            boxes = _box(np.concatenate([boxes, transform_points(matrices, points)], axis=1))
        return boxes


def _box(points: Floats) -> Floats:
    box: Floats = np.stack([points.min(axis=-2), points.max(axis=-2)], axis=-2)
    return box


def _add_vertices(editor: GltfEditor, primitive: dict[str, Any], points: Floats, joint: int) -> None:
    zeros = np.zeros((len(points), 4), dtype=np.uint8)
    rows: dict[str, Any] = {name: zeros for name in primitive["attributes"] if name.startswith(("JOINTS_", "WEIGHTS_"))}
    rows["POSITION"] = points.astype("<f4")
    rows["JOINTS_0"] = zeros + np.array((joint, 0, 0, 0), dtype=np.min_scalar_type(joint))
    rows["WEIGHTS_0"] = zeros + np.array((1, 0, 0, 0), dtype="<f4")
    for name, accessor in primitive["attributes"].items():
        editor.extend(accessor, len(points), rows.get(name))
    for target in primitive.get("targets", ()):
        for accessor in target.values():
            editor.extend(accessor, len(points))
