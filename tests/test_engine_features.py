"""The runtimes beside what games commonly use: culling, cloning, interpolation, modifiers and import options."""

import re
import shutil

import bpy
import numpy as np
import pytest

import stretcher
from support.engines import ENGINES, PLUGIN_ON, ROOT, Godot, Run, Three
from support.scenes import armature, band, empty, key, mover, strip, tongue

pytestmark = pytest.mark.slow
HAIR = 0.0002


@pytest.fixture(params=ENGINES)
def engine(request, tmp_path):
    return ENGINES[request.param](tmp_path)


def thin(thing):
    for vertex in thing.data.vertices:
        vertex.co.y, vertex.co.z = HAIR * vertex.co.y, HAIR * vertex.co.z
    return thing


def dot(name, parent, bone=""):
    """A mesh that is too small to be anywhere but on its parent's origin, or on its bone's tail."""
    thing = strip(name, parent=parent)
    thing.scale = (HAIR / 10,) * 3
    if bone:
        thing.parent_type, thing.parent_bone = "BONE", bone
    return thing


def tethers_between(anchor, target):
    """Return the names of their meshes in Godot."""
    owner = thin(band(target, parent=anchor.id_data, **{"head_tail": 1.0} if target != target.id_data else {}))
    if anchor != anchor.id_data:
        owner.parent_type, owner.parent_bone = "BONE", anchor.name
    rope = stretcher.add_rope(anchor, target, length=6, segments=4, thickness=HAIR)
    rope.stretcher.head_tail = owner.stretcher.head_tail
    rope.children[0].name = "Rope Mesh"


def gaps(drawn, name):
    """Return how far each tether's mesh stays from a dot, at worst, and how far that dot travels."""
    place = drawn[name].mean(axis=1)
    meshes = [points for mesh, points in drawn.items() if mesh.startswith(("Band", "Rope"))]
    assert len(meshes) == 2
    worst = max(np.linalg.norm(points - place[:, None], axis=2).min(axis=1).max() for points in meshes)
    return worst, np.linalg.norm(place - place[0], axis=1).max()


@pytest.mark.parametrize("moved_by", ["physics", "animation"])
def test_godot_with_physics_interpolation(scene, tmp_path, moved_by):
    settings = "[physics]\ncommon/physics_interpolation=true\ncommon/physics_ticks_per_second=25\n"
    godot, target = Godot(tmp_path, PLUGIN_ON + settings), empty("Target", (1, 1, 0))
    if moved_by == "animation":
        key(target, "location", {1: (1, 1, 0), 24: (7, 1, 0)}, "LINEAR")
    dot("End", target)
    tethers_between(empty("Anchor"), target)
    stretcher.export(path := tmp_path / "a.glb")
    drawn = godot.draw(path, 30, ("run", "Target", 6) if moved_by == "physics" else ("play", "Scene"))
    gap, travel = gaps(drawn, "End")
    assert gap < 0.001 < 2 < travel
    assert np.ptp(np.diff(drawn["End"][5:, 0, 0])) < 0.001, "it moves as far on every frame"


@pytest.mark.parametrize("turned", [["Hand"], ["Neck"], ["Hand", "Neck"]])
def test_godot_with_skeleton_modifiers_on_either_end(scene, tmp_path, turned):
    godot = Godot(tmp_path)
    hero = armature("Hero", {"Hand": ((0, 0, 0), (0, 0, 1), None), "Grip": ((0, 0, 1), (0, 0, 1.00001), "Hand")})
    dog = armature("Dog", {"Neck": ((3, 0, 0), (3, 1, 0), None)})
    dot("Start", hero, "Grip")
    dot("End", dog, "Neck")
    tethers_between(hero.pose.bones["Grip"], dog.pose.bones["Neck"])
    stretcher.export(path := tmp_path / "a.glb", frames=(1, 2))
    drawn = godot.draw(path, 20, *(("turn", bone) for bone in turned))
    for name, bone in (("Start", "Hand"), ("End", "Neck")):
        gap, travel = gaps(drawn, name)
        assert (gap < 0.001, travel > 0.5) == (True, bone in turned), (name, gap)


REST_FIX = """[remap]
importer="scene"
importer_version=1
[params]
_subresources={"nodes": {"PATH:Rig/Skeleton3D": {"retarget/bone_map": Resource("res://map.tres"),
"retarget/remove_tracks/unimportant_positions": false}}}
"""
BONE_MAP = """[gd_resource type="BoneMap" format=3]
[sub_resource type="SkeletonProfileHumanoid" id="1"]
[resource]
profile = SubResource("1")
bone_map/Hips = &"Root"
bone_map/LeftUpperArm = &"Arm"
"""


