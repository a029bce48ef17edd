"""Resize Rope keeps the artist's work."""

import bpy
import numpy as np
import pytest
from mathutils import Matrix

import stretcher
from support.ropes import add_bones, drawn, hanging, joints, leash, played, skin
from support.scenes import apart, band, empty, go, key, push_down, select, strip, tip, world


def resize(rope, **size):
    select(rope)
    bpy.ops.stretcher.resize_rope(**size)


def points(thing):
    return np.array([vertex.co[:] for vertex in thing.data.vertices])


def decorate(thing):
    """Give a mesh one of everything that an artist adds."""
    mesh = thing.data
    thing.vertex_groups.new(name="Frayed").add(range(8), 0.5, "REPLACE")
    mesh.uv_layers.new(name="Decal").uv[3].vector = (0.25, 0.75)
    mesh.color_attributes.new("Dirt", "FLOAT_COLOR", "POINT").data[2].color = (1, 0, 0, 1)
    for name in ("Hemp", "Tar"):
        mesh.materials.append(bpy.data.materials.new(name))
    mesh.polygons[1].material_index = 1


def decoration(thing):
    mesh, group = thing.data, thing.vertex_groups["Frayed"]
    return (
        [group.weight(index) for index in range(8)],
        mesh.uv_layers.keys(),
        mesh.color_attributes["Dirt"].data[2].color[:],
        {mesh.materials[face.material_index].name for face in mesh.polygons},
    )


@pytest.mark.parametrize("options", [{}, {"repeat": True}, {"mesh": strip}], ids=["round", "chain", "mesh"])
def test_a_new_thickness_keeps_everything_else(scene, options):
    rope = hanging(thickness=0.1, **{name: value() if callable(value) else value for name, value in options.items()})
    decorate(mesh := skin(rope))
    mesh.shape_key_add(name="Basis")
    mesh.shape_key_add(name="Swollen").data[0].co.x += 0.5
    before, places, uv = decoration(mesh), points(mesh), [item.vector[:] for item in mesh.data.uv_layers["Decal"].uv]
    resize(rope, thickness=0.2)
    assert decoration(mesh) == before
    assert [item.vector[:] for item in mesh.data.uv_layers["Decal"].uv] == uv
    assert points(mesh) == pytest.approx(places * (2, 1, 2), abs=1e-6)
    assert mesh.data.shape_keys.key_blocks["Swollen"].data[0].co.x == pytest.approx(2 * (places[0, 0] + 0.5))


@pytest.mark.parametrize("size", [{"thickness": 0.2}, {"segments": 40}, {"segments": 5, "length": 4}])
def test_a_modelled_knot_stays(scene, size):
    rope = hanging(thickness=0.1)
    decorate(mesh := skin(rope))
    for vertex in mesh.data.vertices[64:72]:
        vertex.co.xz *= 3
    before = decoration(mesh)
    resize(rope, **size)
    radii = np.linalg.norm(points(mesh)[:, [0, 2]], axis=1)
    assert (radii[0], radii.max()) == pytest.approx(np.array([0.5, 1.5]) * size.get("thickness", 0.1))
    assert decoration(mesh) == before
    assert drawn(rope)[128:136].mean(axis=0) == pytest.approx((2, 0, 0), abs=1e-5)


def test_an_untouched_rope_is_made_anew(scene):
    rope, fresh = hanging(thickness=0.1, segments=24), hanging(thickness=0.1, segments=8)
    resize(rope, segments=8)
    assert apart(drawn(rope), drawn(fresh)) < 1e-6


@pytest.mark.parametrize("edit", ["weights", "link"])
def test_it_asks_before_it_discards_an_edit(scene, edit):
    rope = hanging(thickness=0.1, repeat=edit == "link")
    if edit == "link":
        skin(rope).data.vertices[-1].co.x += 0.1
    else:
        skin(rope).vertex_groups["Joint 003"].add([40], 0.7, "REPLACE")
    before = drawn(rope)
    with pytest.raises(RuntimeError, match=r"Mesh.*would be lost.*Discard Edits"):
        resize(rope, segments=9)
    assert (apart(drawn(rope), before), len(bpy.data.meshes)) == (0, 1)
    resize(rope, segments=9, discard_edits=True)
    assert len(joints(rope)) == 10


