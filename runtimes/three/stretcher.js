// Stretcher's tethers, live in three.js.
//
//   const tethers = new Tethers(gltf);
//   mixer.update(seconds);
//   tethers.update();
import { MathUtils, Matrix3, Matrix4, Quaternion, Vector3 } from "three";

/** @typedef {import("three").Object3D} Object3D */
/** @typedef {"X" | "Y" | "Z" | "-X" | "-Y" | "-Z"} Axis */
/** @typedef {Partial<Settings> & { target?: Object3D | null, targetOffset?: Vector3 }} Options */

const VERSION = 1;
const SCALE_FLOOR = 1e-4;
const LAST_STRETCH = 0.125;
const NO_DIRECTION = 1e-6;
const TOO_LARGE = 1e18;
const AXIS_NAMES = ["X", "Y", "Z", "-X", "-Y", "-Z"];
const CHOICES = {
  axis: AXIS_NAMES,
  upAxis: AXIS_NAMES,
  facing: ["FREE", "GROUND"],
  widthMode: ["LINEAR", "VOLUME"],
  worldUp: ["Y", "Z"],
};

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
  /** @type {Pose[]} */
  #held = [];
  #start = new Quaternion();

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
    const target = this.target;
    if (this.keyed) this.#held = [];
    else if (target && !this.mute && !hold) this.#held = this.#solve(target) ?? this.#held;
    // A held pose is written too, since the animation may have written over it.
    this.#held.forEach(({ position, rotation, scale }, index) => {
      const node = this.joints[index] ?? this.node;
      if (position) node.position.copy(position);
      node.quaternion.copy(rotation);
      node.scale.copy(scale);
      node.updateMatrix();
    });
    if (this.#held.length > 0) this.node.updateWorldMatrix(true, true);
  }

  /** @param {Object3D} target */
  #solve(target) {
    if (!isLength(this.restingLength)) return null;
    const toSpace = new Matrix4().makeRotationX(this.worldUp === "Y" ? Math.PI / 2 : 0);
    if (this.space) toSpace.multiply(worldOf(this.space).clone().invert());
    const isRope = this.joints.length > 1;
    const parent = (this.joints[0] ?? this.node).parent;
    const above = parent ? toSpace.clone().multiply(worldOf(parent)) : toSpace;
    const origin = (isRope ? new Vector3() : this.node.position.clone()).applyMatrix4(above);
    /** @type {(node: Object3D, point: Vector3) => Vector3} */
    const toward = (node, point) => point.clone().applyMatrix4(worldOf(node)).applyMatrix4(toSpace).sub(origin);
    const frame = new Matrix3().setFromMatrix4(above);
    if (!(Math.abs(frame.determinant()) > 0)) return null;
    const aim = { frame, offset: toward(target, this.targetOffset), up: this.upTarget && toward(this.upTarget, ZERO) };
    if (isRope && !isLength(this.ropeLength)) return null;
    const isWeightless = this.gravity.length() <= NO_DIRECTION;
    const down = isWeightless ? new Vector3(0, 0, -1) : this.gravity.clone().transformDirection(toSpace);
    const poses = isRope
      ? solveRope(this, aim, down, origin.z)
      : [solveStraight(this, aim, this.#startRotation(), this.#held[0]?.rotation)];
    const sizes = poses.map((pose) => pose.scale.length() + pose.rotation.length() + (pose.position?.length() ?? 0));
    return sizes.every((size) => size < TOO_LARGE) ? poses : null;
  }

  #startRotation() {
    if (this.baseRotation) return this.baseRotation;
    const { quaternion, scale } = this.node;
    if (!this.#held[0]?.rotation.equals(quaternion)) {
      // Keys may mirror other axes than the base scale does, so go by where the axes point.
      const signs = signsOf(scale).multiply(signsOf(this.baseScale));
      const [forward, up] = ownAxes(this);
      const turned = rotationOf(turnedAxis(forward, signs, quaternion), turnedAxis(up, signs, quaternion));
      this.#start = turned.multiply(rotationOf(forward, up).invert());
    }
    return this.#start;
  }
}

