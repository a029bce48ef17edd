// Where a tether and its targets are, and the formula that both kinds share. From here on Z is up, as in Blender.
import { Matrix3, Matrix4, Vector3 } from "three";

/** @import { Object3D } from "three" */
/** @import { Settings, Tether } from "../stretcher.js" */

export const SCALE_FLOOR = 1e-4;
export const LAST_STRETCH = 0.125;
export const NO_DIRECTION = 1e-6;
export const [X, Y, Z] = [new Vector3(1, 0, 0), new Vector3(0, 1, 0), new Vector3(0, 0, 1)];
export const DOWN = new Vector3(0, 0, -1);
const AXES = { X, Y, Z, "-X": X.clone().negate(), "-Y": Y.clone().negate(), "-Z": DOWN };
const Y_TO_Z = new Matrix4().set(1, 0, 0, 0, 0, 0, -1, 0, 0, 1, 0, 0, 0, 0, 0, 1);
const [toSpace, above] = [new Matrix4(), new Matrix4()];

/** Each module keeps its working vectors, so that a frame makes no new ones. @param {number} count */
export const vectors = (count) => Array.from({ length: count }, () => new Vector3());

/** What `measure` last found: the parent's axes, the origin, the ways from there to the targets, and gravity. */
export const aim = {
  frame: new Matrix3(),
  inverse: new Matrix3(),
  origin: new Vector3(),
  offset: new Vector3(),
  up: new Vector3(),
  down: new Vector3(),
};

/**
 * Fill `aim`, and say whether there can be a pose.
 * @type {(tether: Tether, target: Object3D, parent: Object3D | null) => boolean}
 */
export function measure(tether, target, parent) {
  const { origin, offset, up, down, frame } = aim;
  if (tether.space) toSpace.copy(worldOf(tether.space)).invert();
  else toSpace.identity();
  if (tether.worldUp === "Y") toSpace.premultiply(Y_TO_Z);
  above.copy(toSpace);
  if (parent) above.multiply(worldOf(parent));
  if (tether.joints.length > 1) origin.setFromMatrixPosition(above);
  else origin.copy(tether.node.position).applyMatrix4(above);
  offset.copy(tether.targetOffset).applyMatrix4(worldOf(target)).applyMatrix4(toSpace).sub(origin);
  if (tether.upTarget) up.setFromMatrixPosition(worldOf(tether.upTarget)).applyMatrix4(toSpace).sub(origin);
  if (tether.gravity.length() <= NO_DIRECTION) down.copy(DOWN);
  else down.copy(tether.gravity).transformDirection(toSpace);
  aim.inverse.copy(frame.setFromMatrix4(above)).invert();
  return Math.abs(frame.determinant()) > 0;
}

/** @param {Object3D} node */
function worldOf(node) {
  node.updateWorldMatrix(true, false);
  return node.matrixWorld;
}

/** @param {Settings} settings */
export const ownForward = ({ axis }) => AXES[axis];

/** @param {Settings} settings */
export function ownUp({ axis, upAxis }) {
  if (upAxis && AXES[upAxis].dot(AXES[axis]) === 0) return AXES[upAxis];
  return AXES[axis].y === 0 ? Y : Z;
}

/** The reach is the distance over the resting length. @type {(settings: Settings, reach: number) => number} */
export function lengthAt({ influence, minStretch, maxStretch }, reach) {
  return 1 + influence * (Math.min(Math.max(reach, minStretch), maxStretch) - 1);
}

/** @type {(settings: Settings, length: number) => number} */
export function widthAt({ widthRatio: ratio, widthMode, flat, minWidth, maxWidth }, length) {
  const width =
    widthMode === "VOLUME" ? Math.max(length, SCALE_FLOOR) ** (flat ? -ratio : -ratio / 2) : 1 + ratio * (length - 1);
  return Math.min(Math.max(width, minWidth), maxWidth);
}

/** At exactly 0, children would lose their rotation. @type {(size: number) => number} */
export const floored = (size) => (size < 0 ? Math.min(size, -SCALE_FLOOR) : Math.max(size, SCALE_FLOOR));

/** Take out of a vector what lies along a unit normal. @type {(vector: Vector3, normal: Vector3) => Vector3} */
export const flatten = (vector, normal) => vector.addScaledVector(normal, -vector.dot(normal));
