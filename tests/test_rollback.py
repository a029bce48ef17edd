"""A job leaves unkeyed values as they were, however it ends."""

import bpy
import pytest

from stretcher.stretcher_addon.blender.movables import Movable
from stretcher.stretcher_addon.blender.rollback import Rollback
from support.scenes import band, empty, key, mover, tongue
from support.unkeyed import leave_unkeyed


def test_unkeyed_values_of_every_kind_come_back(scene):
    read, expected = leave_unkeyed(scene)
    with Rollback() as rollback:
        rollback.keep_scene(scene)
        scene.frame_set(20)
        assert all(read()[name] != value for name, value in expected.items())
    bpy.context.view_layer.update()
    assert (read(), scene.frame_current) == (expected, 5)
    lamp = bpy.data.objects["Lamp"].evaluated_get(bpy.context.evaluated_depsgraph_get())
    assert lamp.data.energy == expected["power"]


def test_poses_and_shape_keys_without_curves_come_back(scene):
    bone, owner = tongue(mover()).id_data.pose.bones[0], band(None)
    owner.shape_key_add()
    shape = owner.shape_key_add()
    bone.location, shape.value = (1, 2, 3), 0.5
    with Rollback() as rollback:
        rollback.keep_scene(scene)
        bone.location, shape.value = (0, 0, 0), 0
    assert (bone.location[:], shape.value) == ((1, 2, 3), 0.5)


@pytest.mark.parametrize(("commit", "scale"), [(True, 1), (False, 7)])
def test_a_commit_shows_the_new_keys_and_keeps_the_rest(scene, commit, scale):
    thing = key(key(empty("Thing"), "scale", {1: (1, 1, 1)}), "location", {1: (1, 1, 1)})
    scene.frame_set(1)
    thing.scale = thing.location = (7, 7, 7)
    with Rollback() as rollback:
        rollback.keep_scene(scene, rekeyed=[Movable(thing)])
        if commit:
            rollback.commit()
    assert (thing.scale.x, thing.location.x) == (scale, 7)


def test_a_deleted_object_does_not_stop_the_rest_from_coming_back(scene):
    bone, other = tongue(mover()), empty("Other")
    with Rollback() as rollback:
        rollback.keep_scene(scene)
        rollback.set(other, "empty_display_size", 5)
        rollback.set(bone, "lock_rotation_w", True)
        bpy.data.objects.remove(bone.id_data)
    assert other.empty_display_size == 1
