"""Makes the checkout importable as `stretcher`, and gives tests a real, empty Blender."""

import atexit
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
(SCRATCH / "path" / "stretcher").symlink_to(ROOT, target_is_directory=True)
os.environ["BLENDER_USER_RESOURCES"] = str(SCRATCH / "profile")
os.environ["PYTHONPATH"] = str(SCRATCH / "path")
sys.path.insert(0, str(SCRATCH / "path"))

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")


class RootIsNoPackage:
    """Stops pytest from importing the root `__init__.py` under the folder's own name."""

    def pytest_collect_directory(self, path, parent):
        return pytest.Dir.from_parent(parent, path=path) if path == ROOT else None


def pytest_configure(config):
    config.pluginmanager.register(RootIsNoPackage())
    if importlib.util.find_spec("bpy") is None:
        raise pytest.UsageError("The tests run in real Blender: pip install '.[bpy,test]'")
    expected, found = os.environ.get("STRETCHER_EXPECT_BLENDER", ""), importlib.metadata.version("bpy")
    if not found.startswith(expected):
        raise pytest.UsageError(f"This is Blender {found}, not {expected}")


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
    return bpy.context.scene


@pytest.fixture
def scene(blank, caplog):
    """An empty file with the add-on on, and frames 1 to 24. A handler that logs an error fails the test."""
    import stretcher

    stretcher.register()
    blank.frame_start, blank.frame_end = 1, 24
    yield blank
    assert [record.exc_text for record in caplog.get_records("call") if record.name.startswith("stretcher")] == []
