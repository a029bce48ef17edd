"""The report for a terminal."""

from collections.abc import Sequence

from ..core.findings import FileReport, Finding
from .wording import counted, particulars, summary, visible


def render_text(files: Sequence[FileReport]) -> str:
    entries = [entry(file.path, finding) for file in files for finding in file.findings if finding.severity != "info"]
    return "\n\n".join([*entries, *_folded(files), summary(files)]) + "\n"


def _folded(files: Sequence[FileReport]) -> list[str]:
    """Return one line for each rule's findings of severity `info`, which would otherwise bury the faults."""
    by_rule: dict[str, list[tuple[str, Finding]]] = {}
    for file in files:
        for finding in file.findings:
            if finding.severity == "info":
                by_rule.setdefault(finding.rule, []).append((file.path, finding))
    lines = []
    for rule, found in by_rule.items():
        count = f"{counted(len(found), 'finding')} in {counted(len(dict(found)), 'file')}"
        lines.append(visible(f"info: {rule}: {count}, such as: {found[0][1].message}"))
    return lines


def entry(path: str, finding: Finding) -> str:
    """One finding in a few lines. The first names the file and the rule, so that it can be searched for alone."""
    details = (particulars(finding), finding.message, finding.cure and f"Cure: {finding.cure}")
    lines = [f"{path}: {finding.severity}: {finding.rule}", *(f"    {line}" for line in details if line)]
    return "\n".join(map(visible, lines))