/** The tethers of a loaded glTF file, and any that are added by hand. */
export class Tethers {
  /** One message for each tether that could not be read or posed. Each is logged once. @type {string[]} */
  problems = [];
  /** @type {Map<Object3D, Tether>} */
  #tethers = new Map();

  /** @param {{ scene: Object3D } | Object3D} [source] What `GLTFLoader` gave, or its scene, or a clone of that. */
  constructor(source) {
    if (source === undefined) return;
    const root = "scene" in source ? source.scene : source;
    /** @type {Map<unknown, Object3D>} */
    const marked = new Map();
    root.traverse((node) => "tether_id" in node.userData && marked.set(node.userData.tether_id, node));
    root.traverse((node) => {
      if (!("tether" in node.userData)) return;
      try {
        this.add(node, { space: root, ...readExtras(node.userData.tether, marked) });
      } catch (error) {
        if (!(error instanceof BadExtras)) throw error;
        this.#report(`${label(node)} is left to its keys: ${error.message}.`);
      }
    });
  }

  /**
   * Set a tether up by hand, in place of any that the node has.
   * @param {Object3D} node
   * @param {Options} options
   */
  add(node, options = {}) {
    const tether = new Tether(node, options);
    this.#tethers.set(node, tether);
    return tether;
  }

  /** @param {Tether} tether */
  remove(tether) {
    this.#tethers.delete(tether.node);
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
    const posers = new Map(this.#tethers);
    for (const tether of this) for (const joint of tether.joints) posers.set(joint, tether);
    const done = new Set();
    const circular = new Set();
    /** @type {Tether[]} */
    const waiting = [];
    /** @param {Tether} tether */
    const visit = (tether) => {
      if (done.has(tether)) return;
      if (waiting.includes(tether)) {
        for (const member of waiting.slice(waiting.indexOf(tether))) circular.add(member);
        return;
      }
      waiting.push(tether);
      needsOf(tether, posers).forEach(visit);
      waiting.pop();
      if (circular.has(tether)) this.#report(`${label(tether.node)} holds its pose: it moves its own target.`);
      tether.pose(circular.has(tether));
      done.add(tether);
    };
    this.#tethers.forEach(visit);
  }

  /** @param {string} message */
  #report(message) {
    if (this.problems.includes(message)) return;
    this.problems.push(message);
    console.warn(message);
  }
}

// Order

/**
 * List the tethers that move what this one reads.
 * @param {Tether} tether
 * @param {Map<Object3D, Tether>} posers
 */
function needsOf(tether, posers) {
  const target = tether.target;
  if (!target || tether.mute || tether.keyed) return [];
  const needs = [];
  for (const [start, turns] of /** @type {const} */ ([
    [(tether.joints[0] ?? tether.node).parent, true],
    [target, !tether.targetOffset.equals(ZERO)],
    [tether.upTarget, false],
  ])) {
    for (let node = start; node; node = node.parent) {
      const poser = posers.get(node);
      // A straight tether leaves its own origin where it is, and a rope moves only its joints.
      if (poser && (poser.joints.length > 0 ? node !== poser.node : turns || node !== start)) needs.push(poser);
    }
  }
  return needs;
}

/** @param {Object3D} node */
function topOf(node) {
  while (node.parent) node = node.parent;
  return node;
}

/** @param {Object3D} node */
function worldOf(node) {
  node.updateWorldMatrix(true, false);
  return node.matrixWorld;
}

/** @param {Object3D} node */
function label(node) {
  return `Stretcher: ${JSON.stringify(node.userData.name ?? node.name)}`;
}

// Extras, as tether.schema.json describes them

class BadExtras extends Error {}

/** @param {unknown} value @returns {value is number} */
const isNumber = (value) => typeof value === "number" && Math.abs(value) < TOO_LARGE;
/** @param {unknown} value */
const isLength = (value) => isNumber(value) && value > 0;
/** @param {unknown} value @returns {value is Record<string, unknown>} */
const isRecord = (value) => typeof value === "object" && value !== null && !Array.isArray(value);

