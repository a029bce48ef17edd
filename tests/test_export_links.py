"""A published draft is what Blender's own exporter would have written at the real path."""

import importlib
import json
import re
import shutil
import struct

import bpy
import pytest

import stretcher
from stretcher.stretcher_addon.export.formats.usd.player import has_pxr

SEPARATE = {"export_format": "GLTF_SEPARATE"}
USD_KEEP = {"export_textures_mode": "KEEP"} if bpy.app.version >= (4, 3) else {"export_textures": False}
CASES = [
    ("a b.gltf", SEPARATE),
    ("a.gltf", {**SEPARATE, "export_keep_originals": True}),
    ("a.gltf", {**SEPARATE, "export_texture_dir": "maps/fine"}),
    ("a.gltf", {**SEPARATE, "export_texture_dir": "../maps"}),
    ("a.glb", {"export_keep_originals": True}),
    *(("a.fbx", {"path_mode": mode}) for mode in ("AUTO", "COPY", "RELATIVE", "MATCH")),
    ("a.fbx", {"path_mode": "COPY", "embed_textures": True}),
    ("a.usda", {}),
    ("a.usda", {"relative_paths": False}),
    ("a.usda", USD_KEEP),
]


def textured(folder):
    """Three cubes, with a texture beside the export, one above it, and a packed one."""
    for path in (folder / "out/near wood.png", folder / "far.png", folder / "packed.png"):
        path.parent.mkdir(exist_ok=True)
        made = bpy.data.images.new("Made", 2, 2)
        made.save(filepath=str(path))
        image = bpy.data.images.load(str(path))
        if path.stem == "packed":
            image.pack()
            path.unlink()
        material = bpy.data.materials.new(path.stem)
        if not material.node_tree:
            material.use_nodes = True
        node = material.node_tree.nodes.new("ShaderNodeTexImage")
        node.image = image
        material.node_tree.links.new(node.outputs[0], material.node_tree.nodes["Principled BSDF"].inputs[0])
        bpy.ops.mesh.primitive_cube_add()
        bpy.context.object.data.materials.append(material)


def links_in(path):
    content = path.read_bytes()
    if path.suffix == ".fbx":
        return re.findall(
            rb"[ -~]*\.png", b"\0".join(re.findall(rb"RelativeFilenameS....([ -~]*)", content, re.DOTALL))
        )
    if path.suffix == ".usda":
        return re.findall(rb"@(.*)@", content)
    document = json.loads(
        content[20 : 20 + struct.unpack_from("<I", content, 12)[0]] if path.suffix == ".glb" else content
    )
    return [item.get("uri") for item in (*document["images"], *document["buffers"])]


@pytest.mark.parametrize(("name", "options"), CASES, ids=str)
def test_files_and_links_are_those_of_blenders_own_exporter(blank, tmp_path, name, options):
    final = tmp_path / "art/out" / name
    if final.suffix == ".usda" and not has_pxr():
        pytest.skip("this Blender lacks USD's Python modules")
    for add_on in ("io_scene_gltf2", "io_scene_fbx"):
        importlib.import_module("addon_utils").enable(add_on)
    operator = {".fbx": bpy.ops.export_scene.fbx, ".usda": bpy.ops.wm.usd_export}.get(
        final.suffix, bpy.ops.export_scene.gltf
    )
    (tmp_path / "art").mkdir()
    textured(tmp_path / "art")
    shutil.copytree(tmp_path / "art", tmp_path / "before", copy_function=shutil.copy)

    def written():
        return set(links_in(final)), {path: path.stat().st_mode for path in (tmp_path / "art").rglob("*")}

    operator(filepath=str(final), **options)
    expected = written()
    assert len(expected[0]) >= 2
    shutil.rmtree(tmp_path / "art")
    shutil.copytree(tmp_path / "before", tmp_path / "art", copy_function=shutil.copy)
    stretcher.export(final, frames=(1, 1), options=options)
    assert written() == expected
    assert b".stretcher" not in final.read_bytes()
