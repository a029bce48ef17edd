"""Files from Blender's own exporters must play back as Blender's own matrices."""

import bpy
import numpy as np
import pytest

from stretcher.stretcher_addon.players import open_players
from support import three

FRAMES = np.arange(1, 9)
OBJECTS = [("Parent", ""), ("Band.001", ""), ("Mirror é", ""), ("Still", ""), ("Lens", ""), ("Lamp", "")]
RIGS = [("Rig", ""), ("Hook", ""), ("Tip", "")]
BONES = [("Rig", "Root"), ("Rig", "Tip"), ("Rig", "Arm.L"), ("Twin", "Root"), ("Twin", "Tip")]
EVERYTHING = OBJECTS + RIGS + BONES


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
    assert misses(scene, export(tmp_path / "a.glb", export_skins=False), OBJECTS + BONES)[0] < 1e-4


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
            assert raw.world(raw.find(name), 0, seconds) == pytest.approx(expected, abs=1e-4), name
        assert three.clips(path) == {raw.clips[0].name: pytest.approx(raw.clips[0].end)}
    assert three.validate(path) == []
