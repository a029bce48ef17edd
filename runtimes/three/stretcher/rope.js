// The pose of a rope's joints.
import { Matrix3, Matrix4 } from "three";
import {
  aim,
  DOWN,
  flatten,
  floored,
  LAST_STRETCH,
  lengthAt,
  NO_DIRECTION,
  ownForward,
  ownUp,
  vectors,
  widthAt,
  X,
} from "./aim.js";
import { Floor, hang, spareOf } from "./catenary.js";

/** @import { Vector3 } from "three" */
/** @import { Settings } from "../stretcher.js" */
/** @import { Posed } from "./posed.js" */

/** The share of the rope over which the direction in which it leaves its anchor is measured. */
const START = 1e-3;
/** A segment whose ends are nearer than this share of its length lies across a fold. */
const FOLDED = 0.8;
/** An end that is less than this share of the arc to the side counts as straight ahead or behind. */
const STEADY_BAND = 0.06;
const STEADY_LEAN = 0.25;
const PULL = 8;
const [end, reach, full, side, ahead, above, forward, upward, steady, x, y, z] = vectors(12);
const [axes, sizes] = [[x, y, z], new Float64Array(3)];
const [hanging, toHanging, basis] = [new Matrix3(), new Matrix3(), new Matrix4()];
/**
 * The segment at hand: the rope's length, and its share of that now and when it is all out. The steps for a segment are
 * small functions that are passed no number, since Node would allocate each.
 */
const segment = { arc: 0.5, share: 0.5, spacing: 0.5 };

export class Rope {
  /** For each joint, its share of the arc, that as a length, and its point. One more is for START. */
  #shares;
  #places;
  #points;
  #lying;
  #straight;
  #floor;

  /** @param {number} joints */
  constructor(joints) {
    this.#shares = new Float64Array(joints);
    this.#places = new Float64Array(joints + 1);
    this.#points = vectors(joints + 1);
    this.#lying = vectors(joints + 1);
    this.#straight = vectors(joints + 1);
    this.#floor = new Floor(joints + 1);
  }

