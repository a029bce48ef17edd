"""Print the table in docs/engines.md: the demo's worst gaps from tip to target, in real Godot and three.js.

PYTHONPATH=tests python tools/measure_engines.py

It needs the "test" extra, and takes gltfpack from npm.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import stretcher
from stretcher.stretcher_addon.demo.stage import build
from support.engines import Godot, Run, Seen, Three

GLTFPACK = ["npx", "--yes", "gltfpack@1.3.0", "-kn", "-noq"]
TIMES = 1000
TARGETS = ["Pouch", "Dog/Neck", "Frog Tongue Tip"]
OWNERS = ["Left Band", "Leash", "Frog/Tongue"]
ENDS = ["Left Band", "Leash/Tip", "Frog/Tongue"]
END_JOINTS = ["Left Band Tip", "Leash/Tip", "Frog/Tongue Tip"]


def readings(folder: Path, seconds: list[float]) -> Iterator[tuple[str, Seen]]:
    for name in ("keys", "live", "three"):
        (folder / name).mkdir()
    plain, ours, fbx = (folder / "keys" / name for name in ("plain.glb", "ours.glb", "ours.fbx"))
    for path, engine in ((plain, "none"), (ours, "godot"), (fbx, "godot")):
        result = stretcher.export(path, engine=engine, from_zero=True)
        print(f"{path.name}: ok is {result.ok}, error {result.max_error:.2g}, stray {result.stray}.", *result.warnings)
    print(*(line for line in Path(f"{ours}.import").read_text().splitlines() if "fps" in line))
    bare = Path(shutil.copy(ours, ours.with_name("bare.glb")))

    def run(path: Path, *first: tuple[str, str]) -> Run:
        return Run(
            path, [*(END_JOINTS if path in (ours, bare) else ENDS), *TARGETS], [*first, ("seek", "Scene", seconds)]
        )

    keys = Godot(folder / "keys", settings="").play(run(ours), run(bare), run(plain), run(fbx))
    labels = "as exported", "without its .import file", "`--engine none`", "FBX"
    yield from zip((f"Godot, {label}" for label in labels), keys, strict=True)
    live = Path(shutil.copy(plain, folder / "live"))
    yield "Godot, with the plugin", Godot(live.parent).play(run(live))[0]
    three = Three(folder / "three")
    yield "three.js, keys", three.play(run(plain, *(("to_keys", name) for name in OWNERS)))[0]
    yield "three.js, with the module", three.play(run(plain))[0]
    for flags in ("", "-af 0 -ar 16 -as 24 -at 24", "-ke"):
        packed = folder / "packed.glb"
        subprocess.run([*GLTFPACK, *flags.split(), "-i", plain, "-o", packed], check=True, stdout=subprocess.DEVNULL)
        yield f"three.js, `{f'gltfpack -kn -noq {flags}'.strip()}`", three.play(run(packed))[0]


def main() -> None:
    stretcher.register()
    scene = build()
    stretcher.clear_simulation(scene.objects["Leash"])  # A runtime would leave it to its keys.
    band = max(corner[0] for corner in scene.objects["Left Band"].bound_box)
    tips = {"Left Band": (band, 0, 0, 1), "Frog/Tongue": (0, 0.5, 0, 1)}
    seconds = np.linspace(0, (scene.frame_end - scene.frame_start) / scene.render.fps, TIMES, endpoint=False)
    is_out = (seconds > 29 / 24 + 1 / 30) & (seconds < 33 / 24 - 1 / 30)  # While the tongue holds the fly.
    with tempfile.TemporaryDirectory() as folder:
        for label, seen in readings(Path(folder), seconds.tolist()):
            points = [worlds @ tips.get(name, (0, 0, 0, 1)) for name, worlds in seen.worlds.items()]
            gaps = np.linalg.norm(np.subtract(points[:3], points[3:]), axis=2)
            cells = [f"{1000 * gap.max():.3f}" for gap in (gaps[0], gaps[1], gaps[2][is_out])]
            print("|", " | ".join([label, *cells, f"{seen.keys:,}" if seen.keys else ""]), "|")


if __name__ == "__main__":
    main()
    sys.stdout.flush()
    os._exit(0)  # Blender 4.2 crashes while Python shuts down.
