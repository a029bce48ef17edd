"""Makes the checkout importable as `stretcher`, and gives tests a real, empty Blender."""

import atexit
import fnmatch
import importlib.metadata
import importlib.util
import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

ROOT = Path(__file__).resolve().parent.parent

# Child processes inherit both variables: they import this checkout, and keep out of the user's Blender profile.
SCRATCH = Path(tempfile.mkdtemp(prefix="stretcher-tests-"))
atexit.register(shutil.rmtree, SCRATCH, ignore_errors=True)
(SCRATCH / "path").mkdir()
(SCRATCH / "profile").mkdir()
if sys.platform == "win32":  # Links need a privilege there.
    UNWANTED = shutil.ignore_patterns(".*", "node_modules", "build")
    shutil.copytree(ROOT, SCRATCH / "path" / "stretcher", ignore=UNWANTED, copy_function=shutil.copyfile)
else:
    (SCRATCH / "path" / "stretcher").symlink_to(ROOT, target_is_directory=True)
os.environ["BLENDER_USER_RESOURCES"] = str(SCRATCH / "profile")
os.environ["PYTHONPATH"] = str(SCRATCH / "path")
sys.path.insert(0, str(SCRATCH / "path"))

# These never touch Blender, or test what lies around it. CI runs them on one version for each Python.
ANY_BLENDER = (
    "test_config.py::*",
    "test_discovery.py::*",
    "test_files.py::*",
    "test_gate.py::*",
    "test_reports.py::*",
    "test_commands.py::test_a_command_that_cannot_run_says_why*",
    "test_commands.py::test_progress_*",
    "test_packaging.py::test_a_wheel_*",
    "test_workers.py::*cluster*",
    "test_workers.py::*scheduler*",
    "test_workers.py::test_a_stuck_worker_*",
    "test_workers.py::test_workers_*",
    "test_packaging.py::test_the_zip_*",
    "test_command_results.py::test_a_warning_*",
)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")


class QuickTestsStayInProcess:
    """Fails a test that starts another process and is not marked `slow`."""

    def __init__(self):
        self.running = None
        sys.addaudithook(self.audit)

    def audit(self, event, arguments):
        # Hypothesis asks git for the root when it explains a failure.
        is_start = event == "subprocess.Popen" and arguments[0] != "git"
        if is_start and self.running and not self.running.get_closest_marker("slow"):
            pytest.fail("This test starts another process. Mark it with @pytest.mark.slow.")

    def pytest_runtest_setup(self, item):
        self.running = item

    def pytest_runtest_logfinish(self):
        self.running = None


class RootIsNoPackage:
    """Stops pytest from importing the root `__init__.py` under the folder's own name."""

    def pytest_collect_directory(self, path, parent):
        return pytest.Dir.from_parent(parent, path=path) if path == ROOT else None


def pytest_configure(config):
    config.pluginmanager.register(RootIsNoPackage())
    config.pluginmanager.register(QuickTestsStayInProcess())
    if importlib.util.find_spec("bpy") is None:
        raise pytest.UsageError("The tests run in real Blender: pip install '.[bpy,test]'")
    expected, found = os.environ.get("STRETCHER_EXPECT_BLENDER", ""), importlib.metadata.version("bpy")
    if not found.startswith(expected):
        raise pytest.UsageError(f"This is Blender {found}, not {expected}")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        name = f"{item.path.name}::{item.name}"
        without_blender = item.path.name.startswith("test_lua_") and "blank" not in item.fixturenames
        if without_blender or any(fnmatch.fnmatchcase(name, pattern) for pattern in ANY_BLENDER):
            item.add_marker("any_blender")


@pytest.hookimpl(trylast=True)
def pytest_sessionfinish(exitstatus):
    """Blender 4.2 crashes while Python shuts down, which would hide the result."""

    def leave():
        shutil.rmtree(SCRATCH, ignore_errors=True)
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(int(exitstatus))

    atexit.register(leave)


@pytest.fixture
def blank():
    """An empty file in real Blender, without the add-on. Gives its scene."""
    import bpy

    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    _ = bpy.context.tool_settings  # See compat.renew_context.
    return bpy.context.scene


@pytest.fixture
def scene(blank, caplog):
    """An empty file with the add-on on, and frames 1 to 24. A handler that logs an error fails the test."""
    import stretcher

    stretcher.register()
    blank.frame_start, blank.frame_end = 1, 24
    yield blank
    assert [record.exc_text for record in caplog.get_records("call") if record.name.startswith("stretcher")] == []


@pytest.fixture(scope="session")
def demo(tmp_path_factory, worker_id):
    """Runs `stretcher demo` once for all workers. Gives the folder that it ran in, and what it printed."""
    import fcntl

    from support.scenes import command

    base = tmp_path_factory.getbasetemp()
    folder = (base if worker_id == "master" else base.parent) / "demo"
    folder.mkdir(exist_ok=True)
    with (folder / "printed.txt").open("a+") as printed:
        fcntl.flock(printed, fcntl.LOCK_EX)
        if not (folder / "stretcher-demo").exists():
            done = command("demo", cwd=folder)
            assert done.returncode == 0, done.stderr
            printed.write(done.stdout)
        printed.seek(0)
        return folder, printed.read()
