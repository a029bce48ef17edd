// Loads a glTF file with three.js, under Node.
import { readFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { Texture } from "three";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";

// The loader expects a browser.
globalThis.self ??= globalThis;
globalThis.ProgressEvent ??= class extends Event {};

export async function load(path) {
  const loader = new GLTFLoader();
  // Node cannot decode images, and they move nothing.
  loader.register(() => ({ name: "blank_textures", loadTexture: async () => new Texture() }));
  // Node's fetch reads data URIs but not files.
  loader.manager.setURLModifier((uri) => {
    if (uri.startsWith("data:")) return uri;
    const content = readFileSync(resolve(dirname(path), decodeURIComponent(uri)));
    return `data:application/octet-stream;base64,${content.toString("base64")}`;
  });
  return loader.parseAsync(new Uint8Array(readFileSync(path)).buffer, "");
}
