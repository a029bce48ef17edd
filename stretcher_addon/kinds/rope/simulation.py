"""A rope's stored simulation, and playing it.

The text is JSON. Samples are whole multiples of a quantum, as zigzag-coded second differences over time. Each table is
32-bit numbers by column, with the bytes of equal rank together, through zlib and Base64.
"""

import base64
import hashlib
import json
import zlib
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from bpy.types import Object

from ...blender.clips import ActionClip, Take
from ...blender.leaders import clip_playing
from ...blender.movables import Movable
from ...blender.rollback import Rollback
from ...core import quaternions as quat
from ...core.arrays import Floats
from ...core.results import Options
from ...model.activity import tag_update
from ...model.settings import group_of, settings_of

_POSITION_QUANTUM, _SWING_QUANTUM = 2e-6, 2e-4
"""The first is a share of the rope's length."""


@dataclass(frozen=True)
class StoredTake:
    """The motion of the scene's range, or of one clip."""

    take: Take
    time_scale: float
    """The frames of animation in one frame of the scene, when it was made."""
    samples: Floats
    """A row for each of some even times: the joints' positions in the world, then each segment's swing."""
    seen: Floats
    """A row for each whole frame, of all that the motion depends on. See `simulate.observing`."""

    @cached_property
    def _padded(self) -> Floats:
        rows = self.samples if len(self.samples) > 1 else np.repeat(self.samples, 2, axis=0)
        return np.concatenate([2.0 * rows[:1] - rows[1:2], rows, 2.0 * rows[-1:] - rows[-2:-1]])

    def at(self, time: float) -> list[float]:
        """Return a weight, then a Catmull-Rom sample. The first and last are held for motion blur, and then fade."""
        length, spans = self.take.last - self.take.first, len(self._padded) - 3
        frame = time / self.time_scale - self.take.first
        inside = min(max(frame, 0.0), length)
        start = min(int(place := inside * spans / (length or 1)), spans - 1)
        on, off = place - start, start + 1.0 - place
        bends = -0.5 * on * off * off, -0.5 * on * on * off
        shares = bends[0], off - 2.0 * bends[0] + bends[1], on - 2.0 * bends[1] + bends[0], bends[1]
        sample: list[float] = np.dot(shares, self._padded[start : start + 4]).tolist()
        return [min(max(2.0 - 2.0 * abs(frame - inside), 0.0), 1.0), *sample]


@dataclass(frozen=True)
class Simulation:
    takes: Mapping[str, StoredTake]
    """By clip, with "" for the scene."""
    options: Options
    """The range or the clips that the job was asked for."""
    loop: bool

    def store(self, rope: Movable, rollback: Rollback) -> None:
        settings = settings_of(rope)
        takes = {name: _dump_take(item, settings.segments) for name, item in self.takes.items()}
        asked = {
            "frames": self.options.frames,
            "clips": self.options.clips,
            "only": self.options.only,
            "loop": self.loop,
        }
        text = json.dumps({**asked, "segments": settings.segments, "takes": takes})
        rollback.set(group_of(rope), "simulation", text)
        rollback.set(group_of(rope), "simulation_id", hashlib.sha256(text.encode()).hexdigest()[:32])
        tag_update(rope.object)

    def playing(self, leaders: Sequence[Object], time: float) -> tuple[StoredTake | None, float]:
        """Return the motion that goes with what the rope's leaders play now, and the time in it."""
        if "" in self.takes:
            return self.takes[""], time
        name, time = clip_playing(leaders, self.takes, time, by_action=self.options.clips == "actions")
        return self.takes.get(name), time


_loaded: WeakValueDictionary[tuple[str, int], Simulation] = WeakValueDictionary()
_latest: deque[Simulation] = deque(maxlen=64)
"""Keeps those in `_loaded` that no described rope holds yet."""


def simulation_of(rope: Movable) -> Simulation | None:
    """Return a rope's simulation, fitted to its present number of segments. A damaged one raises `ValueError`."""
    settings = settings_of(rope)
    key = settings.simulation_id, settings.segments
    if not key[0]:
        return None
    if (found := _loaded.get(key)) is None:
        try:
            found = _loaded[key] = _load(json.loads(settings.simulation), settings.segments)
            _latest.append(found)
        except (KeyError, TypeError, zlib.error) as error:
            raise ValueError("The simulation is damaged") from error
    return found


def _dump_take(stored: StoredTake, segments: int) -> dict[str, object]:
    points = stored.samples[:, : 3 * segments + 3].reshape(len(stored.samples), -1, 3)
    length = float(quat.norm(np.diff(points, axis=1)).sum(axis=1).max())
    quanta = max(_POSITION_QUANTUM * length, 1e-8 * float(np.abs(points).max()), 1e-12), _SWING_QUANTUM
    whole = np.rint(stored.samples / np.repeat(quanta, [3 * segments + 3, 4 * segments])).astype(np.int32)
    changes = np.diff(np.pad(whole, ((2, 0), (0, 0))), 2, axis=0)
    return {
        "first": stored.take.first,
        "last": stored.take.last,
        "time_scale": stored.time_scale,
        "quanta": quanta,
        "samples": _pack((changes << 1) ^ (changes >> 31)),
        "seen": _pack(stored.seen.astype(np.float32).view(np.int32)),
    }


def _load(stored: dict[str, Any], segments: int) -> Simulation:
    takes, count = {}, stored["segments"]
    for name, item in stored["takes"].items():
        take = Take((ActionClip(name) if stored["clips"] == "actions" else name) or None, item["first"], item["last"])
        changes = _unpack(item["samples"]).reshape(7 * count + 3, -1).T
        whole = ((changes >> 1) ^ -(changes & 1)).cumsum(axis=0, dtype=np.int64).cumsum(axis=0)
        samples = _with_segments(whole * np.repeat(item["quanta"], [3 * count + 3, 4 * count]), count, segments)
        seen = _unpack(item["seen"]).view(np.float32).reshape(-1, take.last - take.first + 1).T
        takes[name] = StoredTake(take, item["time_scale"], samples, seen.astype(np.float64))
    frames = stored["frames"] and (stored["frames"][0], stored["frames"][1])
    return Simulation(takes, Options(frames, clips=stored["clips"], only=tuple(stored["only"])), stored["loop"])


def _pack(table: Any) -> str:
    planes = np.ascontiguousarray(table.T, "<i4").view(np.uint8).reshape(-1, 4).T
    return base64.b64encode(zlib.compress(planes.tobytes(), 1)).decode()


def _unpack(text: str) -> Any:
    planes = np.frombuffer(zlib.decompress(base64.b64decode(text)), np.uint8).reshape(4, -1)
    return np.ascontiguousarray(planes.T).view("<i4").ravel()


def _with_segments(samples: Floats, old: int, new: int) -> Floats:
    """After Resize Rope, the motion is stale but still plays."""
    if old == new:
        return samples
    points, swings = (
        part.reshape(len(samples), -1, size)
        for part, size in zip(np.split(samples, [3 * old + 3], axis=1), (3, 4), strict=True)
    )
    weights = np.maximum(1.0 - np.abs(np.linspace(0.0, old, new + 1)[:, None] - np.arange(old + 1)), 0.0)
    parts = weights @ points, swings[:, ((np.arange(new) + 0.5) * old / new).astype(np.intp)]
    return np.hstack([part.reshape(len(samples), -1) for part in parts])
