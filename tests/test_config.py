"""stretcher.toml."""

import codecs
import math
import pickle
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stretcher.stretcher_addon.core.errors import StretcherError
from stretcher.stretcher_addon.rules.config import Config, Policy, find_config, load_config

RULES = ("shear", "no-target", "not-baked", "stretch-limit")

SAMPLE = """\
# Règles du projet
prefabs = "mod/scripts"
min-stretch = 0.25
max-stretch = 4

[rules]
not-baked = "off"
shear = "error"

[[overrides]]
paths = [
    "art/fx",  # and all below it
]
max-stretch = 10
rules = { shear = "info" }

[[overrides]]
paths = ["art/**/*.blend"]
objects = ["Band*"]
min-stretch = 0
prefabs = '..\\other'

[overrides.rules]
shear = "off"
"""


def load(folder, content):
    path = folder / "stretcher.toml"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return load_config(path, RULES)


def test_an_empty_configuration_sets_nothing(tmp_path):
    assert Config().policy(None) == Config().policy(Path("a.blend"), "Rope") == Policy(None, None, None, {})
    assert load(tmp_path, "").policy(tmp_path / "a.blend") == Policy()


def test_overrides_apply_in_file_order(tmp_path):
    config = pickle.loads(pickle.dumps(load(tmp_path, SAMPLE)))
    scripts, spark = tmp_path / "mod" / "scripts", tmp_path / "art/fx/spark.blend"
    project = Policy(scripts, 0.25, 4, {"not-baked": "off", "shear": "error"})
    effects = Policy(scripts, 0.25, 10, {"not-baked": "off", "shear": "info"})
    assert config.policy(spark, "Band.001") == Policy(
        tmp_path.parent / "other", 0, 10, {"not-baked": "off", "shear": "off"}
    )
    assert config.policy(spark) == config.policy(spark, "Rope") == effects
    assert config.policy(tmp_path / "top.blend", "Band") == config.policy(None, "Band") == project


def test_a_missing_list_matches_everything(tmp_path):
    config = load(tmp_path, '[[overrides]]\nmin-stretch = 1\n[[overrides]]\nobjects = ["*"]\nmax-stretch = 2')
    assert config.policy(None) == Policy(min_stretch=1)
    assert config.policy(None, "Rope") == Policy(min_stretch=1, max_stretch=2)


@pytest.mark.parametrize(
    ("pattern", "file", "expected"),
    [
        ("*.blend", "a.blend", True),
        ("*.blend", "art/a.blend", False),
        ("**/*.blend", "a.blend", True),
        ("**/*.blend", "art/fx/a.blend", True),
        ("art/**/a.blend", "art/a.blend", True),
        ("art/**/a.blend", "art/x/y/b.blend", False),
        ("art/**", "art/x/a.blend", True),
        ("art", "art/x/a.blend", True),
        ("./art/", "art/a.blend", True),
        (".", "art/a.blend", True),
        ("art", "artist/a.blend", False),
        ("art", "art/../a.blend", False),
        ("art\\fx\\*.blend", "art/fx/a.blend", True),
        ("shot_?[0-4]", "shot_13/a.blend", True),
        ("shot_?[0-4]", "shot_15/a.blend", False),
        ("art [old]", "art [old]/a.blend", True),
        ("caf\u00e9", "cafe\u0301/a.blend", True),
        ("**", "../outside/a.blend", False),
        ("../outside", "../outside/a.blend", True),
        pytest.param("**/" * 200 + "b", "a/" * 100 + "a.blend", False, id="many stars"),
    ],
)
def test_path_patterns(tmp_path, pattern, file, expected):
    config = load(tmp_path, f"[[overrides]]\npaths = ['{pattern}']\nmax-stretch = 2")
    assert config.policy(tmp_path / file).max_stretch == (2 if expected else None)


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege on Windows")
def test_paths_do_not_depend_on_how_the_folder_is_reached(tmp_path, monkeypatch):
    (tmp_path / "project/art").mkdir(parents=True)
    (tmp_path / "link").symlink_to(tmp_path / "project", target_is_directory=True)
    monkeypatch.chdir(tmp_path / "project")
    config = load(Path(), SAMPLE)
    monkeypatch.chdir("art")
    assert config.policy(Path("fx/a.blend")).max_stretch == 10
    assert config.policy(tmp_path / "link/art/fx/a.blend").max_stretch == 10
    assert config.policy(None).prefabs == tmp_path / "project/mod/scripts"


