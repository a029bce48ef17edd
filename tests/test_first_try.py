"""What a new user meets first: stock meshes, presets, menus, and what the panel and the overlay say."""

import math

import bpy
import numpy as np
import pytest
from mathutils import Vector

import stretcher
from stretcher.panels.menus import COMMANDS
from stretcher.stretcher_addon.blender.movables import Movable, as_movable
from stretcher.stretcher_addon.edit.sizing import propose_axis
from stretcher.stretcher_addon.live.readout import last_results, lines_of, status_and_advice
from support.presets import use_preset
from support.scenes import band, empty, gap, go, key, mover, select, strip, tongue, world, worst_gap

CLOSE = 1e-4
OPS = bpy.ops.stretcher


def cylinder(target):
    bpy.ops.mesh.primitive_cylinder_add()
    select(target, bpy.context.object)
    return bpy.context.object


def test_a_script_gets_the_same_defaults_as_the_button(scene):
    settings = cylinder(empty("Target", (4, 0, 0))).stretcher
    OPS.add()
    assert (settings.axis, settings.resting_length, settings.width_ratio) == ("Z", 1, 0)


@pytest.mark.parametrize(("height", "axis"), [(1, "Z"), (-1, "-Z")])
def test_a_stock_cylinder_runs_from_its_end_to_the_target(scene, height, axis):
    owner = cylinder(target := empty("Target", (4, 0, height)))
    child = empty("Child", (0, 0, height), owner)
    assert propose_axis(Movable(owner), Movable(target)) == axis
    OPS.add(axis=axis, keep_thickness=True, origin_to_end=True)
    points = np.array([world(owner) @ vertex.co for vertex in owner.data.vertices])
    for ring, middle in zip((points[1::2], points[::2])[::height], (target.location, (0, 0, -height)), strict=True):
        assert ring.mean(axis=0) == pytest.approx(middle[:], abs=CLOSE)
        assert np.linalg.norm(ring - middle, axis=1) == pytest.approx(1)
    assert (world(child).translation - target.location).length < CLOSE


def test_the_origin_of_a_shared_mesh_stays(scene):
    owner = cylinder(empty("Target", (4, 0, 0)))
    empty("Twin", data=owner.data)
    OPS.add()
    with pytest.raises(RuntimeError, match="single-user"):
        OPS.origin_to_end()
    assert min(vertex.co.x for vertex in owner.data.vertices) == -1


def test_copying_can_keep_targets_and_lengths(scene):
    first, second = empty("First", (5, 0, 0)), empty("Second", (0, 7, 0))
    source, other, fresh = band(first, resting_length=9, width_ratio=0.25), band(second, "Other"), strip("Fresh")
    select(fresh, other, source)
    OPS.copy_to_selected(keep_own=True)
    assert (other.stretcher.width_ratio, fresh.stretcher.width_ratio) == (0.25, 0.25)
    assert max(gap(other, second), gap(fresh, first)) < CLOSE


def test_copying_evaluates_the_scene_as_often_for_many_as_for_few(scene):
    source, counts = band(empty("Target", (5, 0, 0))), []

    def count(*_):
        counts[-1] += 1

    for number in (2, 40):
        others = [strip() for _ in range(number)]
        select(*others, source)
        bpy.context.view_layer.update()
        counts.append(0)
        bpy.app.handlers.depsgraph_update_post.append(count)
        OPS.copy_to_selected()
        bpy.app.handlers.depsgraph_update_post.remove(count)
        assert max(gap(other, source.stretcher.target) for other in others) < CLOSE
    assert counts[0] == counts[1]


def test_a_ribbon_stays_upright_as_its_target_circles(scene):
    angles = {frame: math.tau * (frame - 1) / 24 for frame in range(1, 25)}
    target = mover(keys={frame: (3 * math.cos(angle), 3 * math.sin(angle), -1.5) for frame, angle in angles.items()})
    go(1)
    select(target, empty("Post"))
    OPS.add_tether(shape="RIBBON")
    ribbon = bpy.context.object
    for frame in angles:
        go(frame)
        assert abs(world(ribbon).col[1].z) < CLOSE < world(ribbon).col[2].z


