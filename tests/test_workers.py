"""Real worker processes, each with a real Blender. Starting one is slow, so each test does a lot with few."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
import venv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from stretcher.stretcher_addon.batch import cluster
from stretcher.stretcher_addon.batch.messages import Failure
from stretcher.stretcher_addon.batch.run import run_files
from stretcher.stretcher_addon.batch.worker import MAX_FILES
from stretcher.stretcher_addon.core.errors import StretcherError
from stretcher.stretcher_addon.core.findings import FileReport
from support import three
from support.faults import write_library
from support.scenes import band, command, mover, save

TASKS = "stretcher.tests.support.worker_tasks"
ACT = f"{TASKS}:act"


def run(paths, task=ACT, argument=None, **options):
    defaults = {"jobs": 1, "timeout": 60, "scheduler": None, "progress": lambda done, total: None}
    return run_files(task, [Path(path) for path in paths], argument, **defaults | options)


def wait_for(condition):
    deadline = time.monotonic() + 90
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value


def alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.fixture
def temp(tmp_path, monkeypatch):
    """The folder that child processes take for the system's temporary one."""
    folder = tmp_path / "temp"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.chdir(tmp_path)
    return folder


@pytest.fixture
def start():
    """Starts Python processes, and ends those that the test leaves."""
    processes = []

    def start(*arguments):
        processes.append(subprocess.Popen([sys.executable, *map(str, arguments)]))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.wait()


@pytest.mark.slow
def test_one_worker_serves_many_files_quietly_and_leaves_nothing(blank, temp, capfd):
    import bpy

    blank.collection.objects.link(bpy.data.objects.new("Band", None))
    bpy.ops.wm.save_as_mainfile(filepath=str(temp.parent / "real.blend"))
    capfd.readouterr()
    argument, steps = FileReport("x" * 300_000), []
    names = ["a", "real.blend", "raise", "exit", "unpicklable", "read", "folders", "b\udcff"]

    first, real, raised, left, unpicklable, read, folders, last = run(
        names, argument=argument, timeout=float("inf"), progress=lambda *step: steps.append(step)
    )

    assert first[1:] == (Path.cwd() / "a", argument)
    assert last == (first[0], Path.cwd() / "b\udcff", argument)
    assert real == ["Band"]
    assert (raised, left) == (Failure("raised", "KeyError: 'lost'"), Failure("raised", "SystemExit: 3"))
    assert unpicklable.kind == "raised"
    assert read == ""
    assert steps == [(done, 8) for done in range(9)]
    assert capfd.readouterr() == ("", "")
    assert all(Path(folder).is_relative_to(temp) for folder in folders)
    assert not list(temp.glob("stretcher-*"))
    assert not psutil.pid_exists(first[0])


@pytest.mark.slow
def test_a_crash_or_a_stall_costs_only_its_own_file(temp):
    # The limit is shorter than Blender takes to start, which must not count.
    stall, crash, after = run(["stall", "crash", "after"], jobs=2, timeout=1)

    assert stall == Failure("timed-out", "Blender did not finish within 1 s")
    assert crash == Failure("crashed", "Blender crashed (SIGSEGV)")
    assert after[1].name == "after"
    assert not psutil.pid_exists(int(Path("stall.pid").read_text()))
    assert not list(temp.iterdir())


@pytest.mark.slow
def test_workers_are_replaced_after_a_crash_growth_or_many_files(temp):
    poison, victim, hoard, *rest = (result[0] for result in run(["poison", "victim", "hoard", *"a" * (MAX_FILES + 1)]))

    assert poison != victim == hoard != rest[0]
    assert set(rest[:-1]) == {rest[0]} != {rest[-1]}


@pytest.mark.slow
def test_a_python_without_blender_gives_one_error(temp, monkeypatch):
    venv.create("bare", symlinks=True)
    monkeypatch.setattr(sys, "executable", str(Path("bare/bin/python").absolute()))
    with pytest.raises(StretcherError, match=r"(?s)could not start.*No module named 'bpy'.*pip install bpy"):
        run("abcd", jobs=None)
    assert not list(temp.iterdir())


@pytest.mark.slow
def test_a_refusal_to_load_is_passed_on(temp):
    with pytest.raises(StretcherError, match=r"^This Blender is too old\.$"):
        run("ab", f"{TASKS}:refuse")


@pytest.mark.parametrize("options", [{"jobs": 0}, {"timeout": 0}, {"timeout": float("nan")}, {"scheduler": " "}])
def test_senseless_options_are_refused(options):
    with pytest.raises(StretcherError):
        run("a", **options)


PARENT = f"""
import signal, sys
from pathlib import Path
from stretcher.stretcher_addon.batch.run import run_files
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    run_files({ACT!r}, [Path(sys.argv[1])] * 3, None, jobs=1, timeout=600, scheduler=None, progress=lambda *_: None)
except KeyboardInterrupt:
    sys.exit("bpy" in sys.modules or 130)
"""