def test_find_config_takes_the_nearest(tmp_path, monkeypatch):
    (tmp_path / "a/b/c").mkdir(parents=True)
    assert find_config(tmp_path / "a") is None
    for name in ("stretcher.toml", "a/b/stretcher.toml", "a/b/c/rope.blend"):
        (tmp_path / name).touch()
    assert (
        find_config(tmp_path / "a/b/c/rope.blend") == find_config(tmp_path / "a/b") == tmp_path / "a/b/stretcher.toml"
    )
    monkeypatch.chdir(tmp_path / "a/b")
    assert find_config(Path("..")) == tmp_path / "stretcher.toml"


@pytest.mark.parametrize(
    "data",
    [
        SAMPLE.replace("\n", "\r\n").encode("utf-8-sig"),
        SAMPLE.replace("\n", "\r").encode(),
        codecs.BOM_UTF16_LE + SAMPLE.replace("\n", "\r\n").encode("utf-16-le"),
        codecs.BOM_UTF16_BE + SAMPLE.encode("utf-16-be"),
        SAMPLE.encode("utf-16-le"),
        SAMPLE.encode("cp1252"),
    ],
    ids=range(6),
)
def test_files_saved_on_windows(tmp_path, data):
    assert load(tmp_path, data) == load(tmp_path, SAMPLE)
    assert load(tmp_path, data).policy(None).min_stretch == 0.25


@pytest.mark.parametrize(
    ("content", "line", "words"),
    [
        ("# min_stretch\n\nmin_stretch = 1", 3, "'min_stretch' is not a known key. Did you mean 'min-stretch'?"),
        ("\n[rule]\nshear = 'off'", 2, "Did you mean 'rules'?"),
        ("zzz = 1", 1, "The keys here are prefabs, min-stretch"),
        ("shear = 'off'", 1, "under [rules]"),
        ("paths = ['a']", 1, "under [[overrides]]"),
        ("[rules]\nshear = 'off'\nNO_TARGET = 'off'", 3, "Did you mean 'no-target'?"),
        ("[rules]\nzzz = 'off'", 2, "stretcher rules"),
        ("[rules]\nmax-stretch = 2", 2, "above"),
        ("[rules]\nshear = 'warn'", 2, "Did you mean 'warning'?"),
        ("rules.shear = false", 1, "not false"),
        ("rules = ['shear']", 1, "must be a table"),
        (SAMPLE.replace('shear = "off"', 'sheer = "off"'), 24, "Did you mean 'shear'?"),
        (SAMPLE.replace('"info"', "3"), 15, "not 3"),
        (SAMPLE.replace("objects", "object"), 19, "Did you mean 'objects'?"),
        ("[overrides]\npaths = ['a']", 1, "[[overrides]]"),
        ("[[overrides]]\npaths = 'a'", 2, "must be a list"),
        ("[[overrides]]\npaths = []", 2, "one or more"),
        ("[[overrides]]\nobjects = [1]", 2, "in quotes"),
        ("prefabs = 3", 1, "a path"),
        ("prefabs = ''", 1, "a path"),
        ('prefabs = "mod\\ropes"', 1, "single quotes"),
        ('prefabs = "mod\\scripts"', 1, "single quotes"),
        ("prefabs = \u201cmod\u201d", 1, "straight quotes"),
        ("\nprefabs = 'modèle'".encode("cp1252"), 2, "Save the file as UTF-8"),
        *((f"max-stretch = {bad}", 1, "finite number") for bad in ("nan", "inf", "-1", "'2'", "true", "9" * 400)),
        ("max-stretch = 2,5", 1, "with a point"),
        ("max-stretch = 2\nmin-stretch = 3", 2, "min-stretch (3) is above max-stretch (2)"),
        ("min-stretch = 3\n[[overrides]]\nmax-stretch = 2", 3, "min-stretch (3) is above max-stretch (2)"),
        ("max-stretch = 2\nmax-stretch = 3\n", 2, "not valid TOML"),
        ("\na = " + "[" * 5000, 2, "more than 20 deep"),
        ("a." * 5000 + "a = 1", 1, "more than 20 deep"),
    ],
    ids=lambda value: repr(value)[:24],
)
def test_errors_give_the_line_and_the_cure(tmp_path, content, line, words):
    with pytest.raises(StretcherError) as raised:
        load(tmp_path, content)
    assert str(raised.value).startswith(f"{tmp_path / 'stretcher.toml'}:{line}: ")
    assert words in str(raised.value)


