"""Tasks for worker processes. A file's name says how it behaves."""

import ctypes
import itertools
import os
import sys
import tempfile
import time

_hoard = []
_poisoned = []


def act(path, argument):
    """Return the worker's process id, the path and the argument, unless the name asks for trouble."""
    import bpy

    print("chatter from Python", flush=True)
    os.write(1, b"chatter from C\n")
    os.write(2, b"chatter on the log\n")
    match path.stem:
        case "crash":
            ctypes.string_at(0)
        case "poison":
            _poisoned.append(path)
        case "victim" if _poisoned:
            os.abort()
        case "stall":
            path.with_suffix(".part").write_text(str(os.getpid()))
            path.with_suffix(".part").replace(path.with_suffix(".pid"))
            # This loop is in C and keeps the interpreter's lock, so no thread of the worker can end it.
            any(itertools.repeat(False))
        case "gate":
            (path.parent / f"{os.getpid()}.waiting").touch()
            while not path.with_suffix(".open").exists():
                time.sleep(0.02)
        case "raise":
            raise KeyError("lost")
        case "exit":
            sys.exit(3)
        case "unpicklable":
            return lambda: None
        case "read":
            return sys.stdin.read()
        case "hoard":
            _hoard.append(b"x" * (400 << 20))
        case "folders":
            return tempfile.mkdtemp(), bpy.utils.resource_path("USER")
        case "real":
            bpy.ops.wm.open_mainfile(filepath=str(path))
            return sorted(bpy.data.objects.keys())
    return os.getpid(), path, argument


def __getattr__(name):
    """Asking for the task `refuse` fails as a module does that will not load in this Blender."""
    if name == "refuse":
        from stretcher.stretcher_addon.core.errors import StretcherError

        raise StretcherError("This Blender is too old.")
    raise AttributeError(name)
