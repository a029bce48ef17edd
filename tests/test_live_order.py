"""The live pose is right after any jump, whatever carries one stretcher's pose to another."""

import bpy
import pytest
from mathutils import Vector

import stretcher
from stretcher.stretcher_addon.core.ordering import levels
from support.scenes import armature, band, empty, gap, go, key, mover, strip, tip, tongue, world, worst_gap

CLOSE = 1e-4


def driven(thing, path, index, source, data_path, id_type="OBJECT"):
    driver = thing.driver_add(path, index).driver
    driver.type, target = "SUM", driver.variables.new().targets[0]
    target.id_type, target.id, target.data_path = id_type, source, data_path


def on_skin_vertex(aim):
    tongue(mover())
    aim.parent, aim.parent_type, aim.parent_vertices = bpy.data.objects["Skin"], "VERTEX", (7, 0, 0)


def on_vertex_group(aim):
    tongue(mover())
    link = aim.constraints.new("COPY_LOCATION")
    link.target, link.subtarget = bpy.data.objects["Skin"], "Arm"


def on_hooked_mesh(aim):
    hook, mesh = empty("Hook", (2, 0, 0), band(mover(), "First")), strip("Hooked")
    modifier = mesh.modifiers.new("Hook", "HOOK")
    modifier.object = hook
    modifier.vertex_indices_set(range(8))
    aim.parent, aim.parent_type = mesh, "VERTEX_3"
    aim.parent_vertices = 0, 1, 2


def on_shrinkwrap(aim):
    tongue(mover())
    aim.location = 9, 1, 1
    aim.constraints.new("SHRINKWRAP").target = bpy.data.objects["Skin"]


