"""The parts of FBX that Blender's exporter never writes, in small files written here."""

import random
import struct
import tracemalloc

import bpy
import numpy as np
import pytest

import stretcher
from stretcher.stretcher_addon.core.errors import StretcherError
from stretcher.stretcher_addon.export.formats.lookup import open_players
from stretcher.stretcher_addon.export.playback.player import Clip
from support.damage import is_refused

OLD_TICKS, NEW_TICKS = 46_186_158_000, 141_120_000
CONSTANT, LINEAR, CUBIC, NEXT, WEIGHTED = 0x2, 0x4, 0x408, 0x100, 0x3000000
BLENDER_AXES = {"UpAxis": 2, "FrontAxis": 1, "FrontAxisSign": -1, "UnitScaleFactor": 100.0}


def field(value):
    if isinstance(value, np.ndarray):
        kind = {"int32": b"i", "int64": b"l", "float32": b"f"}[value.dtype.name]
        return kind + struct.pack("<III", len(value), 0, value.nbytes) + value.tobytes()
    if isinstance(value, str):
        return b"S" + struct.pack("<I", len(value)) + value.encode()
    return struct.pack("<cq", b"L", value) if isinstance(value, int) else struct.pack("<cd", b"D", value)


def encode(elements, version):
    """An element is its name, its fields and then its children."""
    header = struct.Struct("<QQQB" if version >= 7500 else "<IIIB")
    content = bytearray(b"Kaydara FBX Binary  \0\x1a\0" + struct.pack("<I", version))

    def write(elements):
        for name, fields, *inner in elements:
            start, data = len(content), b"".join(map(field, fields))
            content.extend(bytes(header.size) + name.encode() + data)
            if inner:
                write(inner)
            header.pack_into(content, start, len(content), len(fields), len(data), len(name))
        content.extend(bytes(header.size))

    write(elements)
    return bytes(content)


def properties(values):
    rows = [("P", [name, "", "", "", *np.atleast_1d(value).tolist()]) for name, value in values.items()]
    return "Properties70", [], *rows


def fbx(
    *,
    ends=(),
    own=(),
    parent=(),
    template=(),
    flags=LINEAR,
    data=(0, 0, 0, 0),
    version=7400,
    ticks=OLD_TICKS,
    header=(),
):
    """Thing hangs on Base. In the take, its X goes from 0 at 1 s to 4 at 3 s."""
    curve = [
        ("KeyTime", [np.array([ticks, 3 * ticks], np.int64)]),
        ("KeyValueFloat", [np.array([0, 4], np.float32)]),
        ("KeyAttrFlags", [np.array([flags], np.int32)]),
        ("KeyAttrDataFloat", [np.array(data, np.float32)]),
        ("KeyAttrRefCount", [np.array([2], np.int32)]),
        *ends,
    ]
    objects = [
        ("Model", [1, "Base\0\1Model", "Null"], properties(dict(parent))),
        ("Model", [2, "Thing\0\1Model", "Null"], properties(dict(own))),
        ("AnimationStack", [3, "Move\0\1AnimStack", ""]),
        ("AnimationLayer", [4, "", ""]),
        ("AnimationCurveNode", [5, "T", ""], properties({"d|Y": 7.0})),
        ("AnimationCurve", [6, "", ""], *curve),
    ]
    links = [
        ["OO", 1, 0],
        ["OO", 2, 1],
        ["OO", 4, 3],
        ["OO", 5, 4],
        ["OP", 5, 2, "Lcl Translation"],
        ["OP", 6, 5, "d|X"],
    ]
    elements = [
        ("FBXHeaderExtension", [], *header),
        ("GlobalSettings", [], properties(BLENDER_AXES)),
        ("Definitions", [], ("ObjectType", ["Model"], ("PropertyTemplate", ["FbxNode"], properties(dict(template))))),
        ("Objects", [], *objects),
        ("Connections", [], *[("C", link) for link in links]),
    ]
    return encode(elements, version)


@pytest.fixture
def play(tmp_path):
    def play(content, *seconds):
        (tmp_path / "a.fbx").write_bytes(content)
        with open_players(tmp_path / "a.fbx") as (player, *_):
            assert player.clips == [Clip("Move", 1, 3)]
            return player.world(player.find("Thing"), 0 if seconds else None, np.array(seconds or [0], dtype=float))

    return play


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (LINEAR, [0, 0, 1, 4, 4]),
        (CONSTANT, [0, 0, 0, 4, 4]),
        (CONSTANT | NEXT, [0, 0, 4, 4, 4]),
        (CUBIC, [0, 0, 4 * 5 / 32 + 6 * 9 / 64 + 4 * 3 / 64, 4, 4]),
    ],
)
def test_each_kind_of_key(play, flags, expected):
    matrices = play(fbx(flags=flags, data=(3, -2, 0, 0)), 0, 1, 1.5, 3, 9)
    assert matrices[:, 0, 3] == pytest.approx(expected)
    assert matrices[:, 1, 3] == pytest.approx(7)


@pytest.mark.parametrize(
    ("curve", "words"),
    [
        ({"flags": 0x108}, ["automatic tangents"]),
        ({"ends": [("Post-Extrapolation", [], ("Type", [ord("R")]))]}, ["beyond their keys"]),
        ({"flags": 0x108, "data": (3, -2, 0, 0)}, []),
        ({"flags": CUBIC, "ends": [("Pre-Extrapolation", [], ("Type", [ord("C")]))]}, []),
    ],
)
def test_verify_warns_of_curves_that_engines_play_in_their_own_ways(scene, tmp_path, curve, words):
    (tmp_path / "a.fbx").write_bytes(fbx(**curve))
    _, *warnings = stretcher.verify(tmp_path / "a.fbx").warnings
    assert [word in text for word, text in zip(words, warnings, strict=True)] == [True] * len(words)


