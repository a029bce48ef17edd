"""Playing glTF files in real three.js and real Godot, with the runtimes as `stretcher runtime` copies them.

A run is a file, the nodes to watch, and steps. A node is a name, or names from above it with "/" between.

    ("frames", count)                   let frames pass at 60 a second, and look after each
    ("play", clip, fade)                start a clip, fading in over some seconds
    ("seek", clip, seconds)             look at each of these times
    ("place", node, position)           move a node, made if need be
    ("carry", position, yaw, size)      move the whole scene
    ("destroy", node)
    ("by_hand", node)                   give it a tether in the game's mode
    ("to_keys", node)                   leave its tether to the animation
    ("tell", node, method, arguments)   call a method of its tether. Text stands for a node.
    ("set_to", node, setting, value)    change a setting of its tether
"""

import json
import os
import shutil
import subprocess
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

from stretcher.stretcher_addon.export.engines.runtimes import copy_runtime
from support import three

ROOT = Path(__file__).resolve().parents[2]
SCRIPTS = ROOT / "tests" / "engines"
Y_UP = np.array([[1.0, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]])
PLUGIN_ON = '[editor_plugins]\nenabled=PackedStringArray("res://addons/stretcher/plugin.cfg")\n'


class Run(NamedTuple):
    path: Path
    watch: list
    steps: list


class Seen(NamedTuple):
    worlds: dict
    """Each watched node's world matrices in the file's axes, shape (T, 4, 4)."""
    problems: list
    keys: int | None
    """How many keys Godot holds."""


class Three:
    def __init__(self, folder):
        self.folder, self.log = folder, ""
        three._install()
        copy_runtime("three", folder)
        shutil.copy(SCRIPTS / "play.js", folder)
        (folder / "package.json").write_text('{"type": "module"}')
        (folder / "node_modules").symlink_to(three.SCRIPTS / "node_modules")

    def node(self, *arguments, text=""):
        done = _run([three._program("node"), *arguments], cwd=self.folder, input=text)
        self.log = done.stderr
        return done.stdout

    def inspect(self, name, code):
        """Run code that has `THREE` and a file as `gltf`, and return the JSON that it prints."""
        start = f"""
import {{ readFileSync }} from "node:fs";
import * as THREE from "three";
import {{ GLTFLoader }} from "three/addons/loaders/GLTFLoader.js";
globalThis.self ??= globalThis;
const gltf = await new GLTFLoader().parseAsync(new Uint8Array(readFileSync({json.dumps(name)})).buffer, "");
"""
        return json.loads(self.node("--input-type=module", text=start + code))

    def play(self, *runs):
        requests = [run._replace(path=str(run.path))._asdict() for run in runs]
        return list(map(_seen, runs, json.loads(self.node("play.js", text=json.dumps(requests)))))


class Godot:
    """A project. Files in its folder go through the editor's import. Others are loaded while the game runs."""

    def __init__(self, folder, settings=PLUGIN_ON):
        self.folder, self.log, self._program = folder, "", godot_program()
        copy_runtime("godot", folder)
        if not (folder / "project.godot").exists():
            (folder / "project.godot").write_text(f"config_version=5\n{settings}")

    def godot(self, *arguments):
        done = _run([self._program, "--headless", "--path", self.folder, *arguments])
        self.log = done.stdout + done.stderr
        assert "SCRIPT ERROR" not in self.log, self.log
        return done.stdout

    def script(self, text, frames=100_000):
        """A script that fails never quits, so the frames are limited."""
        (self.folder / "script.gd").write_text(text)
        return self.godot("--fixed-fps", "60", "--quit-after", str(frames), "-s", "script.gd")

    def draw(self, path, frames, *steps):
        """Run tests/engines/draw.gd in a window. Give each mesh's vertices on each frame, in Blender's axes."""
        self.godot("--import")
        shutil.copy(SCRIPTS / "draw.gd", self.folder)
        (self.folder / "runs.json").write_text(
            json.dumps({"path": f"res://{path.name}", "frames": frames, "steps": steps})
        )
        options = "--rendering-driver opengl3 --audio-driver Dummy --resolution 64x64 --fixed-fps 60 --quit-after 9999"
        with _screen() as display:
            done = _run(
                [self._program, "--path", self.folder, *options.split(), "-s", "draw.gd"], env=os.environ | display
            )
        self.imported, self.log = self.log, done.stdout + done.stderr
        assert "ERROR" not in self.log, self.log
        seen = json.loads((self.folder / "seen.json").read_text())
        return {name: np.reshape(rows, (frames, -1, 3)) @ Y_UP[:3, :3] for name, rows in seen.items()}

    def play(self, *runs):
        paths = [f"res://{run.path.name}" if run.path.parent == self.folder else str(run.path) for run in runs]
        if any(path.startswith("res://") for path in paths):
            self.godot("--import")
        requests = [run._replace(path=path)._asdict() for run, path in zip(runs, paths, strict=True)]
        (self.folder / "runs.json").write_text(json.dumps(requests))
        self.script((SCRIPTS / "play.gd").read_text())
        assert "ERROR" not in self.log, self.log
        return list(map(_seen, runs, json.loads((self.folder / "seen.json").read_text())))


ENGINES = {"three": Three, "godot": Godot}


def godot_program():
    if os.environ.get("STRETCHER_SKIP_GODOT"):
        pytest.skip("STRETCHER_SKIP_GODOT is set")
    program, problem = _find_godot()
    if problem:
        stop = pytest.fail if os.environ.get("STRETCHER_REQUIRE_ALL") else pytest.skip
        stop(f"Godot 4 cannot be had: {problem}. Set STRETCHER_GODOT to its program.")
    return program


@cache
def _find_godot():
    program = os.environ.get("STRETCHER_GODOT") or str(ROOT / "tools" / "godot")
    try:
        done = subprocess.run([program, "--headless", "--version"], capture_output=True, text=True, timeout=900)
    except (OSError, subprocess.TimeoutExpired) as error:
        return program, str(error)
    return program, "" if done.stdout.startswith("4.") else (done.stderr + done.stdout).strip() or "it does not start"


@contextmanager
def _screen():
    if not shutil.which("Xvfb"):
        (pytest.fail if os.environ.get("STRETCHER_REQUIRE_ALL") else pytest.skip)("Xvfb is needed to draw in Godot.")
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            yield {"DISPLAY": f":{server.stdout.readline().strip()}", "WAYLAND_DISPLAY": ""}
        finally:
            server.terminate()


def _run(command, **options):
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def _seen(run, answer):
    columns = np.array(answer["frames"], dtype=float).reshape(len(answer["frames"]), len(run.watch), 4, 3)
    worlds = np.tile(np.eye(4), (*columns.shape[:2], 1, 1))
    worlds[:, :, :3] = columns.swapaxes(2, 3)
    return Seen(dict(zip(run.watch, worlds.swapaxes(0, 1), strict=True)), answer["problems"], answer.get("keys"))
