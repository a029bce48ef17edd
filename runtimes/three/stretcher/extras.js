// Reading the extras that Stretcher writes into a glTF file, as tether.schema.json describes them.
import { Quaternion, Vector3 } from "three";

/** @import { Object3D } from "three" */
/** @import { Options } from "../stretcher.js" */

const VERSION = 1;
export const TOO_LARGE = 1e18;
const AXIS_NAMES = ["X", "Y", "Z", "-X", "-Y", "-Z"];
export const CHOICES = {
  axis: AXIS_NAMES,
  upAxis: AXIS_NAMES,
  facing: ["FREE", "GROUND"],
  widthMode: ["LINEAR", "VOLUME"],
  worldUp: ["Y", "Z"],
};

export class BadExtras extends Error {}

/** @param {unknown} value @returns {value is number} */
export const isNumber = (value) => typeof value === "number" && Math.abs(value) < TOO_LARGE;
/** @param {unknown} value */
export const isLength = (value) => isNumber(value) && value > 0;
/** @param {unknown} value @returns {value is Record<string, unknown>} */
const isRecord = (value) => typeof value === "object" && value !== null && !Array.isArray(value);

/**
 * @param {unknown} extras
 * @param {Map<unknown, Object3D>} marked
 * @returns {Options}
 */
export function readExtras(extras, marked) {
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
    root_joint: node,
    tip_joint: node,
    tip: vector,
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
