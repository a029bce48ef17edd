"""Make the README's picture and animation from the demo, in a real window. Needs Pillow."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
from build_extension import ROOT, build
from PIL import Image

STILL_FRAME = 32
VIEWPORT = (50, 240, 1040, 770)

with tempfile.TemporaryDirectory() as name:
    folder, window = Path(name), ROOT / "tools" / "window"
    subprocess.run([window / "run", build(folder), window / "film.py", folder], check=True)
    frames = [Image.fromarray(np.load(path)) for path in sorted(folder.glob("*.npy"))]

frames[STILL_FRAME - 1].save(ROOT / "docs" / "window.png", optimize=True)
small = [frame.crop(VIEWPORT).resize((660, 353), Image.Resampling.LANCZOS) for frame in frames]
palette = small[STILL_FRAME - 1].quantize(128, Image.Quantize.FASTOCTREE)
first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in small)
first.save(ROOT / "docs" / "demo.gif", save_all=True, append_images=rest, duration=40, loop=0, optimize=True)
