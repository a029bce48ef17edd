"""Whether a bake still matches the scene: on the present frame for the panel, and over its range for jobs and rules."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import cast

import numpy as np
from bpy.types import Depsgraph, Scene

from ..blender.clips import Take, found_takes
from ..blender.evaluation import millimetre
from ..blender.lookup_cache import lookup_cache
from ..blender.movables import Movable
from ..blender.playing import playing, plays_alone
from ..blender.unkeyed import has_unkeyed_changes
from ..core import quaternions as quat
from ..core.arrays import Floats
from ..core.inputs import BASE_PART, COLUMN, Inputs
from ..core.pose import Joints
from ..core.steps import Steps, as_part, scale_progress
from ..core.timing import grid, worst
from ..graph.describe import Stretcher, describe
from ..graph.followers import own_box
from ..graph.reader import InputReader
from ..kinds.lookup import as_owner, pose_store, posed_by
from ..model.settings import settings_of
from ..model.state import has_rig_values, is_asleep_by_hand, is_baked, is_scene_asleep, is_stretcher
from ..motion.from_curves import CurveIndex, CurveReader, is_keyed_only
from ..motion.playback_check import checked_sampler
from ..motion.recording import Recording, is_recorded, stale_by
from ..motion.sampler import Sampler
from ..rules.facts import Drift
from .edits import edited_bakes
from .keys import as_live
from .preflight import check_joints, whole_frames
from .record import record_of

_parse = lru_cache(maxsize=64)(Recording.loads)


class _Bake:
    """One baked owner. A bake of an earlier release has no recording, so only what it shows can be compared."""

    def __init__(self, scene: Scene, stretcher: Stretcher, *, edited: bool) -> None:
        owner, self.stretcher, self.edited = stretcher.owner, stretcher, edited
        record, text, posed = record_of(owner), settings_of(owner).recording, posed_by(owner)
        self.options, self._joint_columns = record.options, 0 if stretcher.kind.poses_owner else 10 * len(posed)
        self.allowed = max(record.options.tolerance or millimetre(scene), record.max_error or 0.0)
        # Another stretcher's own bake, made before or since, moves this one's ends by up to a tolerance.
        self._slack = self.allowed * any(is_stretcher(as_owner(item)) for item in stretcher.sources - {owner})
        self.allowed += self._slack
        if text and _parse(text).token == record.token and len(_parse(text).boxes) == len(posed):
            self.recording = _parse(text)
        else:
            self.recording = Recording("", np.array([own_box(movable) for movable in posed]), {})
        self.can_tell = stretcher.problem is None and bool(self.recording.takes or not edited)

    def observe(self, reader: InputReader) -> Sequence[float]:
        """Return a row of inputs, and after it the channels of any joints other than the owner."""
        owner, row = self.stretcher.owner, list(reader.row(self.stretcher))
        if is_scene_asleep(cast(Scene, reader.depsgraph.scene_eval)) and not has_rig_values(owner):
            row[COLUMN["mute"]] = True
        return [*row, *(pose_store(owner.evaluated(reader.depsgraph)).read() or () if self._joint_columns else ())]

    def errors(self, clip: str | None, frames: Floats, observed: Floats, bases: Floats | None = None) -> Floats:
        """A straight owner's keys hide its own rotation and scale. Those are `bases`, or else the recorded ones."""
        kind = self.stretcher.kind
        now, recorded = Inputs(observed[:, : -self._joint_columns or None].copy()), self.recording.inputs(clip, frames)
        if self._joint_columns:
            shown = Joints.from_rows(observed[:, -self._joint_columns :])
            shown = shown._replace(rotation=quat.normalize(shown.rotation))
        else:
            shown = Joints(np.zeros((len(now), 1, 3)), now.rotation[:, None].copy(), now.scale[:, None].copy())
            unknown = ~is_recorded(recorded) & (bases is None)
            now.table[~unknown, BASE_PART] = (recorded.table[:, BASE_PART] if bases is None else bases)[~unknown]
            if unknown.any():  # Starting from the keys' own pose, only a full aim can be judged.
                now.number("influence")[unknown] = now.number("influence")[unknown] == 1.0
                shown.scale[unknown, 0] = (kind.solve(now).joints.scale[:, 0] * now.scale / now.delta_scale)[unknown]
        return stale_by(kind, now, recorded, shown, list(self.recording.boxes), edited=self.edited, slack=self._slack)


