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


def readings(folder: Path, ends: list[str], seconds: list[float]) -> Iterator[tuple[str, Seen]]:
    for name in ("keys", "live", "three"):
        (folder / name).mkdir()
    plain, fitted = folder / "keys" / "plain.glb", folder / "keys" / "fitted.glb"
    stretcher.export(plain, from_zero=True)
    result = stretcher.export(fitted, engine="godot")
    print(f"ok: {result.ok}. Worst error: {result.max_error:.2g}.", *result.warnings)

    def run(path: Path) -> Run:
        return Run(path, ends, [("seek", "Scene", seconds)])

    keys = Godot(folder / "keys", settings="").play(run(plain), run(fitted))
    yield from zip(("Godot, default import", "Godot, `--engine godot`"), keys, strict=True)
    live = Path(shutil.copy(plain, folder / "live"))
    yield "Godot, default import, with the plugin", Godot(live.parent).play(run(live))[0]
    three = Three(folder / "three")
    to_keys = [("to_keys", name) for name in ("Left Band", "Leash", "Frog/Tongue")]
    yield "three.js, keys", three.play(Run(plain, ends, to_keys + run(plain).steps))[0]
    yield "three.js, with the module", three.play(run(plain))[0]
    for flags in ("", "-af 0 -ar 16 -as 24 -at 24", "-ke"):
        packed = folder / "packed.glb"
        subprocess.run([*GLTFPACK, *flags.split(), "-i", plain, "-o", packed], check=True, stdout=subprocess.DEVNULL)
        yield f"three.js, `{f'gltfpack -kn -noq {flags}'.strip()}`", three.play(run(packed))[0]


def main() -> None:
    stretcher.register()
    scene = build()
    band = max(corner[0] for corner in scene.objects["Left Band"].bound_box)
    pairs = [("Left Band", (band, 0, 0), "Pouch"), ("Leash/Tip", (0, 0, 0), "Dog/Neck")]
    pairs.append(("Frog/Tongue", (0, 0.5, 0), "Tongue Tip"))
    seconds = np.linspace(0, (scene.frame_end - scene.frame_start) / scene.render.fps, TIMES, endpoint=False)
    with tempfile.TemporaryDirectory() as folder:
        for label, seen in readings(Path(folder), [name for pair in pairs for name in pair[::2]], seconds.tolist()):
            gaps = [seen.worlds[owner] @ (*tip, 1) - seen.worlds[target][:, :, 3] for owner, tip, target in pairs]
            cells = [f"{1000 * np.linalg.norm(gap, axis=1).max():.3f}" for gap in gaps]
            print("|", " | ".join([label, *cells, f"{seen.keys:,}" if seen.keys else ""]), "|")


if __name__ == "__main__":
    main()
    sys.stdout.flush()
    os._exit(0)  # Blender 4.2 crashes while Python shuts down.
