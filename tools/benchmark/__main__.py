"""Time Stretcher beside Blender's own tools, in turns and in CPU time, and check that each result is right.

python tools/benchmark [--turns N] [WORD...]
"""

import argparse
import itertools
import os
import statistics
import sys
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from typing import Any

import bpy
import characters
import dynamics
import psutil
import ropes
import scenes

import stretcher

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("words", nargs="*", help="run only the rows whose names hold one of these")
parser.add_argument("--turns", type=int, default=5, help="how often to time each tool")
ARGUMENTS = parser.parse_args()
clock = time.process_time


def timed(work: Callable[[], object]) -> float:
    start = clock()
    work()
    return clock() - start


def mean_time(step: Callable[[int], object], seconds: float = 0.3) -> float:
    """Warm up, then repeat a step for a while, and at least ten times."""
    step(0)
    step(1)
    start = clock()
    for count in itertools.count(1):
        step(count + 1)
        if count >= 10 and clock() - start > seconds:
            break
    return (clock() - start) / count


def set_frame(count: int) -> None:
    bpy.context.scene.frame_set(2 + count % 240)


def move_time(thing: Any) -> float:
    """Return the time that it takes to move an object or bone a little, and update."""
    layer, start = bpy.context.view_layer, thing.location.x

    def move(count: int) -> None:
        thing.location.x = start - 0.002 * (1 + count % 50)
        layer.update()

    return mean_time(move)


def require(gap: float, limit: float) -> None:
    if not gap <= limit:
        sys.exit(f"A tip is {gap} from its target, so the timing means nothing.")


def check(limit: float, times: tuple[float, ...] = (7, 8, 9, 131, 60)) -> None:
    require(scenes.worst_gap(times), limit)


def pose(build: Callable[..., Any], *arguments: int, **options: Any) -> float:
    seconds = move_time(build(*arguments, **options))
    require(characters.worst_gap(), 1e-4)
    return seconds


def move_one(*, ours: bool) -> float:
    scenes.tethers(100, 250, ours=ours)
    seconds = move_time(bpy.data.objects["Target 51"])
    require(scenes.present_gap(), 1e-4)
    return seconds


def add_each(*, ours: bool) -> float:
    """Add one at a time with an update after each, as `stretcher.add` does. Blender then rebuilds all relations."""
    pairs = scenes.bare_bands(100, ours=ours)

    def add(band: Any, target: Any) -> None:
        scenes.stretch(band, target, 2.0, ours=ours)
        bpy.context.view_layer.update()

    seconds = timed(lambda: [add(*pair) for pair in pairs])
    check(1e-4, (7,))
    return seconds


def play(count: int, *, ours: bool, others: int = 0, rig: bool = False, handler: str = "", stride: int = 1) -> float:
    scenes.tethers(count, 250, ours=ours, others=others)
    if rig and ours:
        stretcher.convert_to_rig()
    if handler:  # It is not persistent, so it goes with the file.
        getattr(bpy.app.handlers, handler).append(lambda _scene, _depsgraph: None)
    seconds = mean_time(lambda step: set_frame(stride * step))
    check(1e-4)
    return seconds


def play_ropes(count: int = 20, segments: int = 16, *, ours: bool, carried: bool = False, stride: int = 1) -> float:
    pairs = ropes.ropes(count, segments, ours=ours, carried=carried)
    seconds = mean_time(lambda step: set_frame(stride * step), seconds=1.0)
    require(ropes.worst_gap(pairs), 1e-4 if ours else 0.05)
    return seconds


def play_directed(*, ours: bool) -> float:
    pairs = ropes.ropes(20, 16, ours=True)
    if ours:
        ropes.direct(pairs)
    seconds = mean_time(set_frame, seconds=1.0)
    require(ropes.worst_gap(pairs), 1e-4)
    return seconds


def simulate(count: int, *, ours: bool) -> float:
    if ours:
        things = [rope for rope, _ in dynamics.swinging(count)]
        seconds = timed(stretcher.simulate)
        bpy.context.scene.frame_set(250)
    else:
        things = dynamics.as_cloth(count)
        seconds = timed(lambda: [bpy.context.scene.frame_set(frame) for frame in range(1, 251)])
    require(max(abs(dynamics.length_of(thing) - dynamics.LENGTH) for thing in things), 0.001 if ours else 0.05)
    return seconds


