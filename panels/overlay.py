"""The viewport overlay: each tether's line, a mark at its resting length, and its stretch as a number."""

from typing import Any, cast

import blf
import bpy
import numpy as np
from bpy.types import Region, RegionView3D, SpaceView3D

from ..stretcher_addon.core.arrays import Floats
from ..stretcher_addon.live.readout import known, shown_depsgraph, solve_shown
from ..stretcher_addon.model.settings import scene_settings
from ..stretcher_addon.scene.compat import Context, current

SQUASHED, AT_REST, STRETCHED, ASLEEP = range(4)
COLOURS = np.array([(0.25, 0.6, 1.0, 1.0), (0.3, 1.0, 0.4, 1.0), (1.0, 0.6, 0.1, 1.0), (0.7, 0.7, 0.7, 1.0)])
_FAINT = (1.0, 1.0, 1.0, 0.25)
_REST_BAND = 0.02
_MARK_PIXELS, _TEXT_PIXELS = 7.0, 12.0
_handles: list[object] = []


def _draw() -> None:
    context = current()
    space, (stretchers, stopped) = cast(SpaceView3D, context.space_data), known()
    if not (stretchers and space.overlay.show_overlays and scene_settings(context.scene).show_overlay):
        return
    shown = [
        item for owner, item in stretchers.items() if owner not in stopped and owner.object.visible_get(viewport=space)
    ]
    if not shown:
        return
    inputs, pose = solve_shown(shown_depsgraph(context), shown)
    kinds = np.select(
        [
            inputs.flag("mute") | scene_settings(context.scene).mute,
            pose.length < 1 - _REST_BAND,
            pose.length > 1 + _REST_BAND,
        ],
        [ASLEEP, SQUASHED, STRETCHED],
        AT_REST,
    )
    with np.errstate(all="ignore"):
        rest = inputs.origin + (inputs.target - inputs.origin) / pose.reach[:, None]
        start, end, mark = (_on_screen(context, points) for points in (inputs.origin, inputs.target, rest))
        across = (end - start)[:, ::-1] * (1.0, -1.0) / np.linalg.norm(end - start, axis=1)[:, None]
    rows = pose.valid & np.isfinite(start + end).all(axis=1)
    scale = context.preferences.system.ui_scale
    across *= _MARK_PIXELS * scale
    colours = COLOURS[kinds[rows]]
    parts = ((start, mark), (start, end), (mark - across, mark + across))
    lines = np.concatenate([np.stack(ends, axis=1)[rows] for ends in parts])
    shades = np.concatenate([colours * _FAINT, colours, colours])
    drawable = np.isfinite(lines).all(axis=(1, 2))
    _lines(context.region, lines[drawable], shades[drawable], 2.0 * scale)
    _numbers(((start + end) / 2.0)[rows] + 6.0 * scale, pose.length[rows], colours, _TEXT_PIXELS * scale)


def _on_screen(context: Context, points: Floats) -> Floats:
    """Give pixels, or NaN for points behind the eye."""
    matrix = np.array(cast(RegionView3D, context.region_data).perspective_matrix)
    clip = points @ matrix[:, :3].T + matrix[:, 3]
    depth = np.where(clip[:, 3:] > 1e-6, clip[:, 3:], np.nan)
    pixels: Floats = (clip[:, :2] / depth + 1.0) / 2.0 * (context.region.width, context.region.height)
    return pixels


def _lines(region: Region, lines: Floats, colours: Floats, width: float) -> None:
    import gpu
    from gpu_extras.batch import batch_for_shader

    shader: Any = gpu.shader.from_builtin("POLYLINE_FLAT_COLOR")
    shader.uniform_float("viewportSize", (region.width, region.height))
    shader.uniform_float("lineWidth", width)
    points = np.pad(lines.reshape(-1, 2), ((0, 0), (0, 1)))
    content: Any = {"pos": points.astype(np.float32), "color": np.repeat(colours, 2, axis=0).astype(np.float32)}
    gpu.state.blend_set("ALPHA")
    batch_for_shader(shader, "LINES", content).draw(shader)
    gpu.state.blend_set("NONE")


def _numbers(places: Floats, lengths: Floats, colours: Floats, size: float) -> None:
    blf.size(0, size)
    blf.enable(0, blf.SHADOW)
    blf.shadow(0, 6, 0.0, 0.0, 0.0, 1.0)
    for (x, y), length, colour in zip(places.tolist(), lengths.tolist(), colours.tolist(), strict=True):
        blf.position(0, x, y, 0.0)
        blf.color(0, *colour)
        blf.draw(0, f"\N{MULTIPLICATION SIGN}{length:.2f}")
    blf.disable(0, blf.SHADOW)


def register() -> None:
    _handles.append(bpy.types.SpaceView3D.draw_handler_add(_draw, (), "WINDOW", "POST_PIXEL"))


def unregister() -> None:
    while _handles:
        bpy.types.SpaceView3D.draw_handler_remove(_handles.pop(), "WINDOW")
