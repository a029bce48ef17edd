"""Folders, encodings, broken scripts and limits."""

import codecs
import pickle
import sys

import pytest

from stretcher.stretcher_addon.core.errors import StretcherError
from stretcher.stretcher_addon.lua.prefabs import Catalogue, read_prefabs, scan_prefabs


def prefab(name="rope", length="2.5", comment="tether"):
    return (
        f"--[[ {comment}\n]]\n"
        f'return Prefab("{name}", function()\n'
        f"local inst = CreateEntity() -- {comment}\n"
        f'inst:AddComponent("stretcher"):SetRestingLength({length})\n'
        "return inst end)\n"
    )


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


@pytest.mark.parametrize(
    "data",
    [
        prefab().encode("utf-8-sig"),
        prefab().replace("\n", "\r\n").encode(),
        prefab().replace("\n", "\r").encode(),
        codecs.BOM_UTF16_LE + prefab().replace("\n", "\r\n").encode("utf-16-le"),
        codecs.BOM_UTF16_BE + prefab().encode("utf-16-be"),
        prefab().encode("utf-16-le"),
        prefab().encode("utf-32"),
        prefab(comment="élastique…").encode("cp1252"),
        prefab(comment="верёвка").encode("cp1251"),
        prefab(comment="绳子的长度").encode("gbk"),
        prefab(comment="表示する").encode("shift_jis"),
        prefab().encode() + b"\x1a",
    ],
    ids=range(12),
)
def test_encodings_and_line_ends(tmp_path, data):
    found = read_prefabs(write(tmp_path / "rope.lua", data))["rope"]
    assert (found.resting_length, found.line) == (2.5, 3)


def test_a_mod_folder(tmp_path):
    write(tmp_path / "scripts/prefabs/deep/a.lua", prefab("a", "2"))
    write(tmp_path / "scripts/prefabs/B.LUA", prefab("b", "3"))
    write(tmp_path / "scripts/prefabs/same.lua", prefab("common/b", "6 / 2"))
    write(tmp_path / "scripts/unrelated.lua", "this is ( not Lua")
    write(tmp_path / "scripts/remark.lua", "-- stretcher\nthis is ( not Lua")
    write(tmp_path / "scripts/a.lua.bak", prefab("a", "9"))
    write(tmp_path / ".history/a.lua", prefab("a", "9"))
    (tmp_path / "scripts/loop").symlink_to(tmp_path, target_is_directory=True)
    assert {name: found.resting_length for name, found in read_prefabs(tmp_path).items()} == {"a": 2, "b": 3}


def test_faults_are_listed_and_the_rest_is_read(tmp_path):
    write(tmp_path / "good.lua", prefab("good"))
    first, second = write(tmp_path / "one.lua", prefab(length="2")), write(tmp_path / "two.lua", prefab(length="3"))
    broken = write(tmp_path / "broken.lua", prefab("broken", "2 +"))
    (tmp_path / "gone.lua").symlink_to(tmp_path / "nowhere")
    catalogue = scan_prefabs(tmp_path)
    assert list(catalogue.prefabs) == ["good"]
    assert f"{first}:3" in catalogue.unreadable["rope"]
    assert f"{second}:3" in catalogue.unreadable["rope"]
    assert [text.split(": ")[0] for text in catalogue.failures] == [f"{broken}:5", f"{tmp_path / 'gone.lua'}:1"]
    assert pickle.loads(pickle.dumps(catalogue)) == catalogue
    with pytest.raises(StretcherError, match=r"broken\.lua:5"):
        read_prefabs(tmp_path)


def test_a_missing_path_raises_and_an_empty_folder_does_not(tmp_path):
    assert scan_prefabs(tmp_path) == Catalogue()
    with pytest.raises(StretcherError, match="absent: cannot be read"):
        scan_prefabs(tmp_path / "absent")


@pytest.mark.parametrize("length", ["2 2", "2 $", '"open', "[[open", "--[[open", "a != b", "2,", "\u201c2\u201d"])
def test_syntax_errors_have_a_line_and_print_nothing(tmp_path, capfd, length):
    path = write(tmp_path / "rope.lua", prefab(length=length))
    (failure,) = scan_prefabs(path).failures
    assert failure.startswith(f"{path}:5: the script ")
    assert capfd.readouterr() == ("", "")


def test_nothing_is_run(tmp_path):
    victim = write(tmp_path / "keep.txt", "here")
    path = write(tmp_path / "rope.lua", f"os.remove([[{victim}]])\n" + prefab())
    assert list(read_prefabs(path)) == ["rope"]
    assert victim.exists()


def test_luaparser_is_needed_only_for_scripts_that_mention_the_component(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "luaparser.builder", None)
    assert read_prefabs(write(tmp_path / "other.lua", "return 1")) == {}
    with pytest.raises(StretcherError, match=r"pip install .luaparser"):
        scan_prefabs(write(tmp_path / "rope.lua", prefab()))


@pytest.mark.parametrize(
    ("length", "refusal"),
    [
        ("(" * 5000 + "1" + ")" * 5000, "more than 50 deep"),
        ("1" + ", 1" * 90_000, "250,000 characters"),
        ("1" + " + 1" * 3000, "too many operators"),
        ("- " * 6000 + "1", "too many operators"),
        ("a" + ":b()" * 2000, "too many operators or calls"),
        ("a" + ".b" * 6000, "too deeply"),
        ("(function() for i = 1, 1e15 do end end)()", "200,000 steps"),
        ("(function() local function f() return f() end return f() end)()", "calls more than 50 deep"),
        ("(function() local s = '1' for i = 1, 99 do s = s .. s end return s end)()", "cannot be worked out"),
    ],
    ids=range(9),
)
def test_limits(tmp_path, length, refusal):
    limit = sys.getrecursionlimit()
    with pytest.raises(StretcherError, match=rf"rope\.lua:5: .*{refusal}"):
        read_prefabs(write(tmp_path / "rope.lua", prefab(length=length)))
    assert sys.getrecursionlimit() == limit


@pytest.mark.parametrize("length", ["math.abs(" * 47 + "2" + ")" * 47, "2" + " + 0" * 1000], ids=["deep", "long"])
def test_scripts_just_within_the_limits_are_read(tmp_path, length):
    assert read_prefabs(write(tmp_path / "rope.lua", prefab(length=length)))["rope"].resting_length == 2
