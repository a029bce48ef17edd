// Telling whether anything that a pose depends on differs from the frame before.

/** @import { Object3D, Quaternion, Vector3 } from "three" */

/** It is shown the same things in the same order each time, and compares each with what it saw there last. */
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

  /** @type {(a: number, b: number, c: number, d: number) => void} */
  numbers(a, b, c, d) {
    const at = this.#numberAt;
    this.#numberAt += 4;
    if (at === this.#numbers.length) this.#numbers = Float64Array.from([...this.#numbers, ...this.#numbers]);
    const seen = this.#numbers;
    if (seen[at] === a && seen[at + 1] === b && seen[at + 2] === c && seen[at + 3] === d) return;
    seen[at] = a;
    seen[at + 1] = b;
    seen[at + 2] = c;
    seen[at + 3] = d;
    this.hasMoved = true;
  }

  /** @param {Vector3} vector */
  vector({ x, y, z }) {
    this.numbers(x, y, z, 0);
  }

  /** @param {Quaternion} rotation */
  rotation({ x, y, z, w }) {
    this.numbers(x, y, z, w);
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
      } else {
        const cells = node.matrix.elements;
        for (let at = 0; at < 16; at += 4) this.numbers(cells[at], cells[at + 1], cells[at + 2], cells[at + 3]);
      }
    }
    this.link(node);
  }
}
