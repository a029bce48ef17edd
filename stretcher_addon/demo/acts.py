"""The demo's acts."""

import math
from typing import cast

from bpy.types import Mesh, Object

from ..blender.compat import current
from ..blender.movables import Movable, MovableBone
from ..blender.placing import End
from ..edit.bands import add_tether, tether_mesh
from ..edit.catching import attach
from ..edit.rope.adding import add_rope
from ..edit.rope.colliders import collide_with
from ..edit.rope.ends import hang_from_end
from ..edit.rope.guides import add_guide
from ..edit.settings import add
from ..edit.stretchers import GAME_MODE
from ..kinds.rope.joints import skin_of
from .parts import Colour, Shape, add_object, armature, key, material, skin

LAST_FRAME = 72
_WOOD, _LEATHER, _RUBBER, _STONE = (0.42, 0.22, 0.08), (0.16, 0.07, 0.03), (0.9, 0.08, 0.05), (0.35, 0.37, 0.42)
_FUR, _CREAM, _ROPE, _SHADOW = (0.85, 0.4, 0.1), (0.95, 0.85, 0.7), (0.05, 0.3, 0.9), (0.015, 0.01, 0.03)
_GREEN, _PINK, _FLAME = (0.1, 0.55, 0.15), (0.95, 0.25, 0.4), (1.0, 0.45, 0.03)


def _paint(obj: Object | None, colour: Colour) -> None:
    cast(Mesh, obj and obj.data).materials.append(material(colour))


def _tether(name: str, start: Object, target: Movable, thickness: float, colour: Colour) -> Movable:
    current().scene.frame_set(1)
    tether = add_tether(End(Movable(start)), End(target), "BAND", thickness, name)
    _paint(tether.object, colour)
    return tether


def slingshot() -> None:
    shape = Shape().rod((0, 0, 0), (0, 0, 1.3), 0.14, _WOOD).ball((0, 0, 1.3), 0.17, _WOOD)
    for side in (-0.8, 0.8):
        shape.rod((0, 0, 1.3), (0, side, 2.3), 0.13, _WOOD, 0.8).ball((0, side, 2.3), 0.13, _WOOD)
    frame = shape.place("Slingshot", (-2.6, 2.6, 0))
    pouch = Shape().ball((0, 0, 0), (0.1, 0.25, 0.18), _LEATHER).place("Pouch", parent=frame)
    pull = {1: -0.4, 8: -0.4, 30: -3.0, 36: -3.1, 40: 1.3, 45: -1.1, 50: 0.4, 55: -0.6, 61: -0.3, LAST_FRAME: -0.4}
    key(pouch, "location", {at: (x, 0, 2.25 + 0.2 * x) for at, x in pull.items()})
    stone = Shape().ball((0, 0, 0), 0.17, _STONE).place("Stone", parent=frame)
    held = {at: (x + 0.22, 0, 2.29 + 0.2 * x) for at, x in pull.items() if at <= 36}
    flight = {40: (1.7, 0, 2.65), 46: (5.5, 0.4, 3.1), 54: (8.2, 1, 0.17), 58: (8.7, 1.1, 0.6), 63: (9, 1.2, 0.17)}
    key(stone, "location", held | flight)
    for name, side in (("Left", 0.8), ("Right", -0.8)):
        band = _tether(
            f"{name} Band", add_object(f"{name} Prong", None, (0, side, 2.25), frame), Movable(pouch), 0.16, _RUBBER
        )
        add(band, {"width_ratio": 1.0})


