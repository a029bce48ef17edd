// Stretcher's tethers, live in three.js. Its licence is in the folder beside this file.
//
//   const tethers = new Tethers(gltf);
//   mixer.update(seconds);
//   tethers.update();
import { Vector3 } from "three";
import { BadExtras, CHOICES, isLength, isNumber, readExtras } from "./stretcher/extras.js";
import { inOrder, Poser } from "./stretcher/poser.js";

/** @typedef {import("three").Object3D} Object3D */
/** @typedef {import("three").Quaternion} Quaternion */
/** @typedef {"X" | "Y" | "Z" | "-X" | "-Y" | "-Z"} Axis */
/** @typedef {Partial<Settings> & { target?: Object3D | null, targetOffset?: Vector3 }} Options */

/** @type {WeakMap<Tether, Poser>} */
const posers = new WeakMap();

/** What decides a tether's pose. Any of it may be changed between updates. */
export class Settings {
  /** The distance at which the node has its own size. For a rope, how much of it is out. */
  restingLength = 1;
  /** How width follows length: 1 scales evenly and 0 keeps the width. */
  widthRatio = 1;
  /** @type {"LINEAR" | "VOLUME"} */
  widthMode = "LINEAR";
  /** How much of the turn and the stretch applies, from 0 to 1. */
  influence = 1;
  /** How far it is out. At 0 it is drawn into its own origin. */
  extended = 1;
  minStretch = -Infinity;
  maxStretch = Infinity;
  minWidth = -Infinity;
  maxWidth = Infinity;
  /** The node's own axis that faces the target. @type {Axis} */
  axis = "X";
  /** Its own axis that leans toward `upTarget`. With null it is Y, or Z where `axis` is Y. @type {Axis | null} */
  upAxis = null;
  /** @type {Object3D | null} */
  upTarget = null;
  /** GROUND turns about the vertical only. @type {"FREE" | "GROUND"} */
  facing = "FREE";
  /** Widen only the axis that is neither `axis` nor `upAxis`. */
  flat = false;
  /** Measure `restingLength` in the parent's units. */
  scaleWithParent = false;
  /** With `scaleWithParent`, how many of the parent's units make one of `restingLength`. */
  parentUnit = 1;
  /** The rotation that the turn starts from. With null, whatever else last turned the node. @type {Quaternion | null} */
  baseRotation = null;
  /** The scale that is stretched. */
  baseScale = new Vector3(1, 1, 1);
  /** The node that stands for Blender's world, in which lengths, ground and floor are measured. @type {Object3D | null} */
  space = null;
  /** The vertical of that space. @type {"Y" | "Z"} */
  worldUp = "Y";
  /** A rope's joints from anchor to target, all with one parent. A straight tether has none. @type {Object3D[]} */
  joints = [];
  /** The length of the whole rope. */
  ropeLength = 1;
  /** The world direction in which a rope hangs. */
  gravity = new Vector3(0, -1, 0);
  /** The height on which a rope lies. @type {number | null} */
  floor = null;
  /** Let more of the rope out before it stretches. */
  payOut = false;
  /** In a file for an engine, the joints that draw a straight tether. @type {Object3D | null} */
  rootJoint = null;
  /** @type {Object3D | null} */
  tipJoint = null;
  /** Where `tipJoint` goes, in the node's own space. */
  tip = new Vector3();
  /** Asleep: the last pose is held. */
  mute = false;
  /** Leave the node to its animation. */
  keyed = false;
}

/** A node that faces a target and stretches to reach it, or a rope that hangs to one. Made by `Tethers`. */
export class Tether extends Settings {
  /** The point to reach, in the target's own space. */
  targetOffset = new Vector3();
  /** @type {Object3D | null} */
  #target = null;
  #wasTogether = false;

  /**
   * @param {Object3D} node
   * @param {Options} options
   */
  constructor(node, options = {}) {
    super();
    /** @readonly */
    this.node = node;
    this.baseScale.copy(node.scale);
    const unknown = Object.keys(options).find((name) => !(name in this));
    if (unknown) throw new TypeError(`${label(node)}: a tether has no setting "${unknown}".`);
    Object.assign(this, options);
    for (const [name, choices] of Object.entries(CHOICES)) {
      const value = this[/** @type {keyof typeof CHOICES} */ (name)];
      if (value !== null && !choices.includes(value)) {
        throw new RangeError(`${label(node)}: ${name} must be one of ${choices.join(", ")}.`);
      }
    }
    this.setRestingLength(this.restingLength);
    posers.set(this, new Poser(this));
  }