/**
 * @param {unknown} extras
 * @param {Map<unknown, Object3D>} marked
 * @returns {Options}
 */
function readExtras(extras, marked) {
  if (!isRecord(extras) || !isNumber(extras.version)) throw new BadExtras("its extras have no version. Export again");
  if (extras.version !== VERSION) {
    throw new BadExtras(`its extras are version ${extras.version}, not ${VERSION}. Run "stretcher runtime" again`);
  }
  // Each kind says what it wants, and gives undefined for anything else.
  /** @typedef {[string, (value: unknown) => unknown]} Kind */
  /** @type {(wanted: string, fits: (value: unknown) => boolean) => Kind} */
  const plain = (wanted, fits) => [wanted, (value) => (fits(value) ? value : undefined)];
  /** @type {(names: unknown[]) => Kind} */
  const choice = (names) => plain(`one of ${names.join(", ")}`, (value) => names.includes(value));
  /** @type {(count: number, make: (values: number[]) => unknown) => Kind} */
  const numbers = (count, make) => [
    `${count} numbers`,
    (value) => (Array.isArray(value) && value.length === count && value.every(isNumber) ? make(value) : undefined),
  ];
  const number = plain("a number", isNumber);
  const length = plain("a number above 0", isLength);
  const share = plain("a number from 0 to 1", (value) => isNumber(value) && value >= 0 && value <= 1);
  const flag = plain("true or false", (value) => typeof value === "boolean");
  const axis = choice(AXIS_NAMES);
  const vector = numbers(3, (values) => new Vector3().fromArray(values));
  /** @type {Kind} */
  const node = ["the tether_id of a node in the file", (id) => marked.get(id)];
  /** @type {Kind} */
  const nodes = [
    "the tether_ids of two or more nodes in the file",
    (ids) =>
      Array.isArray(ids) && ids.length > 1 && ids.every((id) => marked.has(id))
        ? ids.map((id) => marked.get(id))
        : undefined,
  ];
  const kinds = {
    target: node,
    target_offset: vector,
    up_target: node,
    space: node,
    world_up: choice(CHOICES.worldUp),
    resting_length: length,
    width_ratio: number,
    width_mode: choice(CHOICES.widthMode),
    flat: flag,
    influence: share,
    extended: share,
    axis,
    up_axis: axis,
    facing: choice(CHOICES.facing),
    min_stretch: number,
    max_stretch: number,
    min_width: number,
    max_width: number,
    scale_with_parent: flag,
    parent_unit: length,
    base_scale: vector,
    mute: flag,
    keyed: flag,
    joints: nodes,
    rope_length: length,
    gravity: vector,
    floor: number,
    pay_out: flag,
    base_rotation: numbers(4, (values) => new Quaternion().fromArray(values).normalize()),
  };
  const required = "joints" in extras ? ["resting_length", "rope_length"] : ["resting_length"];
  /** @type {Record<string, unknown>} */
  const options = {};
  for (const [name, [wanted, read]] of Object.entries(kinds)) {
    if (!(name in extras) && !required.includes(name)) continue;
    const value = read(extras[name]);
    if (value === undefined) throw new BadExtras(`"${name}" in its extras must be ${wanted}. Export again`);
    options[name.replace(/_(.)/g, (_, letter) => letter.toUpperCase())] = value;
  }
  return options;
}

// The pose. From here on the world's vertical is Z, as in Blender.

/** @typedef {{ position?: Vector3, rotation: Quaternion, scale: Vector3 }} Pose */
/** @typedef {{ frame: Matrix3, offset: Vector3, up: Vector3 | null }} Aim The parent's axes, and the ways to the targets. */

const ZERO = new Vector3();
const [X, Y, Z] = [new Vector3(1, 0, 0), new Vector3(0, 1, 0), new Vector3(0, 0, 1)];
const AXES = { X, Y, Z, "-X": times(X, -1), "-Y": times(Y, -1), "-Z": times(Z, -1) };
const DOWN = AXES["-Z"];

