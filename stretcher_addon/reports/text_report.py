"""The report for a terminal."""

from collections.abc import Sequence

from ..core.findings import FileReport, Finding
from .wording import particulars, summary, visible


def render_text(files: Sequence[FileReport]) -> str:
    entries = [entry(file.path, finding) for file in files for finding in file.findings]
    return "\n\n".join([*entries, summary(files)]) + "\n"


def entry(path: str, finding: Finding) -> str:
    """One finding in a few lines. The first names the file and the rule, so that it can be searched for alone."""
    details = (particulars(finding), finding.message, finding.cure and f"Cure: {finding.cure}")
    lines = [f"{path}: {finding.severity}: {finding.rule}", *(f"    {line}" for line in details if line)]
    return "\n".join(map(visible, lines))
