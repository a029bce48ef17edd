"""Time dragging and redrawing 100 tethers in a real window, beside Stretch To."""

import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import bpy
from bl_ext.user_default import stretcher
from driver import Steps, press, run, view3d, wait, window

sys.modules["stretcher"] = stretcher
sys.path.append(str(Path(__file__).parents[1] / "benchmark"))
import scenes  # noqa: E402


def milliseconds(work: Callable[[], object], times_over: int = 40) -> float:
    area, region = view3d()
    times = []
    with bpy.context.temp_override(window=window(), area=area, region=region):
        for _ in range(times_over):
            start = time.perf_counter()
            work()
            times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def redraw() -> None:
    bpy.ops.wm.redraw_timer(type="DRAW", iterations=1)


def redraw_time(*, overlay: bool) -> float:
    bpy.context.scene.stretcher.show_overlay = overlay
    return milliseconds(redraw, 1)


def drag() -> None:
    bpy.ops.transform.translate(value=(0.01, 0, 0))
    bpy.context.view_layer.update()


def measure() -> Steps:
    yield from press("ESC")
    for ours in (True, False):
        scenes.tethers(100, 250, ours=ours)
        yield from wait(10)
        yield from press("HOME")
        yield from wait(20)
        figures = {"redraw": milliseconds(redraw)}
        if ours:
            costs = [redraw_time(overlay=True) - redraw_time(overlay=False) for _ in range(40)]
            figures["of which the overlay"] = statistics.median(costs)
        for count in (1, 100):
            bpy.data.objects["Bones"].select_set(False)
            for _band, target in scenes.PAIRS[:count]:
                target.id_data.select_set(True)
            figures[f"move {count}"] = milliseconds(drag)
        print("Stretcher:" if ours else "Stretch To:", *(f"{name} {ms:.1f} ms;" for name, ms in figures.items()))
    stretcher.register()


run(measure())
