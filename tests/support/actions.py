"""What animators do with actions, as Blender's own editors do it."""

import bpy

from support.scenes import key, select


def assign(thing, action):
    data = thing.animation_data or thing.animation_data_create()
    data.action = action
    if action and bpy.app.version >= (4, 4) and not data.action_slot and data.action_suitable_slots:
        data.action_slot = data.action_suitable_slots[0]


def on_track(thing, track):
    """Move the active action to a strip on that track."""
    data = thing.animation_data
    strip = track.strips.new(data.action.name, int(data.action.frame_range[0]), data.action)
    if bpy.app.version >= (4, 4):
        strip.action_slot = data.action_slot
    data.action = None
    return strip


def stash(thing, name="[Action Stash]"):
    track = thing.animation_data.nla_tracks.new()
    on_track(thing, track)
    track.name, track.mute, track.lock = name, True, True


def shelve(thing):
    """Return the active action a fake user, and unlink it."""
    thing.animation_data.action.use_fake_user = True
    thing.animation_data.action = None


def named_action(name, struct, channel, values):
    action = key(struct, channel, values).id_data.animation_data.action
    action.name = name
    return action


def push_down_as_blender_does(thing):
    """The action lands on the top track, if there is room for it."""
    data = thing.animation_data
    first, last = data.action.frame_range
    top = data.nla_tracks[-1] if data.nla_tracks else None
    if not top or top.lock or any(first <= strip.frame_end and strip.frame_start <= last + 1 for strip in top.strips):
        top = data.nla_tracks.new()
        top.name = data.action.name
    return on_track(thing, top)


def duplicate(thing, *, linked):
    """Shift+D copies the actions too, and Alt+D or a script shares them."""
    if linked:
        bpy.context.scene.collection.objects.link(copy := thing.copy())
        return copy
    select(thing)
    bpy.ops.object.duplicate()
    return bpy.context.active_object


def edit_bone(rig, name, operator):
    """Run an operator on one bone in Edit Mode."""
    select(rig)
    bpy.ops.object.mode_set(mode="EDIT")
    for bone in rig.data.edit_bones:
        bone.select = bone.select_head = bone.select_tail = bone.name == name
    operator()
    bpy.ops.object.mode_set(mode="OBJECT")
