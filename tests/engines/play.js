// Plays the runs on standard input, as tests/support/engines.py describes them, and prints what it saw.
import { readFileSync } from "node:fs";
import { AnimationMixer, LoopOnce, Object3D } from "three";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";
import { Tethers } from "./stretcher.js";

// The loader expects a browser.
globalThis.self ??= globalThis;
globalThis.ProgressEvent ??= class extends Event {};

const camel = (name) => name.replace(/_(.)/g, (_, letter) => letter.toUpperCase());

async function play({ path, watch, steps }) {
  const gltf = await new GLTFLoader().parseAsync(new Uint8Array(readFileSync(path)).buffer, "");
  const [tethers, mixer, frames] = [new Tethers(gltf), new AnimationMixer(gltf.scene), []];
  const below = (node) => [...node.children, ...node.children.flatMap(below)];
  const find = (names) =>
    names.split("/").reduce((node, name) => below(node).find((item) => item.userData.name === name), gltf.scene);
  const watched = watch.map(find);
  let playing;

  function frame(seconds) {
    mixer.update(seconds);
    tethers.update();
    gltf.scene.updateMatrixWorld();
    frames.push(watched.flatMap((node) => node.matrixWorld.elements.filter((_, index) => index % 4 < 3)));
  }

  const actions = {
    frames: (count) => Array.from({ length: count }, () => frame(1 / 60)),
    play(name, fade) {
      const action = mixer.clipAction(gltf.animations.find((clip) => clip.name === name));
      action.clampWhenFinished = true;
      action.reset().setLoop(LoopOnce).play();
      if (fade) action.crossFadeFrom(playing, fade);
      else if (playing !== action) playing?.stop();
      playing = action;
    },
    seek(name, seconds) {
      for (const second of seconds) {
        actions.play(name, 0);
        frame(second);
      }
    },
    place(name, at) {
      if (!find(name)) gltf.scene.add(Object.assign(new Object3D(), { userData: { name } }));
      find(name).position.fromArray(at);
    },
    carry(at, yaw, size) {
      gltf.scene.position.fromArray(at);
      gltf.scene.rotation.y = yaw;
      gltf.scene.scale.setScalar(size);
    },
    destroy: (name) => find(name).removeFromParent(),
    by_hand: (name) => tethers.add(find(name), { facing: "GROUND", flat: true }),
    to_keys: (name) => Object.assign(tethers.get(find(name)), { keyed: true }),
    set_to: (name, setting, value) => Object.assign(tethers.get(find(name)), { [camel(setting)]: value }),
    tell(name, method, values) {
      tethers.get(find(name))[camel(method)](...values.map((value) => (typeof value === "string" ? find(value) : value)));
    },
  };
  for (const [action, ...values] of steps) actions[action](...values);
  return { frames, problems: tethers.problems };
}

const answers = [];
for (const run of JSON.parse(readFileSync(0, "utf8"))) answers.push(await play(run));
console.log(JSON.stringify(answers));
