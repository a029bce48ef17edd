"""A script that runs one worker, and ends it when standard input closes.

    python guard.py COMMAND...

A worker that is stuck inside Blender cannot notice that its parent has gone, and a parent that was killed cannot
clean up. This small process between the two does both, the same way on every system.
"""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path


def _environment(scratch: Path) -> dict[str, str]:
    # BLENDER_USER_CONFIG and its kin would win over BLENDER_USER_RESOURCES.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("BLENDER_USER_")}
    profile = scratch / "profile"
    profile.mkdir()
    environment["BLENDER_USER_RESOURCES"] = str(profile)
    return environment | dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(scratch))


def _kill(worker: subprocess.Popen[bytes]) -> None:
    with suppress(OSError):
        if sys.platform == "win32":
            worker.kill()
        else:
            # The whole group, for a trusted script may have started programs of its own.
            os.killpg(worker.pid, signal.SIGKILL)


def _relay(worker: subprocess.Popen[bytes]) -> None:
    assert worker.stdin is not None
    with suppress(OSError):
        while data := os.read(0, 1 << 16):
            worker.stdin.write(data)
            worker.stdin.flush()
    _kill(worker)


def _run(command: list[str]) -> int:
    if sys.platform != "win32":
        import resource

        # A damaged file must not leave a core dump in the user's folder.
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    scratch = Path(tempfile.mkdtemp(prefix="stretcher-worker-"))
    try:
        worker = subprocess.Popen(command, stdin=subprocess.PIPE, env=_environment(scratch), start_new_session=True)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: _kill(worker))
        threading.Thread(target=_relay, args=(worker,), daemon=True).start()
        status = worker.wait()
        _kill(worker)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    if status < 0:
        return 128 - status  # A signal, as shells report one.
    return status - (1 << 32) if status >= 1 << 31 else status  # Windows gives unsigned codes, and takes signed ones.


if __name__ == "__main__":
    os._exit(_run(sys.argv[1:]))
