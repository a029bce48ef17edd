"""Files from Blender's own exporters must play back as Blender's own matrices."""

import bpy
import numpy as np
import pytest

from stretcher.stretcher_addon.core.errors import StretcherError
from stretcher.stretcher_addon.export.formats.lookup import open_players
from stretcher.stretcher_addon.export.formats.usd.player import has_pxr
from support import three

FRAMES = np.arange(1, 9)
OBJECTS = [("Parent", ""), ("Band.001", ""), ("Mirror é", ""), ("Still", ""), ("Lens", ""), ("Lamp", "")]
RIGS = [("Rig", ""), ("Hook", ""), ("Tip", "")]
BONES = [("Rig", "Root"), ("Rig", "Tip"), ("Rig", "Arm.L"), ("Twin", "Root"), ("Twin", "Tip")]
EVERYTHING = OBJECTS + RIGS + BONES
needs_pxr = pytest.mark.skipif(not has_pxr(), reason="this bpy has no pxr: pip install usd-core")
FORMATS = ["a.glb", "a.fbx", pytest.param("a.usdc", marks=needs_pxr), "a.abc"]


def add(name, data=None, parent=None):
    thing = bpy.data.objects.new(name, data)
    bpy.context.scene.collection.objects.link(thing)
    thing.parent = parent
    return thing


def triangle(name):
    mesh = bpy.data.meshes.new(name)
    mesh.from_pydata([(0, 0, 0), (2, 0, 0), (0, 1, 0)], [], [(0, 1, 2)])
    return mesh


def animate(thing, random, scale=(1, 1, 1)):
    thing.rotation_mode = "XYZ"
    for frame in (1, 4, 8):
        thing.location, thing.rotation_euler = random.uniform(-1, 1, (2, 3))
        thing.scale = random.uniform(0.7, 1.4, 3) * scale
        for channel in ("location", "rotation_euler", "scale"):
            thing.keyframe_insert(channel, frame=frame)


def add_rig(name, random):
    rig = add(name, bpy.data.armatures.new(f"{name} bones"))
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    for bone_name in ("Root", "Tip", "Arm.L"):
        bone = rig.data.edit_bones.new(bone_name)
        bone.head, bone.tail = random.uniform(-1, 1, (2, 3))
        bone.roll = random.uniform(-1, 1)
        bone.parent = None if bone_name == "Root" else rig.data.edit_bones["Root"]
    bpy.ops.object.mode_set(mode="OBJECT")
    for thing in (rig, *rig.pose.bones):
        animate(thing, random)
    # An unevenly scaled bone would shear its children, which no format can store.
    root = rig.pose.bones["Root"]
    for frame in (1, 4, 8):
        root.scale = [1 + frame / 16] * 3
        root.keyframe_insert("scale", frame=frame)
    return rig


@pytest.fixture
def scene(blank):
    random = np.random.default_rng(3)
    blank.frame_start, blank.frame_end = 1, 8
    parent = add("Parent")
    animate(parent, random)
    animate(add("Band.001", triangle("Strip"), parent), random)
    animate(add("Mirror é", triangle("Pane"), parent), random, (1, -1, 1))
    add("Still", None, parent).location = (1, 2, 3)
    for name, data in (("Lens", bpy.data.cameras.new("Glass")), ("Lamp", bpy.data.lights.new("Bulb", "SPOT"))):
        aimed = add(name, data)
        aimed.location, aimed.rotation_euler = random.uniform(-1, 1, (2, 3))
    add_rig("Twin", random)
    rig = add_rig("Rig", random)
    animate(add("Tip", None, rig), random)
    skin = add("Skin", triangle("Hide"), rig)
    skin.vertex_groups.new(name="Tip").add([0, 1, 2], 1.0, "REPLACE")
    skin.modifiers.new("Armature", "ARMATURE").object = rig
    hook = add("Hook", triangle("Barb"), rig)
    hook.parent_type, hook.parent_bone, hook.location = "BONE", "Root", (0.1, 0.2, 0.3)
    blank.frame_set(1)
    return blank


def matrices(scene, keys, frames=FRAMES):
    found = {key: [] for key in keys}
    for frame in frames:
        scene.frame_set(int(frame), subframe=frame % 1)
        for name, bone in keys:
            thing = scene.objects[name]
            matrix = thing.matrix_world @ thing.pose.bones[bone].matrix if bone else thing.matrix_world
            found[name, bone].append(np.array(matrix))
    return found


def misses(scene, path, keys=EVERYTHING, frames=FRAMES):
    """Give each player's largest difference from Blender."""
    expected = matrices(scene, keys, frames)
    seconds = frames * scene.render.fps_base / scene.render.fps
    with open_players(path, scene.unit_settings.scale_length) as players:
        return [
            max(np.abs(player.world(player.find(*key), 0, seconds) - expected[key]).max() for key in keys)
            for player in players
        ]