def test_files_that_cannot_be_read(tmp_path):
    for path in (tmp_path / "absent.toml", tmp_path):
        with pytest.raises(StretcherError, match="cannot be read"):
            load_config(path, RULES)
    with pytest.raises(StretcherError, match="larger than 256 kB"):
        load(tmp_path, "#" * 300_000)


def assert_orderly(folder, content):
    try:
        policy = load(folder, content).policy(folder / "art/fx/a.blend", "Band")
    except StretcherError as error:
        message = str(error)
    else:
        assert all(limit is None or 0 <= limit < math.inf for limit in (policy.min_stretch, policy.max_stretch))
        assert set(policy.severities) <= set(RULES)
        assert set(policy.severities.values()) <= {"error", "warning", "info", "off"}
        return
    assert message.startswith(f"{folder / 'stretcher.toml'}:")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz")


NOISE = st.binary(max_size=3) | st.text("[]{}\"'\\#=.,\n", max_size=4).map(str.encode)


@given(st.lists(st.tuples(st.integers(0, len(SAMPLE)), st.integers(0, 6), NOISE), min_size=1, max_size=3))
def test_damaged_files(folder, edits):
    data = bytearray(SAMPLE.encode())
    for start, size, noise in edits:
        data[start : start + size] = noise
    assert_orderly(folder, bytes(data))


KEYS = st.sampled_from(["prefabs", "min-stretch", "max-stretch", "rules", "overrides", "paths", "objects", "shear"])
VALUES = st.recursive(
    st.sampled_from(["1", "-0.5", "nan", "true", "'off'", "'**'", "'[!'", '"\\u0000"', "1999-01-01", "'''a\n[b'''"]),
    lambda inner: st.builds("[{},\n]".format, inner) | st.builds("{{ {} = {} }}".format, KEYS, inner),
    max_leaves=4,
)
HEADERS = st.sampled_from(["[rules]", "[[overrides]]", "[overrides.rules]"])


@given(st.lists(HEADERS | st.builds("{} = {}".format, KEYS, VALUES), max_size=5))
def test_any_value_under_any_key(folder, lines):
    assert_orderly(folder, "\n".join(lines))


def test_exclude_takes_the_patterns_of_paths(tmp_path):
    path = tmp_path / "stretcher.toml"
    path.write_text('exclude = ["old", "**/wip_*.blend"]')
    names = ("old/deep/a.blend", "art/wip_1.blend", "older/a.blend", "art/old/a.blend")
    assert [load_config(path, RULES).excludes(tmp_path / name) for name in names] == [True, True, False, False]
    for text, words in (('exclude = "old"', "a list"), ('[[overrides]]\nexclude = ["a"]', "top of the file")):
        path.write_text(text)
        with pytest.raises(StretcherError, match=words):
            load_config(path, RULES)
