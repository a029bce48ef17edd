// Plays a glTF file in three.js. Reads {path, names, clip, fps} from standard input and prints JSON.
import { readFileSync } from "node:fs";
import { AnimationMixer, LoopOnce } from "three";
import { load } from "./load.js";

// The loader rewrites names, so look them up in the file's own list. An object comes before a joint.
async function find({ parser }, name) {
  const named = parser.json.nodes.flatMap((node, index) => (node.name === name ? [index] : []));
  if (named.length === 0) throw new Error(`No node is named ${name}`);
  const joints = new Set((parser.json.skins ?? []).flatMap((skin) => skin.joints));
  return parser.getDependency("node", named.find((index) => !joints.has(index)) ?? named[0]);
}

async function play(gltf, { names, clip: wanted, fps }) {
  const clip = gltf.animations.find(({ name }) => wanted === null || name === wanted);
  if (!clip) throw new Error(wanted === null ? "The file has no clips" : `No clip is named ${wanted}`);
  const nodes = await Promise.all(names.map((name) => find(gltf, name)));
  const mixer = new AnimationMixer(gltf.scene);
  const action = mixer.clipAction(clip).setLoop(LoopOnce);
  action.clampWhenFinished = true;
  // The duration is a 32-bit float, so it may fall just short of its last frame.
  const seconds = Array.from({ length: Math.floor(clip.duration * fps + 1e-3) + 1 }, (_, step) => step / fps);
  const matrices = nodes.map(() => []);
  for (const time of seconds) {
    action.reset().play();
    mixer.setTime(time);
    gltf.scene.updateMatrixWorld(true);
    nodes.forEach((node, index) => matrices[index].push(node.matrixWorld.toArray()));
  }
  return { seconds, matrices };
}

const request = JSON.parse(readFileSync(0, "utf8"));
const gltf = await load(request.path);
const durations = Object.fromEntries(gltf.animations.map((clip) => [clip.name, clip.duration]));
console.log(JSON.stringify(request.names ? await play(gltf, request) : durations));