/** @type {(vector: Vector3, factor: number) => Vector3} */
function times(vector, factor) {
  return vector.clone().multiplyScalar(factor);
}
/** @type {(a: Vector3, b: Vector3) => Vector3} */
const cross = (a, b) => new Vector3().crossVectors(a, b);
/** @type {(matrix: Matrix3, vector: Vector3) => Vector3} */
const apply = (matrix, vector) => vector.clone().applyMatrix3(matrix);
/** @type {(vector: Vector3, normal: Vector3) => Vector3} */
const across = (vector, normal) => vector.clone().addScaledVector(normal, -vector.dot(normal));
/** @type {(axis: Vector3, angle: number) => Quaternion} */
const about = (axis, angle) => new Quaternion().setFromAxisAngle(axis, angle);
/** @type {(vector: Vector3) => Vector3} */
const signsOf = ({ x, y, z }) => new Vector3(x < 0 ? -1 : 1, y < 0 ? -1 : 1, z < 0 ? -1 : 1);
/** @type {(axis: Vector3, signs: Vector3, rotation: Quaternion) => Vector3} */
const turnedAxis = (axis, signs, rotation) => axis.clone().multiply(signs).applyQuaternion(rotation);
/** @type {(y: Vector3, z: Vector3) => Quaternion} */
const rotationOf = (y, z) => new Quaternion().setFromRotationMatrix(new Matrix4().makeBasis(cross(y, z), y, z));
/** At exactly 0, children would lose their rotation. @type {(size: number) => number} */
const floored = (size) => (size < 0 ? Math.min(size, -SCALE_FLOOR) : Math.max(size, SCALE_FLOOR));

/** @param {Settings} settings */
function ownAxes({ axis, upAxis }) {
  const usable = upAxis && upAxis.at(-1) !== axis.at(-1);
  return [AXES[axis], AXES[usable ? upAxis : axis.endsWith("Y") ? "Z" : "Y"]];
}

/** @type {(settings: Settings, reach: number) => [number, number]} */
function lengthAndWidth(settings, reach) {
  const { widthRatio: ratio, widthMode, flat, influence } = settings;
  const length = 1 + influence * (Math.min(Math.max(reach, settings.minStretch), settings.maxStretch) - 1);
  const width =
    widthMode === "VOLUME" ? Math.max(length, SCALE_FLOOR) ** (flat ? -ratio : -ratio / 2) : 1 + ratio * (length - 1);
  return [length, Math.min(Math.max(width, settings.minWidth), settings.maxWidth)];
}

/** @type {(settings: Settings, aim: Aim, start: Quaternion, held?: Quaternion) => Pose} */
function solveStraight(settings, { frame, offset, up }, start, held) {
  const { influence, extended, baseScale } = settings;
  const [axis, upAxis] = ownAxes(settings);
  const [forward, upward] = [axis, upAxis].map((own) => turnedAxis(own, signsOf(baseScale), start));
  const inverse = frame.clone().invert();
  const local = apply(inverse, offset);

  let turn, aimed;
  if (settings.facing === "GROUND") {
    const heading = apply(frame, forward).normalize();
    const yaw = influence * Math.atan2(cross(heading, offset).z, heading.x * offset.x + heading.y * offset.y);
    const wanted = apply(inverse, heading.clone().applyAxisAngle(Z, yaw)).normalize();
    turn = about(apply(inverse, Z).normalize(), yaw * Math.sign(frame.determinant()));
    // This swing is nothing unless the parent is scaled unevenly.
    turn.premultiply(swing(forward.clone().applyQuaternion(turn), wanted, upward, 1));
    aimed = Math.hypot(offset.x, offset.y) > NO_DIRECTION && Math.hypot(heading.x, heading.y) > NO_DIRECTION;
  } else {
    turn = swing(forward, local.clone().normalize(), upward, influence);
    aimed = offset.length() > NO_DIRECTION;
  }
  const facing = forward.clone().applyQuaternion(turn);
  if (up) {
    const [leaning, toward] = [upward.clone().applyQuaternion(turn), apply(inverse, up)];
    const [sine, cosine] = [cross(leaning, toward).dot(facing), leaning.dot(toward)];
    if (Math.hypot(sine, cosine) > NO_DIRECTION) turn.premultiply(about(facing, influence * Math.atan2(sine, cosine)));
  }

  const distance = settings.scaleWithParent ? local.length() / settings.parentUnit : offset.length();
  const [length, width] = lengthAndWidth(settings, distance / settings.restingLength);
  // An unevenly scaled parent changes the axis's size as it turns. Take that back out.
  const skew = settings.scaleWithParent ? 1 : apply(frame, forward).length() / apply(frame, facing).length();
  const thinning = Math.min(extended / LAST_STRETCH, 1);
  const factors = [X, Y, Z].map((own) => {
    if (own.dot(axis) !== 0) return floored(length * skew * extended);
    return floored(settings.flat && own.dot(upAxis) !== 0 ? thinning : width * thinning);
  });
  const rotation = aimed ? turn.multiply(start) : (held ?? start.clone());
  return { rotation, scale: new Vector3().fromArray(factors).multiply(baseScale) };
}