def leash() -> None:
    post = Shape().rod((0, 0, -1.5), (0, 0, 0), 0.1, _WOOD).ball((0, 0, 0), 0.16, _WOOD).place("Post", (1.6, 1.6, 1.5))
    dog = armature("Dog", (0, 0, 0), {"Body": ((-0.4, 0, 0.6), (0.4, 0, 0.6)), "Neck": ((0.5, 0, 0.8), (0.8, 0, 1.1))})
    shape = Shape().ball((0, 0, 0.62), (0.62, 0.27, 0.28), _FUR).rod((-0.5, 0, 0.7), (-0.9, 0, 1.1), 0.08, _CREAM, 0.3)
    for x, y in ((-0.38, -0.15), (-0.38, 0.15), (0.35, -0.15), (0.35, 0.15)):
        shape.rod((x, y, 0.55), (x * 1.2, y, 0), 0.09, _FUR, 0.7)
    body = len(shape)
    shape.rod((0.46, 0, 0.76), (0.55, 0, 0.85), 0.21, _ROPE).ball((0.72, 0, 1.02), 0.25, _FUR)
    shape.ball((0.98, 0, 0.96), (0.2, 0.12, 0.11), _CREAM).ball((1.17, 0, 0.99), 0.05, _SHADOW)
    for y in (-0.14, 0.14):
        shape.rod((0.66, y, 1.15), (0.62, y * 1.4, 1.45), 0.1, _LEATHER, 0.1).ball((0.9, y, 1.1), 0.035, _SHADOW)
    skin("Dog Skin", shape, dog, {"Body": range(body), "Neck": range(body, len(shape))})
    turns = {
        frame: math.tau * ((frame - 1) / (LAST_FRAME - 1) + 0.6) for frame in (*range(1, LAST_FRAME, 6), LAST_FRAME)
    }
    key(dog, "location", {at: (4.8 + 1.3 * math.cos(a), 0.8 + 1.3 * math.sin(a), 0) for at, a in turns.items()})
    key(dog, "rotation_euler", {at: (0, 0, a + math.pi / 2) for at, a in turns.items()})
    hops = {frame: (0, 0, 0.15 * (frame % 8 == 5)) for frame in range(1, LAST_FRAME, 4)}
    key(dog.pose.bones["Body"], "location", hops)
    current().scene.frame_set(1)
    settings = {"use_floor": True, "floor": 0.035}
    rope = add_rope(
        Movable(post), MovableBone(dog, "Neck"), settings, length=5.0, segments=24, thickness=0.07, name="Leash"
    )
    _paint(skin_of(rope), _ROPE)
    collide_with(rope, [dog, post])


def well() -> None:
    shape = Shape().rod((0, 0, 0), (0, 0, 0.5), 0.62, _STONE).rod((0, 0, 0.5), (0, 0, 0.51), 0.5, _SHADOW)
    for y in (-0.56, 0.56):
        shape.rod((0, y, 0.4), (0, y, 2.4), 0.06, _WOOD)
    shaft = shape.rod((-0.25, -0.6, 2.3), (-0.25, 0.6, 2.3), 0.04, _WOOD).place("Well", (-4.3, 0.5, 0))
    wheel = Shape().rod((0, 0, -0.05), (0, 0, 0.05), 0.22, _LEATHER).place("Wheel", (-0.25, 0, 2.3), shaft)
    wheel.rotation_euler.x = math.pi / 2.0
    grip = Shape().ball((0, 0, 0), 0.12, _CREAM).place("Grip", parent=shaft)
    key(grip, "location", {1: (-0.9, 0, 1.6), 30: (-1.4, -0.2, 0.9), 44: (-1.4, -0.2, 0.9), LAST_FRAME: (-0.9, 0, 1.6)})
    bucket = Shape().rod((0, 0, -0.45), (0, 0, -0.12), 0.15, _FUR, 1.3)
    for x in (-0.18, 0.18):
        bucket.rod((x, 0, -0.12), (0, 0, 0), 0.015, _STONE)
    current().scene.frame_set(1)
    rope = add_rope(Movable(grip), None, {}, length=3.0, segments=24, thickness=0.06, name="Well Rope")
    _paint(skin_of(rope), _CREAM)
    add_guide(rope, Movable(wheel), radius=0.25)
    hang_from_end(rope, [Movable(bucket.place("Bucket"))])


