"""Libraries, and shots that override them."""

from contextlib import contextmanager

import bpy

import stretcher
from support.scenes import empty, save


def publish(path):
    """Move the scene's objects into a collection, "Kit", save it, and open an empty shot."""
    scene = bpy.context.scene
    kit = bpy.data.collections.new("Kit")
    scene.collection.children.link(kit)
    for thing in list(scene.collection.objects):
        kit.objects.link(thing)
        scene.collection.objects.unlink(thing)
    save(path)
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bpy.context.scene.frame_end = 24
    return path


def override(path, *, editable=True):
    """Link a library's "Kit" and override it. Return the new collection."""
    with bpy.data.libraries.load(str(path), link=True) as (_, wanted):
        wanted.collections = ["Kit"]
    (kit,) = wanted.collections
    scene, layer = bpy.context.scene, bpy.context.view_layer
    scene.collection.children.link(kit)
    layer.update()
    made = kit.override_hierarchy_create(scene, layer, do_fully_editable=editable)
    if kit in scene.collection.children[:]:
        scene.collection.children.unlink(kit)
    layer.update()
    return made


def link(path, how):
    """Bring a library's "Kit" in: "linked", "instanced", or as a "locked override" or an "editable override"."""
    if how.endswith("override"):
        return override(path, editable=how == "editable override")
    with bpy.data.libraries.load(str(path), link=True) as (_, wanted):
        wanted.collections = ["Kit"]
    (kit,) = wanted.collections
    if how == "linked":
        bpy.context.scene.collection.children.link(kit)
    else:
        holder = empty("Prop")
        holder.instance_type, holder.instance_collection = "COLLECTION", kit
    return kit


def local(name):
    return bpy.data.objects[name, None]


@contextmanager
def without_the_add_on(path):
    """Open a file with the add-on off, then again with it on."""
    stretcher.unregister()
    try:
        bpy.ops.wm.open_mainfile(filepath=str(path), use_scripts=False)
        yield
    finally:
        stretcher.register()
        bpy.ops.wm.open_mainfile(filepath=str(path))
