"""Small glTF files, written here, against the formulas of the specification."""

import base64
import copy
import json
import random
import struct
import tracemalloc

import numpy as np
import pytest

from stretcher.stretcher_addon.core.errors import StretcherError
from stretcher.stretcher_addon.export.formats.lookup import open_players
from support import three
from support.damage import is_refused

HALF = 0.5**0.5


def document(path="translation", interpolation="LINEAR", values=((0, 0, 0), (4, 0, 0)), times=(1, 3)):
    times, values = np.array(times, "<f4"), np.array(values, "<f4")
    gltf = {
        "asset": {"version": "2.0"},
        "scene": 0,
        "scenes": [{"nodes": [0]}],
        "nodes": [{"name": "Base", "children": [1]}, {"name": "Thing"}],
        "buffers": [],
        "bufferViews": [],
        "animations": [
            {
                "name": "Move",
                "samplers": [{"input": 0, "output": 1, "interpolation": interpolation}],
                "channels": [{"sampler": 0, "target": {"node": 1, "path": path}}],
            }
        ],
    }
    gltf["accessors"] = [
        {"bufferView": view(gltf, array), "componentType": 5126, "count": len(array), "type": kind}
        for array, kind in ((times, "SCALAR"), (values, f"VEC{values.shape[1]}"))
    ]
    return gltf


def view(gltf, array, **fields):
    uri = "data:application/octet-stream;base64," + base64.b64encode(array.tobytes()).decode()
    gltf["buffers"].append({"uri": uri, "byteLength": array.nbytes})
    gltf["bufferViews"].append({"buffer": len(gltf["buffers"]) - 1, "byteLength": array.nbytes, **fields})
    return len(gltf["bufferViews"]) - 1


@pytest.fixture
def play(tmp_path):
    def play(gltf, *seconds):
        (tmp_path / "a.gltf").write_text(json.dumps(gltf))
        with open_players(tmp_path / "a.gltf") as (_, raw):
            return raw.world(raw.find("Thing"), 0, np.array(seconds, dtype=float))

    return play


def yaw(matrices):
    return np.degrees(np.arctan2(matrices[:, 1, 0], matrices[:, 0, 0]))


def test_linear_keys_hold_at_the_ends(play):
    assert play(document(), 0, 1.5, 3, 9)[:, 0, 3] == pytest.approx([0, 1, 4, 4])


def test_a_step_lands_on_its_own_frame(play):
    gltf = document(interpolation="STEP", times=(0, 8 / 24))
    assert play(gltf, 7.99 / 24, 8 / 24)[:, 0, 3] == pytest.approx([0, 4])


@pytest.mark.parametrize("sign", [1, -1])
def test_rotation_turns_evenly_and_the_short_way(play, sign):
    gltf = document("rotation", values=[(0, 0, 0, 1), (0, 0, sign * HALF, sign * HALF)])
    assert yaw(play(gltf, 1.5, 2)) == pytest.approx([22.5, 45])


def test_cubic_tangents_are_scaled_by_the_span(play):
    values = [(x, 0, 0) for x in (99, 1, 3, -2, 5, 99)]
    t = 0.25
    expected = (2 * t**3 - 3 * t**2 + 1) + 6 * (t**3 - 2 * t**2 + t) + 5 * (3 * t**2 - 2 * t**3) - 4 * (t**3 - t**2)
    assert play(document("translation", "CUBICSPLINE", values), 0, 1.5, 9)[:, 0, 3] == pytest.approx([1, expected, 5])


@pytest.mark.slow
@pytest.mark.parametrize(("interpolation", "count"), [("STEP", 3), ("LINEAR", 3), ("CUBICSPLINE", 9)])
def test_rotation_under_a_matrix_plays_as_in_three_js(play, tmp_path, interpolation, count):
    values = np.random.default_rng(1).normal(size=(count, 4))
    gltf = document("rotation", interpolation, values / np.linalg.norm(values, axis=1)[:, None], (0.25, 0.5, 1.5))
    gltf["nodes"][0]["matrix"] = [0, 2, 0, 0, -3, 0, 0, 0, 0, 0, 1, 0, 5, 6, 7, 1]
    ours = play(gltf, *np.arange(91) / 60)
    assert ours == pytest.approx(three.play(tmp_path / "a.gltf", ["Thing"], clip="Move")[1]["Thing"], abs=1e-5)


