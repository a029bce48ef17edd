"""Rendered pixels, with motion blur, against Blender's own Stretch To."""

import bpy
import numpy as np
import pytest
from mathutils import Matrix

import stretcher
from support.ropes import leash
from support.scenes import armature, band, empty, go, key, mover, strip, worst_gap


def by_stretcher(owner, target):
    stretcher.add(owner, target, resting_length=2, axis="Y", width_ratio=0)


def by_constraint(owner, target):
    constraint = owner.constraints.new("STRETCH_TO")
    constraint.target, constraint.rest_length, constraint.volume = target, 2, "NO_VOLUME"


def keyed(attach):
    owner = key(strip(axis="Y"), "location", {1: (-3, -2, 0), 3: (2, -3, 0)})
    key(owner, "rotation_euler", {1: (0, 0, 0), 3: (0, 0, 0.3)})
    key(owner, "scale", {1: (2, 1, 2), 3: (5, 1, 5)})
    target = mover(keys={1: (3, 2, 0), 3: (-3, 3, 0)})
    target.hide_render = True
    attach(owner, target)
    return owner


def plain(attach):
    attach(strip(location=(0, -3, 0), axis="Y"), mover(keys={1: (3, 3, 0), 3: (-3, 3, 0)}))
    bpy.data.meshes["Band"].transform(Matrix.Diagonal((4, 1, 4, 1)))


def chain(attach, through_constraint=False):
    aim = empty("Hook", (0, 1, 0), keyed(attach))
    if through_constraint:
        hook, aim = aim, empty("Follower")
        aim.constraints.new("COPY_LOCATION").target = hook
    second = key(strip("Second", (4, 4, 0), axis="Y"), "scale", {1: (3, 1, 3)})
    attach(second, aim)
    key(second, "hide_render", {1: False, 2: True, 3: False})
    key(bpy.data.objects["Band"], "hide_render", {1: False, 3: True})


def bone(attach):
    rig = key(armature(bones={"Arm": ((0, 0, 0), (0, 2, 0), None)}), "location", {1: (-3, -2, 0), 3: (2, -3, 0)})
    key(rig.pose.bones["Arm"], "scale", {1: (2, 1, 2), 3: (5, 1, 5)})
    skin = strip(parent=rig, axis="Y")
    skin.vertex_groups.new(name="Arm").add(range(8), 1, "REPLACE")
    skin.modifiers.new("Armature", "ARMATURE").object = rig
    attach(rig.pose.bones["Arm"], mover(keys={1: (3, 2, 0), 3: (-3, 3, 0)}))


def pixels(build, attach, folder, start=1, blur=True):
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    scene = bpy.context.scene
    build(attach)
    scene.camera = empty("Camera", (0, 0, 10), data=bpy.data.cameras.new("Camera"))
    scene.camera.data.type, scene.camera.data.ortho_scale = "ORTHO", 10
    render = scene.render
    render.engine, render.resolution_x, render.resolution_y, scene.frame_end = "CYCLES", 48, 48, 3
    render.use_motion_blur, render.film_transparent = blur, True
    scene.cycles.samples, scene.cycles.use_denoising, render.filepath = 8, False, f"{folder}/"
    go(start)
    bpy.ops.render.render(animation=True)
    return np.array([bpy.data.images.load(str(path)).pixels[:][3::4] for path in sorted(folder.iterdir())])


@pytest.mark.parametrize(
    "build",
    [plain, keyed, chain, lambda attach: chain(attach, True), bone],
    ids=["plain", "keyed", "chain", "constraint", "bone"],
)
def test_the_same_pixels_as_a_constraint(scene, tmp_path, build):
    ours, theirs = pixels(build, by_stretcher, tmp_path / "a"), pixels(build, by_constraint, tmp_path / "b")
    assert (theirs.sum(axis=1) > 20).all()
    assert np.abs(theirs[0] - theirs[2]).sum() > 20
    assert np.abs(ours - theirs).sum() < 0.5


def test_keyed_sleep_in_a_render_from_the_middle(scene, tmp_path):
    def build(attach):
        ours = attach is by_stretcher
        owner = key(strip(axis="Y"), "scale", {-9: (4, 1, 4), 3: (6, 1, 6)})
        path = {-9: (-4, 3, 0), -4: (3, 3, 0), 1: (-3, -3, 0)} if ours else {-4: (3, 3, 0), 2: (3, 3, 0)}
        attach(owner, mover(keys=path | {2.6: (-3, 3, 0)}, interpolation="CONSTANT"))
        if ours:
            key(owner.stretcher, "mute", {-9: False, -3: True, 2.6: False})
        key(owner, "hide_render", {1: False})

    ours, theirs = pixels(build, by_stretcher, tmp_path / "a", start=-9), pixels(build, by_constraint, tmp_path / "b")
    assert np.abs(theirs[0] - theirs[2]).sum() > 20
    assert np.abs(ours - theirs).sum() < 0.5


