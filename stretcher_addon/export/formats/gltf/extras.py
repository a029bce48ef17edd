"""Writing each tether's settings into a glTF file, so that a runtime can pose it."""

from collections.abc import Collection

import numpy as np

from ....blender.animation import animated_paths
from ....blender.companions import SETTINGS_PATHS
from ....blender.compat import current
from ....blender.movables import Movable
from ....blender.playing import playing
from ....core.arrays import Floats
from ....core.inputs import COLUMN, Inputs
from ....core.stretch import allowed
from ....graph.describe import Stretcher, describe
from ....graph.reader import InputReader
from ....kinds.lookup import posed_by
from ....model.state import is_baked
from ...placements import Placement
from ...playback.damage import file_errors
from ...subjects import Tether
from .job import GltfJob
from .runtime_check import Ends, RuntimeCheck, RuntimeScene
from .settings_extras import ID_KEY, KEY, VERSION, Extras, base_extras, settings_extras, short_decimals

_MOST_TIMES = 120
_KEYED_SETTINGS = "Its settings are keyed or driven."
_NO_POSE = "Blender cannot pose it, or the file lacks its target or its joints."
_AS_BAKED = "It was exported as its bake, which the artist may have edited."
_OTHER_POSE = "Its settings alone do not give its pose. A constraint or a keyed scale is the usual cause."


def add_extras(job: GltfJob, tolerance: float | None) -> None:
    """Call this when the file has its keys, since those are what a runtime must agree with."""
    if not job.tethers:
        return
    with file_errors(job.path):
        editor, file = job.editor(), _File(job, tolerance)
    tethers, first = {tether.owner: tether for tether in job.tethers}, job.clips[0].take
    keyed: dict[Movable, set[str]] = {owner: set() for owner in tethers}
    for clip in job.clips[1:]:
        with playing(job.scene, clip.take.clip):
            _note_keyed(keyed)
    with playing(job.scene, first.clip):
        _note_keyed(keyed)
        job.scene.frame_set(first.first)
        reader = InputReader(current().evaluated_depsgraph_get())
        for node, placement in job.nodes.items():
            if (owner := placement.movable) in tethers:
                extras = file.extras(node, tethers[owner], describe(owner), reader, keyed[owner])
                editor.set_extra(node, KEY, extras)
                named = [extras.get(name, node) for name in ("target", "up_target", "space")]
                for marked in (node, *named, *extras.get("joints", ())):
                    editor.set_extra(marked, ID_KEY, marked)
    editor.save()


def _note_keyed(keyed: dict[Movable, set[str]]) -> None:
    for owner, paths in keyed.items():
        paths.update(path for path in animated_paths(owner) if path.startswith(SETTINGS_PATHS))


def _scene(job: GltfJob, tolerance: float | None) -> RuntimeScene:
    """Look at the whole frames of the clips that have our keys. A file with none is looked at as it rests."""
    player, times = job.player(), dict[int | None, Floats]()
    names = [clip.name for clip in player.clips]
    for clip in job.clips:
        if (name := job.name_of(clip, names)) in names:
            frames = np.unique(np.rint(np.linspace(clip.take.first, clip.take.last, _MOST_TIMES)))
            seconds = job.seconds(clip, frames).astype(np.float32)  # As the keys' times are.
            times[names.index(name)] = seconds.astype(np.float64)
    bones = {node for node, item in job.nodes.items() if item.movable.bone}
    return RuntimeScene(player, bones, times or {None: np.zeros(1)} if job.keys else {}, tolerance or 0.0)