/**
 * Give a share of the shortest turn between unit vectors. Opposite ones turn about `otherwise`.
 * @type {(start: Vector3, end: Vector3, otherwise: Vector3, share: number) => Quaternion}
 */
function swing(start, end, otherwise, share) {
  const halfway = start.clone().add(end);
  if (halfway.length() < 2 * NO_DIRECTION) return about(otherwise, share * Math.PI);
  const normal = cross(start, halfway);
  const angle = 2 * Math.atan2(normal.length(), halfway.lengthSq() / 2);
  return about(normal.normalize(), share * angle);
}

// Ropes

const EASE = 0.05;
const THIN = 1e-9;
const BEND = 0.03;
const START = 1e-3;
const FOLDED = 0.8;
const [STEADY_BAND, STEADY_LEAN, PULL] = [0.06, 0.25, 8];

/** @type {(settings: Settings, aim: Aim, down: Vector3, height: number) => Pose[]} */
function solveRope(settings, { frame, offset, up }, down, height) {
  const count = settings.joints.length - 1;
  const unit = settings.scaleWithParent ? Math.cbrt(Math.abs(frame.determinant())) : 1;
  const [distance, whole, resting] = [offset.length(), settings.ropeLength * unit, settings.restingLength * unit];
  const paid = settings.payOut ? Math.max(resting, Math.min(distance, whole)) : resting;
  const [length, width] = lengthAndWidth(settings, Math.max(distance / paid, 1));
  const extended = Math.max(settings.extended, 1e-6);
  const [end, out] = [times(offset, extended), paid * extended];
  const spare = spareOf(distance * extended, out);
  const arc = end.length() + spare;

  const [heading, ownUp] = ownAxes(settings).map((own) => apply(frame, own));
  heading.normalize();
  const ahead = swung(heading, across(ownUp, heading).normalize(), times(down, -1), heading);
  const side = cross(down, ahead);
  const hanging = rotationOf(ahead, times(down, -1));
  const curve =
    settings.floor === null ? hang(end, down, spare) : overFloor(end, down, spare, settings.floor - height, side);

  // Joints keep their spacing, counted from the target. Those that do not fit wait at the anchor.
  const spacing = Math.max(whole, out) / count;
  const shares = settings.joints.map((_, index) => Math.max(1 - (spacing / out) * (count - index), 0));
  const points = shares.map((share, index) => (index === 0 ? ZERO : index === count ? end : curve(share * arc)));
  const inverse = frame.clone().invert();
  const poses = points.slice(0, count).map((point, index) => {
    const part = shares[index + 1] - shares[index];
    const chord = shares[index + 1] < START ? curve(START * arc) : points[index + 1].clone().sub(point);
    const forward = chord.addScaledVector(ahead, Math.max(FOLDED * part * arc - chord.length(), 0)).normalize();
    const toward = up ? across(up.clone().sub(point), forward) : ZERO;
    const upward = toward.length() > NO_DIRECTION ? toward : upwardOf(forward, times(end, 1 / arc), hanging);
    const y = apply(inverse, forward).normalize();
    const x = cross(y, apply(inverse, upward)).normalize();
    const z = cross(x, y);
    const filled = (part * out) / spacing;
    const thickness = Math.min(filled / LAST_STRETCH, 1) * width * unit;
    const sizes = [thickness, (filled * length * spacing * count) / settings.ropeLength, thickness];
    const scale = [x, y, z].map((own, at) => floored(sizes[at] / apply(frame, own).length()));
    return { position: apply(inverse, point), rotation: rotationOf(y, z), scale: new Vector3().fromArray(scale) };
  });
  return [...poses, { ...poses[count - 1], position: apply(inverse, end) }];
}

