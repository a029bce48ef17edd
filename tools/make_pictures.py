"""Make the README's and the manual's pictures, in a real window. Needs Pillow."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
from build_extension import ROOT, build
from PIL import Image

STILL_FRAME = 32
VIEWPORT = (50, 240, 1040, 770)
WIDEST = 1320


def taken_by(script: str) -> dict[str, Image.Image]:
    with tempfile.TemporaryDirectory() as name:
        folder, window = Path(name), ROOT / "tools" / "window"
        subprocess.run([window / "run", build(folder), window / script, folder], check=True)
        return {path.stem: Image.fromarray(np.load(path)) for path in sorted(folder.glob("*.npy"))}


(ROOT / "docs" / "pictures").mkdir(exist_ok=True)
for title, picture in taken_by("pictures.py").items():
    picture.thumbnail((WIDEST, WIDEST), Image.Resampling.LANCZOS)
    picture.quantize(128, Image.Quantize.FASTOCTREE).save(ROOT / "docs" / "pictures" / f"{title}.png", optimize=True)

frames = list(taken_by("film.py").values())
frames[STILL_FRAME - 1].save(ROOT / "docs" / "window.png", optimize=True)
small = [frame.crop(VIEWPORT).resize((660, 353), Image.Resampling.LANCZOS) for frame in frames]
palette = small[STILL_FRAME - 1].quantize(128, Image.Quantize.FASTOCTREE)
first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in small)
first.save(ROOT / "docs" / "demo.gif", save_all=True, append_images=rest, duration=40, loop=0, optimize=True)
