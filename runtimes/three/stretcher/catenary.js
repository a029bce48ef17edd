// The curve of a hanging rope. Each function fills in the points at some lengths along it.
import { MathUtils } from "three";
import { DOWN, flatten, vectors } from "./aim.js";

/** @import { Vector3 } from "three" */

const EASE = 0.05;
const THIN = 1e-9;
/** With plenty to spare, a rope meets the floor with a radius of about this share of its length. */
const BEND = 0.03;
const TINY = 1e-300;
const [level, raised, onFloor] = vectors(3);

/**
 * Give how much longer than the distance the rope is drawn. The first of the slack is eased in, or the sag would pop.
 * @type {(distance: number, length: number) => number}
 */
export function spareOf(distance, length) {
  const slack = MathUtils.clamp(1 - distance / length, 0, 1);
  return length * (slack < EASE ? (slack * slack * (2 * EASE - slack)) / EASE ** 2 : slack);
}

/**
 * The catenary from the origin to `end` that is `spare` longer than a straight line.
 * @type {(end: Vector3, down: Vector3, spare: number, places: Float64Array, points: Vector3[]) => void}
 */
export function hang(end, down, spare, places, points) {
  const distance = end.length();
  const arc = distance + spare;
  if (!(spare > distance * 1e-12)) {
    for (let at = 0; at < places.length; at++) points[at].copy(end).multiplyScalar(places[at] / Math.max(arc, TINY));
    return;
  }
  const span = Math.max(flatten(level.copy(end), down).length(), THIN * arc);
  // With z = span / 2a, sinh(z) / z is this ratio.
  const ratio = Math.max(Math.sqrt(1 + (spare * (arc + distance)) / span ** 2), 1 + 1e-13);
  let z = ratio < 3 ? Math.sqrt(6 * (ratio - 1)) : Math.log(2 * ratio * Math.log(2 * ratio));
  for (let step = 0; step < 5 && z > 1e-3; step++) {
    z -= Math.log(Math.sinh(z) / (z * ratio)) / (1 / Math.tanh(z) - 1 / z);
  }
  const a = span / (2 * z);
  const start = (-end.dot(down) / Math.tanh(z) - arc) / 2;
  const firstAngle = Math.asinh(start / a);
  const firstHeight = Math.sqrt(a * a + start * start);
  for (let at = 0; at < places.length; at++) {
    const fromLowest = start + places[at];
    const over = (Math.asinh(fromLowest / a) - firstAngle) / (2 * z);
    const upward = (places[at] * (start + fromLowest)) / (Math.sqrt(a * a + fromLowest ** 2) + firstHeight);
    points[at].copy(level).multiplyScalar(over).addScaledVector(down, -upward);
  }
}

/** A rope over a floor, with room for some number of points. */
export class Floor {
  #inner;
  #along;
  #rises;

  /** @param {number} count */
  constructor(count) {
    this.#inner = new Float64Array(count);
    this.#along = new Float64Array(count);
    this.#rises = new Float64Array(count);
  }

  /**
   * Do what `hang` does straight down. An end under the floor is reached straight down, as far as there is slack.
   * @type {(end: Vector3, floor: number, side: Vector3, spare: number, places: Float64Array, points: Vector3[]) => void}
   */
  lie(end, floor, side, spare, places, points) {
    const arc = end.length() + spare;
    const share = Math.min(spare / Math.max(Math.max(floor, 0) + Math.max(floor - end.z, 0), TINY), 1);
    const first = Math.max(floor, 0) * share;
    const last = Math.max(floor - end.z, 0) * share;
    const rest = Math.max(arc - first - last, TINY);
    for (let at = 0; at < places.length; at++) this.#inner[at] = MathUtils.clamp(places[at] - first, 0, rest);
    raised.copy(end).z += last - first;
    this.#lieAbove(raised, Math.min(floor - first, raised.z, 0), side, rest, points);
    for (let at = 0; at < places.length; at++) {
      points[at].z += Math.min(places[at], first) - Math.max(places[at] - (arc - last), 0);
    }
  }

  /**
   * Each end hangs to the floor in half a catenary. If those would bend too tightly, all of it bows toward `side`.
   * @type {(end: Vector3, floor: number, side: Vector3, arc: number, points: Vector3[]) => void}
   */
  #lieAbove(end, floor, side, arc, points) {
    const places = this.#inner;
    const span = onFloor.copy(end).setZ(0).length();
    const firstDrop = Math.max(-floor, 1e-12 * arc);
    const lastDrop = Math.max(end.z - floor, 1e-12 * arc);
    const reach = span + bow(span, firstDrop, lastDrop, arc);
    let a = THIN * arc;
    let first = 0;
    let last = 0;
    let runs = 0;
    let excess = 0;
    // Newton's method for the `a` at which the two halves take up the rest. From below it never overshoots.
    for (let step = 0; step < 40; step++) {
      first = Math.sqrt(firstDrop * (firstDrop + 2 * a));
      last = Math.sqrt(lastDrop * (lastDrop + 2 * a));
      runs = a * (Math.asinh(first / a) + Math.asinh(last / a));
      excess = first + last - runs - (arc - reach);
      if (!(excess > 1e-10 * arc && reach >= runs)) break;
      a += excess / Math.max(runs / a - 2 * (firstDrop / first + lastDrop / last), 1e-30);
    }
    if (!(reach >= runs || (a === THIN * arc && excess <= 0))) {
      hang(end, DOWN, arc - end.length(), places, points);
      return;
    }

    const middle = Math.max(arc - first - last, 0);
    const firstRun = a * Math.asinh(first / a);
    const spare = spareOf(span, runs + middle);
    for (let at = 0; at < places.length; at++) {
      const hanging = Math.min(places[at] - first, 0) + Math.max(places[at] - (arc - last), 0);
      const run = firstRun + a * Math.asinh(hanging / a) + MathUtils.clamp(places[at] - first, 0, middle);
      this.#along[at] = (run * (span + spare)) / (runs + middle);
      this.#rises[at] = Math.sqrt(a * a + hanging * hanging) - a;
    }
    hang(onFloor, side, spare, this.#along, points);
    for (let at = 0; at < places.length; at++) points[at].z = floor + this.#rises[at];
  }
}

/**
 * Give how much rope goes into the bow. The halves take the first of what is left over by bending tighter for a
 * while, so it starts gently.
 * @type {(span: number, firstDrop: number, lastDrop: number, arc: number) => number}
 */
function bow(span, firstDrop, lastDrop, arc) {
  const room = Math.max(arc - firstDrop - lastDrop, 0) / 4;
  const a = Math.max((room * BEND * arc) / (room + BEND * arc), THIN * arc);
  const first = Math.sqrt(firstDrop * (firstDrop + 2 * a));
  const last = Math.sqrt(lastDrop * (lastDrop + 2 * a));
  const taken = first + last - a * (Math.asinh(first / a) + Math.asinh(last / a));
  const left = Math.max(arc - span - taken, 0);
  const give = (firstDrop + lastDrop - taken) / 2;
  return left ** 3 / Math.max(left * left + give * give, TINY);
}