def grapple() -> None:
    shape = Shape().rod((0, 0, -0.9), (0, 0, 0), 0.09, _WOOD).ball((0, 0, 0), 0.24, _STONE)
    launcher = shape.place("Launcher", (3.2, -3.4, 0.9))
    holds = [
        Shape().rod((0, 0, -z), (0, 0, 0), 0.07, _WOOD).ball((0, 0, 0), 0.13, _FLAME).place(name, (x, y, z))
        for name, (x, y, z) in (("Tall Pole", (5.2, -1.9, 1.9)), ("Short Pole", (5.6, -3.2, 1.2)))
    ]
    chain = add_rope(Movable(launcher), Movable(holds[0]), {}, length=3.2, repeat=True, name="Chain")
    _paint(skin_of(chain), _STONE)
    for hold, frame in ((holds[1], 28), (holds[0], 64)):
        attach(chain, Movable(hold), frame, 14)


def shadow_arm() -> None:
    fire = Shape().rod((0, 0, 0.1), (0, 0, 0.95), 0.3, _FLAME, 0.02)
    for angle in (0.3, 1.35, 2.4):
        x, y = 0.55 * math.cos(angle), 0.55 * math.sin(angle)
        fire.rod((-x, -y, 0.09), (x, y, 0.09), 0.09, _WOOD)
    fire.place("Campfire", (1.5, -3.2, 0))
    shape = Shape().ball((0.15, 0, 0), (0.35, 0.33, 0.01), _SHADOW)
    for finger in (-1.5, -0.5, 0.5, 1.5):
        shape.ball((0.62 - 0.06 * abs(finger), 0.17 * finger, 0), (0.36, 0.055, 0.01), _SHADOW)
    hand = shape.place("Shadow Hand")
    reach = {1: (-4.4, -1.4), 18: (-2.8, -2.6), 30: (-2.4, -2.0), 52: (-0.1, -3.0), 58: (-0.1, -3.0), 72: (-4.4, -1.4)}
    key(hand, "location", {frame: (x, y, 0.02) for frame, (x, y) in reach.items()})
    arm = add_object("Shadow Arm", tether_mesh("Shadow Arm", "RIBBON", 4.75, 0.35), (-6.4, -1.6, 0.02))
    arm.data.materials.append(material(_SHADOW))
    Shape().ball((0, 0, 0), (0.6, 0.6, 0.01), _SHADOW).place("Shadow Pool", arm.location)
    add(Movable(arm), {**GAME_MODE, "target": hand, "resting_length": 4.75, "width_ratio": 0.35})


def frog() -> None:
    bones = {"Body": ((0, 0, 0), (0, 0, 0.5)), "Tongue": ((0.2, 0, 0.55), (0.7, 0, 0.55))}
    rig = armature("Frog", (-1.6, -0.6, 0), bones)
    shape = Shape().ball((0, 0, 0.42), (0.58, 0.5, 0.42), _GREEN)
    for y in (-1, 1):
        shape.ball((-0.2, 0.48 * y, 0.18), (0.38, 0.17, 0.2), _GREEN).ball(
            (0.4, 0.35 * y, 0.06), (0.2, 0.1, 0.07), _GREEN
        )
        shape.ball((0.2, 0.24 * y, 0.84), 0.15, _CREAM).ball((0.3, 0.27 * y, 0.87), 0.07, _SHADOW)
    body = len(shape)
    shape.rod(*bones["Tongue"], 0.12, _PINK)
    skin("Frog Skin", shape, rig, {"Body": range(body), "Tongue": range(body, len(shape))})
    fly = Shape().ball((0, 0, 0), 0.09, _SHADOW).ball((0, 0, 0.09), (0.05, 0.2, 0.02), _CREAM).place("Fly")
    key(fly, "location", {1: (2.4, -1.5, 2), 12: (1.3, -0.3, 2.3), 22: (2, -1.6, 1.3), 30: (1.2, -1.2, 1.5)})
    tongue = MovableBone(rig, "Tongue")
    add(tongue, {"resting_length": 0.5, "width_ratio": -0.08})
    attach(tongue, Movable(fly), 30, 6)
    attach(tongue, None, 46, 12, carry=True)