class _File:
    def __init__(self, job: GltfJob, tolerance: float | None) -> None:
        self._scene, self._placements, self._height = _scene(job, tolerance), job.nodes, job.centre[2]
        self._nodes = {placement: node for node, placement in job.nodes.items()}
        self._to_file = self._scene.player.space[:3, :3].T

    def extras(
        self, node: int, tether: Tether, stretcher: Stretcher, reader: InputReader, keyed: Collection[str]
    ) -> Extras:
        inputs = reader.inputs([stretcher])
        inputs.table[:, COLUMN["floor"]] -= self._height
        ends = self._ends(node, stretcher, float(inputs.number("head_tail")[0]))
        if "stretcher.extended" in keyed:  # A script that takes over would otherwise wake something unseen.
            inputs.table[:, COLUMN["extended"]] = 1.0
        if reason := _only_keys(stretcher, inputs, ends):
            return {"version": VERSION, "resting_length": 1.0, "keyed": True, "reason": reason}
        own, offset = self._scene.basis(node), self._offset(node, stretcher, inputs, reader)
        extras = settings_extras(stretcher.kind, inputs, own, self._to_file) | _references(ends)
        if not ends.joints:
            extras |= base_extras(inputs, offset, own)
        if keyed:
            return extras | {"keyed": True, "reason": _KEYED_SETTINGS}
        if stretcher.problem or ends.target is None or (stretcher.up and ends.up is None):
            return extras | {"keyed": True, "reason": _NO_POSE}
        moved = {self._nodes[item.placement]: item.points for item in tether.subjects if item.placement in self._nodes}
        start = (
            "BASE"
            if extras["mute"]
            else RuntimeCheck(self._scene, stretcher.kind, ends, inputs, offset, moved).best_start()
        )
        if start == "KEYS":
            del extras["base_rotation"]
        return extras if start else extras | {"keyed": True, "reason": _OTHER_POSE}

    def _ends(self, node: int, stretcher: Stretcher, head_tail: float) -> Ends:
        through = self._placements[node].through

        def found(movable: Movable | None) -> int | None:
            """An instance's tether reaches for what the same instance shows."""
            return self._nodes.get(Placement(movable, through)) if movable else None

        owner, target = stretcher.owner, stretcher.target
        joints = [found(joint) for joint in posed_by(owner) if joint != owner]
        whole = [] if None in joints else [joint for joint in joints if joint is not None]
        point = np.array(target.local_point(head_tail)[:]) if target else np.zeros(3)
        space = self._nodes.get(Placement(Movable(through[-1]), through[:-1])) if through else None
        return Ends(node, whole, found(target), point, found(stretcher.up), space)

    def _offset(self, node: int, stretcher: Stretcher, inputs: Inputs, reader: InputReader) -> Floats:
        """Return the matrix from the space of the owner's channels to that of its node's parent."""
        above, to_world = self._scene.player.parents[node], inputs.to_world[0]
        parent = None if above is None else self._placements.get(above)
        if above is not None and parent and parent.through == self._placements[node].through:
            fixed = None if stretcher.parented_by_constraint else stretcher.owner.offset()
            if fixed is not None and parent.movable == stretcher.owner.parent:
                to_world = np.array(fixed.to_3x3())
            else:
                to_world = (
                    np.linalg.pinv(np.array(parent.movable.evaluated(reader.depsgraph).world().to_3x3())) @ to_world
                )
        offset: Floats = (self._to_file if above is None else self._scene.basis(above)) @ to_world
        return offset


def _only_keys(stretcher: Stretcher, inputs: Inputs, ends: Ends) -> str:
    """Explain why no runtime could pose a tether, even if a script asked it to."""
    if is_baked(stretcher.owner):
        return _AS_BAKED
    if not allowed(inputs)[0] or not (stretcher.kind.poses_owner or ends.joints):
        return _NO_POSE
    return stretcher.kind.why_not_in_runtime(stretcher.owner)


def _references(ends: Ends) -> Extras:
    nodes = {"target": ends.target, "up_target": ends.up, "space": ends.space, "joints": ends.joints or None}
    # Only a bone has a point other than its origin, and a bone's axes are the same in the file.
    offset = {"target_offset": short_decimals(ends.point)} if ends.point.any() else {}
    return {name: node for name, node in nodes.items() if node is not None} | offset
