"""Findings as text, JSON, JUnit XML and HTML."""

from collections.abc import Sequence

from ..core.errors import StretcherError
from ..core.findings import FileReport, Severity
from .html_report import render_html
from .json_report import render_json
from .junit_report import render_junit
from .text_report import render_text

FORMATS = ("text", "json", "junit", "html")


def render(format: str, files: Sequence[FileReport], fail_on: Severity = "error") -> str:
    """The whole report. It ends with a newline and always encodes as UTF-8. Only JUnit needs `fail_on`."""
    match format:
        case "text":
            return render_text(files)
        case "json":
            return render_json(files)
        case "junit":
            return render_junit(files, fail_on)
        case "html":
            return render_html(files)
    raise StretcherError(f"There is no report format {format!r}. Choose one of: {', '.join(FORMATS)}.")