/**
 * Carry a vector that is square to `start` along the shortest turn to `end`.
 * @type {(vector: Vector3, start: Vector3, end: Vector3, otherwise: Vector3) => Vector3}
 */
function swung(vector, start, end, otherwise) {
  const halfway = start.clone().add(end);
  const size = halfway.lengthSq();
  return size > 1e-12 ? vector.clone().addScaledVector(halfway, (-2 * vector.dot(end)) / size) : otherwise;
}

/**
 * Give a segment's Z axis, swung from straight down by way of a direction that is pulled toward the rope's end.
 * An end that is only a little to the side counts as straight ahead or behind. It is given as a share of the arc.
 * @type {(direction: Vector3, reach: Vector3, hanging: Quaternion) => Vector3}
 */
function upwardOf(direction, reach, hanging) {
  const [forward, end] = [direction, reach].map((own) => own.clone().applyQuaternion(hanging.clone().invert()));
  const ignored = STEADY_BAND / Math.max(Math.abs(end.x), STEADY_BAND);
  const lean = MathUtils.clamp(ignored * forward.x, -STEADY_LEAN, STEADY_LEAN);
  const steady = new Vector3(PULL * (1 - ignored) * end.x - lean, PULL * end.y, 0).add(forward).normalize();
  const side = swung(X, DOWN, steady, X);
  return cross(swung(side, steady, forward, new Vector3(-side.x, -side.y, side.z)), forward).applyQuaternion(hanging);
}

/** @typedef {(place: number) => Vector3} Curve Gives the point at a length along the rope. */

/**
 * Give how much longer than the distance the rope is drawn. The first of the slack is eased in, or the sag would pop.
 * @type {(distance: number, length: number) => number}
 */
function spareOf(distance, length) {
  const slack = MathUtils.clamp(1 - distance / length, 0, 1);
  return length * (slack < EASE ? (slack * slack * (2 * EASE - slack)) / EASE ** 2 : slack);
}

/**
 * The catenary from the origin to `end` that is `spare` longer than a straight line.
 * @type {(end: Vector3, down: Vector3, spare: number) => Curve}
 */
function hang(end, down, spare) {
  const distance = end.length();
  const arc = distance + spare;
  if (!(spare > distance * 1e-12)) return (place) => times(end, place / Math.max(arc, 1e-300));
  const [rise, level] = [-end.dot(down), across(end, down)];
  const span = Math.max(level.length(), THIN * arc);
  // With z = span / 2a, sinh(z) / z is this ratio.
  const ratio = Math.max(Math.sqrt(1 + (spare * (arc + distance)) / span ** 2), 1 + 1e-13);
  let z = ratio < 3 ? Math.sqrt(6 * (ratio - 1)) : Math.log(2 * ratio * Math.log(2 * ratio));
  for (let step = 0; step < 5 && z > 1e-3; step++) {
    z -= Math.log(Math.sinh(z) / (z * ratio)) / (1 / Math.tanh(z) - 1 / z);
  }
  const a = span / (2 * z);
  const start = (rise / Math.tanh(z) - arc) / 2;
  return (place) => {
    const over = (Math.asinh((start + place) / a) - Math.asinh(start / a)) / (2 * z);
    const upward = (place * (2 * start + place)) / (Math.hypot(a, start + place) + Math.hypot(a, start));
    return times(level, over).addScaledVector(down, -upward);
  };
}

