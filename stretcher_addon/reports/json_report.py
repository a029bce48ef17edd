"""Reports and results for programs. The schemas beside this file describe them."""

import json
import math
from collections.abc import Sequence
from dataclasses import fields

from ..core.findings import FileReport, Finding
from ..core.results import ExportedFile, Result, Row
from .wording import encodable

SCHEMA_VERSION = 1


def render_json(files: Sequence[FileReport]) -> str:
    listed = [{"path": encodable(file.path), "findings": [_record(item) for item in file.findings]} for file in files]
    return _document(files=listed)


def render_result(result: Result) -> str:
    return _document(**_result(result))


def render_exports(files: Sequence[ExportedFile]) -> str:
    listed = [
        {
            "path": encodable(file.path),
            "output": encodable(file.output),
            "status": file.status,
            "error": _strict(file.error or None),
            "result": file.result and {"schema": SCHEMA_VERSION, **_result(file.result)},
        }
        for file in files
    ]
    return _document(ok=all(file.ok for file in files), files=listed)


def _result(result: Result) -> dict[str, object]:
    return {
        "ok": result.ok,
        "max_error": _strict(result.max_error),
        "worst_frame": _strict(result.worst_frame),
        "warnings": [encodable(warning) for warning in result.warnings],
        "rows": [_row(row) for row in result.rows],
    }


def _document(**content: object) -> str:
    return json.dumps({"schema": SCHEMA_VERSION, **content}, indent=2, allow_nan=False) + "\n"


def _row(row: Row) -> dict[str, str | float | None]:
    names = ("object", "bone", "clip", "max_error", "worst_frame", "cause", "end_gap", "stray")
    return {name: _strict(getattr(row, name)) for name in names} | {
        "keys": int(row.keys),
        "cure": _strict(row.cure or None),
    }


def _record(finding: Finding) -> dict[str, str | float | None]:
    return {field.name: _strict(getattr(finding, field.name)) for field in fields(Finding)}


def _strict(value: str | float | None) -> str | float | None:
    """Many parsers refuse NaN, infinities and lone surrogates."""
    if isinstance(value, str):
        return encodable(value)
    return float(value) if value is not None and math.isfinite(value) else None
