"""All the animation that an artist made, as plain data."""

import bpy


def all_curves(action, slot=None):
    if bpy.app.version < (4, 4):
        return list(action.fcurves)
    bags = [bag for layer in action.layers for strip in layer.strips for bag in strip.channelbags]
    return [curve for bag in bags if slot in (None, bag.slot) for curve in bag.fcurves]


def keys_in(action, slot=None):
    return {
        (curve.data_path, curve.array_index): (
            curve.group and (curve.group.name, curve.group.mute),
            curve.mute,
            [
                tuple(round(number, 4) for number in (*point.co, *point.handle_left, *point.handle_right))
                for point in curve.keyframe_points
            ],
        )
        for curve in all_curves(action, slot)
    }


def played_keys(user):
    """Return the keys that animation data or a strip plays."""
    if not (user and user.action) or getattr(user, "action_slot", True) is None:
        return {}
    return keys_in(user.action, getattr(user, "action_slot", None))


def artists_data():
    """Return every action with its keys and custom properties, and who plays which."""

    def animation(data):
        tracks = [
            (
                track.name,
                track.mute,
                [(strip.action and strip.action.name, played_keys(strip)) for strip in track.strips],
            )
            for track in data.nla_tracks
        ]
        return data.action and data.action.name, played_keys(data), tracks, data.use_nla

    actions = {
        action.name: (action.use_fake_user, action.keys(), len(getattr(action, "slots", ())), keys_in(action))
        for action in bpy.data.actions
    }
    return {
        "actions": {name: (fake, list(names), *rest) for name, (fake, names, *rest) in actions.items()},
        **{thing.name: thing.animation_data and animation(thing.animation_data) for thing in bpy.data.objects},
    }