@pytest.mark.slow
def test_a_stuck_worker_ends_with_its_parent(temp, start):
    parents = {}
    for number in (signal.SIGINT, signal.SIGKILL):
        Path(number.name).mkdir()
        parents[number] = start("-c", PARENT, f"{number.name}/stall")
    children = []
    for number, parent in parents.items():
        wait_for(Path(number.name, "stall.pid").exists)
        children += psutil.Process(parent.pid).children(recursive=True)
        parent.send_signal(number)

    assert [parent.wait(60) for parent in parents.values()] == [130, -signal.SIGKILL]
    assert children
    wait_for(lambda: not any(map(alive, children)))
    assert not list(temp.iterdir())


SCHEDULER = """
import asyncio, distributed
async def main():
    options = dict(host="127.0.0.1", port=0, dashboard=False, dashboard_address="127.0.0.1:0")
    async with distributed.Scheduler(scheduler_file="scheduler.json", **options) as scheduler:
        await scheduler.finished()
asyncio.run(main())
"""
NODE = """
import asyncio, distributed
async def main():
    options = dict(host="127.0.0.1", nthreads=1, dashboard=False, dashboard_address="127.0.0.1:0")
    async with distributed.Worker(scheduler_file="scheduler.json", **options) as worker:
        await worker.finished()
asyncio.run(main())
"""


@pytest.fixture
def two_nodes(temp, start):
    """Gives a real scheduler's address, and its workers."""
    # The scheduler is started without the package, which only the nodes need.
    start("-E", "-c", SCHEDULER)
    nodes = [psutil.Process(start("-c", NODE).pid) for _ in range(2)]
    wait_for(lambda: Path("scheduler.json").exists() and Path("scheduler.json").read_text().endswith("}"))
    return json.loads(Path("scheduler.json").read_text())["address"], nodes


@pytest.mark.slow
@pytest.mark.exhaustive
def test_check_gives_the_same_report_on_a_cluster_that_loses_a_node(temp, two_nodes):
    address, nodes = two_nodes
    Path("art").mkdir()
    write_library(Path("art").absolute(), 40)
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(command, "check", "art", "--format", "json", "--scheduler", address)
        wait_for(nodes[0].children)
        nodes[0].kill()
    assert running.result().returncode == 1
    assert running.result().stdout == command("check", "art", "--format", "json").stdout


@pytest.mark.slow
@pytest.mark.exhaustive
def test_a_cluster_that_loses_a_node_gives_the_same_results(temp, two_nodes):
    address, nodes = two_nodes
    names = ["gate", "gate", "a", "raise", "b", "crash"]

    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(run, names, argument=FileReport("x"), scheduler=address, jobs=2)
        try:
            wait_for(lambda: len(list(Path().glob("*.waiting"))) == 2 or running.done())
            orphans = nodes[0].children(recursive=True)
            nodes[0].kill()
            wait_for(lambda: not any(map(alive, orphans)))
        finally:
            Path("gate.open").touch()
        results = running.result()

    failures = {
        "raise": Failure("raised", "KeyError: 'lost'"),
        "crash": Failure("crashed", "Blender crashed (SIGSEGV)"),
    }
    assert [result if isinstance(result, Failure) else result[1:] for result in results] == [
        failures.get(name, (Path.cwd() / name, FileReport("x"))) for name in names
    ]
    assert orphans
    assert not nodes[1].children(recursive=True)
    assert not list(temp.glob("stretcher-*"))


def test_a_scheduler_that_does_not_answer_is_named(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(StretcherError, match=f"No Dask scheduler answered at {address}"):
            run("a", scheduler=address)


def test_a_scheduler_without_dask_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(StretcherError, match='pip install "distributed>='):
        run("a", scheduler="unused")


@pytest.mark.slow
def test_workers_find_a_package_that_is_only_in_the_current_folder(blank, tmp_path, monkeypatch):
    folder = os.environ["PYTHONPATH"]
    monkeypatch.delenv("PYTHONPATH")
    done = command("check", save(tmp_path / "a.blend"), cwd=folder)
    assert (done.returncode, done.stdout) == (0, "Checked 1 file and 0 stretchers: no findings.\n"), done.stderr


@pytest.mark.slow
def test_a_folder_is_exported_on_a_cluster(scene, temp, two_nodes):
    band(mover())
    Path("art").mkdir()
    for name in "abc":
        save(Path("art", f"{name}.blend").absolute())
    printed = [command("export", "art", "-o", "build", "--scheduler", two_nodes[0]).stdout for _ in range(2)]
    assert printed == ["3 exported.\n", "3 skipped.\n"]
    _, worlds = three.play("build/c.glb", ["Band", "Target"])
    assert abs(worlds["Band"] @ (2, 0, 0, 1) - worlds["Target"][:, :, 3]).max() <= 0.001
