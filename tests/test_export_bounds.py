"""three.js, with keys alone, draws a skin wherever a tether takes it."""

import bpy
import pytest

import stretcher
from support import three
from support.actions import named_action, push_down_as_blender_does, shelve, stash
from support.engines import Three
from support.libraries import link, publish
from support.scenes import empty, mover, tongue

pytestmark = pytest.mark.slow
FAR = {1: (0.5, 0, 0), 12: (6, 5, 3), 24: (12, 0, 0)}

# As the renderer does, it measures each skin on the first frame that it is drawn. That may be any frame of any clip.
WATCH = """
const [mixer, point, reach] = [new THREE.AnimationMixer(gltf.scene), new THREE.Vector3(), new THREE.Box3()];
const poses = gltf.animations.flatMap((clip) => Array.from({ length: 9 }, (_, step) => () => {
  mixer.stopAllAction().clipAction(clip).play();
  mixer.setTime(Math.min(step / 8, 0.999) * clip.duration);
  gltf.scene.updateMatrixWorld();
}));
poses.push(() => (mixer.stopAllAction(), gltf.scene.updateMatrixWorld()));
let outside = -Infinity;
for (const skin of gltf.scene.getObjectsByProperty("isSkinnedMesh", true)) {
  for (const first of poses) {
    first();
    skin.computeBoundingSphere();
    for (const later of poses) {
      later();
      for (const index of new Set(skin.geometry.index.array)) {
        outside = Math.max(outside, skin.boundingSphere.distanceToPoint(skin.getVertexPosition(index, point)));
        reach.expandByPoint(point);
      }
    }
  }
}
const size = (box) => box.getSize(point).length();
const skin = gltf.scene.getObjectByProperty("isSkinnedMesh", true);
skin.computeBoundingBox();
console.log(JSON.stringify([outside, size(skin.boundingBox) / size(reach), skin.skeleton.bones.length]));
"""


def watch(folder):
    """Return how far a drawn vertex leaves its sphere, the skin's box over all that it reaches, and its joints."""
    return Three(folder).inspect("a.glb", WATCH)


def paying_out(segments=6):
    target = mover(keys=FAR)
    return stretcher.add_rope(empty("Anchor"), target, length=12, resting_length=0.5, pay_out=True, segments=segments)


def of_256_joints():
    paying_out(255)


def from_a_moving_anchor():
    stretcher.add_rope(mover("Anchor", FAR), empty("Target", (0, 1, 0)), length=13, segments=6)


def in_two_clips():
    target = paying_out().stretcher.target
    shelve(target)
    named_action("Down", target, "location", {1: (0, 0.5, 0), 24: (0, 0, -9)})
    stash(target)
    named_action("Up", target, "location", {1: (0, 0.5, 0), 24: (0, 0, 9)})
    return {"clips": "actions"}


def a_tongue_with_two_materials_and_a_shape_key():
    tongue(mover(keys=FAR))
    skin = bpy.data.objects["Skin"]
    for name in "AB":
        skin.data.materials.append(bpy.data.materials.new(name))
    for polygon in skin.data.polygons:
        polygon.material_index = polygon.index % 2
    skin.shape_key_add()
    (shape := skin.shape_key_add()).data[0].co.z += 0.01
    shape.value = 0


def beside_its_still_twin():
    paying_out()
    stretcher.add_rope(empty("Post"), empty("Peg", FAR[1]), length=12, resting_length=0.5, pay_out=True, segments=6)


def with_shared_accessors():
    a_tongue_with_two_materials_and_a_shape_key()
    return {"options": {"export_shared_accessors": True, "export_try_sparse_sk": False}}


def pushed_down():
    push_down_as_blender_does(paying_out().stretcher.target)


def in_centimetres():
    bpy.context.scene.unit_settings.scale_length = 0.01
    target = mover(keys={frame: [100 * part for part in place] for frame, place in FAR.items()})
    stretcher.add_rope(empty("Anchor"), target, length=1200, resting_length=50, pay_out=True, segments=6)


SCENES = [paying_out, of_256_joints, from_a_moving_anchor, in_two_clips, pushed_down, in_centimetres]
SCENES += [a_tongue_with_two_materials_and_a_shape_key, with_shared_accessors, beside_its_still_twin]


def check_export(folder, **options):
    assert stretcher.export(folder / "a.glb", **options).ok
    outside, box, _ = watch(folder)
    assert outside < 0.001
    assert box < 1.5, "a viewer that frames the box still shows the tether"
    assert three.validate(folder / "a.glb") == []


@pytest.mark.parametrize("build", SCENES)
def test_a_skin_stays_in_the_sphere_that_three_measures_once(scene, tmp_path, build):
    options = build()
    check_export(tmp_path, **(options if isinstance(options, dict) else {}))


@pytest.mark.parametrize("how", ["linked", "instanced", "editable override"])
def test_so_it_does_from_a_library(scene, tmp_path, how):
    paying_out()
    kit = link(publish(tmp_path / "kit.blend"), how)
    if how == "instanced":
        second = empty("Second", (0, 0, 20))
        second.instance_type, second.instance_collection = "COLLECTION", kit
    check_export(tmp_path)


def test_so_it_does_from_blenders_own_exporter(scene, tmp_path):
    paying_out()
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "a.glb"))
    assert watch(tmp_path)[0] < 0.001


@pytest.mark.parametrize(("keys", "engine"), [({1: (6, 0, 0), 24: (6, 0, 0)}, "none"), (FAR, "godot")])
def test_no_joint_is_added_where_none_is_needed(scene, tmp_path, keys, engine):
    stretcher.add_rope(empty("Anchor"), mover(keys=keys), length=7, segments=6)
    stretcher.export(tmp_path / "a.glb", engine=engine)
    assert watch(tmp_path)[2] == 7


def test_nor_for_a_limb_that_stays_near_its_body(scene, tmp_path):
    tongue(mover())
    skin = bpy.data.objects["Skin"]
    skin.data.vertices[0].co, skin.data.vertices[1].co = (0, 0, -9), (0, 0, 9)
    skin.vertex_groups["Arm"].remove([0, 1])
    skin.vertex_groups.new(name="Root").add([0, 1], 1, "REPLACE")
    stretcher.export(tmp_path / "a.glb")
    assert watch(tmp_path)[2] == 2
