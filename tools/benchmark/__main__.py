"""Time Stretcher beside Blender's own tools, in turns, and check that each result is right.

python tools/benchmark [WORD...]    runs the rows whose names hold one of the words
"""

import os
import statistics
import sys
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from typing import Any

import bpy
import psutil
import scenes

import stretcher

ROUNDS = 5


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def frame_time(frames: int = 120) -> float:
    scene = bpy.context.scene
    return statistics.fmean(timed(partial(scene.frame_set, 2 + frame % 240)) for frame in range(frames))


def check(limit: float, times: tuple[float, ...] = (7, 8, 9, 131, 60)) -> None:
    if not (gap := scenes.worst_gap(times)) <= limit:
        sys.exit(f"A tip is {gap} from its target, so the timing means nothing.")


def play(count: int, *, ours: bool, others: int = 0, rig: bool = False) -> float:
    scenes.tethers(count, 250, ours=ours, others=others)
    if rig and ours:
        stretcher.convert_to_rig()
    seconds = frame_time()
    check(1e-4)
    return seconds


def play_idle(how: str, *, ours: bool) -> float:
    scenes.tethers(100, 250, ours=True)
    for band in scenes.bands():
        band.stretcher.mute = how == "asleep"
        if how == "still":  # The file still has 100 moving objects, but none is a target.
            moving = band.stretcher.target
            band.stretcher.target = still = moving.copy()
            still.animation_data_clear()
            bpy.context.scene.collection.objects.link(still)
    if how == "baked":
        stretcher.bake(tolerance=None)
    if not ours:
        stretcher.unregister()
    return frame_time(1000)


def bake(*, ours: bool, tolerance: float | None = None, count: int = 100, frames: int = 250, **scene: Any) -> float:
    scenes.tethers(count, frames, ours=ours, **scene)
    if ours:
        results = []
        seconds = timed(lambda: results.append(stretcher.bake(tolerance=tolerance)))
        if tolerance and "reach" in scene:
            NOTES["Bake to 1 mm"] = f"{sum(row.keys for row in results[0].rows) / (9 * count * frames):.1%} of the keys"
    else:
        bpy.ops.object.select_all(action="DESELECT")
        for band in scenes.bands():
            band.select_set(True)
        options = {"visual_keying": True, "clear_constraints": True, "bake_types": {"OBJECT"}}
        seconds = timed(lambda: bpy.ops.nla.bake(frame_start=1, frame_end=frames, **options))
    check(tolerance or 1e-4, (7.5, 131.25, 60) if ours and tolerance else (7, 131, 60))
    return seconds


NOTES: dict[str, str] = {}
ROWS: dict[str, tuple[str, Callable[..., float]]] = {
    "Play 100": ("Stretch To", partial(play, 100)),
    "Play 1,000": ("Stretch To", partial(play, 1000)),
    "Play 100 among 5,000": ("Stretch To", partial(play, 100, others=5000)),
    "Play 100 rigs": ("Stretch To", partial(play, 100, rig=True)),
    **{f"Play 100 {how}": ("no add-on", partial(play_idle, how)) for how in ("asleep", "still", "baked")},
    "Bake every frame": ("Bake Action", bake),
    "Bake beside a heavy mesh": ("Bake Action", partial(bake, heavy=True)),
    "Bake to 1 mm": ("Bake Action", partial(bake, tolerance=0.001, reach=0.5)),
}


def compare(name: str) -> str:
    peer, measure = ROWS[name]
    pairs = [(measure(ours=True), measure(ours=False)) for _ in range(ROUNDS)]
    ours, theirs = (1000 * statistics.median(column) for column in zip(*pairs, strict=True))
    low, middle, high = (pick([a / b for a, b in pairs]) for pick in (min, statistics.median, max))
    note = f"; {NOTES[name]}" if name in NOTES else ""
    return f"{ours:.3f} ms, {peer} {theirs:.3f} ms: {middle:.3f} of its time ({low:.3f} to {high:.3f}){note}"


def growth() -> str:
    def cost(count: int, frames: int) -> tuple[float, int]:
        seconds = min(bake(ours=True, tolerance=0.001, count=count, frames=frames) for _ in range(2))
        scenes.tethers(count, frames, ours=True)
        tracemalloc.start()
        stretcher.bake()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return seconds, peak

    base = cost(100, 250)
    larger = {"tethers": cost(1000, 250), "frames": cost(100, 2500)}
    return "; ".join(
        f"10 times the {what}: {seconds / base[0]:.1f} times the time, {peak / base[1]:.1f} times the memory"
        for what, (seconds, peak) in larger.items()
    )


def leak() -> str:
    scenes.tethers(100, 250, ours=True)
    marks = []
    for frames in (1000, 10_000):
        frame_time(frames)
        marks.append((psutil.Process().memory_info().rss, sys.getallocatedblocks()))
    check(1e-4)
    (memory, blocks), (later_memory, later_blocks) = marks
    return f"10,000 frames add {(later_memory - memory) / 1024:.0f} kB and {later_blocks - blocks} Python blocks"


def main() -> None:
    output = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    print(f"Blender {bpy.app.version_string}, {os.cpu_count()} cores, median of {ROUNDS} turns", file=output)
    jobs = {**{name: partial(compare, name) for name in ROWS}, "Growth of a bake": growth, "Leak": leak}
    for name, job in jobs.items():
        if not sys.argv[1:] or any(word.lower() in name.lower() for word in sys.argv[1:]):
            print(f"{name}: {job()}", file=output, flush=True)
    os._exit(0)  # Blender 4.2 may crash on a normal exit.


if __name__ == "__main__":
    main()