  /** It is null while the target is out of the scene that it shared with the tether. */
  get target() {
    if (this.#target === null) return null;
    const together = topOf(this.#target) === topOf(this.node);
    this.#wasTogether ||= together;
    return together || !this.#wasTogether ? this.#target : null;
  }

  set target(target) {
    if (target !== null && !target?.isObject3D) throw new TypeError(`${label(this.node)}: give an Object3D or null.`);
    this.#target = target;
    this.#wasTogether = target !== null && topOf(target) === topOf(this.node);
  }

  /**
   * Reach for a point on another node, and wake. With null the pose is held.
   * @param {Object3D | null} target
   * @param {Vector3} offset
   */
  setStretchTarget(target, offset = new Vector3()) {
    this.target = target;
    this.targetOffset = offset.clone();
    if (target) this.wake();
  }

  /** @param {number} length */
  setRestingLength(length) {
    if (!isLength(length)) throw new RangeError(`${label(this.node)}: the resting length must be above 0.`);
    this.restingLength = length;
  }

  /** @param {number} ratio */
  setWidthRatio(ratio) {
    if (!isNumber(ratio)) throw new RangeError(`${label(this.node)}: the width ratio must be a number.`);
    this.widthRatio = ratio;
  }

  /** Hold the pose. */
  sleep() {
    this.mute = true;
  }

  /** Follow the target again. A tether that was left to its keys is taken over. */
  wake() {
    this.mute = this.keyed = false;
  }

  /**
   * Pose this tether alone. `Tethers.update` does so for each, in order.
   * @param {boolean} hold Keep the last pose, as if asleep.
   */
  pose(hold = false) {
    const poser = poserOf(this);
    poser.look();
    poser.pose(hold);
  }
}

/** The tethers of a loaded glTF file, and any that are added by hand. */
export class Tethers {
  /** One message for each tether that could not be read or posed. Each is logged once. @type {string[]} */
  problems = [];
  /** @type {Map<Object3D, Tether>} */
  #tethers = new Map();
  /** Each after those that move it. It is null until it has been worked out. @type {Poser[] | null} */
  #order = null;

  /** @param {{ scene: Object3D } | Object3D} [source] What `GLTFLoader` gave, or its scene, or a clone of that. */
  constructor(source) {
    if (source === undefined) return;
    const root = "scene" in source ? source.scene : source;
    /** @type {Map<unknown, Object3D>} */
    const marked = new Map();
    root.traverse((node) => "tether_id" in node.userData && marked.set(node.userData.tether_id, node));
    const shared = new Set(skinsIn(root).flatMap((skin) => skin.skeleton.bones.filter((bone) => !isUnder(bone, root))));
    const sharedIds = new Set([...shared].map((bone) => bone.userData.tether_id));
    root.traverse((node) => {
      if (!("tether" in node.userData)) return;
      try {
        const options = readExtras(node.userData.tether, marked);
        const posed = [node, options.tipJoint, ...(options.joints ?? [])];
        if (posed.some((item) => item && sharedIds.has(item.userData.tether_id))) {
          throw new BadExtras("its mesh has the skeleton of another scene. Clone with SkeletonUtils.clone");
        }
        this.add(node, { space: root, ...options });
      } catch (error) {
        if (!(error instanceof BadExtras)) throw error;
        this.#report(`${label(node)} is left to its keys: ${error.message}.`);
      }
    });
    neverCull(root, (bone) => "tether_id" in bone.userData || "tether" in (bone.parent?.userData ?? {}));
  }

  /**
   * Set a tether up by hand, in place of any that the node has.
   * @param {Object3D} node
   * @param {Options} options
   */
  add(node, options = {}) {
    const tether = new Tether(node, options);
    this.#tethers.set(node, tether);
    this.#order = null;
    if (!tether.space && ("isBone" in node || tether.joints.length > 0)) {
      neverCull(topOf(node), (bone) => bone === node || tether.joints.includes(bone));
    }
    return tether;
  }

  /** @param {Tether} tether */
  remove(tether) {
    this.#tethers.delete(tether.node);
    this.#order = null;
  }

  /**
   * Find a tether by its node, or by the node's name in Blender or in three.js.
   * @param {Object3D | string} node
   */
  get(node) {
    if (typeof node !== "string") return this.#tethers.get(node);
    return [...this].find((tether) => tether.node.userData.name === node || tether.node.name === node);
  }

  [Symbol.iterator]() {
    return this.#tethers.values();
  }

  /** Pose every tether, each after those that move it. Call this after the mixer, and before drawing. */
  update() {
    let order = this.#order ?? this.#sort();
    for (let index = 0; index < order.length; index++) {
      const poser = order[index];
      poser.look();
      if (poser.isRelinked) {
        order = this.#sort();
        index = -1;
      } else poser.pose(poser.isCircular);
    }
  }

  #sort() {
    this.#order = inOrder([...this].map(poserOf));
    for (const { tether, isCircular } of this.#order) {
      if (isCircular) this.#report(`${label(tether.node)} holds its pose: it moves its own target.`);
    }
    return this.#order;
  }

  /** @param {string} message */
  #report(message) {
    if (this.problems.includes(message)) return;
    this.problems.push(message);
    console.warn(message);
  }
}

/** @param {Tether} tether */
const poserOf = (tether) => /** @type {Poser} */ (posers.get(tether));

/** @param {Object3D} root */
const skinsIn = (root) =>
  /** @type {import("three").SkinnedMesh[]} */ (root.getObjectsByProperty("isSkinnedMesh", true));

/**
 * three.js measures a skinned mesh once, and would hide one that has since stretched into view.
 * @type {(root: Object3D, stretches: (bone: Object3D) => boolean) => void}
 */
function neverCull(root, stretches) {
  for (const skin of skinsIn(root)) if (skin.skeleton.bones.some(stretches)) skin.frustumCulled = false;
}

/** @type {(node: Object3D | null, root: Object3D) => boolean} */
const isUnder = (node, root) => node !== null && (node === root || isUnder(node.parent, root));

/** @param {Object3D} node */
function topOf(node) {
  while (node.parent) node = node.parent;
  return node;
}

/** @param {Object3D} node */
function label(node) {
  return `Stretcher: ${JSON.stringify(node.userData.name ?? node.name)}`;
}
