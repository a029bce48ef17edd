"""Two readers of glTF that are not ours, run under Node: three.js and Khronos's validator."""

import json
import os
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pytest

SCRIPTS = Path(__file__).resolve().parent.parent / "node"
_Z_UP = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])


def play(path, names, *, clip=None, fps=60):
    """Play a clip, by default the first, from 0 to its end.

    Gives the seconds, shape (T,), and each named node's world matrices in glTF's own axes, shape (T, 4, 4).
    """
    answer = _ask("play.js", path, names=list(names), clip=clip, fps=fps)
    matrices = [np.array(columns, dtype=float).reshape(-1, 4, 4).swapaxes(1, 2) for columns in answer["matrices"]]
    return np.array(answer["seconds"], dtype=float), dict(zip(names, matrices, strict=True))


def clips(path):
    """Return each clip's duration by its name. three.js counts from 0, wherever the first key is."""
    return _ask("play.js", path)


def draw(path, clips):
    """Draw clips, given as (name, seconds). None names the first.

    Gives for each its duration and, at each time, every mesh as (name, vertices in Blender's axes).
    """
    process = _drawer()
    print(json.dumps({"path": str(Path(path).resolve()), "clips": clips}), file=process.stdin, flush=True)
    answer = json.loads(process.stdout.readline())
    if "error" in answer:
        pytest.fail(f"three.js cannot draw {path}: {answer['error']}")
    return [
        (clip["duration"], [[(name, np.array(points, float) @ _Z_UP) for name, points in at] for at in clip["frames"]])
        for clip in answer["clips"]
    ]


@cache
def _drawer():
    """One process draws every file. It ends when this one closes its input."""
    node = _program("node")
    _install()
    pipe = subprocess.PIPE
    return subprocess.Popen([node, SCRIPTS / "draw.js"], cwd=SCRIPTS, stdin=pipe, stdout=pipe, encoding="utf-8")


def validate(path):
    """List the validator's errors. Warnings are left out."""
    return _ask("validate.js", path)


def _ask(script, path, **request):
    node = _program("node")
    _install()
    return json.loads(
        _run([node, SCRIPTS / script], SCRIPTS, json.dumps({"path": str(Path(path).resolve()), **request}))
    )


def _program(name):
    found = shutil.which(name)
    if found is None:
        stop = pytest.fail if os.environ.get("STRETCHER_REQUIRE_ALL") else pytest.skip
        stop(f"{name} is not on PATH: install Node 20 or later")
    return found


def _run(command, folder, text=""):
    done = subprocess.run(command, cwd=folder, input=text, capture_output=True, encoding="utf-8", timeout=300)
    if done.returncode != 0:
        pytest.fail(f"{command[1]} failed:\n{done.stderr}")
    return done.stdout


def _install():
    """Install on the side and then rename, so that parallel workers never see half a folder."""
    modules = SCRIPTS / "node_modules"
    if modules.is_dir():
        return
    npm = _program("npm")
    with tempfile.TemporaryDirectory(dir=SCRIPTS, prefix=".", suffix="_cache") as folder:
        for name in ("package.json", "package-lock.json"):
            shutil.copy(SCRIPTS / name, folder)
        _run([npm, "ci", "--ignore-scripts", "--no-audit", "--no-fund"], folder)
        try:
            (Path(folder) / "node_modules").rename(modules)
        except OSError:
            if not modules.is_dir():
                raise