@pytest.mark.parametrize("persistent", [False, True])
@pytest.mark.parametrize("kind", ["moves the target", "is idle", "none, but a chain"])
def test_beside_a_later_frame_handler(scene, tmp_path, kind, persistent):
    def handler(_scene, depsgraph):
        if kind == "moves the target":
            bpy.data.objects["Goal"].location = 3 * (2 - depsgraph.scene_eval.frame_current), 3, 0

    def build(attach):
        bpy.context.scene.render.use_persistent_data = persistent
        key(strip("Bystander"), "location", {1: (-4, -4, 0), 3: (2, -4, 0)}).scale.y = 5
        key(strip("Blinker", (-4, 4, 0)), "hide_render", {1: False, 2: True, 3: False})
        attach(key(strip("Arm", axis="Y"), "scale", {1: (3, 1, 3), 3: (5, 1, 5)}), empty("Goal", (0, 3, 0)))
        if "chain" in kind:
            chain(attach, through_constraint=True)
        else:
            bpy.app.handlers.frame_change_post.append(handler)

    ours, theirs = (
        pixels(build, attach, tmp_path / attach.__name__, blur=False) for attach in (by_stretcher, by_constraint)
    )
    assert np.abs(theirs[0] - theirs[2]).sum() > 20
    assert np.abs(ours - theirs).sum() < 0.5


@pytest.mark.parametrize("how", ["plain", "directed", "simulated"])
def test_a_live_rope_renders_as_its_bake(scene, tmp_path, how):
    directed = how == "directed"

    def build(baked):
        bpy.context.scene.frame_end = 3
        target = mover(keys={0: (3, 2, 0), 4: (2, 3, 0)})
        anchor = key(empty("Anchor"), "location", {0: (-3, 2, 0), 4: (-3, 1, 0)})
        rope = stretcher.add_rope(anchor, target, length=9, segments=8, thickness=0.5, gravity=(0, -1, 0))
        key(rope, "location", {0: (0, 0, 0), 4: (0, 2, 0)})
        key(rope.stretcher, "resting_length", {0: 10, 4: 9})
        if how == "simulated":
            stretcher.simulate(frames=(0, 4))
        if directed:
            key(stretcher.add_guide(rope, mover("Eye", {0: (0, 4, 0), 4: (1, 3, 0)})), "influence", {0: 1, 4: 0.5})
            handle = key(stretcher.add_handle(rope, 0.25), "location", {0: (0, 0, 0), 4: (0, -3, 0)})
            handle.hide_render = rope.stretcher.guides[0].object.hide_render = True
        if baked:
            assert stretcher.bake(frames=(0, 4), subframes=not directed).ok

    live, baked = (pixels(build, baked, tmp_path / str(baked), blur=not directed) for baked in (False, True))
    assert np.abs(baked[0] - baked[2]).sum() > 20
    assert np.abs(live - baked).sum() < 0.5


@pytest.mark.parametrize("blinker", ["bystander", "rope", "persistent"])
@pytest.mark.parametrize("link", ["aims at a joint", "hangs from its hook"])
def test_a_tether_on_a_rope_is_on_time_beside_keyed_visibility(scene, tmp_path, link, blinker):
    def build(baked):
        bpy.context.scene.frame_end = 3
        anchor = key(empty("Anchor"), "location", {0: (-3, 2, 0), 4: (-3, 1, 0)})
        rope = stretcher.add_rope(
            anchor, mover(keys={0: (3, 2, 0), 4: (0, 4, 0)}), length=9, segments=8, gravity=(0, -1, 0)
        )
        key(rope, "location", {0: (0, 0, 0), 4: (0, 2, 0)})
        second = strip("Second", (4, -4, 0), axis="Y")
        second.scale = (4, 1, 4)
        if link == "aims at a joint":
            by_stretcher(second, rope.pose.bones[4])
        else:
            second.parent, second.location = empty("Hook"), (0, 0, 0)
            follow = second.parent.constraints.new("COPY_LOCATION")
            follow.target, follow.subtarget = rope, "Joint 004"
            by_stretcher(second, empty("Peg", (4, -4, 0)))
        key(rope if blinker == "rope" else strip("Blinker", (-4, 4, 0)), "hide_render", {1: False, 2: True, 3: False})
        bpy.context.scene.render.use_persistent_data = blinker == "persistent"
        if baked:
            assert stretcher.bake(frames=(0, 4), tolerance=1e-5, subframes=False).ok

    live, baked = (pixels(build, baked, tmp_path / str(baked), blur=False) for baked in (False, True))
    assert np.abs(baked[0] - baked[2]).sum() > 20
    assert np.abs(live - baked).sum() < 0.5


@pytest.mark.parametrize("switch", ["hide_render", "hide_viewport"])
@pytest.mark.parametrize("own", [False, True])
def test_a_chain_plays_and_bakes_beside_keyed_visibility(scene, switch, own):
    """Before 5.2, this crashes Blender unless the handler's update is made with care."""
    scene.frame_end = 4
    rope = key(leash(segments=4), "location", {1: (0, 0, 0), 4: (0, 2, 0)})
    line = band(rope.pose.bones[2], location=(4, -4, 0))
    key(rope if own else strip("Blinker"), switch, {1: False, 2: True, 3: False})
    assert worst_gap(line, rope.pose.bones[2], (1, 2, 3, 1.5, 2.5, 4)) < 1e-4
    assert stretcher.bake(tolerance=0.01).ok


def test_a_chain_survives_an_edit_of_the_scene_and_then_a_tag(scene):
    """Before 5.2, the first leaves the depsgraph in a state in which the second crashes Blender."""
    rope = key(leash(segments=4), "location", {1: (0, 0, 0), 4: (0, 2, 0)})
    line = band(rope.pose.bones[2], location=(4, -4, 0))
    go(1)
    scene.frame_end = 30
    go(2)
    line.update_tag()
    assert worst_gap(line, rope.pose.bones[2], (3, 4)) < 1e-4
