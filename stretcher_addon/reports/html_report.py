"""The report for people: one page that needs no scripts and no network."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from html import escape
from pathlib import Path

from ..core.findings import SEVERITIES, FileReport, Finding, Plot, Severity
from .svg_plot import draw
from .wording import counted, particulars, summary, tally, visible

# A browser lays out only the files that are open, so the rest cost little.
_OPEN_FILES = 12
_LINKS_FOR_A_RULE = 3
# The plots share one budget of detail, which keeps the page of a large library small enough to open.
_COLUMNS_IN_ALL, _MOST_COLUMNS, _FEWEST_COLUMNS = 150_000, 300, 50


def render_html(files: Sequence[FileReport]) -> str:
    faulty = sorted((file for file in files if file.findings), key=_gravity)
    clean = [file for file in files if not file.findings]
    plots = sum(len(file.plots) for file in files)
    columns = max(_FEWEST_COLUMNS, min(_MOST_COLUMNS, _COLUMNS_IN_ALL // max(plots, 1)))
    body = [f'<h1>Stretcher report</h1><p class="summary">{summary(files)}</p>', _tiles(faulty, len(clean))]
    if faulty:
        body += ["<h2>Findings by rule</h2>", _rules(faulty), "<h2>Files with findings</h2>"]
    for index, file in enumerate([*faulty, *clean]):
        if index == len(faulty):
            body.append("<h2>Clean files</h2>")
        is_open = index < _OPEN_FILES and (bool(file.findings) or len(files) <= _OPEN_FILES)
        body.append(_file(file, index, is_open, columns))
    style = Path(__file__).with_name("report.css").read_text(encoding="utf-8")
    return "\n".join(
        [
            '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">",
            f"<title>Stretcher report</title>\n<style>\n{style}</style>\n</head>\n<body>\n<main>",
            *body,
            "</main>\n</body>\n</html>\n",
        ]
    )


def _text(text: str) -> str:
    return escape(visible(text))


def _gravity(file: FileReport) -> int:
    return min(SEVERITIES.index(finding.severity) for finding in file.findings)


def _tiles(faulty: Sequence[FileReport], clean: int) -> str:
    counts = Counter(finding.severity for file in faulty for finding in file.findings)
    tiles = [
        ("error", "Errors", counts["error"]),
        ("warning", "Warnings", counts["warning"]),
        ("info", "Info", counts["info"]),
        ("clean", "Clean files", clean),
    ]
    items = (f'<div class="{kind if n else "none"}"><dt>{label}</dt><dd>{n:,}</dd></div>' for kind, label, n in tiles)
    return f'<dl class="tiles">{"".join(items)}</dl>'


def _rules(faulty: Sequence[FileReport]) -> str:
    # The configuration can give one rule different severities in different files.
    hits: defaultdict[tuple[Severity, str], list[int]] = defaultdict(list)
    for index, file in enumerate(faulty):
        for finding in file.findings:
            hits[finding.severity, finding.rule].append(index)
    rows = []
    for severity, rule in sorted(hits, key=lambda key: (SEVERITIES.index(key[0]), -len(hits[key]), key[1])):
        indices = list(dict.fromkeys(hits[severity, rule]))
        links = [f'<a href="#file-{index}">{_text(faulty[index].path)}</a>' for index in indices]
        where = ", ".join(links[:_LINKS_FOR_A_RULE])
        if rest := links[_LINKS_FOR_A_RULE:]:
            where += f"<details><summary>{counted(len(rest), 'more file')}</summary>{', '.join(rest)}</details>"
        rows.append(
            f'<tr><td><code>{_text(rule)}</code></td><td><span class="pill {severity}">{severity}</span></td>'
            f'<td class="count">{len(hits[severity, rule]):,}</td><td class="where">{where}</td></tr>'
        )
    head = '<tr><th>Rule</th><th>Severity</th><th class="count">Findings</th><th class="where">Files</th></tr>'
    return f"<table><thead>{head}</thead><tbody>{''.join(rows)}</tbody></table>"


def _file(file: FileReport, index: int, is_open: bool, columns: int) -> str:
    pills = "".join(f'<span class="pill {kind}">{phrase}</span>' for kind, phrase in tally(file.findings).items())
    tethers = f'<span class="note">{counted(len(file.plots), "plot")}</span>' if file.plots else ""
    head = f'<span class="path">{_text(file.path)}</span>{tethers}{pills}'
    if not (file.findings or file.plots):
        return f'<div class="file" id="file-{index}"><div class="head">{head}</div></div>'
    numbered = list(enumerate(sorted(file.findings, key=lambda finding: SEVERITIES.index(finding.severity)), 1))
    by_tether = defaultdict(list)
    for label, finding in numbered:
        by_tether[_tether(finding)].append((label, finding))
    findings = "".join(_finding(label, finding) for label, finding in numbered)
    plots = sorted(file.plots, key=lambda plot: _tether(plot) not in by_tether)
    figures = "".join(_figure(plot, by_tether.get(_tether(plot), []), columns) for plot in plots)
    # A link to something inside a closed <details> opens it.
    return (
        f'<details class="file"{" open" if is_open else ""}><summary class="head">{head}</summary>'
        f'<div class="body" id="file-{index}">'
        + (f"<ol>{findings}</ol>" if findings else "")
        + (f'<div class="plots">{figures}</div>' if figures else "")
        + "</div></details>"
    )


def _tether(item: Finding | Plot) -> tuple[str | None, ...]:
    return item.scene, item.object, item.bone, item.clip


def _finding(label: int, finding: Finding) -> str:
    return (
        f'<li><span class="badge {finding.severity}">{label}</span><div>'
        f'<p><code>{_text(finding.rule)}</code> <span class="pill {finding.severity}">{finding.severity}</span> '
        f'<span class="note">{_text(particulars(finding))}</span></p>'
        f'<p>{_text(finding.message)}</p><p class="cure"><b>Cure</b> {_text(finding.cure)}</p></div></li>'
    )


def _figure(plot: Plot, findings: Sequence[tuple[int, Finding]], columns: int) -> str:
    name = plot.object if plot.bone is None else f"{plot.object} / {plot.bone}"
    setting = plot.scene if plot.clip is None else f"{plot.scene}, clip {plot.clip}"
    caption = f'<figcaption><b>{_text(name)}</b> <span class="note">{_text(setting)}</span></figcaption>'
    return f"<figure>{caption}{draw(plot, findings, columns)}</figure>"
