"""What animators do with actions, as Blender's own editors do it."""

import bpy

from support.scenes import key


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
    """Give the active action a fake user, and unlink it."""
    thing.animation_data.action.use_fake_user = True
    thing.animation_data.action = None


def named_action(name, struct, channel, values):
    action = key(struct, channel, values).id_data.animation_data.action
    action.name = name
    return action
