// Telling whether anything that a pose depends on differs from the frame before.

/** @import { Object3D, Quaternion, Vector3 } from "three" */

/**
 * It is shown the same things in the same order each time, and compares each with what it saw there last.
 * Its methods take objects, since an engine may have to allocate a number to pass it.
 */
export class Watch {
  hasMoved = true;
  /** Something other than a number differs: a choice, a node, or what a node hangs from. */
  isRelinked = true;
  #numbers = new Float64Array(64);
  #numberAt = 0;
  /** @type {unknown[]} */
  #links = [];
  #linkAt = 0;

  rewind() {
    this.#numberAt = this.#linkAt = 0;
  }

  /** @param {unknown} value */
  link(value) {
    if (this.#links[this.#linkAt++] === value) return;
    this.#links[this.#linkAt - 1] = value;
    this.isRelinked = this.hasMoved = true;
  }

  /** @param {Vector3} vector */
  vector({ x, y, z }) {
    const at = this.#take(3);
    const seen = this.#numbers;
    if (seen[at] === x && seen[at + 1] === y && seen[at + 2] === z) return;
    seen[at] = x;
    seen[at + 1] = y;
    seen[at + 2] = z;
    this.hasMoved = true;
  }

  /** @param {Quaternion} rotation */
  rotation({ x, y, z, w }) {
    const at = this.#take(4);
    const seen = this.#numbers;
    if (seen[at] === x && seen[at + 1] === y && seen[at + 2] === z && seen[at + 3] === w) return;
    seen[at] = x;
    seen[at + 1] = y;
    seen[at + 2] = z;
    seen[at + 3] = w;
    this.hasMoved = true;
  }

  /** @param {ArrayLike<number>} values */
  list(values) {
    const at = this.#take(values.length);
    const seen = this.#numbers;
    for (let index = 0; index < values.length; index++) {
      if (seen[at + index] === values[index]) continue;
      seen[at + index] = values[index];
      this.hasMoved = true;
    }
  }

  /**
   * Watch a node and its ancestors, as far as one that has been watched with its own.
   * @type {(start: Object3D | null, known?: Object3D | null) => void}
   */
  world(start, known = null) {
    let node = start;
    for (; node && node !== known; node = node.parent) {
      this.link(node);
      if (node.matrixAutoUpdate) {
        this.vector(node.position);
        this.rotation(node.quaternion);
        this.vector(node.scale);
      } else this.list(node.matrix.elements);
    }
    this.link(node);
  }

  /** Give the place of the next numbers. @param {number} count */
  #take(count) {
    this.#numberAt += count;
    if (this.#numberAt > this.#numbers.length) this.#numbers = Float64Array.from([...this.#numbers, ...this.#numbers]);
    return this.#numberAt - count;
  }
}