def play_simulated(*, ours: bool) -> float:
    pairs = dynamics.swinging(20)
    if ours:
        stretcher.simulate()
    seconds = mean_time(set_frame, seconds=1.0)
    require(ropes.worst_gap(pairs), 1e-4)
    return seconds


def play_idle(how: str, *, ours: bool) -> float:
    scenes.tethers(100, 250, ours=True)
    for band in scenes.bands():
        band.stretcher.mute = how == "asleep"
        if how == "still":  # The file still has 100 moving objects, but none is a target.
            band.stretcher.target = scenes.link("Still", None)
            band.stretcher.target.location.y = 4
    if how == "baked":
        stretcher.bake(tolerance=None)
    if not ours:
        stretcher.unregister()
    return mean_time(set_frame)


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
    "Pose a human with 4 tethers": ("Stretch To", partial(pose, characters.tethered_human)),
    "Pose a human with 4 rigs": ("Stretch To", partial(pose, characters.tethered_human, rig=True)),
    "Pose a human with 25 stretching bones": ("Stretch To", partial(pose, characters.strapped_human)),
    "Pose the same with 30 clips": ("Stretch To", partial(pose, characters.strapped_human, clips=30)),
    "Pose 500 keyed bones, 50 stretching": ("Stretch To", partial(pose, characters.crowd, 500, 50)),
    "Pose 100 bones with 30 clips, 10 stretching": ("Stretch To", partial(pose, characters.crowd, 100, 10, clips=30)),
    "Move one target among 100": ("Stretch To", move_one),
    "Add 100, updating after each": ("Stretch To", add_each),
    "Play 100 live": ("Stretch To", partial(play, 100)),
    "Scrub 100 live": ("Stretch To", partial(play, 100, stride=97)),
    **{
        f"Play 100 beside an idle {when} handler": ("Stretch To", partial(play, 100, handler=f"frame_change_{when}"))
        for when in ("pre", "post")
    },
    "Play 1,000": ("Stretch To", partial(play, 1000)),
    "Play 100 among 5,000": ("Stretch To", partial(play, 100, others=5000)),
    "Play 100 rigs": ("Stretch To", partial(play, 100, rig=True)),
    **{f"Play 100 {how}": ("no add-on", partial(play_idle, how)) for how in ("asleep", "still", "baked")},
    "Play 20 ropes": ("Spline IK", play_ropes),
    "Play 20 ropes from moving anchors": ("Spline IK", partial(play_ropes, carried=True)),
    "Scrub 20 ropes": ("Spline IK", partial(play_ropes, stride=97)),
    "Play 20 ropes with 3 guides and 2 handles": ("plain ropes", play_directed),
    "Simulate 1 rope": ("cloth", partial(simulate, 1)),
    "Simulate 20 ropes": ("cloth", partial(simulate, 20)),
    "Play 20 simulated ropes": ("still ropes", play_simulated),
    "Bake every frame": ("Bake Action", bake),
    "Bake beside a heavy mesh": ("Bake Action", partial(bake, heavy=True)),
    "Bake to 1 mm": ("Bake Action", partial(bake, tolerance=0.001, reach=0.5)),
}


def compare(name: str) -> str:
    peer, measure = ROWS[name]
    pairs = [(measure(ours=True), measure(ours=False)) for _ in range(ARGUMENTS.turns)]
    ours, theirs = (1000 * statistics.median(column) for column in zip(*pairs, strict=True))
    low, middle, high = (pick([a / b for a, b in pairs]) for pick in (min, statistics.median, max))
    note = f"; {NOTES[name]}" if name in NOTES else ""
    return f"{ours:.3f} ms, {peer} {theirs:.3f} ms: {middle:.3f} of its time ({low:.3f} to {high:.3f}){note}"


def peak_memory(work: Callable[[], object]) -> int:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def compared(base: tuple[float, int], larger: dict[str, tuple[float, int]], factor: int) -> str:
    return "; ".join(
        f"{factor} times the {what}: {seconds / base[0]:.1f} times the time, {peak / base[1]:.1f} times the memory"
        for what, (seconds, peak) in larger.items()
    )


