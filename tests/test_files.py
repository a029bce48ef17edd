"""Drafts: the old files stay until the new ones are whole, and nothing else is left."""

import os
import stat
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from stretcher.stretcher_addon.core.errors import StretcherError
from stretcher.stretcher_addon.core.files import Draft, check_writable, write_file
from support.disk import contents, size_limit

OLD = {"a.gltf": b"old", "a.bin": b"old bin", "maps": None, "maps/wood.png": b"old wood"}
NEW = {"a.gltf": b"new", "a.bin": b"new bin", "maps/wood.png": b"new wood", "more/iron.png": b"iron"}
on_windows = pytest.mark.skipif(sys.platform != "win32", reason="only Windows locks an open file")
not_on_windows = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such files")


def fill(folder, files):
    for name, content in files.items():
        if content is not None:
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_bytes(content)


@contextmanager
def written(folder):
    fill(folder, OLD)
    with Draft(folder / "a.gltf") as draft:
        fill(draft.path.parent, NEW)
        yield draft


def test_a_set_is_replaced_only_when_it_is_published(tmp_path):
    with written(tmp_path):
        pass
    assert contents(tmp_path) == OLD
    with written(tmp_path) as draft:
        assert (tmp_path / "a.bin").read_bytes() == b"old bin"
        draft.publish()
    assert contents(tmp_path) == {**NEW, "maps": None, "more": None}


def test_a_second_attempt_starts_afresh(tmp_path):
    with written(tmp_path) as draft:
        draft.clear()
        draft.path.write_bytes(b"again")
        draft.publish()
    assert contents(tmp_path) == {**OLD, "a.gltf": b"again"}


@pytest.mark.parametrize("failing", range(7))
@pytest.mark.parametrize("error", [PermissionError(13, "Denied"), KeyboardInterrupt()])
def test_a_failure_in_any_move_puts_the_old_set_back(tmp_path, monkeypatch, failing, error):
    moves, replace = iter(range(99)), Path.replace

    def fail_once(source, target):
        if next(moves) == failing:
            raise error
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", fail_once)
    with pytest.raises((StretcherError, KeyboardInterrupt)), written(tmp_path) as draft:
        draft.publish()
    assert contents(tmp_path) == OLD


def test_folders_that_were_made_for_nothing_go_again(tmp_path):
    check_writable(tmp_path / "new/deep/a.glb")
    with pytest.raises(StretcherError, match="empty"):
        write_file(tmp_path / "new/a.glb", b"")
    assert contents(tmp_path) == {}


@pytest.mark.parametrize("name", ["a.gltf", "a.bin"])
def test_a_read_only_file_is_named_and_the_set_stays(tmp_path, name):
    fill(tmp_path, OLD)
    (tmp_path / name).chmod(stat.S_IREAD)
    with pytest.raises(StretcherError, match=f"{name}: it is read-only"), Draft(tmp_path / "a.gltf") as draft:  # noqa: PT012
        assert name != "a.gltf", "the file itself is refused before any work"
        fill(draft.path.parent, NEW)
        draft.publish()
    assert contents(tmp_path) == OLD


def test_a_read_only_texture_that_would_not_change_is_no_obstacle(tmp_path):
    with written(tmp_path) as draft:
        (tmp_path / "maps/wood.png").write_bytes(NEW["maps/wood.png"])
        (tmp_path / "maps/wood.png").chmod(stat.S_IREAD)
        draft.publish()
    assert (tmp_path / "a.gltf").read_bytes() == b"new"


@on_windows
@pytest.mark.parametrize("name", ["a.gltf", "a.bin"])
def test_a_file_that_is_open_elsewhere_is_named_and_the_set_stays(tmp_path, name):
    with (  # noqa: SIM117
        pytest.raises(StretcherError, match=f"{name}: another program has it open"),
        written(tmp_path) as draft,
    ):
        with (tmp_path / name).open("rb"):
            draft.publish()
    assert contents(tmp_path) == OLD


def test_a_full_disk_is_refused_at_once(tmp_path):
    with pytest.raises(StretcherError, match="disk is full"), size_limit(100):
        check_writable(tmp_path / "a.glb")
    assert contents(tmp_path) == {}


def test_a_companion_that_was_cut_short_is_noticed(tmp_path):
    with pytest.raises(StretcherError, match="disk is full"), size_limit(10_000), written(tmp_path) as draft:  # noqa: PT012
        with (draft.path.parent / "a.bin").open("wb", buffering=0) as file:
            file.write(bytes(20_000))  # This writes what fits, and raises nothing.
        draft.publish()
    assert contents(tmp_path) == OLD


DENIED = """
import os, sys
from pathlib import Path
from stretcher.stretcher_addon.core.files import check_writable
os.chdir(sys.argv[1])
if os.geteuid() == 0:
    os.seteuid(65534)  # An administrator may write anywhere.
check_writable(Path("a.glb"))
"""


@pytest.mark.slow
@not_on_windows
def test_a_denied_folder_is_refused(tmp_path):
    tmp_path.chmod(0o555)
    done = subprocess.run([sys.executable, "-c", DENIED, tmp_path], capture_output=True, text=True)
    assert "a.glb: writing there is denied" in done.stderr.splitlines()[-1]
    assert contents(tmp_path) == {}


def test_an_error_about_the_draft_names_the_real_file(tmp_path):
    with pytest.raises(StretcherError) as caught, written(tmp_path) as draft:
        raise StretcherError(f"{draft.path} and {draft.path.with_suffix('.bin')}")
    assert str(caught.value) == f"{tmp_path / 'a.gltf'} and {tmp_path / 'a.bin'}"


@not_on_windows
def test_permissions_and_links_are_those_of_an_ordinary_write(tmp_path):
    (tmp_path / "plain").write_bytes(b"x")
    write_file(tmp_path / "new", b"x")
    assert (tmp_path / "new").stat().st_mode == (tmp_path / "plain").stat().st_mode
    (tmp_path / "plain").chmod(0o660)
    (tmp_path / "link").symlink_to("plain")
    write_file(tmp_path / "link", b"through")
    assert ((tmp_path / "plain").read_bytes(), (tmp_path / "link").is_symlink()) == (b"through", True)
    assert stat.S_IMODE((tmp_path / "plain").stat().st_mode) == 0o660


@not_on_windows
def test_only_a_file_is_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for path, words in ((tmp_path, "is a folder"), (tmp_path / "pipe", "device or pipe"), (tmp_path / "\0", "name")):
        with pytest.raises(StretcherError, match=words):
            write_file(path, b"x")
