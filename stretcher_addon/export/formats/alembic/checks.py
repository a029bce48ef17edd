"""Finds damage in an Alembic file before Blender's importer does, since the importer can abort the process."""

import mmap
import os
import struct
import subprocess
import sys
from pathlib import Path

import bpy

from ...playback.damage import Unplayable, require

DATA_BIT = 1 << 63
_SECONDS, _SECONDS_A_BYTE = 60.0, 1e-6
_STARTED, _SURVIVED = b"<started>", b"<survived>"
_REHEARSAL = f"""
import os, bpy
bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
os.write(1, {_STARTED!r})
try:
    bpy.ops.wm.alembic_import(
        filepath=os.environ["STRETCHER_ALEMBIC"], as_background_job=False, always_add_cache_reader=True
    )
    scene = bpy.context.scene
    for steps in (20, 500):
        for step in range(steps + 1):
            frame = scene.frame_start + (scene.frame_end - scene.frame_start) * step / steps
            scene.frame_set(int(frame // 1), subframe=frame % 1)
        for thing in scene.objects:
            thing.modifiers.clear()
    os.write(1, {_SURVIVED!r})
finally:
    os._exit(0)
"""


def check(path: Path, *, fresh: bool) -> None:
    _walk(path)
    if not fresh:
        _rehearse(path)


def _walk(path: Path) -> None:
    """Follow every offset. This finds a file that was cut short without starting another Blender."""
    with path.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as content:
        require(content[:5] == b"Ogawa", "it is not an Alembic file in the Ogawa format")
        require(content[5] == 0xFF, "it was never finished")
        waiting, seen = [struct.unpack_from("<Q", content, 8)[0]], {0, DATA_BIT}
        while waiting:
            entry = waiting.pop()
            if entry in seen:
                continue
            seen.add(entry)
            start, is_data = entry % DATA_BIT + 8, entry >= DATA_BIT
            require(start <= len(content), "it is cut short")
            (count,) = struct.unpack_from("<Q", content, start - 8)
            require(start + count * (1 if is_data else 8) <= len(content), "it is cut short")
            if not is_data:
                members = struct.unpack_from(f"<{count}Q", content, start)
                # A group is written after its members, so this also rules out cycles.
                require(all(member % DATA_BIT < entry for member in members), "a group holds a bad offset")
                waiting += members


def _rehearse(path: Path) -> None:
    """Import and play the file in a process whose crash costs nobody their work."""
    if bpy.app.binary_path:
        command = [bpy.app.binary_path, "--background", "--factory-startup", "--python-expr", _REHEARSAL]
    else:
        command = [sys.executable, "-P", "-c", _REHEARSAL]
    try:
        output = subprocess.run(
            command,
            env=os.environ | {"STRETCHER_ALEMBIC": str(path.absolute())},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_SECONDS + _SECONDS_A_BYTE * path.stat().st_size,
        ).stdout
    except subprocess.TimeoutExpired:
        raise Unplayable("it stalls Blender's importer") from None
    except OSError:
        # A Blender that cannot start a copy of itself says nothing about the file.
        return
    require(_SURVIVED in output or _STARTED not in output, "it is damaged, and Blender's importer fails on it")
