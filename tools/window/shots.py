"""The shots of the manual's recipes, each made with the buttons that its recipe names.

Each returns the frames to show, the point to look at, and how far from it.
"""

import math
from typing import Any

import bpy
from bl_ext.user_default.stretcher.stretcher_addon.demo import acts
from bl_ext.user_default.stretcher.stretcher_addon.demo.parts import Shape, add_object, key, material

OPS = bpy.ops.stretcher
WOOD, STEEL, SKIN, GREEN = (0.42, 0.22, 0.08), (0.3, 0.32, 0.36), (0.95, 0.6, 0.4), (0.1, 0.5, 0.15)
View = tuple[tuple[int, ...], tuple[float, float, float], float]


def select(*things: Any) -> None:
    bpy.context.view_layer.update()
    for thing in bpy.context.view_layer.objects:
        thing.select_set(thing in things)
    bpy.context.view_layer.objects.active = things[-1]


def ball(name: str, place: Any, size: float = 0.08, colour: Any = SKIN, parent: Any = None) -> Any:
    return Shape().ball((0, 0, 0), size, colour).place(name, place, parent)


def block(centre: Any, half: Any, colour: Any = WOOD) -> Any:
    bpy.ops.mesh.primitive_cube_add(location=centre, scale=half)
    bpy.context.object.data.materials.append(material(colour))
    return bpy.context.object


def rope(*things: Any, **options: Any) -> Any:
    select(*things)
    OPS.add_rope(**options)
    for made in bpy.context.selected_objects:
        if not (mesh := made.children[0].data).materials:
            mesh.materials.append(material((0.95, 0.8, 0.35)))
    return bpy.context.object


def at(frame: int, *things: Any) -> None:
    bpy.context.scene.frame_set(frame)
    select(*things)


def well() -> View:
    hand, bucket = ball("Hand", (-1.0, 0, 1.3)), Shape().rod((0, 0, -0.4), (0, 0, -0.1), 0.14, STEEL, 1.3)
    bucket = (
        bucket.rod((-0.17, 0, -0.1), (0, 0, 0), 0.01, STEEL).rod((0.17, 0, -0.1), (0, 0, 0), 0.01, STEEL).place("Pail")
    )
    wheel = Shape().rod((0, 0, -0.04), (0, 0, 0.04), 0.25, WOOD).place("Wheel", (0, 0, 2.2))
    wheel.rotation_euler.x = math.pi / 2
    key(hand, "location", {1: (-0.7, 0, 1.6), 10: (-0.7, 0, 1.6), 34: (-1.3, 0, 0.8)})
    at(1, hand)
    line = rope(hand, length=3.0, thickness=0.035, segments=48)
    select(wheel, line)
    OPS.pass_through()
    select(bucket, line)
    OPS.hang_from_end()
    line.stretcher.end_weight = 3
    key(line.stretcher, "wind", {1: (0, 0, 0), 8: (7, 0, 0), 16: (0, 0, 0)})
    OPS.simulate()
    return (1, 20, 44), (-0.3, 0, 1.4), 4.2


def fishing_line() -> View:
    rod = Shape().rod((0, 0, 0), (0, 0, 2), 0.025, WOOD, 0.4).place("Rod", (0, 0, 0.8))
    reel, eyes = (
        ball("Reel", (0.06, 0, 0.25), 0.06, STEEL, rod),
        [add_object("Eye", None, (0.05, 0, z), rod) for z in (1, 1.5, 2)],
    )
    key(rod, "rotation_euler", {1: (0, 0.5, 0), 18: (0, -0.9, 0), 24: (0, -0.9, 0), 33: (0, 0.9, 0)})
    at(1, reel)
    line = rope(reel, length=5.0, thickness=0.04, segments=64)
    select(*eyes, line)
    OPS.pass_through()
    select(ball("Float", (0, 0, 0), 0.06, (0.9, 0.1, 0.05)), line)
    OPS.hang_from_end()
    key(line.stretcher, "resting_length", {33: 2.6, 46: 4.6})
    line.stretcher.end_weight, line.stretcher.use_floor = 0.5, True
    OPS.simulate()
    return (22, 35, 44), (0.8, 0, 1.8), 8.0


def bow_string() -> View:
    shape, arcs = (
        Shape(),
        [(0.35 * math.cos(step * math.pi / 12), 0, math.sin(step * math.pi / 12)) for step in range(-6, 7)],
    )
    for index in range(12):
        shape.rod(arcs[index], arcs[index + 1], 0.03, WOOD)
    bow = shape.place("Bow")
    hand = ball("Hand", (0, 0, 0), 0.06)
    key(hand, "location", {1: (0, 0, 0), 20: (-0.7, 0, 0)})
    at(1, bow)
    string = rope(
        add_object("Lower", None, (0, 0, -1), bow),
        add_object("Upper", None, (0, 0, 1), bow),
        length=1.95,
        thickness=0.02,
    )
    select(hand, string)
    OPS.pass_through()
    key(string.stretcher.guides[0], "influence", {24: 1, 26: 0})
    return (6, 22, 26), (-0.1, 0, 0), 3.6


