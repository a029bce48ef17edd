"""The report for programs. report.schema.json describes it."""

import json
import math
from collections.abc import Sequence
from dataclasses import fields

from ..core.findings import FileReport, Finding
from .wording import encodable

SCHEMA_VERSION = 1


def render_json(files: Sequence[FileReport]) -> str:
    listed = [{"path": encodable(file.path), "findings": [_record(item) for item in file.findings]} for file in files]
    return json.dumps({"schema": SCHEMA_VERSION, "files": listed}, indent=2, allow_nan=False) + "\n"


def _record(finding: Finding) -> dict[str, str | float | None]:
    return {field.name: _strict(getattr(finding, field.name)) for field in fields(Finding)}


def _strict(value: str | float | None) -> str | float | None:
    """Many parsers refuse NaN, infinities and lone surrogates."""
    if isinstance(value, str):
        return encodable(value)
    return float(value) if value is not None and math.isfinite(value) else None
