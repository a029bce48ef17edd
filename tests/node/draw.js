// Draws glTF files in three.js, for as long as requests come. Each line of standard input is {path, clips}, where
// clips lists [name, seconds]. Each answer is one line: for each clip, time and mesh, its vertices in the world.
import { createInterface } from "node:readline";
import { AnimationMixer, LoopOnce, Vector3 } from "three";
import { load } from "./load.js";

// Only those on a face are drawn.
function vertices(mesh) {
  const point = new Vector3();
  return [...new Set(mesh.geometry.index.array.toSorted())].map((index) =>
    mesh.getVertexPosition(index, point).applyMatrix4(mesh.matrixWorld).toArray(),
  );
}

// The loader rewrites names, so give the file's own. A mesh of several primitives is a group of them.
const nameOf = (mesh) => mesh.userData.name ?? mesh.parent.userData.name;

function draw(gltf, name, seconds) {
  const clip = gltf.animations.find((item) => name === null || item.name === name);
  if (!clip) throw new Error(`No clip is named ${name}`);
  const mixer = new AnimationMixer(gltf.scene);
  const action = mixer.clipAction(clip).setLoop(LoopOnce);
  action.clampWhenFinished = true;
  const frames = seconds.map((time) => {
    action.reset().play();
    mixer.setTime(time);
    gltf.scene.updateMatrixWorld(true);
    const meshes = [];
    gltf.scene.traverse((item) => item.isMesh && meshes.push([nameOf(item), vertices(item)]));
    return meshes;
  });
  mixer.stopAllAction();
  return { duration: clip.duration, frames };
}

for await (const line of createInterface({ input: process.stdin })) {
  try {
    const { path, clips } = JSON.parse(line);
    const gltf = await load(path);
    console.log(JSON.stringify({ clips: clips.map(([name, seconds]) => draw(gltf, name, seconds)) }));
  } catch (error) {
    console.log(JSON.stringify({ error: String(error) }));
  }
}
