"""Play the demo in a real window, and save the screen's pixels on each frame into the given folder."""

import subprocess
import sys
from pathlib import Path

import bpy
import numpy as np
from driver import Steps, open_sidebar, press, run, screenshot, wait


def film(folder: Path) -> Steps:
    subprocess.run([bpy.app.binary_path, "-c", "stretcher", "demo", folder], check=True)
    yield from press("ESC")
    bpy.ops.wm.open_mainfile(filepath=str(folder / "demo.blend"))
    yield from wait(10)
    yield from open_sidebar()
    for frame in range(1, bpy.context.scene.frame_end + 1):
        bpy.context.scene.frame_set(frame)
        yield from wait(4)
        np.save(folder / f"{frame:03}.npy", screenshot())


run(film(Path(sys.argv[-2])))
