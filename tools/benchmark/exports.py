"""Measure exports: their time beside Blender's own glTF exporter, their memory, and their keys.

python tools/benchmark/exports.py [WORD...]
"""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import bpy
import numpy as np
import psutil
import scenes

import stretcher
from stretcher.stretcher_addon.export.formats.gltf.data import Document

sys.path.append(str(Path(__file__).parents[2] / "tests"))
from support.human import human
from support.scenes import curves, empty, mover

TURNS = 3


def timed(work: Callable[[], Any]) -> float:
    start, result = time.process_time(), work()
    if not getattr(result, "ok", True):
        sys.exit(f"It is not ok, so the timing means nothing: {[str(row) for row in result.rows if row.cause]}")
    return time.process_time() - start


def walk(frames: int) -> tuple[Any, Any]:
    """Replace the open file with a hand, and a dog that goes round every 72 frames, up to 4 m from it."""
    scenes.empty_file()
    stretcher.register()
    bpy.context.scene.frame_end = frames
    places = (2, 0, 0.5), (3.9, 1, 0.5), (1, 2.5, 0.5)
    dog = mover("Dog", {max(24 * step, 1): places[step % 3] for step in range(frames // 24 + 2)})
    return empty("Hand", (0, 0, 1.2)), dog


def leash_keys(path: Path) -> str:
    stretcher.add_rope(*walk(72), length=4, segments=24, use_floor=True)
    result, document = stretcher.export(path), Document(path).json
    keys = sum(document["accessors"][item["input"]]["count"] for item in document["animations"][0]["samplers"])
    return f"{keys:,} keys, {path.stat().st_size / 1000:.0f} kB, worst error {1000 * result.max_error:.2f} mm"


def leash_on_a_human(_path: Path) -> str:
    hand = human().pose.bones["DEF-hand.L"]
    stretcher.register()
    for curve in curves(hand.id_data):
        curve.modifiers.new("CYCLES").mode_after = "MIRROR"
    stretcher.add_rope(hand, empty("Dog", (1.5, -1, 0.4)), length=2.4, segments=24)
    results = []
    seconds = timed(lambda: results.append(stretcher.bake(frames=(1, 140))) or results[0])
    return f"{results[0].rows[0].keys:,} keys in {seconds:.1f} s, worst error {1000 * results[0].max_error:.2f} mm"


def chain(frames: int, links: int, path: Path) -> str:
    stretcher.add_rope(*walk(24), length=4, segments=2)
    stretcher.export(path, force=True)  # What is imported on first use does not count.
    ends = walk(frames)
    bpy.ops.mesh.primitive_torus_add(
        major_segments=12, minor_segments=6, major_radius=2.5 / links, minor_radius=0.5 / links
    )
    chain = stretcher.add_rope(*ends, length=4, segments=links, mesh=bpy.context.object, repeat=True)
    joints, before = len(chain.pose.bones) - 1, psutil.Process().memory_info().rss
    seconds = timed(partial(stretcher.export, path, force=True))
    added = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 - before
    size = path.stat().st_size
    return f"{joints} links, {frames} frames: {seconds:.1f} s, {added / 1e6:.0f} MB more, a file of {size / 1e6:.1f} MB"


def character(actions: int) -> None:
    """Replace the open file with a skinned armature of 24 bones on a leash, and actions of 30 frames for them all."""
    scenes.empty_file()
    stretcher.register()
    bpy.ops.object.armature_add(enter_editmode=True)
    rig, random = bpy.context.object, np.random.default_rng(1)
    bones = [*rig.data.edit_bones]
    for index in range(1, 24):
        bones.append(bone := rig.data.edit_bones.new(f"Bone {index}"))
        bone.parent = bones[index - 1 if index % 6 != 1 else 0]
        bone.head, bone.tail = bone.parent.tail, np.add(bone.parent.tail, random.uniform(-0.15, 0.15, 3))
    bpy.ops.object.mode_set(mode="OBJECT")
    bpy.ops.mesh.primitive_uv_sphere_add(radius=0.5, location=(0, 0, 1))
    body = bpy.context.object
    body.parent = body.modifiers.new("Skin", "ARMATURE").object = rig
    for index, bone in enumerate(rig.pose.bones):
        body.vertex_groups.new(name=bone.name).add(list(range(index, len(body.data.vertices), 24)), 1.0, "REPLACE")
    data = rig.animation_data_create()
    for number in range(actions):
        for bone in rig.pose.bones:
            for frame in (1, 10, 20, 30):
                bone.rotation_quaternion = 1.0, *random.uniform(-0.08, 0.08, 3)
                bone.keyframe_insert("rotation_quaternion", frame=frame)
        data.action.name = f"Move {number}"
        track = data.nla_tracks.new()
        track.strips.new(data.action.name, 1, data.action)
        track.mute, data.action = True, None
    stretcher.add_rope(empty("Post", (2, 0, 1)), rig.pose.bones[4], length=3, segments=24)


def actions_time(actions: int, path: Path) -> str:
    pairs = []
    for _ in range(TURNS if actions < 50 else 1):
        character(actions)
        ours = timed(partial(stretcher.export, path, clips="actions", force=True))
        stretcher.unregister()
        pairs.append((ours, timed(partial(bpy.ops.export_scene.gltf, filepath=str(path)))))
    ours, theirs = map(statistics.median, zip(*pairs, strict=True))
    return f"{ours:.2f} s, Blender's exporter {theirs:.2f} s: {ours / theirs:.1f} times its time"


ROWS: dict[str, Callable[[Path], str]] = {
    "A leash": leash_keys,
    "A leash on a human, baked": leash_on_a_human,
    "A chain": partial(chain, 250, 32),
    "A chain, 10 times the frames": partial(chain, 2500, 32),
    "A chain, 8 times the links": partial(chain, 250, 256),
    "9 actions": partial(actions_time, 9),
    "90 actions": partial(actions_time, 90),
}


def main() -> None:
    """A process remembers its peak memory, so each row gets a new one."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("words", nargs="*", help="run only the rows whose names hold one of these")
    parser.add_argument("--row", choices=ROWS, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.row:
        output = os.fdopen(os.dup(1), "w")
        os.dup2(2, 1)
        with tempfile.TemporaryDirectory() as scratch:
            print(f"{arguments.row}: {ROWS[arguments.row](Path(scratch, 'a.glb'))}", file=output, flush=True)
        return
    for name in ROWS:
        if not arguments.words or any(word.lower() in name.lower() for word in arguments.words):
            subprocess.run([sys.executable, __file__, "--row", name], check=True, env=os.environ)


if __name__ == "__main__":
    main()
    os._exit(0)  # Blender 4.2 may crash on a normal exit.