def export(path, **options):
    if path.suffix in (".glb", ".gltf"):
        defaults = {"export_animation_mode": "SCENE", "export_anim_scene_split_object": False}
        bpy.ops.export_scene.gltf(filepath=str(path), export_cameras=True, export_lights=True, **defaults | options)
    elif path.suffix == ".fbx":
        defaults = {"bake_anim_use_all_actions": False, "bake_anim_use_nla_strips": False}
        bpy.ops.export_scene.fbx(filepath=str(path), bake_anim_simplify_factor=0, **defaults | options)
    elif path.suffix == ".abc":
        bpy.ops.wm.alembic_export(filepath=str(path), as_background_job=False, **options)
    else:
        bpy.ops.wm.usd_export(filepath=str(path), export_animation=True, **options)
    return path


@pytest.mark.parametrize(
    ("name", "options", "convention"),
    [("a.glb", {}, 0), ("a b.gltf", {"export_format": "GLTF_SEPARATE"}, 0), ("a.glb", {"export_yup": False}, 1)],
)
def test_gltf_plays_as_blender(scene, tmp_path, name, options, convention):
    scene.unit_settings.scale_length = 0.5
    errors = misses(scene, export(tmp_path / name, **options))
    assert errors[convention] < 1e-4
    assert errors[1 - convention] > 0.1


def test_gltf_without_skins_still_has_bones(scene, tmp_path):
    keys = [("Rig", "Arm.L"), ("Twin", "Root"), ("Twin", "Tip"), *OBJECTS]
    assert misses(scene, export(tmp_path / "a.glb", export_skins=False), keys)[0] < 1e-4


@pytest.mark.slow
@pytest.mark.parametrize(("name", "form"), [("a.glb", "GLB"), ("a b.gltf", "GLTF_SEPARATE")])
def test_gltf_plays_as_in_three_js(scene, tmp_path, name, form):
    material = bpy.data.materials.new("Paint")
    if material.node_tree is None:
        material.use_nodes = True
    texture = material.node_tree.nodes.new("ShaderNodeTexImage")
    texture.image = bpy.data.images.new("Dots", 2, 2)
    material.node_tree.links.new(texture.outputs[0], material.node_tree.nodes["Principled BSDF"].inputs[0])
    bpy.data.meshes["Strip"].materials.append(material)
    bpy.data.meshes["Strip"].uv_layers.new()
    path = export(tmp_path / name, export_format=form)
    assert b'"textures"' in path.read_bytes()

    seconds, theirs = three.play(path, [name for name, _ in OBJECTS + RIGS] + ["Arm.L"])
    assert len(seconds) == 21
    with open_players(path) as (_, raw):
        for name, expected in theirs.items():
            # Both armatures have that bone, and three.js gives the name to one of them.
            nodes = [raw.find(rig, name) for rig in ("Rig", "Twin")] if name == "Arm.L" else [raw.find(name)]
            assert min(np.abs(raw.world(node, 0, seconds) - expected).max() for node in nodes) <= 1e-4, name
        assert three.clips(path) == {raw.clips[0].name: pytest.approx(raw.clips[0].end)}
    assert three.validate(path) == []


@pytest.mark.parametrize(
    ("options", "is_first"),
    [
        ({}, True),
        ({"axis_up": "X", "axis_forward": "-Y", "apply_scale_options": "FBX_SCALE_ALL"}, True),
        ({"armature_nodetype": "LIMBNODE", "axis_up": "Z", "axis_forward": "X"}, True),
        ({"bake_space_transform": True}, False),
        ({"apply_unit_scale": False, "use_space_transform": False}, False),
        ({"primary_bone_axis": "X", "secondary_bone_axis": "-Z"}, False),
    ],
)
def test_fbx_plays_as_blender(scene, tmp_path, options, is_first):
    scene.unit_settings.scale_length = 0.5
    scene.render.fps, scene.render.fps_base = 30, 1.001
    # With other bone axes, the exporter itself misplaces whatever hangs on a bone.
    keys = [key for key in EVERYTHING if key != ("Hook", "") or "primary_bone_axis" not in options]
    errors = misses(scene, export(tmp_path / "a.fbx", **options), keys)
    assert min(errors) < 1e-4
    assert (errors[0] < 1e-4) == is_first


@needs_pxr
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"convert_orientation": True, "xform_op_mode": "TOS", "author_blender_name": False, "allow_unicode": False},
        {"convert_orientation": True, "root_prim_path": "", "xform_op_mode": "MAT"},
        {"convert_orientation": True, "root_prim_path": "/game/prop", "export_global_up_selection": "X"},
        {"merge_parent_xform": True, "convert_scene_units": "CENTIMETERS", "allow_unicode": True},
    ],
)
def test_usd_plays_as_blender(scene, tmp_path, options):
    scene.unit_settings.scale_length = 0.5
    scene.render.fps, scene.render.fps_base = 30, 1.001
    known = bpy.ops.wm.usd_export.get_rna_type().properties
    path = export(tmp_path / "a.usda", **{key: value for key, value in options.items() if key in known})
    assert min(misses(scene, path, OBJECTS + RIGS)) < 1e-4
    # Joints keep their scale in 16 bits.
    assert min(misses(scene, path, BONES)) < 3e-3


