"""Check a generated library with planted faults, beside starting Blender once for each file.

python tools/benchmark/library.py [FILES]
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

sys.path.append(str(Path(__file__).parents[2] / "tests"))
from support.faults import blamed, write_library

PEER_FILES = 20
"""The peer costs the same for each file, so it is timed on a few."""
OPEN_ONLY = """import bpy, os, sys
try: bpy.ops.wm.open_mainfile(filepath=sys.argv[1])
finally: os._exit(0)"""


def check(folder: Path, planted: dict[str, list[str]], jobs: int) -> tuple[float, float]:
    """Return the seconds, and the most megabytes that all processes held at once."""
    report = folder / "report.json"
    line = [sys.executable, "-m", "stretcher", "check", folder, "--format", "json", "-o", report, "--jobs", str(jobs)]
    start, peak, process = time.perf_counter(), 0, psutil.Popen(line, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(item.memory_info().rss for item in (process, *process.children(recursive=True))))
        time.sleep(0.1)
    seconds = time.perf_counter() - start
    if blamed(json.loads(report.read_text())) != planted:
        sys.exit("The report differs from the planted faults.")
    return seconds, peak / 2**20


def main(count: int, small: Path, large: Path) -> list[str]:
    planted = write_library(small, count)
    copies = {f"{copy}-{name}": rules for copy in range(10) for name, rules in planted.items()}
    shutil.copytree(small, large, ignore=shutil.ignore_patterns("*.blend"))
    for name in copies:
        shutil.copy(small / name.partition("-")[2], large / name)
    start = time.perf_counter()
    for name in (sample := list(planted)[:PEER_FILES]):
        subprocess.run([sys.executable, "-c", OPEN_ONLY, small / name], capture_output=True, check=False)
    peer = (time.perf_counter() - start) * count / len(sample)
    cores = os.cpu_count() or 1
    alone, base, tenfold = check(small, planted, 1), check(small, planted, cores), check(large, copies, cores)
    return [
        f"{count} files, {sum(map(len, planted.values()))} faults: none missed, and no healthy file blamed",
        f"Starting Blender for each, only to open it: {peer:.1f} s, from {len(sample)} files",
        f"1 job: {alone[0]:.1f} s, {alone[0] / peer:.3f} of that",
        f"{cores} jobs: {base[0]:.1f} s, {base[0] / peer:.3f} of that, {base[1]:.0f} MB",
        f"{len(copies)} files: {tenfold[0] / base[0]:.1f} times the time, {tenfold[1] / base[1]:.2f} times the memory",
    ]


if __name__ == "__main__":
    output = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "small").mkdir()
        lines = main(int(sys.argv[1]) if sys.argv[1:] else 200, Path(scratch, "small"), Path(scratch, "large"))
    print(*lines, sep="\n", file=output, flush=True)
    os._exit(0)  # Blender 4.2 may crash on a normal exit.
