"""Time the Godot and three.js runtimes on 100 instances, beside the same tethers played as keys.

python tools/benchmark/runtimes.py [TURNS]
"""

import json
import os
import shutil
import statistics
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import bpy

import stretcher

HERE = Path(__file__).parent
sys.path.append(str(HERE.parents[1] / "tests"))
from support.engines import Godot, Three  # noqa: E402
from support.scenes import band, empty, mover  # noqa: E402

RUNS = {
    "nothing": ("keys", False, False),
    "keys": ("keys", False, True),
    "live": ("bare", True, True),
    "live over keys": ("keys", True, True),
    "at rest": ("keys", True, False),
}
"""The file, whether the runtime is on, and whether the clip plays. The first is taken off the others."""


def write(folder: Path, kind: str) -> None:
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    stretcher.register()
    target = mover(keys={1: (2, 0, 0.5), 24: (3.5, 1, 0.5), 48: (1, 2.5, 0.5), 72: (2, 0, 0.5)})
    if kind == "rope":
        stretcher.add_rope(empty("Hand", (0, 0, 1.2)), target, length=4, segments=24)
    else:
        band(target)
    for name in ("keys", "bare"):
        stretcher.export(
            folder / f"{kind}-{name}.glb", frames=(1, 72), from_zero=True, keys=name == "keys", engine="none"
        )


def in_godot(folder: Path) -> list[dict[str, float]]:
    godot = Godot(folder, settings="")
    godot.godot("--import")
    godot.script((HERE / "runtimes.gd").read_text())
    return json.loads((folder / "seen.json").read_text())


def in_three(folder: Path) -> list[dict[str, float]]:
    three = Three(folder)
    shutil.copy(HERE / "runtimes.js", folder)
    # The young heap is so large that nothing is collected during a run, and its growth is what was allocated.
    return json.loads(
        three.node("--expose-gc", "--min-semi-space-size=512", "--max-semi-space-size=512", "runtimes.js")
    )


def lines(scratch: Path, turns: int) -> Iterator[str]:
    for engine, play, unit in (("Godot", in_godot, "objects"), ("three.js", in_three, "bytes")):
        for kind in ("straight", "rope"):
            (folder := scratch / f"{engine}-{kind}").mkdir()
            write(folder, kind)
            runs = [{"file": f"{kind}-{file}.glb", "live": live, "plays": plays} for file, live, plays in RUNS.values()]
            (folder / "runs.json").write_text(json.dumps(runs * turns))
            seen = play(folder)
            if not all(
                item["gap"] < (1e-4 if run["live"] else 0.02) for run, item in zip(runs * turns, seen, strict=True)
            ):
                sys.exit(f"A {kind} tether in {engine} is off its target, so the timing means nothing.")
            ms, made = (
                {
                    name: statistics.median(item[what] for item in seen[row :: len(RUNS)])
                    for row, name in enumerate(RUNS)
                }
                for what in ("ms", "made")
            )
            own = {name: value - ms["nothing"] for name, value in ms.items()}
            yield (
                f"{engine}, {kind}: keys {own['keys']:.2f} ms; live {own['live'] / own['keys']:.1f} times that, and "
                f"{own['live over keys'] / own['keys']:.1f} over its keys; at rest {own['at rest'] / own['live']:.2f} "
                f"of live. New {unit} for each tether and frame: {made['keys']:.0f} for keys, {made['live']:.0f} live, "
                f"{made['at rest']:.0f} at rest"
            )


if __name__ == "__main__":
    output = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    with tempfile.TemporaryDirectory() as scratch:
        for line in lines(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 5):
            print(line, file=output, flush=True)
    os._exit(0)  # Blender 4.2 may crash on a normal exit.
