import { Vector3 } from "three";
export type Object3D = import("three").Object3D;
export type Quaternion = import("three").Quaternion;
export type Axis = "X" | "Y" | "Z" | "-X" | "-Y" | "-Z";
export type Options = Partial<Settings> & {
    target?: Object3D | null;
    targetOffset?: Vector3;
};
/** What decides a tether's pose. Any of it may be changed between updates. */
export declare class Settings {
    /** The distance at which the node has its own size. For a rope, how much of it is out. */
    restingLength: number;
    /** How width follows length: 1 scales evenly and 0 keeps the width. */
    widthRatio: number;
    /** @type {"LINEAR" | "VOLUME"} */
    widthMode: "LINEAR" | "VOLUME";
    /** How much of the turn and the stretch applies, from 0 to 1. */
    influence: number;
    /** How far it is out. At 0 it is drawn into its own origin. */
    extended: number;
    minStretch: number;
    maxStretch: number;
    minWidth: number;
    maxWidth: number;
    /** The node's own axis that faces the target. @type {Axis} */
    axis: Axis;
    /** Its own axis that leans toward `upTarget`. With null it is Y, or Z where `axis` is Y. @type {Axis | null} */
    upAxis: Axis | null;
    /** @type {Object3D | null} */
    upTarget: Object3D | null;
    /** GROUND turns about the vertical only. @type {"FREE" | "GROUND"} */
    facing: "FREE" | "GROUND";
    /** Widen only the axis that is neither `axis` nor `upAxis`. */
    flat: boolean;
    /** Measure `restingLength` in the parent's units. */
    scaleWithParent: boolean;
    /** With `scaleWithParent`, how many of the parent's units make one of `restingLength`. */
    parentUnit: number;
    /** The rotation that the turn starts from. With null, whatever else last turned the node. @type {Quaternion | null} */
    baseRotation: Quaternion | null;
    /** The scale that is stretched. */
    baseScale: Vector3;
    /** The node that stands for Blender's world, in which lengths, ground and floor are measured. @type {Object3D | null} */
    space: Object3D | null;
    /** The vertical of that space. @type {"Y" | "Z"} */
    worldUp: "Y" | "Z";
    /** A rope's joints from anchor to target, all with one parent. A straight tether has none. @type {Object3D[]} */
    joints: Object3D[];
    /** The length of the whole rope. */
    ropeLength: number;
    /** The world direction in which a rope hangs. */
    gravity: Vector3;
    /** The height on which a rope lies. @type {number | null} */
    floor: number | null;
    /** Let more of the rope out before it stretches. */
    payOut: boolean;
    /** In a file for an engine, the joints that draw a straight tether. @type {Object3D | null} */
    rootJoint: Object3D | null;
    /** @type {Object3D | null} */
    tipJoint: Object3D | null;
    /** Where `tipJoint` goes, in the node's own space. */
    tip: Vector3;
    /** Asleep: the last pose is held. */
    mute: boolean;
    /** Leave the node to its animation. */
    keyed: boolean;
}
/** A node that faces a target and stretches to reach it, or a rope that hangs to one. Made by `Tethers`. */
export declare class Tether extends Settings {
    #private;
    /** @readonly */
    readonly node: import("three").Object3D<import("three").Object3DEventMap>;
    /** The point to reach, in the target's own space. */
    targetOffset: Vector3;
    /**
     * @param {Object3D} node
     * @param {Options} options
     */
    constructor(node: Object3D, options?: Options);
    /** It is null while the target is out of the scene that it shared with the tether. */
    get target(): import("three").Object3D<import("three").Object3DEventMap> | null;
    set target(target: import("three").Object3D<import("three").Object3DEventMap> | null);
    /**
     * Reach for a point on another node, and wake. With null the pose is held.
     * @param {Object3D | null} target
     * @param {Vector3} offset
     */
    setStretchTarget(target: Object3D | null, offset?: Vector3): void;
    /** @param {number} length */
    setRestingLength(length: number): void;
    /** @param {number} ratio */
    setWidthRatio(ratio: number): void;
    /** Hold the pose. */
    sleep(): void;
    /** Follow the target again. A tether that was left to its keys is taken over. */
    wake(): void;
    /**
     * Pose this tether alone. `Tethers.update` does so for each, in order.
     * @param {boolean} hold Keep the last pose, as if asleep.
     */
    pose(hold?: boolean): void;
}
/** The tethers of a loaded glTF file, and any that are added by hand. */
export declare class Tethers {
    #private;
    /** One message for each tether that could not be read or posed. Each is logged once. @type {string[]} */
    problems: string[];
    /** @param {{ scene: Object3D } | Object3D} [source] What `GLTFLoader` gave, or its scene, or a clone of that. */
    constructor(source?: {
        scene: Object3D;
    } | Object3D);
    /**
     * Set a tether up by hand, in place of any that the node has.
     * @param {Object3D} node
     * @param {Options} options
     */
    add(node: Object3D, options?: Options): Tether;
    /** @param {Tether} tether */
    remove(tether: Tether): void;
    /**
     * Find a tether by its node, or by the node's name in Blender or in three.js.
     * @param {Object3D | string} node
     */
    get(node: Object3D | string): Tether | undefined;
    [Symbol.iterator](): MapIterator<Tether>;
    /** Pose every tether, each after those that move it. Call this after the mixer, and before drawing. */
    update(): void;
}
