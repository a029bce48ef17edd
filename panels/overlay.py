"""The viewport overlay: each tether's line, a mark at its resting length, and its stretch or slack as a number."""

from functools import partial
from typing import Any, cast

import blf
import bpy
import numpy as np
from bpy.types import Region, RegionView3D, SpaceView3D

from ..stretcher_addon.blender.compat import Context, current
from ..stretcher_addon.core.arrays import Floats
from ..stretcher_addon.graph.owners import active_owner
from ..stretcher_addon.live.readout import Lines, UntilEdited, is_job_running, lines_of, shown_depsgraph
from ..stretcher_addon.model.settings import scene_settings
from ..stretcher_addon.simulate.capsules import BoneCapsules
from ..stretcher_addon.simulate.outlines import collider_outlines
from .widgets import distance

SQUASHED, AT_REST, STRETCHED, ASLEEP = range(4)
COLOURS = np.array([(0.25, 0.6, 1.0, 1.0), (0.3, 1.0, 0.4, 1.0), (1.0, 0.6, 0.1, 1.0), (0.7, 0.7, 0.7, 1.0)])
_FAINT, _SKETCH = (1.0, 1.0, 1.0, 0.25), (1.0, 0.95, 0.5, 0.6)
_REST_BAND, _SLACK_SHARE = 0.02, 0.001
_MARK_PIXELS, _TEXT_PIXELS = 7.0, 12.0
_MOST_NUMBERS = 100
"""Beyond these, only the lines that are longest on the screen get a number."""
_handles: list[object] = []
_fits: UntilEdited[dict[str, BoneCapsules]] = UntilEdited()
_outlines: UntilEdited[Floats] = UntilEdited()
_solved: UntilEdited[Lines | None] = UntilEdited()


def _lines_in(context: Context, space: SpaceView3D) -> Lines | None:
    """Solve once for each edit and frame, so that turning the view costs only the drawing."""
    depsgraph = shown_depsgraph(context)
    return _solved.get(
        (depsgraph.as_pointer(), space.as_pointer(), space.local_view is None),
        lambda: lines_of(depsgraph, lambda owner: owner.object.visible_get(viewport=space)),
        context.scene.frame_current_final,
    )


def _colliders(context: Context) -> Floats:
    owner, scene = active_owner(context), context.scene
    if owner is None or not (scene.is_property_set("stretcher") and scene_settings(scene).show_colliders):
        return np.empty((0, 2, 3))
    outline = partial(collider_outlines, owner, shown_depsgraph(context), _fits.get(owner.key, dict))
    return _outlines.get(owner.key, outline, scene.frame_current_final)


def _draw() -> None:
    context = current()
    space = cast(SpaceView3D, context.space_data)
    if is_job_running() or not space.overlay.show_overlays:
        return
    if context.scene.is_property_set("stretcher") and not scene_settings(context.scene).show_overlay:
        return
    if (tethers := _lines_in(context, space)) is None:
        return
    slack = tethers.slack > _SLACK_SHARE * np.linalg.norm(tethers.end - tethers.start, axis=1)
    kinds = [tethers.asleep, slack, tethers.length < 1 - _REST_BAND, tethers.length > 1 + _REST_BAND]
    colours = COLOURS[np.select(kinds, [ASLEEP, SQUASHED, SQUASHED, STRETCHED], AT_REST)]
    scale = context.preferences.system.ui_scale
    with np.errstate(all="ignore"):
        start, end, mark, middle = (_on_screen(context, points) for points in tethers[:4])
        pieces, sketch = (
            _on_screen(context, ends.reshape(-1, 3)).reshape(-1, 2, 2)
            for ends in (tethers.pieces, np.concatenate([tethers.sketch, _colliders(context)]))
        )
        span = np.linalg.norm(end - start, axis=1)
        across = (end - start)[:, ::-1] * (1.0, -1.0) / span[:, None] * _MARK_PIXELS * scale
    lines = np.concatenate([np.stack([start, mark], axis=1), pieces, np.stack([mark - across, mark + across], axis=1)])
    shades = np.concatenate([colours * _FAINT, np.repeat(colours, tethers.piece_counts, axis=0), colours])
    lines, shades = np.concatenate([lines, sketch]), np.concatenate([shades, np.tile(_SKETCH, (len(sketch), 1))])
    drawable = np.isfinite(lines).all(axis=(1, 2))
    if drawable.any():
        _lines(context.region, lines[drawable], shades[drawable], 2.0 * scale)
    places = middle + 6.0 * scale
    in_view = np.flatnonzero(((places > 0.0) & (places < (context.region.width, context.region.height))).all(axis=1))
    rows = in_view[np.argsort(-span[in_view])[:_MOST_NUMBERS]]
    texts = [
        f"{distance(context, tethers.slack[row])} slack"
        if slack[row]
        else f"\N{MULTIPLICATION SIGN}{tethers.length[row]:.2f}"
        for row in rows
    ]
    _numbers(places[rows], texts, colours[rows], _TEXT_PIXELS * scale)


def _on_screen(context: Context, points: Floats) -> Floats:
    """Return pixels, or NaN for points behind the eye."""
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


def _numbers(places: Floats, texts: list[str], colours: Floats, size: float) -> None:
    blf.size(0, size)
    blf.enable(0, blf.SHADOW)
    blf.shadow(0, 6, 0.0, 0.0, 0.0, 1.0)
    for (x, y), text, colour in zip(places.tolist(), texts, colours.tolist(), strict=True):
        blf.position(0, x, y, 0.0)
        blf.color(0, *colour)
        blf.draw(0, text)
    blf.disable(0, blf.SHADOW)


def register() -> None:
    _handles.append(bpy.types.SpaceView3D.draw_handler_add(_draw, (), "WINDOW", "POST_PIXEL"))


def unregister() -> None:
    while _handles:
        bpy.types.SpaceView3D.draw_handler_remove(_handles.pop(), "WINDOW")
