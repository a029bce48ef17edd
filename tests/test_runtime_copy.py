"""`stretcher runtime` and its button."""

import shutil

import bpy
import pytest

from stretcher.stretcher_addon.core.errors import StretcherError
from stretcher.stretcher_addon.export.engines import runtimes
from support.engines import ROOT
from support.scenes import command


def contents(folder):
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in folder.rglob("[!.]*") if file.is_file()}


@pytest.mark.slow
def test_the_command_copies_each_runtime_and_spares_changes(tmp_path):
    done = command("runtime", "godot", tmp_path)
    assert (done.returncode, "no project.godot" in done.stderr) == (0, True)
    assert contents(tmp_path / "addons" / "stretcher") == contents(ROOT / "runtimes" / "godot")
    folder = tmp_path / "web"
    assert command("runtime", "three", folder).returncode == 0
    (folder / "stretcher.js").write_text("mine")
    (folder / "stretcher.d.ts").unlink()
    done = command("runtime", "three", folder)
    assert (done.returncode, "stretcher.js" in done.stderr, "--force" in done.stderr) == (2, True, True)
    assert (folder / "stretcher.js").read_text() == "mine"
    assert not (folder / "stretcher.d.ts").exists()
    assert command("runtime", "three", folder, "--force").returncode == 0
    assert contents(folder) == contents(ROOT / "runtimes" / "three")


def test_an_unchanged_copy_is_updated_whatever_its_line_ends(tmp_path, monkeypatch):
    older = shutil.copytree(ROOT / "runtimes", tmp_path / "older")
    (older / "three" / "stretcher.js").write_text("an older\nrelease\n")
    with monkeypatch.context() as patch:
        patch.setattr(runtimes, "_SOURCE", older)
        folder = runtimes.copy_runtime("three", tmp_path / "web")
    (folder / "stretcher.js").write_bytes(b"an older\r\nrelease\r\n")
    runtimes.copy_runtime("three", folder)
    assert contents(folder) == contents(ROOT / "runtimes" / "three")


@pytest.mark.parametrize("engine", runtimes.RUNTIMES)
def test_each_copy_carries_its_licence_and_leaves_the_games_own_alone(tmp_path, engine):
    (tmp_path / "LICENSE").write_text("mine")
    runtimes.copy_runtime(engine, tmp_path)
    assert [file.read_text()[:11] for file in sorted(tmp_path.rglob("LICENSE"))] == ["mine", "MIT License"]


def test_a_file_in_the_folders_place_is_refused(tmp_path):
    (tmp_path / "addons").write_text("mine")
    with pytest.raises(StretcherError, match="Cannot write"):
        runtimes.copy_runtime("godot", tmp_path)
    assert contents(tmp_path) == {"addons": b"mine"}


def test_the_button(scene, tmp_path):
    (tmp_path / "stretcher.js").write_text("mine")
    with pytest.raises(RuntimeError, match="Overwrite Changes"):
        bpy.ops.stretcher.copy_runtime(directory=str(tmp_path), engine="THREE")
    assert contents(tmp_path) == {"stretcher.js": b"mine"}
    bpy.ops.stretcher.copy_runtime(directory=str(tmp_path), engine="THREE", overwrite=True)
    assert contents(tmp_path) == contents(ROOT / "runtimes" / "three")