/** @type {(end: Vector3, down: Vector3, spare: number, floor: number, side: Vector3) => Curve} */
function overFloor(end, down, spare, floor, side) {
  const level = across(side, Z);
  const lying = lie(end, floor, level.length() > NO_DIRECTION ? level.normalize() : X, spare);
  const [free, straight] = [hang(end, down, spare), hang(end, DOWN, spare)];
  // Under a slanted gravity, the floor moves the rope by as much as it would move one that hung straight.
  return (place) => {
    const low = lying(place);
    const point = free(place).addScaledVector(low.clone().sub(straight(place)), Math.max(-down.z, 0));
    return point.setZ(Math.max(point.z, Math.min(low.z, floor)));
  };
}

/**
 * An end under the floor is reached straight down, as far as there is slack for that.
 * @type {(end: Vector3, floor: number, side: Vector3, spare: number) => Curve}
 */
function lie(end, floor, side, spare) {
  const arc = end.length() + spare;
  const depths = [Math.max(floor, 0), Math.max(floor - end.z, 0)];
  const [first, last] = depths.map((depth) => depth * Math.min(spare / Math.max(depths[0] + depths[1], 1e-300), 1));
  const rest = Math.max(arc - first - last, 1e-300);
  const raised = end.clone().addScaledVector(Z, last - first);
  const above = lieAbove(raised, Math.min(floor - first, raised.z, 0), side, rest);
  return (place) => {
    const lift = Math.min(place, first) - Math.max(place - (arc - last), 0);
    return above(MathUtils.clamp(place - first, 0, rest)).addScaledVector(Z, lift);
  };
}

/**
 * Each end hangs to the floor in half a catenary. If those would bend too tightly, all of it bows toward `side`.
 * @type {(end: Vector3, floor: number, side: Vector3, arc: number) => Curve}
 */
function lieAbove(end, floor, side, arc) {
  const level = across(end, Z);
  const span = level.length();
  const heights = [-floor, end.z - floor].map((height) => Math.max(height, 1e-12 * arc));
  const room = Math.max(arc - heights[0] - heights[1], 0) / 4;
  const usual = Math.max((room * BEND * arc) / (room + BEND * arc), THIN * arc);
  const [first, last] = heights.map((height) => Math.sqrt(height * (height + 2 * usual)));
  const taken = first + last - usual * (Math.asinh(first / usual) + Math.asinh(last / usual));
  // The halves take the first of what is left over by bending tighter for a while, so the bow starts gently.
  const [left, give] = [Math.max(arc - span - taken, 0), (heights[0] + heights[1] - taken) / 2];
  const reach = span + left ** 3 / Math.max(left * left + give * give, 1e-300);
  let [a, excess, flat, lengths, runs] = [THIN * arc, 0, 0, [0, 0], [0, 0]];
  // Newton's method for the `a` at which the two halves take up the rest. From below it never overshoots.
  for (let step = 0; step < 40; step++) {
    lengths = heights.map((height) => Math.sqrt(height * (height + 2 * a)));
    runs = lengths.map((length) => a * Math.asinh(length / a));
    excess = lengths[0] - runs[0] + lengths[1] - runs[1] - (arc - reach);
    flat = reach - runs[0] - runs[1];
    if (!(excess > 1e-10 * arc && flat >= 0)) break;
    a += excess / Math.max((runs[0] + runs[1]) / a - 2 * (heights[0] / lengths[0] + heights[1] / lengths[1]), 1e-30);
  }
  if (!(flat >= 0 || (a === THIN * arc && excess <= 0))) return hang(end, DOWN, arc - end.length());

  const middle = Math.max(arc - lengths[0] - lengths[1], 0);
  const fromAbove = runs[0] + middle + runs[1];
  const spare = spareOf(span, fromAbove);
  const bow = hang(level, side, spare);
  return (place) => {
    const [before, after] = [Math.max(lengths[0] - place, 0), Math.max(place - (arc - lengths[1]), 0)];
    const run = runs[0] + a * (Math.asinh(after / a) - Math.asinh(before / a));
    const along = run + MathUtils.clamp(place - lengths[0], 0, middle);
    return bow((along * (span + spare)) / fromAbove).setZ(floor + Math.hypot(a, before + after) - a);
  };
}
