// Writing poses to nodes, and handing the nodes back to their animation.
import { Quaternion, Vector3 } from "three";

/** @import { Object3D } from "three" */

export class Pose {
  position = new Vector3();
  rotation = new Quaternion();
  scale = new Vector3();
}

/** One node that a tether poses. The mixer writes only what changes, so this remembers what it last wrote. */
export class Posed {
  /** The pose that it shows, once `isHeld`. */
  held = new Pose();
  isHeld = false;
  /** Room for the next one. */
  next = new Pose();
  #keyed = new Pose();

  /**
   * @param {Object3D} node
   * @param {boolean} moves Without it, the node's position is left alone.
   */
  constructor(node, moves) {
    this.node = node;
    this.moves = moves;
  }

  /** Say whether something else has written to the node since `show`, and remember what. */
  noteAnimation() {
    const { node, held, isHeld } = this;
    const isMoved = this.moves && !(isHeld && node.position.equals(held.position));
    const isTurned = !(isHeld && node.quaternion.equals(held.rotation));
    const isScaled = !(isHeld && node.scale.equals(held.scale));
    if (isMoved) this.#keyed.position.copy(node.position);
    if (isTurned) this.#keyed.rotation.copy(node.quaternion);
    if (isScaled) this.#keyed.scale.copy(node.scale);
    return isMoved || isTurned || isScaled;
  }

  takeNext() {
    const { held, next } = this;
    this.held = next;
    this.next = held;
    this.isHeld = true;
  }

  show() {
    this.#write(this.held);
  }

  release() {
    if (!this.isHeld) return;
    this.noteAnimation();
    this.#write(this.#keyed);
    this.isHeld = false;
  }

  /** @param {Pose} pose */
  #write({ position, rotation, scale }) {
    const { node } = this;
    if (this.moves) node.position.copy(position);
    node.quaternion.copy(rotation);
    node.scale.copy(scale);
    if (!node.matrixAutoUpdate) node.updateMatrix();
  }
}