def test_the_artwork_is_fitted_to_a_game_preset(scene):
    parent = empty("Parent")
    parent.scale = (2, 2, 2)
    select(owner := band(target := empty("Target", (7, 3, 0)), parent=parent))
    use_preset("Shadow Hand Arm")
    assert advice_for(owner).rule == "tip-misses-target"
    OPS.scale_to_rest()
    assert (owner.stretcher.resting_length, advice_for(owner)) == (4.75, None)
    assert gap(owner, target) < CLOSE


def test_a_piston_aims_and_does_not_stretch(scene):
    select(owner := band(target := empty("Target", (3, 4, 0))))
    use_preset("Piston")
    assert world(owner).to_scale()[:] == pytest.approx((1, 1, 1))
    assert (world(owner) @ Vector((5, 0, 0)) - target.location).length < CLOSE
    use_preset("Rope")
    assert gap(owner, target) < CLOSE


def test_a_preset_saved_from_a_rig_holds_what_the_panel_shows(scene):
    select(rig := band(mover()))
    stretcher.convert_to_rig(rig)
    rig["stretcher_width_ratio"] = 0.125
    OPS.preset_add(name="From a Rig")
    select(other := band(mover(), "Other"))
    use_preset("From a Rig")
    assert other.stretcher.width_ratio == 0.125


def test_the_menu_holds_every_operator(scene):
    kinds = {name: bpy.types.Operator.bl_rna_get_subclass_py(f"STRETCHER_OT_{name}") for name in dir(OPS)}
    offered = {name for name, kind in kinds.items() if "INTERNAL" not in kind.bl_options}
    assert {"add_tether", "add_rope", *(name for group in COMMANDS for name in group)} == offered


def test_the_result_goes_with_its_bake(scene):
    select(band(mover()))
    bpy.ops.ed.undo_push()
    OPS.bake("EXEC_DEFAULT", True)
    assert last_results.result[1].ok
    bpy.ops.ed.undo()
    assert last_results.result is None


def test_the_overlay_greys_only_what_sleeps(scene):
    target = mover()
    _, baked, rig = (band(target, name, (0, 0, height)) for height, name in enumerate("ABC"))
    stretcher.bake(baked)
    stretcher.convert_to_rig(rig)
    scene.stretcher.mute = True
    lines = lines_of(bpy.context.evaluated_depsgraph_get(), lambda _: True)
    assert dict(zip(lines.start[:, 2], lines.asleep, strict=True)) == {0: True, 1: False, 2: False}


def advice_for(owner):
    return status_and_advice(bpy.context.evaluated_depsgraph_get(), as_movable(owner))[1]


@pytest.mark.parametrize(("bone", "moving", "step"), [(0, 1, 1), (0, 1, 2), (1, 1, 1), (1, 0, 1)])
def test_bake_action_is_noticed_and_mended(scene, bone, moving, step):
    target = mover() if moving else empty("Target", (5, 1, 0))
    owner = tongue(target) if bone else band(target)
    if not moving:
        owner.id_data.animation_data_clear()
    select(owner.id_data)
    go(5)
    assert advice_for(owner) is None
    kind = {"POSE" if bone else "OBJECT"}
    bpy.ops.nla.bake(frame_end=25, step=step, only_selected=False, visual_keying=True, bake_types=kind)
    assert advice_for(owner).rule == "stretched-twice"
    assert ("stretched-twice", "error") in [(finding.rule, finding.severity) for finding in stretcher.validate()]
    go(11)
    OPS.fix(object=owner.id_data.name, bone="Arm" * bone, repair=advice_for(owner).fix)
    assert worst_gap(owner, target, range(1, 25)) < CLOSE
    assert [finding.rule for finding in stretcher.validate() if finding.severity != "info"] == []


def test_an_artists_own_scale_keys_are_not_taken_for_bake_action(scene):
    owner = band(mover())
    key(owner, "scale", {1: (1, 1, 1), 9: (1.5, 1, 1), 24: (1, 2, 1)})
    key(owner, "rotation_euler", {1: (0, 0, 0), 24: (1, 0, 0)})
    go(1)
    assert advice_for(owner) is None
    assert "stretched-twice" not in [finding.rule for finding in stretcher.validate()]
