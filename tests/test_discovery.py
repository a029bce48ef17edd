import re
import sys
from pathlib import Path

import pytest

from stretcher.stretcher_addon.batch.discovery import find_blend_files
from stretcher.stretcher_addon.core.errors import StretcherError

needs_links = pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege on Windows")


@pytest.fixture(autouse=True)
def library(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("art/b.blend", "art/b.blend1", "art/deep/a.BLEND", "art/x.blend/c.blend", "old/a.blend1", "z.blend"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()


def found(*names):
    return [path.as_posix() for path in find_blend_files([Path(name) for name in names])]


def test_folders_are_searched_and_backups_skipped():
    assert found("z.blend", "art") == ["art/b.blend", "art/deep/a.BLEND", "art/x.blend/c.blend", "z.blend"]


def test_a_file_is_listed_once_as_first_spelled(tmp_path):
    assert found("old/../z.blend", "z.blend", tmp_path / "z.blend") == ["old/../z.blend"]


@needs_links
def test_loops_end_and_real_names_win_over_links():
    before = found("art")
    Path("art/deep/up").symlink_to("..")
    Path("art/alias").symlink_to("deep")
    Path("art/a.blend").symlink_to("b.blend")
    Path("art/itself").symlink_to("itself")
    assert found("art") == before


@needs_links
def test_links_out_of_the_folder_are_followed_and_broken_ones_listed():
    Path("old/shared").symlink_to("../art/deep")
    Path("old/gone.blend").symlink_to("nowhere")
    assert found("old") == ["old/gone.blend", "old/shared/a.BLEND"]


@pytest.mark.parametrize(
    ("name", "words"),
    [("typo.blend", "does not exist"), ("old", "holds no .blend"), ("old/a.blend1", "is not a .blend")],
)
def test_a_path_with_nothing_to_check_is_refused(name, words):
    with pytest.raises(StretcherError, match=re.escape(f"{Path(name)} {words}")):
        found("art", name)


def test_hidden_files_are_skipped_unless_named_and_sidecars_always():
    before = found("art")
    Path("art/.git").mkdir()
    for name in ("art/._b.blend", "art/.draft.blend", "art/.git/a.blend"):
        Path(name).touch()
    assert found("art") == before
    assert found("art/._b.blend", "art/.draft.blend", "art/.git") == ["art/.draft.blend", "art/.git/a.blend"]


def test_a_pattern_that_no_shell_has_expanded():
    Path("take[1].blend").touch()
    assert found(Path("art", "b.*"), "take[1].blend") == ["art/b.blend", "take[1].blend"]
    assert found("**/c.blend", "?.blend") == ["art/x.blend/c.blend", "z.blend"]
    with pytest.raises(StretcherError, match=r"matches no \.blend"):
        found("old/*")