def bake_growth() -> str:
    def cost(count: int, frames: int) -> tuple[float, int]:
        seconds = bake(ours=True, tolerance=0.001, count=count, frames=frames)
        scenes.tethers(count, frames, ours=True)
        return seconds, peak_memory(stretcher.bake)

    return compared(cost(30, 250), {"tethers": cost(300, 250), "frames": cost(30, 2500)}, 10)


def edit_growth() -> str:
    def cost(count: int) -> dict[str, float]:
        pairs, update = scenes.bare_bands(count, ours=True), bpy.context.view_layer.update
        found = {
            "adding": timed(lambda: ([scenes.stretch(*pair, 2.0, ours=True) for pair in pairs], update())),
            "a setting": timed(lambda: ([setattr(band.stretcher, "width_ratio", 0.5) for band, _ in pairs], update())),
        }
        check(1e-4, (7,))
        return found

    few, many = cost(100), cost(800)
    return "8 times the owners: " + "; ".join(
        f"{what} takes {many[what] / few[what]:.1f} times the time ({1000 * many[what]:.0f} ms)" for what in few
    )


def rope_growth() -> str:
    """Blender itself slows down once the scene outgrows the processor's cache, so the peer's growth is given too."""
    sizes = {"": (10, 16), "ropes": (40, 16), "segments": (10, 64)}
    turns = [
        {(what, ours): play_ropes(*size, ours=ours) for what, size in sizes.items() for ours in (True, False)}
        for _ in range(ARGUMENTS.turns)
    ]

    def growth(what: str, *, ours: bool) -> float:
        return statistics.median(turn[what, ours] / turn["", ours] for turn in turns)

    def memory(what: str) -> int:
        ropes.ropes(*sizes[what], ours=True)
        return peak_memory(lambda: [set_frame(count) for count in range(60)])

    return "; ".join(
        f"4 times the {what}: {growth(what, ours=True):.1f} times the time (Spline IK {growth(what, ours=False):.1f}),"
        f" {memory(what) / memory(''):.1f} times the memory"
        for what in ("ropes", "segments")
    )


def simulation_growth() -> str:
    def cost(segments: int, frames: int) -> tuple[float, int, int]:
        rope = dynamics.swinging(1, segments, frames)[0][0]
        return timed(stretcher.simulate), peak_memory(stretcher.simulate), len(rope.stretcher.simulation)

    base = cost(24, 250)
    return f"250 frames of 24 segments store {base[2] / 1000:.0f} kB; " + "; ".join(
        f"10 times the {what}: {seconds / base[0]:.1f} times the time, {peak / base[1]:.1f} the memory,"
        f" {size / base[2]:.1f} the size"
        for what, (seconds, peak, size) in {"frames": cost(24, 2500), "segments": cost(240, 250)}.items()
    )


def leak() -> str:
    scenes.tethers(20, 250, ours=True)
    marks = []
    for frames in (1000, 10_000):
        for count in range(frames):
            set_frame(count)
        marks.append((psutil.Process().memory_info().rss, sys.getallocatedblocks()))
    check(1e-4)
    (memory, blocks), (later_memory, later_blocks) = marks
    return f"10,000 frames add {(later_memory - memory) / 1024:.0f} kB and {later_blocks - blocks} Python blocks"


def main() -> None:
    output = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    print(f"Blender {bpy.app.version_string}, {os.cpu_count()} cores, median of {ARGUMENTS.turns} turns", file=output)
    jobs = {
        **{name: partial(compare, name) for name in ROWS},
        "Growth of a bake": bake_growth,
        "Growth of ropes": rope_growth,
        "Growth of a simulation": simulation_growth,
        "Growth of edits": edit_growth,
        "Leak": leak,
    }
    for name, job in jobs.items():
        if not ARGUMENTS.words or any(word.lower() in name.lower() for word in ARGUMENTS.words):
            print(f"{name}: {job()}", file=output, flush=True)
    os._exit(0)  # Blender 4.2 may crash on a normal exit.


if __name__ == "__main__":
    main()
