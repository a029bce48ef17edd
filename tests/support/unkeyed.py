"""Keyed values in many kinds of data, changed afterwards without a key."""

import bpy

from support.scenes import empty


def _linked(scene, name, data):
    made = bpy.data.objects.new(name, data)
    scene.collection.objects.link(made)
    return made


def _with_nodes(block):
    if not block.node_tree:
        block.use_nodes = True
    return block.node_tree


def leave_unkeyed(scene):
    """Go to frame 5 and set each value to 0.75. Return a function that reads them all, and what it should give."""
    prop = _linked(scene, "Prop", bpy.data.meshes.new("Prop"))
    prop.data.from_pydata([(0, 0, 0), (1, 0, 0), (0, 1, 0)], [], [(0, 1, 2)])
    prop.shape_key_add()
    material = bpy.data.materials.new("Paint")
    prop.data.materials.append(material)
    scene.world = bpy.data.worlds.new("Sky")
    group = bpy.data.node_groups.new("Group", "ShaderNodeTree")
    _with_nodes(material).nodes.new("ShaderNodeGroup").node_tree = group
    path = bpy.data.curves.new("Path", "CURVE")
    path.splines.new("POLY").points.add(1)  # Blender's Alembic exporter crashes on a curve with no length.
    path.splines[0].points[1].co = (1, 0, 0, 1)
    values = {
        "shape key": (prop.shape_key_add(name='Smile "v1.2"'), "value"),
        "power": (_linked(scene, "Lamp", bpy.data.lights.new("Lamp", "POINT")).data, "energy"),
        "camera": (_linked(scene, "Eye", bpy.data.cameras.new("Eye")).data, "shift_x"),
        "material": (material, "roughness"),
        "material node": (material.node_tree.nodes.new("ShaderNodeValue").outputs[0], "default_value"),
        "world node": (_with_nodes(scene.world).nodes.new("ShaderNodeValue").outputs[0], "default_value"),
        "node group": (group.nodes.new("ShaderNodeValue").outputs[0], "default_value"),
        "curve": (_linked(scene, "Path", path).data, "bevel_depth"),
        "scene": (scene, "audio_volume"),
        "object": (prop, "empty_display_size"),
    }
    holder = empty("Holder")
    for frame, value in ((1, 0.125), (24, 0.25)):
        for struct, name in values.values():
            setattr(struct, name, value)
            struct.keyframe_insert(name, frame=frame)
        holder["one"], holder["many"] = value, [value, value]
        for name in ("one", "many"):
            holder.keyframe_insert(f'["{name}"]', frame=frame)
    scene.frame_set(5)
    for struct, name in values.values():
        setattr(struct, name, 0.75)
    holder["one"] = holder["many"][1] = 0.75

    def read():
        custom = {"custom": holder["one"], "custom array": holder["many"][1]}
        return {label: getattr(struct, name) for label, (struct, name) in values.items()} | custom

    return read, dict.fromkeys(read(), 0.75)
