// The pose of a straight tether.
import { Matrix4, Quaternion } from "three";
import { aim, floored, LAST_STRETCH, lengthAt, NO_DIRECTION, ownForward, ownUp, vectors, widthAt, Z } from "./aim.js";

/** @import { Object3D, Vector3 } from "three" */
/** @import { Settings } from "../stretcher.js" */
/** @import { Pose } from "./posed.js" */

const [forward, upward, local, facing, heading, wanted, halfway, normal, signs] = vectors(9);
const [turn, step, basis] = [new Quaternion(), new Quaternion(), new Matrix4()];

/**
 * Fill a pose from `aim`. With no direction to face, its rotation is `held`.
 * @type {(settings: Settings, start: Quaternion, held: Quaternion, pose: Pose) => void}
 */
export function solveStraight(settings, start, held, pose) {
  const { frame, inverse, offset } = aim;
  const { influence, extended, baseScale } = settings;
  const axis = ownForward(settings);
  const upAxis = ownUp(settings);
  mirror(signs.set(1, 1, 1), baseScale);
  forward.multiplyVectors(axis, signs).applyQuaternion(start);
  upward.multiplyVectors(upAxis, signs).applyQuaternion(start);
  local.copy(offset).applyMatrix3(inverse);

  let aimed = offset.length() > NO_DIRECTION;
  if (settings.facing === "GROUND") aimed = turnOnGround(influence);
  else swing(turn, forward, wanted.copy(local).normalize(), influence);
  facing.copy(forward).applyQuaternion(turn);
  if (settings.upTarget) roll(influence);
  if (aimed) pose.rotation.multiplyQuaternions(turn, start);
  else pose.rotation.copy(held);

  const distance = settings.scaleWithParent ? local.length() / settings.parentUnit : offset.length();
  const length = lengthAt(settings, distance / settings.restingLength);
  // An unevenly scaled parent changes the axis's size as it turns. Take that back out.
  const skew = settings.scaleWithParent
    ? 1
    : forward.applyMatrix3(frame).length() / facing.applyMatrix3(frame).length();
  const thinning = Math.min(extended / LAST_STRETCH, 1);
  pose.scale.setScalar(floored(widthAt(settings, length) * thinning));
  if (settings.flat) pose.scale.setComponent(indexOf(upAxis), floored(thinning));
  pose.scale.setComponent(indexOf(axis), floored(length * skew * extended)).multiply(baseScale);
}

/**
 * Find the rotation that, with the base scale, points the axes as the node does. Keys may mirror other axes.
 * @type {(settings: Settings, node: Object3D, start: Quaternion) => void}
 */
export function findStart(settings, { quaternion, scale }, start) {
  const axis = ownForward(settings);
  const upAxis = ownUp(settings);
  mirror(mirror(signs.set(1, 1, 1), scale), settings.baseScale);
  forward.multiplyVectors(axis, signs).applyQuaternion(quaternion);
  upward.multiplyVectors(upAxis, signs).applyQuaternion(quaternion);
  start.setFromRotationMatrix(basis.makeBasis(normal.crossVectors(forward, upward), forward, upward));
  start.multiply(step.setFromRotationMatrix(basis.makeBasis(normal.crossVectors(axis, upAxis), axis, upAxis)).invert());
}

/** Turn about the vertical, and say whether there is a direction to face. @param {number} influence */
function turnOnGround(influence) {
  const { frame, inverse, offset } = aim;
  const { x, y } = heading.copy(forward).applyMatrix3(frame).normalize();
  const yaw = influence * Math.atan2(x * offset.y - y * offset.x, x * offset.x + y * offset.y);
  wanted.copy(heading).applyAxisAngle(Z, yaw).applyMatrix3(inverse).normalize();
  turn.setFromAxisAngle(normal.copy(Z).applyMatrix3(inverse).normalize(), yaw * Math.sign(frame.determinant()));
  // This swing is nothing unless the parent is scaled unevenly.
  turn.premultiply(swing(step, facing.copy(forward).applyQuaternion(turn), wanted, 1));
  return Math.min(offset.x ** 2 + offset.y ** 2, x * x + y * y) > NO_DIRECTION ** 2;
}

/** @param {number} influence */
function roll(influence) {
  const leaning = upward.applyQuaternion(turn);
  const toward = wanted.copy(aim.up).applyMatrix3(aim.inverse);
  const sine = normal.crossVectors(leaning, toward).dot(facing);
  const cosine = leaning.dot(toward);
  if (sine * sine + cosine * cosine <= NO_DIRECTION ** 2) return;
  turn.premultiply(step.setFromAxisAngle(facing, influence * Math.atan2(sine, cosine)));
}

/**
 * Give a share of the shortest turn between unit vectors. Opposite ones turn about the up axis.
 * @type {(result: Quaternion, start: Vector3, end: Vector3, share: number) => Quaternion}
 */
function swing(result, start, end, share) {
  if (halfway.addVectors(start, end).length() < 2 * NO_DIRECTION)
    return result.setFromAxisAngle(upward, share * Math.PI);
  const angle = 2 * Math.atan2(normal.crossVectors(start, halfway).length(), halfway.lengthSq() / 2);
  return result.setFromAxisAngle(normal.normalize(), share * angle);
}

/** @type {(vector: Vector3, scale: Vector3) => Vector3} */
function mirror(vector, { x, y, z }) {
  return vector.set(x < 0 ? -vector.x : vector.x, y < 0 ? -vector.y : vector.y, z < 0 ? -vector.z : vector.z);
}

/** @param {Vector3} axis */
const indexOf = ({ y, z }) => (y !== 0 ? 1 : z !== 0 ? 2 : 0);