def test_weighted_tangents_play_as_a_bezier_curve(play):
    (weights,) = struct.unpack("<f", struct.pack("<HH", 6666, 1111))
    # Halfway along the curve through (1, 0), (7/3, 4), (25/9, 40/9) and (3, 4).
    time, value = (1 + 7 + 25 / 3 + 3) / 8, (12 + 40 / 3 + 4) / 8
    assert play(fbx(flags=CUBIC | WEIGHTED, data=(3, -2, weights, 0)), time)[0, 0, 3] == pytest.approx(value)


@pytest.mark.parametrize(
    ("version", "choice", "ticks"),
    [(7500, None, OLD_TICKS), (7700, 127, OLD_TICKS), (7700, 0, NEW_TICKS), (8000, None, NEW_TICKS)],
)
def test_the_tick_rate_follows_the_version_and_header(play, version, choice, ticks):
    header = [] if choice is None else [("OtherFlags", [], ("TCDefinition", [choice]))]
    assert play(fbx(version=version, ticks=ticks, header=header), 2)[0, 0, 3] == pytest.approx(2)


@pytest.mark.parametrize("order", range(6))
def test_the_transform_chain_agrees_with_blenders_importer(blank, order, play):
    from io_scene_fbx import import_fbx
    from mathutils import Vector

    names = ["Lcl Translation", "RotationOffset", "RotationPivot", "ScalingOffset", "ScalingPivot", "Lcl Scaling"]
    chance = np.random.default_rng(order)
    own = {name: chance.uniform(-2, 2, 3) for name in names}
    own |= {name: chance.uniform(-90, 90, 3) for name in ("PreRotation", "PostRotation", "Lcl Rotation")}
    value = {name: Vector(vector) for name, vector in own.items()}
    data = import_fbx.FBXTransformData(
        **dict(zip(("loc", "rot_ofs", "rot_piv", "sca_ofs", "sca_piv", "sca"), map(value.get, names), strict=True)),
        pre_rot=value["PreRotation"],
        pst_rot=value["PostRotation"],
        rot=value["Lcl Rotation"],
        rot_ord=("XYZ", "XZY", "YZX", "YXZ", "ZXY", "ZYX")[order],
        rot_alt_mat=import_fbx.Matrix(),
        geom_loc=Vector(),
        geom_rot=Vector(),
        geom_sca=Vector((1, 1, 1)),
    )
    expected = np.array(import_fbx.blen_read_object_transform_do(data)[1])
    content = fbx(own=own, template={"RotationActive": 1, "RotationOrder": order})
    assert play(content)[0] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(("inheritance", "sizes"), [(0, [2, 1, 1]), (1, [1, 2, 1]), (2, [1, 1, 1])])
def test_each_way_to_inherit_scale(play, inheritance, sizes):
    own = {"InheritType": inheritance, "Lcl Rotation": (0.0, 0.0, 90.0), "Lcl Translation": (1.0, 0.0, 0.0)}
    (matrix,) = play(fbx(own=own, parent={"Lcl Scaling": (2.0, 1.0, 1.0)}))
    assert np.linalg.norm(matrix[:3, :3], axis=0) == pytest.approx(sizes)
    assert matrix[:3, 3] == pytest.approx([2, 0, 0])


def test_each_take_is_a_clip(blank, tmp_path):
    bpy.ops.object.empty_add()
    thing = bpy.context.object
    for name, reach in (("Near", 1), ("Far", 5)):
        for frame in (0, 12):
            thing.location.x = reach * frame / 12
            thing.keyframe_insert("location", frame=frame)
        thing.animation_data.nla_tracks.new().strips.new(name, 0, thing.animation_data.action).name = name
        thing.animation_data.action = None
    bpy.ops.export_scene.fbx(filepath=str(tmp_path / "a.fbx"), bake_anim_use_all_actions=False)
    with open_players(tmp_path / "a.fbx") as (player, *_):
        assert player.clips == [Clip("Near", 0, 0.5), Clip("Far", 0, 0.5)]
        ends = [player.world(player.find(thing.name), clip, np.array([0.5]))[0, 0, 3] for clip in (0, 1)]
    assert ends == pytest.approx([1, 5])


def test_ascii_is_refused_with_the_cure(play):
    with pytest.raises(StretcherError, match=r"a\.fbx: it is ASCII FBX\. Export it as binary"):
        play(b"; FBX 7.4.0 project file\nFBXHeaderExtension:  {\n}\n")


@pytest.mark.parametrize("version", [7400, 7500])
def test_random_damage_plays_or_raises_our_error(tmp_path, version):
    chance, whole, path, refused = random.Random(7), fbx(flags=CUBIC, version=version), tmp_path / "a.fbx", 0
    tracemalloc.start()
    for _ in range(300):
        content = bytearray(whole)
        content[chance.randrange(len(content))] = chance.choice([0, 1, 2, 127, 255, chance.randrange(256)])
        path.write_bytes(content)
        refused += is_refused(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 50 < refused < 300
    assert peak < 2**25