def test_a_rope_that_shares_its_mesh_leaves_the_other_alone(scene):
    rope, other = hanging(thickness=0.1), hanging(thickness=0.1)
    skin(other).data, other.data = skin(rope).data, rope.data
    before = drawn(other)
    resize(rope, thickness=0.3, length=5, segments=4)
    assert apart(drawn(other), before) == 0


def test_a_baked_rope_is_refused(scene):
    rope = leash()
    stretcher.bake(tolerance=None)
    with pytest.raises(RuntimeError, match="Clear the bake"):
        resize(rope, segments=4)
    assert len(joints(rope)) == 17


@pytest.mark.parametrize(("segments", "joint"), [(8, "Joint 019"), (8, "Joint 004"), (50, "Joint 010"), (8, "Tip")])
def test_what_hangs_from_a_joint_stays_in_place(scene, segments, joint):
    rope = hanging(segments=24)
    lamp, moth, sock = empty("Lamp", (0.1, 0, -0.2), rope), empty("Moth"), strip("Sock", parent=rope)
    lamp.parent_type, lamp.parent_bone = "BONE", joint
    follow = moth.constraints.new("COPY_LOCATION")
    follow.target, follow.subtarget = rope, joint
    line = band(rope.pose.bones[joint], location=(1, 3, 0))
    sock.data.transform(Matrix.Translation(rope.data.bones[joint].head_local) @ Matrix.Scale(0.01, 4))
    sock.vertex_groups.new(name=joint).add(range(8), 1, "REPLACE")
    sock.modifiers.new("Armature", "ARMATURE").object = rope
    add_bones(rope, {"Hook": (rope.data.bones[joint].head_local.copy(), (0, 9, 0), joint, ())})

    def places():
        shown = sock.evaluated_get(bpy.context.evaluated_depsgraph_get())
        others = world(moth).translation, tip(line), world(rope.pose.bones["Hook"]).translation
        return np.array(world(lamp)), np.array([*others, shown.matrix_world @ shown.data.vertices[0].co])

    before = places()
    resize(rope, segments=segments)
    assert places()[0] == pytest.approx(before[0], abs=1e-4)
    assert apart(places()[1], before[1]) < 0.03  # Fewer segments cut the curve by this much.


@pytest.mark.parametrize("how", ["keys", "pushed down", "driver"])
def test_an_animated_resting_length_follows(scene, how):
    rope = hanging((1, 0, 0), segments=64)
    if how == "driver":
        rope.stretcher.driver_add("resting_length").driver.expression = "3 if frame < 9 else 1.5"
    else:
        key(rope.stretcher, "resting_length", {1: 3, 9: 1.5})
    if how == "pushed down":
        push_down(rope, "Reel")
    resize(rope, length=6)
    out = [go(frame) or np.linalg.norm(np.diff(joints(rope), axis=0), axis=1).sum() for frame in (1, 9)]
    assert out == pytest.approx([6, 3], rel=0.01)


@pytest.mark.parametrize("with_mesh", [False, True])
@pytest.mark.parametrize("apply", ["rotation", "scale", "location"])
def test_after_an_applied_transform_it_gives_the_same_rope(scene, apply, with_mesh):
    rope = leash(scale_with_parent=True)
    rope.scale, rope.location = (1.2, 1.2, 1.2), (0, 0.5, 0)
    wanted = played(rope, (1, 12))
    select(*[skin(rope)] * with_mesh, rope)
    bpy.ops.object.transform_apply(**{name: name == apply for name in ("location", "rotation", "scale")})
    assert ["Resize Rope" in item.cure for item in stretcher.validate()] == [True]
    resize(rope)
    assert apart(played(rope, (1, 12)), wanted) < 1e-4
