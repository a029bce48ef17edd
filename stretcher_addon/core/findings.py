"""What validation hands to the reports."""

from dataclasses import dataclass
from typing import Literal

Severity = Literal["error", "warning", "info"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "info")


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One fault. The fields, in this order, are those of the JSON report."""

    rule: str
    severity: Severity
    scene: str | None = None
    object: str | None = None
    bone: str | None = None
    clip: str | None = None
    frame: float | None = None
    value: float | None = None
    message: str
    cure: str


@dataclass(frozen=True)
class Plot:
    """One tether's length and width over time. A frame with no valid pose holds None."""

    scene: str
    object: str
    bone: str | None
    clip: str | None
    frames: tuple[float, ...]
    length: tuple[float | None, ...]
    width: tuple[float | None, ...]


@dataclass(frozen=True)
class FileReport:
    """Everything found in one file. Plots are filled in only when the report will draw them."""

    path: str
    findings: tuple[Finding, ...] = ()
    plots: tuple[Plot, ...] = ()
    stretchers: int = 0
    """How many the file holds."""