  /** Fill each joint's next pose from `aim`. @type {(settings: Settings, joints: Posed[]) => void} */
  solve(settings, joints) {
    const count = joints.length - 1;
    const unit = settings.scaleWithParent ? Math.cbrt(Math.abs(aim.frame.determinant())) : 1;
    const distance = aim.offset.length();
    const whole = settings.ropeLength * unit;
    const paid = Math.max(settings.restingLength * unit, settings.payOut ? Math.min(distance, whole) : 0);
    const length = lengthAt(settings, Math.max(distance / paid, 1));
    const extended = Math.max(settings.extended, 1e-6);
    const out = paid * extended;
    const spare = spareOf(distance * extended, out);
    const arc = end.copy(aim.offset).multiplyScalar(extended).length() + spare;

    // Joints keep their spacing, counted from the target. Those that do not fit wait at the anchor.
    const spacing = Math.max(whole, out) / count / out;
    for (let index = 0; index <= count; index++) {
      this.#shares[index] = Math.max(1 - spacing * (count - index), 0);
      this.#places[index] = this.#shares[index] * arc;
    }
    this.#places[count + 1] = START * arc;
    findHangingAxes(settings);
    if (settings.floor === null) hang(end, aim.down, spare, this.#places, this.#points);
    else this.#lie(spare, settings.floor - aim.origin.z);
    this.#points[0].setScalar(0);
    this.#points[count].copy(end);

    full.setScalar(widthAt(settings, length) * unit).y = (length * spacing * out * count) / settings.ropeLength;
    reach.copy(end).applyMatrix3(toHanging).divideScalar(arc);
    segment.arc = arc;
    segment.spacing = spacing;
    this.#placeJoints(joints, settings.upTarget !== null);
  }

  /** Under a slanted gravity, the floor moves it as much as one that hung straight. @type {(spare: number, floor: number) => void} */
  #lie(spare, floor) {
    if (side.setZ(0).length() <= NO_DIRECTION) side.copy(X);
    const isUpright = aim.down.distanceToSquared(DOWN) < 1e-20;
    this.#floor.lie(end, floor, side.normalize(), spare, this.#places, isUpright ? this.#points : this.#lying);
    if (isUpright) return;
    hang(end, aim.down, spare, this.#places, this.#points);
    hang(end, DOWN, spare, this.#places, this.#straight);
    for (let index = 0; index < this.#points.length; index++) {
      const low = this.#lying[index];
      const point = this.#points[index].addScaledVector(this.#straight[index].sub(low), Math.min(aim.down.z, 0));
      point.z = Math.max(point.z, Math.min(low.z, floor));
    }
  }

  /** @type {(joints: Posed[], hasUp: boolean) => void} */
  #placeJoints(joints, hasUp) {
    const { inverse } = aim;
    const count = joints.length - 1;
    const points = this.#points;
    for (let index = 0; index < count; index++) {
      segment.share = this.#shares[index + 1] - this.#shares[index];
      if (this.#shares[index + 1] < START) forward.copy(points[count + 1]);
      else forward.subVectors(points[index + 1], points[index]);
      unfold();
      if (!(hasUp && leanUp(points[index]))) findUpward();
      findAxes();
      const { position, rotation, scale } = joints[index].next;
      position.copy(points[index]).applyMatrix3(inverse);
      rotation.setFromRotationMatrix(basis);
      findScale(scale);
    }
    const { position, rotation, scale } = joints[count].next;
    position.copy(end).applyMatrix3(inverse);
    rotation.copy(joints[count - 1].next.rotation);
    scale.copy(joints[count - 1].next.scale);
  }
}

/** Swing the rope's own axes the shortest way to stand upright: side, ahead and above. @param {Settings} settings */
function findHangingAxes(settings) {
  ahead.copy(ownForward(settings)).applyMatrix3(aim.frame).normalize();
  flatten(upward.copy(ownUp(settings)).applyMatrix3(aim.frame), ahead).normalize();
  swing(ahead, upward, above.copy(aim.down).negate());
  side.crossVectors(aim.down, ahead);
  toHanging.copy(hanging.setFromMatrix4(basis.makeBasis(side, ahead, above))).transpose();
}

/** Make `forward` a direction. Across a fold it has none of its own. */
function unfold() {
  forward.addScaledVector(ahead, Math.max(FOLDED * segment.share * segment.arc - forward.length(), 0)).normalize();
}

/** Lean a segment's Z axis toward the up target, and say whether there is such a way. @param {Vector3} point */
function leanUp(point) {
  return flatten(upward.subVectors(aim.up, point), forward).length() > NO_DIRECTION;
}

/** Find a segment's axes in its parent's space, and their `basis`. */
function findAxes() {
  y.copy(forward).applyMatrix3(aim.inverse).normalize();
  x.crossVectors(y, upward.applyMatrix3(aim.inverse)).normalize();
  z.crossVectors(x, y);
  for (let axis = 0; axis < 3; axis++) axes[axis].toArray(basis.elements, 4 * axis);
}

/** @param {Vector3} scale */
function findScale(scale) {
  const filled = segment.share / segment.spacing;
  const thinning = Math.min(filled / LAST_STRETCH, 1);
  for (let axis = 0; axis < 3; axis++) sizes[axis] = axes[axis].applyMatrix3(aim.frame).length();
  scale.x = floored((full.x * thinning) / sizes[0]);
  scale.y = floored((full.y * filled) / sizes[1]);
  scale.z = floored((full.z * thinning) / sizes[2]);
}

/** Find a segment's Z axis, swung from straight down by way of a direction that is pulled toward the rope's end. */
function findUpward() {
  y.copy(forward).applyMatrix3(toHanging);
  const ignored = STEADY_BAND / Math.max(Math.abs(reach.x), STEADY_BAND);
  const lean = Math.min(Math.max(ignored * y.x, -STEADY_LEAN), STEADY_LEAN);
  steady
    .set(PULL * (1 - ignored) * reach.x - lean, PULL * reach.y, 0)
    .add(y)
    .normalize();
  swing(x.copy(X), DOWN, steady);
  if (!swing(x, steady, y)) x.set(-x.x, -x.y, x.z);
  upward.crossVectors(x, y).applyMatrix3(hanging);
}

/**
 * Carry a vector that is square to `from` along the shortest turn to `to`, and say whether there is such a turn.
 * @type {(vector: Vector3, from: Vector3, to: Vector3) => boolean}
 */
function swing(vector, from, to) {
  const size = (from.x + to.x) ** 2 + (from.y + to.y) ** 2 + (from.z + to.z) ** 2;
  if (!(size > 1e-12)) return false;
  const along = (2 * (vector.x * to.x + vector.y * to.y + vector.z * to.z)) / size;
  vector.x -= along * (from.x + to.x);
  vector.y -= along * (from.y + to.y);
  vector.z -= along * (from.z + to.z);
  return true;
}