@pytest.mark.slow
def test_the_validator_reports_a_bad_file(tmp_path):
    (tmp_path / "a.gltf").write_text(json.dumps(document(times=(3, 1))))
    assert any("NON_INCREASING" in error for error in three.validate(tmp_path / "a.gltf"))


def test_strided_and_normalised_values(play):
    gltf = document("rotation", values=np.zeros((2, 4)))
    rows = np.array([[9, 9, 0, 0, 0, 127, 9, 9], [9, 9, 0, 0, -128, 127, 9, 9]], "i1")
    gltf["accessors"][1] |= {"bufferView": view(gltf, rows, byteStride=8), "byteOffset": 2}
    gltf["accessors"][1] |= {"componentType": 5120, "normalized": True}
    assert yaw(play(gltf, 1, 3)) == pytest.approx([0, -90])


def sparse():
    gltf = document(values=[(2, 0, 0), (4, 0, 0)])
    gltf["accessors"][1]["sparse"] = {
        "count": 1,
        "indices": {"bufferView": view(gltf, np.array([1], "<u2")), "componentType": 5123},
        "values": {"bufferView": view(gltf, np.array([8, 0, 0], "<f4"))},
    }
    return gltf


def test_sparse_values_replace_stored_ones_or_zeros(play):
    gltf = sparse()
    assert play(gltf, 2)[0, 0, 3] == pytest.approx(5)
    del gltf["accessors"][1]["bufferView"]
    assert play(gltf, 2)[0, 0, 3] == pytest.approx(4)


@pytest.mark.parametrize(
    ("kind", "change", "reason"),
    [
        ("nodes", {"children": [0]}, "own ancestor"),
        ("nodes", {"children": [-1]}, "whole number"),
        ("nodes", {"children": [7]}, "item 7"),
        ("accessors", {"count": 2**40}, "counts more"),
        ("accessors", {"count": 1}, "more or fewer"),
        ("bufferViews", {"byteOffset": 4}, "past the end"),
        ("buffers", {"uri": "gone.bin"}, "gone.bin is missing"),
        ("buffers", {"uri": "https://example.invalid/a.bin"}, "not a relative path"),
    ],
)
def test_damage_is_explained(play, kind, change, reason):
    gltf = document()
    gltf[kind][1] |= change
    with pytest.raises(StretcherError, match=rf"a\.gltf: .*{reason}"):
        play(gltf, 0)


@pytest.mark.parametrize(("times", "reason"), [((1, np.nan), "not finite"), ((3, 1), "not in order")])
def test_bad_times_are_explained(play, times, reason):
    with pytest.raises(StretcherError, match=reason):
        play(document(times=times), 0)


@pytest.mark.parametrize(("name", "reason"), [("gone.glb", "no file at .*gone.glb"), ("a.obj", "a.obj.*ends in")])
def test_a_bad_path_is_explained(tmp_path, name, reason):
    with pytest.raises(StretcherError, match=reason), open_players(tmp_path / name):
        pass


def places(value):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(item, dict | list):
            yield from places(item)


def test_random_damage_plays_or_raises_our_error(tmp_path):
    chance, whole, path, refused = random.Random(5), sparse(), tmp_path / "a.glb", 0
    tracemalloc.start()
    for _ in range(400):
        gltf = copy.deepcopy(whole)
        holder, key = chance.choice(list(places(gltf)))
        holder[key] = chance.choice([None, -1, 0, 1, 2**31, 1e300, float("nan"), "", "x", [], {}, [0], True])
        text = json.dumps(gltf).encode()
        content = bytearray(struct.pack("<4sIII4s", b"glTF", 2, 20 + len(text), len(text), b"JSON") + text)
        if chance.random() < 0.2:
            content[chance.randrange(20)] = chance.randrange(256)
        path.write_bytes(content)
        refused += is_refused(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 100 < refused < 400
    assert peak < 2**24