@pytest.mark.parametrize("unit", [1, 0.01])
def test_godot_leaves_a_tether_to_its_keys_where_the_importer_changes_its_skeleton(scene, tmp_path, unit):
    target = mover()
    rig = tongue(target, resting_length=2).id_data
    rig.scale = (unit,) * 3
    thin(band(target))
    dot("End", target)
    drawn = []
    for settings in ("", PLUGIN_ON):
        (folder := tmp_path / str(len(settings))).mkdir()
        godot = Godot(folder, settings)
        (folder / "map.tres").write_text(BONE_MAP)
        (folder / "a.glb.import").write_text(REST_FIX)
        stretcher.export(folder / "a.glb")
        drawn.append(godot.draw(folder / "a.glb", 20, ("play", "Scene")))
    assert np.abs(drawn[0]["Skin"] - drawn[1]["Skin"]).max() < 1e-4
    assert re.findall(r'"(\w+)" is left to its keys: a bone map', godot.imported) == ["LeftUpperArm"]


def test_godot_plays_what_hangs_from_a_node_with_a_name_hint(scene, tmp_path):
    godot, target = Godot(tmp_path, settings=""), mover()
    dot("End", target)
    tethers_between(strip("Post-col", (0, 0, 1)), target)
    assert stretcher.export(tmp_path / "a.glb").ok
    drawn = godot.draw(tmp_path / "a.glb", 40, ("play", "Scene"))
    gap, travel = gaps(drawn, "End")
    assert gap < 0.005 < 2 < travel
    found = 'print(load("res://a.glb").instantiate().find_children("*", "StaticBody3D").size(), " bodies")'
    assert "1 bodies" in godot.script(f"extends SceneTree\nfunc _init():\n\t{found}\n", frames=1)


def test_godots_import_defaults_are_kept(scene, tmp_path):
    godot = Godot(tmp_path, '[importer_defaults]\n\nscene={\n&"nodes/root_scale": 3.0\n}\n')
    band(mover())
    stretcher.export(path := tmp_path / "a.glb")
    (seen,) = godot.play(Run(path, ["Target"], [("seek", "Scene", [0])]))
    assert seen.worlds["Target"][0, :3, 3] == pytest.approx((9, 0, -3), abs=1e-4)


@pytest.mark.parametrize("for_engine", ["none", "godot"])
@pytest.mark.parametrize("clip_plays", [False, True])
def test_a_tether_goes_back_to_its_keys_after_another_target(scene, engine, for_engine, clip_plays):
    target = mover(keys={1: (3, 0, 0), 12: (3, 0, 0), 24: (5, 0, 0)})
    band(target)
    tongue(target)
    stretcher.add_rope(empty("Anchor"), target, length=6, segments=4).name = "Rope"
    stretcher.export(path := engine.folder / "a.glb", from_zero=True, engine=for_engine)
    owners, watch = ["Band", "Rig/Arm", "Rope"], ["Band", "Rig/Arm", "Rope/Tip"]
    watch += ["Band Tip", "Arm Tip"] * (for_engine == "godot")
    start = [("play", "Scene", 0) if clip_plays else ("seek", "Scene", [0.1]), ("frames", 2)]
    away = [("place", "Other", [-3, 2, 1]), *(("tell", name, "set_stretch_target", ["Other"]) for name in owners)]
    back = [*(("to_keys", name) for name in owners), ("frames", 2)]
    keys, live = engine.play(
        Run(path, watch, [*back[:-1], *start, ("frames", 4)]), Run(path, watch, [*start, *away, ("frames", 2), *back])
    )
    for name in watch:
        assert np.abs(live.worlds[name][-3] - keys.worlds[name][-3]).max() > 1, name
        assert np.abs(live.worlds[name][-1] - keys.worlds[name][-1]).max() < 1e-4, name
    for name in watch[2:]:
        assert live.worlds[name][-3, :3, 3] == pytest.approx((-3, 2, 1), abs=1e-4)


CHANGES = {"resting_length": 1.0, "width_ratio": 0.1, "influence": 0.5, "extended": 0.5, "max_stretch": 0.9}
CHANGES |= {"min_stretch": 3.0, "min_width": 2.0, "max_width": 0.5, "flat": True}


def test_a_tether_at_rest_notices_each_setting_and_its_carrier(scene, engine):
    band(empty("Target", (3, 1, 1)), parent=empty("Holder"))
    stretcher.export(path := engine.folder / "a.glb", frames=(1, 2))
    changes = [("set_to", "Band", *pair) for pair in CHANGES.items()] + [("place", "Holder", [0, 2, 0])]
    runs = [
        Run(path, ["Band"], steps)
        for step in changes
        for steps in ([("frames", 3), step, ("frames", 1)], [step, ("frames", 1)])
    ]
    seen = [item.worlds["Band"] for item in engine.play(*runs)]
    for change, late, early in zip(changes, seen[::2], seen[1::2], strict=True):
        assert np.abs(late[-1] - early[0]).max() < 1e-6 < 0.01 < np.abs(late[-1] - late[0]).max(), change