def on_geometry_nodes(aim):
    hook, mesh = empty("Hook", (2, 0, 0), band(mover(), "First")), strip("Nodes")
    tree = bpy.data.node_groups.new("Follow", "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    kinds = ("NodeGroupInput", "GeometryNodeObjectInfo", "GeometryNodeSetPosition", "NodeGroupOutput")
    start, info, move, end = map(tree.nodes.new, kinds)
    info.inputs[0].default_value = hook
    tree.links.new(start.outputs[0], move.inputs["Geometry"])
    tree.links.new(info.outputs["Location"], move.inputs["Offset"])
    tree.links.new(move.outputs[0], end.inputs[0])
    mesh.modifiers.new("Follow", "NODES").node_group = tree
    aim.parent, aim.parent_type = mesh, "VERTEX"


def on_waving_mesh(aim):
    aim.parent, aim.parent_type = strip("Waves", (3, 0, 0)), "VERTEX"
    wave = aim.parent.modifiers.new("Wave", "WAVE")
    wave.time_offset, wave.height = -50, 2


def on_delta_scale(aim):
    driven(aim, "location", 0, band(mover(), "First"), "delta_scale[0]")


def on_transform_space(aim):
    variable = aim.driver_add("location", 0).driver.variables.new()
    aim.animation_data.drivers[0].driver.type, variable.type = "SUM", "TRANSFORMS"
    target = variable.targets[0]
    target.id, target.transform_type, target.transform_space = band(mover(), "First"), "SCALE_X", "TRANSFORM_SPACE"


def on_property(aim, holder, block, path, id_type):
    holder["reach"] = 0.0
    driver = holder.driver_add('["reach"]').driver
    variable = driver.variables.new()
    driver.type, variable.type = "SUM", "TRANSFORMS"
    variable.targets[0].id = empty("Hook", (2, 0, 0), band(mover(), "First"))
    driven(aim, "location", 0, block, path, id_type)


def on_scene_property(aim):
    on_property(aim, bpy.context.scene, bpy.context.scene, '["reach"]', "SCENE")


def on_bone_property(aim):
    rig = armature()
    on_property(aim, rig.pose.bones["Arm"], rig, 'pose.bones["Arm"]["reach"]', "OBJECT")


TIES = [
    *(on_skin_vertex, on_vertex_group, on_hooked_mesh, on_shrinkwrap, on_geometry_nodes, on_waving_mesh),
    *(on_delta_scale, on_transform_space, on_scene_property, on_bone_property),
]


@pytest.mark.parametrize("tie", TIES)
def test_a_target_that_geometry_or_a_driver_moves(scene, tie):
    aim = empty("Aim")
    owner = band(aim, "Second", (0, -3, 0))
    tie(aim)
    assert worst_gap(owner, aim) < CLOSE
    assert len({(go(time) or world(aim)).translation.to_tuple(3) for time in (1, 17, 24)}) == 3
    if target := bpy.data.objects.get("Target"):
        target.location = (7, 7, 7)
        assert gap(owner, aim) < CLOSE


def test_a_bone_may_aim_at_a_vertex_of_its_own_skin_that_it_does_not_move(scene):
    aim = empty("Aim", (0, 3, 0))
    bone = tongue(aim)
    skin = bpy.data.objects["Skin"]
    skin.vertex_groups["Arm"].remove([0])
    aim.parent, aim.parent_type = skin, "VERTEX"
    assert worst_gap(bone, aim) < CLOSE


def test_an_earlier_stretcher_as_a_target_keeps_its_constraints(scene):
    post = mover("Post", {1: (0, 5, 0), 24: (3, 5, 2)})
    first = band(mover(), "First")
    first.constraints.new("COPY_LOCATION").target = post
    second = band(first, "Second", (1, 0, 0), band(mover("Other"), "Carrier", (0, -4, 0)), scale_with_parent=True)
    assert worst_gap(second, post) < CLOSE


@pytest.mark.parametrize("link", ["hook", "parent"])
def test_a_chain_of_200(scene, link):
    goal = aim = mover()
    owners = []
    for index in range(200):
        owner = empty(f"Link {index}", (0, -3, index / 100))
        settings = owner.stretcher
        settings.resting_length, settings.width_ratio, settings.scale_with_parent = 2, 0, True
        if link == "parent" and owners:
            owner.parent, owner.location = owners[-1], (0, 0, 0)
        settings.target, settings.enabled = aim, True
        aim = goal if link == "parent" else empty(f"Hook {index}", (2, 0, 0), owner)
        owners.append(owner)
    assert worst_gap(owners[-1], goal, (17, 3)) < 1e-3


@pytest.fixture
def handle(scene):
    """Give a function that adds another add-on's frame handler, before or after ours."""
    added = []

    def add(kind, first, handler):
        handlers = getattr(bpy.app.handlers, kind)
        handlers.insert(0 if first else len(handlers), handler)
        added.append((handlers, handler))

    yield add
    for handlers, handler in added:
        handlers.remove(handler)
    assert len(bpy.app.handlers.frame_change_pre) == len(bpy.app.handlers.frame_change_post) == 1


@pytest.mark.parametrize("first", [True, False])
@pytest.mark.parametrize("kind", ["frame_change_pre", "frame_change_post"])
@pytest.mark.parametrize("updates", [True, False])
def test_another_handler_moves_the_target(scene, handle, kind, first, updates):
    target = empty("Target", (2, 0, 0))
    owner = key(band(target), "location", {1: (0, 0, 0), 24: (0, 0, 3)})

    def move(scene, _depsgraph):
        target.location.y = scene.frame_current
        if updates:
            bpy.context.view_layer.update()

    handle(kind, first, move)
    for frame in (2, 3, 19, 9):
        go(frame)
        assert (owner.matrix_world @ Vector((2, 0, 0)))[:] == pytest.approx((2, frame, 0), abs=CLOSE)


@pytest.mark.parametrize("first", [True, False])
def test_another_handler_carries_one_pose_to_the_next(scene, handle, first):
    goal, aim = mover(), empty("Aim", (1, 1, 1))
    leader, follower = band(goal, "First"), band(aim, "Second", (0, -3, 0))

    def carry(_scene, depsgraph):
        aim.location = leader.evaluated_get(depsgraph).matrix_world @ Vector((2, 0, 0))

    handle("frame_change_post", first, carry)
    assert worst_gap(follower, goal) < CLOSE


def test_another_handler_changes_the_target(scene, handle):
    targets = empty("Even", (0, 4, 0)), empty("Odd", (0, 0, 6))
    owner = band(targets[0])
    handle(
        "frame_change_post",
        False,
        lambda scene, _: setattr(owner.stretcher, "target", targets[scene.frame_current % 2]),
    )
    for frame in (3, 8, 5):
        go(frame)
        assert gap(owner, targets[frame % 2]) < CLOSE


def test_a_target_that_falls(scene):
    target = strip("Stone", (3, 0, 5))
    bpy.context.view_layer.objects.active = target
    bpy.ops.rigidbody.object_add()
    owner = band(target)
    assert worst_gap(owner, target, (*range(1, 20), 5, 15)) < CLOSE
    assert tip(owner).z < 4


def test_levels_drop_only_the_wishes_that_make_a_cycle():
    needs = {"a": [], "b": ["a"], "c": [], "x": ["y"], "y": ["x"], "z": ["x"]}
    groups, cyclic = levels(needs, {"a": ["b"], "c": ["b"]})
    assert ([sorted(group) for group in groups], cyclic) == ([["a", "z"], ["b"], ["c"]], {"x", "y"})


def test_the_chain_of_a_bone_whose_inheritance_changes(scene):
    goal = mover()
    bones = {"Arm": ((0, 0, 0), (0, 2, 0), None), "Hand": ((0, 2, 0), (0, 4, 0), "Arm")}
    rig, far = armature(bones=bones), empty("Far", (5, 5, 5))
    stretcher.add(rig.pose.bones["Arm"], goal, resting_length=2)
    stretcher.add(rig.pose.bones["Hand"], far, resting_length=2)
    rig.data.bones["Hand"].use_inherit_rotation = False
    rig.data.bones["Hand"].inherit_scale = "NONE"
    bpy.context.view_layer.update()
    assert worst_gap(rig.pose.bones["Hand"], far) < CLOSE
