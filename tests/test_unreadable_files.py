"""Why a file cannot be opened, and files that open all the same."""

import gzip
import json

import bpy
import pytest

from stretcher.stretcher_addon.blender.blend_files import open_blend
from stretcher.stretcher_addon.blender.blend_header import why_unreadable
from stretcher.stretcher_addon.core.errors import StretcherError
from support.scenes import band, command, empty, mover, save

POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n"


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (POINTER, "git lfs pull"),
        (b"", "is empty"),
        (b"<html>Not found</html>", "not a .blend file"),
        (b"BLENDER_V249" + bytes(99), "big-endian"),
        (gzip.compress(b"BLENDER-V279" + bytes(99)), "big-endian"),
        (b"BLENDER-v402" + bytes(99), "Restore it from a backup."),
        (b"\x1f\x8bcut short", "Restore it"),
        (b"BLENDER17-01v0909" + bytes(99), "9.9, which is newer"),
    ],
    ids=range(8),
)
def test_the_cause_is_read_from_the_file(blank, tmp_path, content, words):
    (tmp_path / "a.blend").write_bytes(content)
    message = why_unreadable(tmp_path / "a.blend", "Failed", (5, 2))
    assert (words in message, "newer" in message) == (True, "newer" in words)
    if b"BLENDER" not in content[:7]:
        with pytest.raises(StretcherError, match=r"a\.blend"):
            open_blend(tmp_path / "a.blend", trust_scripts=False)


@pytest.mark.slow
def test_a_folder_as_studios_have_them(scene, tmp_path):
    art = tmp_path / "art"
    for folder in (".trash", "old"):
        (art / folder).mkdir(parents=True)
    empty("Prop")
    with bpy.data.libraries.load(str(save(tmp_path / "library.blend")), link=True) as (_, linked):
        linked.objects = ["Prop"]
    scene.collection.objects.link(linked.objects[0])
    band(band(mover()), "Second", (0, -4, 0))
    save(art / "notice.blend")
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "whole.blend"), copy=True, compress=False)
    (tmp_path / "library.blend").write_bytes((tmp_path / "whole.blend").read_bytes()[:5000])
    assert "library.blend" in open_blend(art / "notice.blend", trust_scripts=False)
    for name in ("pointer.blend", "._notice.blend", ".trash/a.blend", "old/a.blend"):
        (art / name).write_bytes(POINTER)
    (tmp_path / "stretcher.toml").write_text('exclude = ["art/old"]')

    done = command("check", art / "*", "--format", "json", "-o", tmp_path / "report.json")

    notice, pointer = json.loads((tmp_path / "report.json").read_text())["files"]
    assert "unreadable-file" not in {finding["rule"] for finding in notice["findings"]}
    assert [finding["cure"] for finding in pointer["findings"]] == ["Run: git lfs pull"]
    assert (done.returncode, "Git LFS pointer" in done.stdout) == (1, True)
    assert done.stdout.splitlines()[-1].startswith("Checked 2 files and 2 stretchers: ")
