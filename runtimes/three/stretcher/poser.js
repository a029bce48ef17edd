// Posing one tether when something that it depends on has changed, and the order of several.
import { Quaternion } from "three";
import { measure } from "./aim.js";
import { isLength, TOO_LARGE } from "./extras.js";
import { Posed } from "./posed.js";
import { Rope } from "./rope.js";
import { findStart, solveStraight } from "./straight.js";
import { Watch } from "./watch.js";

/** @import { Object3D } from "three" */
/** @import { Tether } from "../stretcher.js" */

/** Room for the settings of one tether. */
const numbers = new Float64Array(12);

export class Poser {
  isCircular = false;
  /** Its place in the order may have changed. */
  isRelinked = true;
  #watch = new Watch();
  /** Null while it holds its pose. @type {Object3D | null} */
  #target = null;
  /** @type {Posed[]} */
  #posed = [];
  /** @type {Posed[]} */
  #endJoints = [];
  /** @type {Rope | null} */
  #rope = null;
  #start = new Quaternion();

  /** @param {Tether} tether */
  constructor(tether) {
    this.tether = tether;
  }

  /** Note what has changed since the last pose. */
  look() {
    const { tether } = this;
    const { joints, space } = tether;
    const watch = this.#watch;
    this.#target = tether.keyed || tether.mute ? null : tether.target;
    watch.rewind();
    watch.link(joints.length);
    for (let index = 0; index < joints.length; index++) watch.link(joints[index]);
    watch.link(tether.rootJoint);
    watch.link(tether.tipJoint);
    watch.vector(tether.node.position);
    watch.world(this.#target, space);
    if (this.#target) {
      watch.world(space);
      watch.world(this.#parent, space);
      watch.world(tether.upTarget, space);
      watchSettings(watch, tether);
    }
    if (watch.isRelinked) this.#link();
  }

  /** @param {boolean} hold Keep the last pose. */
  pose(hold) {
    const posed = this.#posed;
    const ends = this.#endJoints;
    if (this.tether.keyed) {
      for (let index = 0; index < posed.length; index++) posed[index].release();
      for (let index = 0; index < ends.length; index++) ends[index].release();
      return;
    }
    const wasTurned = !this.#rope && !(posed[0].isHeld && this.tether.node.quaternion.equals(posed[0].held.rotation));
    let wasAnimated = false;
    for (let index = 0; index < posed.length; index++) wasAnimated = posed[index].noteAnimation() || wasAnimated;
    for (let index = 0; index < ends.length; index++) wasAnimated = ends[index].noteAnimation() || wasAnimated;
    const { hasMoved } = this.#watch;
    this.#watch.hasMoved &&= hold;
    if (this.#target && !hold && (hasMoved || wasTurned) && this.#solve(this.#target, wasTurned)) {
      for (let index = 0; index < posed.length; index++) posed[index].takeNext();
    }
    // A held pose is written again where the animation has written over it.
    if (posed[0].isHeld && (hasMoved || wasAnimated)) this.#show();
  }

  /** List the tethers that move what this one reads. @param {Map<Object3D, Poser>} posers */
  needs(posers) {
    const { targetOffset, upTarget } = this.tether;
    const starts = this.#target ? [this.#parent, this.#target, upTarget] : [];
    const turns = [true, targetOffset.lengthSq() > 0, false];
    return starts.flatMap((start, which) => {
      const found = [];
      for (let node = start; node; node = node.parent) {
        const poser = posers.get(node);
        // A straight tether leaves its own origin where it is.
        if (poser && (turns[which] || node !== start || node !== poser.tether.node)) found.push(poser);
      }
      return found;
    });
  }

  get nodes() {
    return [...this.#posed, ...this.#endJoints].map((item) => item.node);
  }

  get #parent() {
    const { joints, node } = this.tether;
    return (joints.length > 1 ? joints[0] : node).parent;
  }

  #link() {
    const { node, joints, rootJoint, tipJoint } = this.tether;
    const known = new Map([...this.#posed, ...this.#endJoints].map((item) => [item.node, item]));
    /** @param {Object3D} item */
    const posed = (item) => known.get(item) ?? new Posed(item, item !== node);
    if (joints.length !== this.#posed.length || !this.#rope)
      this.#rope = joints.length > 1 ? new Rope(joints.length) : null;
    this.#posed = (this.#rope ? joints : [node]).map(posed);
    this.#endJoints = [rootJoint, tipJoint].flatMap((joint) => (joint ? [posed(joint)] : []));
    this.#watch.isRelinked = false;
    this.isRelinked = true;
  }

  /** Fill the next poses, and say whether they are sound. @type {(target: Object3D, wasTurned: boolean) => boolean} */
  #solve(target, wasTurned) {
    const { tether } = this;
    const posed = this.#posed;
    if (!(isLength(tether.restingLength) && measure(tether, target, this.#parent))) return false;
    if (this.#rope) {
      if (!isLength(tether.ropeLength)) return false;
      this.#rope.solve(tether, posed);
    } else {
      if (wasTurned && !tether.baseRotation) findStart(tether, tether.node, this.#start);
      const start = tether.baseRotation ?? this.#start;
      solveStraight(tether, start, posed[0].isHeld ? posed[0].held.rotation : start, posed[0].next);
    }
    let size = 0;
    for (let index = 0; index < posed.length; index++) {
      const { position, rotation, scale } = posed[index].next;
      size += position.manhattanLength() + rotation.lengthSq() + scale.manhattanLength();
    }
    return size < TOO_LARGE;
  }

  #show() {
    const { node, tip, tipJoint } = this.tether;
    for (let index = 0; index < this.#posed.length; index++) this.#posed[index].show();
    node.updateWorldMatrix(true, true);
    for (let index = 0; index < this.#endJoints.length; index++) {
      const joint = this.#endJoints[index];
      const { position, rotation, scale } = joint.next;
      if (joint.node === tipJoint) position.copy(tip).applyMatrix4(node.matrix);
      else position.copy(node.position);
      rotation.copy(node.quaternion);
      scale.copy(node.scale);
      joint.takeNext();
      joint.show();
    }
  }
}

/** @type {(watch: Watch, tether: Tether) => void} */
function watchSettings(watch, tether) {
  const { targetOffset, baseRotation, floor } = tether;
  numbers[0] = tether.restingLength;
  numbers[1] = tether.widthRatio;
  numbers[2] = tether.influence;
  numbers[3] = tether.extended;
  numbers[4] = tether.minStretch;
  numbers[5] = tether.maxStretch;
  numbers[6] = tether.minWidth;
  numbers[7] = tether.maxWidth;
  numbers[8] = tether.parentUnit;
  numbers[9] = tether.ropeLength;
  numbers[10] = floor ?? -Infinity;
  numbers[11] =
    (tether.payOut ? 1 : 0) + (tether.flat ? 2 : 0) + (tether.scaleWithParent ? 4 : 0) + (baseRotation ? 8 : 0);
  watch.list(numbers);
  watch.vector(targetOffset);
  watch.vector(tether.baseScale);
  watch.vector(tether.gravity);
  watch.vector(tether.tip);
  if (baseRotation) watch.rotation(baseRotation);
  watch.link(targetOffset.lengthSq() > 0);
  watch.link(tether.widthMode);
  watch.link(tether.axis);
  watch.link(tether.upAxis);
  watch.link(tether.facing);
  watch.link(tether.worldUp);
}

/** Put each after those that move it, and mark those that move their own targets. @param {Poser[]} all */
export function inOrder(all) {
  for (const poser of all) poser.look();
  const posers = new Map(all.flatMap((poser) => poser.nodes.map((node) => [node, poser])));
  /** @type {Set<Poser>} */
  const done = new Set();
  /** @type {Poser[]} */
  const waiting = [];
  /** @param {Poser} poser */
  const visit = (poser) => {
    if (waiting.includes(poser)) {
      for (const member of waiting.slice(waiting.indexOf(poser))) member.isCircular = true;
    } else if (!done.has(poser)) {
      poser.isCircular = poser.isRelinked = false;
      waiting.push(poser);
      poser.needs(posers).forEach(visit);
      waiting.pop();
      done.add(poser);
    }
  };
  all.forEach(visit);
  return [...done];
}