@pytest.mark.slow
def test_alembic_plays_as_blender_between_frames_with_markers_for_bones(scene, tmp_path):
    scene.render.fps, scene.render.fps_base = 30, 1.001
    follow = add("Twin_Arm.L").constraints.new("COPY_TRANSFORMS")
    follow.target, follow.subtarget = scene.objects["Twin"], "Arm.L"
    scene.objects["Twin"].animation_data.action = bpy.data.actions.new("Bones at rest")
    scene.objects["Twin"].scale = scene.objects["Twin"].pose.bones["Arm.L"].scale = (1, 1, 1)
    scene.objects["Twin"].keyframe_insert("location", frame=1)
    scene.objects["Twin"].location.x += 2
    scene.objects["Twin"].keyframe_insert("location", frame=8)
    path = export(tmp_path / "a.abc", xsamples=2, sh_open=0, sh_close=1)
    assert misses(scene, path, [*OBJECTS, *RIGS, ("Twin", "Arm.L")], np.arange(1, 8, 0.5))[0] < 1e-4


@pytest.mark.slow
@pytest.mark.parametrize("name", FORMATS)
def test_clips_keys_and_names(scene, tmp_path, name):
    with open_players(export(tmp_path / name)) as (player, *_):
        (clip,) = player.clips
        assert (clip.start, clip.end) == pytest.approx((1 / 24, 8 / 24))
        assert player.find("Nobody") is player.find("Rig", "Nobody") is player.find("Parent", "Root") is None
        band, still, lens = (player.find(name) for name in ("Band.001", "Still", "Lens"))
        assert [player.is_animated(node, 0) for node in (band, still, lens)] == [True, False, False]
        assert player.key_times(still, 0) * 24 == pytest.approx(FRAMES)
        outside, ends = np.array([-5.0, 5.0]), np.array([clip.start, clip.end])
        assert player.world(band, 0, outside) == pytest.approx(player.world(band, 0, ends), abs=1e-6)
        assert player.world(band, 0, np.empty(0)).shape == (0, 4, 4)
        rest = np.array(scene.objects["Band.001"].matrix_world)
        assert player.world(band, None, outside) == pytest.approx(np.array([rest, rest]), abs=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("name", FORMATS)
def test_a_rewritten_file_is_read_afresh(blank, tmp_path, name):
    blank.frame_end = 2
    thing = add("Thing")
    with open_players(export(tmp_path / name)):
        thing.location.x = 3
        export(tmp_path / f"new {name}").replace(tmp_path / name)
        with open_players(tmp_path / name) as (player, *_):
            assert player.world(player.find("Thing"), None, np.zeros(1))[0, 0, 3] == pytest.approx(3)


@pytest.mark.parametrize("name", FORMATS)
def test_a_file_cut_short_is_named(blank, tmp_path, name):
    blank.frame_end = 2
    add("Thing", triangle("Strip"))
    path = export(tmp_path / name)
    content = path.read_bytes()
    for size in (0, 3, 20, len(content) // 2, len(content) * 7 // 8):
        path.write_bytes(content[:size])
        with pytest.raises(StretcherError, match=f"{name}.*[Ee]xport it again"), open_players(path):
            pass


def state():
    kinds = [kind.identifier for kind in bpy.data.bl_rna.properties if kind.type == "COLLECTION"]
    blocks = {(block.session_uid, block.name, block.users) for kind in kinds for block in getattr(bpy.data, kind)}
    context, scene = bpy.context, bpy.context.scene
    frames = scene.frame_start, scene.frame_end, scene.frame_current, scene.frame_subframe, scene.render.fps
    poses = {thing.name: np.array(thing.matrix_world).tolist() for thing in scene.objects}
    return blocks, scene.name, frames, poses, context.selected_objects, context.active_object, context.mode


@pytest.mark.slow
def test_alembic_leaves_the_open_file_alone_even_on_error(scene, tmp_path):
    bpy.data.meshes["Strip"].materials.append(bpy.data.materials.new("Paint"))
    path = export(tmp_path / "a.abc", face_sets=True)
    scene.frame_end = 50
    scene.frame_set(3, subframe=0.25)
    scene.objects["Band.001"].select_set(True)
    bpy.ops.object.mode_set(mode="EDIT")
    scene.objects["Parent"].location.x = 9
    bpy.context.view_layer.update()
    before = state()

    def play_and_fail():
        with open_players(path) as (player,):
            player.world(player.find("Parent"), 0, FRAMES / 24)
            raise KeyError

    with pytest.raises(KeyError):
        play_and_fail()
    assert state() == before


@pytest.mark.slow
def test_alembic_that_would_abort_blender_is_refused(blank, tmp_path):
    blank.frame_end = 2
    add("Thing", triangle("Strip"))
    path = export(tmp_path / "a.abc")
    path.write_bytes(path.read_bytes().replace(b".faceIndices", b".faceIndicex"))
    with pytest.raises(StretcherError, match=r"a\.abc.*importer fails"), open_players(path):
        pass