def bridge() -> View:
    plank = block((0, 0, -9), (0.1, 0.5, 0.02))
    for x in (-2.5, 2.5):
        block((x, 0, 0.5), (0.5, 0.7, 0.5), STEEL)
    ends = [add_object("Post", None, (x, 0, 1)) for x in (2, -2)]
    deck = rope(*ends, kind="MESH", mesh=plank.name, repeat=True, mesh_axis="X", length=4.06)
    walker = Shape().rod((0, 0, 0.03), (0, 0, 0.7), 0.13, GREEN).ball((0, 0, 0.85), 0.14, SKIN).place("Walker")
    key(
        walker,
        "location",
        {1: (-1.8, 0, 0.88), 12: (-1.1, 0, 0.66), 24: (0, 0, 0.6), 36: (1.1, 0, 0.66), 48: (1.8, 0, 0.88)},
    )
    at(1, walker, deck)
    OPS.pass_through()
    return (10, 24, 38), (0, 0, 0.9), 6.5


def tongue() -> View:
    acts.frog()
    return (29, 38, 44), (-0.3, -0.8, 0.9), 5.5


def marionette() -> View:
    bar = block((0, 0, 2.2), (0.55, 0.05, 0.03))
    body = Shape().rod((0, 0, 0), (0, 0, 0.5), 0.13, GREEN).place("Body", (0, 0, 0.5))
    limbs = [
        ball("Limb", place, 0.1, parent=body)
        for place in ((0, 0, 0.65), (-0.4, 0, 0.4), (0.4, 0, 0.4), (-0.18, 0, -0.3), (0.18, 0, -0.3))
    ]
    rope(*limbs, bar, kind="STRINGS", thickness=0.012)
    key(bar, "rotation_euler", {1: (0, 0, 0), 12: (0, 0.4, 0), 24: (0, -0.4, 0)})
    for limb, way in ((limbs[1], 1), (limbs[2], -1)):
        key(
            limb, "location", {at: (-0.4 * way, 0, 0.4 + 0.17 * way * lift) for at, lift in ((1, 0), (12, 1), (24, -1))}
        )
    return (1, 12, 24), (0, 0, 1.2), 3.8


def drawbridge() -> View:
    block((-0.2, 0, 1.25), (0.2, 0.8, 1.25), STEEL)
    deck = Shape().ball((0, 0, 0), 0.01, WOOD).place("Deck")
    block((1, 0, 0.04), (1, 0.6, 0.04)).parent = deck
    key(deck, "rotation_euler", {1: (0, 0, 0), 40: (0, -1.3, 0)})
    at(1, deck)
    for y in (-0.55, 0.55):
        rope(
            add_object("Ring", None, (1.9, y, 0.08), deck),
            add_object("Hole", None, (0, y, 2.3)),
            kind="WINCH",
            repeat=True,
        )
    return (1, 18, 30), (0.7, 0, 1.2), 5.2


def notes() -> View:
    line = rope(ball("B", (1.5, 0, 2)), ball("A", (-1.5, 0, 2)), thickness=0.04)
    OPS.add_handle(falloff=0.5)
    key(bpy.context.object, "location", {26: (0, 0, 0), 30: (-0.5, 0, 0), 40: (-0.5, 0, 0), 44: (0, 0, 0)})
    select(line)
    return (26, 28, 35), (0, 0, 1.6), 4.6


def leash() -> View:
    acts.leash()
    at(1, bpy.data.objects["Leash"])
    OPS.simulate()
    return (14, 34, 56), (3.6, 0.8, 0.6), 8.0


def grapple() -> View:
    beam, gun = block((1.5, 0, 3.2), (0.12, 0.6, 0.1)), ball("Gun", (-1.5, 0, 1), 0.12, STEEL)
    swing = {
        20 + 3 * step: (1.5 - 3.72 * math.sin(angle), 0, 3.2 - 3.72 * math.cos(angle))
        for step, angle in enumerate((0.938, 0.85, 0.6, 0.2, -0.2))
    }
    key(gun, "location", {1: (-1.5, 0, 1), **swing, 40: (4, 0, -0.6)})
    at(14, gun)
    line = rope(beam, gun, kind="GRAPPLE", thickness=0.05, segments=72)
    at(14, beam, line)
    OPS.attach(travel=10, arc=0.2)
    at(32, line)
    OPS.let_go(start=True)
    OPS.simulate()
    return (11, 28, 46), (1.2, 0, 1.4), 8.5


def trolley() -> View:
    block((0, 0, 2.6), (2.2, 0.04, 0.04), STEEL)
    cart = block((-1.5, 0, 2.5), (0.2, 0.1, 0.08))
    key(cart, "location", {4: (-1.5, 0, 2.5), 30: (0.8, 0, 2.5)})
    at(1, cart)
    chain = rope(cart, kind="CHAIN", length=1.7, thickness=0.07)
    select(Shape().ball((0, 0, -0.17), 0.18, STEEL).place("Weight"), chain)
    OPS.hang_from_end()
    chain.stretcher.end_weight = 10
    OPS.simulate()
    return (14, 26, 40), (0.2, 0, 1.6), 6.0


def cable() -> View:
    table = block((0, 0, 0.75), (0.8, 0.5, 0.03))
    plug = ball("Lamp", (0.3, 0, 0.85), 0.07)
    key(plug, "location", {10: (0.3, 0, 0.85), 40: (-0.6, 0.2, 0.85)})
    at(1, plug)
    line = rope(ball("Socket", (1.5, -0.3, 0.05), 0.05, STEEL), plug, length=2.6, thickness=0.03, segments=48)
    line.stretcher.use_floor, line.stretcher.stiffness = True, 0.3
    select(table, line)
    OPS.collide_with()
    OPS.simulate()
    return (1, 25, 48), (0.4, 0, 0.5), 3.6


SHOTS = (well, fishing_line, bow_string, bridge, tongue, marionette, drawbridge, notes, leash, grapple, trolley, cable)