def test_tethers_at_rest_notice_the_bone_that_they_reach_for(scene, engine):
    neck = armature("Dog", {"Neck": ((3, 0, 0), (3, 1, 0), None)}).pose.bones["Neck"]
    key(neck, "location", {1: (0, 0, 0), 24: (1, 2, 0)})
    band(neck)
    tongue(neck).id_data.animation_data_clear()
    stretcher.add_rope(empty("Anchor"), neck, length=6, segments=4).name = "Rope"
    stretcher.export(path := engine.folder / "a.glb", from_zero=True, engine="none", keys=False)
    tips = {"Band": (2, 0, 0, 1), "Rig/Arm": (0, 2, 0, 1), "Rope/Tip": (0, 0, 0, 1)}
    (seen,) = engine.play(Run(path, [*tips, "Dog/Neck"], [("frames", 4), ("seek", "Scene", [0.9])]))
    before, after = seen.worlds["Dog/Neck"][[0, -1], :3, 3]
    assert np.linalg.norm(after - before) > 2
    for name, tip in tips.items():
        assert (seen.worlds[name][-1] @ tip)[:3] == pytest.approx(after, abs=1e-4), name


def test_a_file_of_the_released_version_still_plays(engine):
    """`data/exported-1.1.glb` has Band, 2 m long, Rig/Arm, as long, and Rope. All reach for Target."""
    path = engine.folder / "old.glb"
    shutil.copy(ROOT / "tests" / "data" / "exported-1.1.glb", path)
    watch = {"Band": (2, 0, 0, 1), "Rig/Arm": (0, 2, 0, 1), "Rope/Tip": (0, 0, 0, 1)}
    (seen,) = engine.play(Run(path, list(watch), [("place", "Target", [1, 2, 3]), ("frames", 1)]))
    assert seen.problems == []
    assert np.abs(np.array([seen.worlds[name][0] @ tip for name, tip in watch.items()]) - (1, 2, 3, 1)).max() < 1e-4


IN_THREE = """
import { clone } from "three/addons/utils/SkeletonUtils.js";
import { Tethers } from "./stretcher.js";
const skinOf = (root) => root.getObjectByProperty("isSkinnedMesh", true);
"""
CULLING = """
const [tethers, mixer] = [new Tethers(gltf), new THREE.AnimationMixer(gltf.scene)];
mixer.clipAction(gltf.animations[0]).play();
const [camera, view] = [new THREE.PerspectiveCamera(20), new THREE.Frustum()];
console.log(JSON.stringify(Array.from({ length: 20 }, () => {
  STEP;
  tethers.update();
  gltf.scene.updateMatrixWorld();
  gltf.scene.getObjectByName("Target").getWorldPosition(camera.position).z += 1;
  camera.updateMatrixWorld();
  view.setFromProjectionMatrix(camera.projectionMatrix.clone().multiply(camera.matrixWorldInverse));
  return !skinOf(gltf.scene).frustumCulled || view.intersectsObject(skinOf(gltf.scene));
})));
"""
CLONES = """
console.log(JSON.stringify([gltf.scene.clone(), clone(gltf.scene)].map((root) => {
  const tethers = new Tethers(root);
  root.getObjectByName("Target").position.set(1, 5, 0);
  tethers.update();
  root.updateMatrixWorld();
  const skin = skinOf(root);
  const heights = Array.from(skin.geometry.index.array, (index) =>
    skin.localToWorld(skin.getVertexPosition(index, new THREE.Vector3())).y);
  return [tethers.problems, Math.max(...heights)];
})));
"""


def in_three(folder, code, **options):
    target = mover(keys={1: (0.5, 0, 0), 24: (12, 0, 0)})
    stretcher.add_rope(empty("Anchor"), target, length=12, resting_length=0.5, pay_out=True, thickness=0.02)
    stretcher.export(folder / "a.glb", **options)
    return Three(folder).inspect("a.glb", IN_THREE + code)


@pytest.mark.parametrize(
    "step",
    [
        "mixer.update(1 / 24)",
        "mixer.update(1 / 24); for (const tether of tethers) tether.keyed = true",
        'gltf.scene.getObjectByName("Target").position.y += 2',
    ],
    ids=["live", "keyed", "where no key goes"],
)
def test_three_draws_the_end_of_a_rope_that_has_paid_out(scene, tmp_path, step):
    """A file for an engine has no wider bounds, so the module alone must keep it in view."""
    assert in_three(tmp_path, CULLING.replace("STEP", step), engine="godot") == [True] * 20


def test_three_names_a_clone_that_shares_its_skeleton(scene, tmp_path):
    ((problem,), _), (problems, height) = in_three(tmp_path, CLONES)
    assert f'"{bpy.data.objects["Rope"].name}"' in problem
    assert "SkeletonUtils.clone" in problem
    assert (problems, height) == ([], pytest.approx(5, abs=0.02))
