// Times each run in runs.json on 100 instances, and prints the results.
import { readFileSync } from "node:fs";
import { AnimationMixer, Vector3 } from "three";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";
import { clone } from "three/addons/utils/SkeletonUtils.js";
import { Tethers } from "./stretcher.js";

const [COUNT, FRAMES] = [100, 120];
globalThis.self ??= globalThis;

async function measure({ file, live, plays }) {
  const gltf = await new GLTFLoader().parseAsync(new Uint8Array(readFileSync(file)).buffer, "");
  const scenes = Array.from({ length: COUNT }, () => clone(gltf.scene));
  const mixers = scenes.map((scene) => new AnimationMixer(scene));
  const tethers = live ? scenes.map((scene) => new Tethers(scene)) : [];
  for (const mixer of mixers) mixer.clipAction(gltf.animations[0]).play();
  const frames = (count, animate) => {
    for (let frame = 0; frame < count; frame++) {
      if (animate) for (let index = 0; index < COUNT; index++) mixers[index].update(1 / 60);
      for (let index = 0; index < tethers.length; index++) tethers[index].update();
    }
  };
  frames(600, true);
  frames(600, plays);
  globalThis.gc();
  const [heap, start] = [process.memoryUsage().heapUsed, performance.now()];
  frames(FRAMES, plays);
  const ms = (performance.now() - start) / FRAMES;
  const made = (process.memoryUsage().heapUsed - heap) / FRAMES / COUNT;
  const place = (name, x) => scenes.at(-1).getObjectByName(name)?.localToWorld(new Vector3(x, 0, 0));
  return { ms, made, gap: place("Target", 0).distanceTo(place("Tip", 0) ?? place("Band", 2)) };
}

const results = [];
for (const run of JSON.parse(readFileSync("runs.json"))) results.push(await measure(run));
console.log(JSON.stringify(results));