@lookup_cache()
def is_stale_now(scene: Scene, depsgraph: Depsgraph, stretcher: Stretcher, *, edited: bool) -> bool:
    owner, bake, frame = stretcher.owner, _Bake(scene, stretcher, edited=edited), scene.frame_float
    if not (bake.can_tell and frame.is_integer() and owner.evaluated(depsgraph).object.is_evaluated):
        return False
    clip = (
        plays_alone(bake.stretcher.sources, by_action=bake.options.clips == "actions") if bake.options.clips else None
    )
    if is_asleep_by_hand(scene) or (bake.options.clips and clip is None):
        return False
    frames = np.array([frame])
    if clip and clip in bake.recording.takes:
        covered = bool(is_recorded(bake.recording.inputs(clip, frames))[0])
    else:
        covered = any(
            take.clip == clip and take.first <= frame <= take.last for take in found_takes(scene, bake.options)
        )
    if not covered:
        return False
    observed = np.array([bake.observe(InputReader(depsgraph))])
    if has_unkeyed_changes(stretcher.sources, frame):  # Those last only until the frame changes, so the keys count.
        if (
            stretcher.upstream
            or stretcher.settings_move
            or stretcher.root
            or not all(map(is_keyed_only, stretcher.sources))
        ):
            return False
        keyed = CurveReader(CurveIndex(), frames).inputs(stretcher).table
        observed[:, : keyed.shape[1]] = keyed
    return bool(bake.errors(clip, frames, observed)[0] > bake.allowed + _rounding(observed))


def stale_bakes(scene: Scene, owners: Iterable[Movable]) -> Steps[dict[Movable, Drift]]:
    """Return the worst whole frame of each stale bake. Call this inside `without_handlers()`."""
    baked = [] if is_asleep_by_hand(scene) else list(filter(is_baked, owners))
    edited = edited_bakes(baked)
    with lookup_cache():
        bakes = [bake for owner in baked if (bake := _Bake(scene, describe(owner), edited=owner in edited)).can_tell]
    takes = {options: found_takes(scene, options) for options in {bake.options for bake in bakes}}
    groups: dict[Take, list[_Bake]] = {}
    for bake in bakes:
        for take in takes[bake.options]:
            groups.setdefault(take, []).append(bake)
    check_joints(scene, groups, baked)
    bases = yield from scale_progress(_live_bases(scene, groups), 0.0, 0.3)
    stale: dict[Movable, Drift] = {}
    for number, (take, group) in enumerate(groups.items()):
        frames = grid(take.first, take.last)
        observed = yield from scale_progress(as_part(_observe(scene, take, group), number, len(groups)), 0.3, 1.0)
        for bake in group:
            owner = bake.stretcher.owner
            error, frame = worst(frames, bake.errors(take.clip, frames, observed[owner], bases.get((owner, take))))
            if error > (stale[owner].error if owner in stale else bake.allowed + _rounding(observed[owner])):
                stale[owner] = Drift(error, frame, bake.allowed, take.clip, bake.edited)
    return stale


def _rounding(observed: Floats) -> float:
    inputs = Inputs(observed)
    return 1e-6 * float(np.nanmax(np.abs(np.hstack([inputs.origin, inputs.target]))))


def _observe(scene: Scene, take: Take, bakes: Collection[_Bake]) -> Steps[dict[Movable, Floats]]:
    by_owner = {bake.stretcher.owner: bake for bake in bakes}
    movables = {item for owner, bake in by_owner.items() for item in (*bake.stretcher.sources, *posed_by(owner))}
    with checked_sampler(scene, take, movables) as opened:
        if any(bake.stretcher.unknown_inputs for bake in bakes):
            opened.drop_shortcuts()
        frames = dict.fromkeys(by_owner, grid(take.first, take.last))
        return (yield from opened.read(frames, lambda reader, owner: by_owner[owner].observe(reader)))


def _live_bases(scene: Scene, groups: Mapping[Take, Collection[_Bake]]) -> Steps[dict[tuple[Movable, Take], Floats]]:
    """Return the base pose under each straight bake, which strips and drivers may have changed."""
    wanted = {
        take: [bake.stretcher.owner for bake in group if bake.stretcher.kind.poses_owner and not bake.edited]
        for take, group in groups.items()
    }
    found = {}
    with as_live({owner: None for owners in wanted.values() for owner in owners}):
        for take, owners in wanted.items():
            if owners:
                with playing(scene, take.clip), Sampler(scene, take, owners) as sampler:
                    for owner, samples in (yield from whole_frames(sampler, owners)).items():
                        found[owner, take] = samples.inputs.table[:, BASE_PART]
    return found
