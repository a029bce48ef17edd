"""One tether's length and width over time, as inline SVG. The page's style sheet colours it."""

from collections.abc import Sequence
from html import escape

from ..core.findings import Finding, Plot
from .curves import Axis, Point, drawable, frame_axis, strokes, value_axis
from .wording import frame_number, number, place, visible

_WIDTH, _HEIGHT = 520, 236
_LEFT, _RIGHT, _TOP, _BOTTOM = 48, 498, 34, 196
_BADGE = 20


def draw(plot: Plot, findings: Sequence[tuple[int, Finding]], columns: int) -> str:
    """`findings` are this tether's, each with the number that the page lists it under."""
    curves = {"length": strokes(plot.frames, plot.length, columns), "width": strokes(plot.frames, plot.width, columns)}
    points = [point for pieces in curves.values() for piece in pieces for point in piece]
    marks = [(frame, label, item) for label, item in findings if (frame := drawable(item.frame)) is not None]
    ends = [frame for end in (*plot.frames[:1], *plot.frames[-1:]) if (frame := drawable(end)) is not None]
    x = frame_axis([*ends, *(point[0] for point in points), *(mark[0] for mark in marks)], _LEFT, _RIGHT)
    y = value_axis([value for _, value in points], _BOTTOM, _TOP)
    label = escape(visible(f"Length and width over time of {', '.join(place(plot))}"))
    parts = [f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="{label}">', _axes(x, y), _legend()]
    parts += [f'<path class="curve {name}" d="{_outline(pieces, x, y)}"/>' for name, pieces in curves.items() if pieces]
    if not points:
        parts.append(f'<text x="{(_LEFT + _RIGHT) // 2}" y="{(_TOP + _BOTTOM) // 2}">No valid pose</text>')
    return "".join([*parts, _marks(marks, x), "</svg>"])


def _axes(x: Axis, y: Axis) -> str:
    grid = "".join(f"M{_LEFT} {y.position(tick):.0f}H{_RIGHT}" for tick in y.ticks())
    notches = "".join(f"M{x.position(tick):.0f} {_BOTTOM}v4" for tick in x.ticks())
    values = "".join(f'<text x="{_LEFT - 7}" y="{y.position(t) + 4:.0f}">{number(t)}</text>' for t in y.ticks())
    frames = "".join(f'<text x="{x.position(t):.0f}" y="{_BOTTOM + 17}">{frame_number(t)}</text>' for t in x.ticks())
    return (
        f'<path class="grid" d="{grid}"/>'
        f'<path class="axis" d="M{_LEFT} {_TOP}V{_BOTTOM}H{_RIGHT}M{_LEFT} {y.position(0):.0f}H{_RIGHT}{notches}"/>'
        f'<g class="values">{values}</g>{frames}'
        f'<text x="{(_LEFT + _RIGHT) // 2}" y="{_HEIGHT - 4}">Frame</text>'
    )


def _legend() -> str:
    return (
        f'<g class="legend"><text x="{_LEFT}" y="16">Scale (1 is at rest)</text>'
        f'<path class="length" d="M{_RIGHT - 150} 12h20"/><text x="{_RIGHT - 124}" y="16">Length</text>'
        f'<path class="width" d="M{_RIGHT - 62} 12h20"/><text x="{_RIGHT - 36}" y="16">Width</text></g>'
    )


def _outline(pieces: Sequence[Sequence[Point]], x: Axis, y: Axis) -> str:
    commands = []
    for piece in pieces:
        spots = [f"{round(x.position(frame), 1):g} {round(y.position(value), 1):g}" for frame, value in piece]
        # A point with no neighbour is drawn as a short level line.
        dash = "m-6.5 0h13" if len(spots) == 1 else ""
        commands.append(f"M{' '.join(spots)}{dash}")
    return "".join(commands)


def _marks(marks: Sequence[tuple[float, int, Finding]], x: Axis) -> str:
    lines, badges = [], []
    # Badges that would overlap go one below the other. This holds the last position used in each row.
    rows = [-float(_BADGE)] * ((_BOTTOM - _TOP) // _BADGE)
    for frame, label, finding in sorted(marks, key=lambda mark: mark[:2]):
        at = round(x.position(frame), 1)
        row = next((row for row, last in enumerate(rows) if at - last >= _BADGE), rows.index(min(rows)))
        rows[row] = at
        height = _TOP + row * _BADGE
        title = escape(visible(f"{finding.rule} at frame {frame_number(frame)}: {finding.message}"))
        lines.append(f'<path class="pin {finding.severity}" d="M{at:g} {_TOP}V{_BOTTOM}"/>')
        badges.append(
            f'<g class="mark {finding.severity}"><title>{title}</title><circle cx="{at:g}" cy="{height}" r="9"/>'
            f'<text x="{at:g}" y="{height + 4}">{label}</text></g>'
        )
    return "".join(lines + badges)
