"""Exporting a folder, file by file, in worker processes."""

import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..batch.discovery import find_blend_files
from ..batch.messages import Failure
from ..batch.run import run_files
from ..core.errors import StretcherError
from ..core.findings import FileReport, Finding
from ..core.results import ExportedFile, Result
from ..reports import render
from ..reports.json_report import render_exports
from ..rules.config import Config
from . import scene_job
from .console import Console
from .export_plan import FolderPlan, configuration_for
from .export_stamps import ExportStamp


def export_folder(arguments: Namespace, console: Console) -> int:
    if arguments.output.is_file():
        raise StretcherError(f"{arguments.output} is a file. Give a folder to export {arguments.blend} into.")
    paths, loaded = [path.absolute() for path in find_blend_files([arguments.blend])], dict[Path | None, Config]()
    configs = {path.parent: configuration_for(path, arguments.config, loaded) for path in paths}
    absolute = {"blend": arguments.blend.absolute(), "output": arguments.output.absolute(), "run": None}
    plan = FolderPlan(Namespace(**vars(arguments) | absolute), configs)
    paths = [path for path in paths if not configs[path.parent].excludes(path)]
    plan.check_outputs(paths)
    log = _Log(plan, arguments, len(paths), console)
    for path in paths:
        scene_job.options_of(plan.arguments_for(path))
        if not arguments.all and (result := log.stamp(path).earlier_result()):
            log.note(path, result=result, skipped=True)
    with console.progress("Exporting") as progress:
        run_files(
            "cli.export_file:export_in_worker",
            [path for path in paths if path not in log.files],
            plan,
            jobs=arguments.jobs,
            timeout=arguments.timeout,
            scheduler=arguments.scheduler,
            progress=progress,
            on_outcome=log.take,
        )
    return report_files([log.files[path] for path in paths], arguments, console)


class _Log:
    """Takes each file's outcome as it comes, so that an interrupted run has stamped what it finished."""

    def __init__(self, plan: FolderPlan, typed: Namespace, count: int, console: Console) -> None:
        self._plan, self._typed, self._count, self._console = plan, typed, count, console
        self.files: dict[Path, ExportedFile] = {}

    def stamp(self, path: Path) -> ExportStamp:
        return ExportStamp(self._plan.arguments_for(path), self._plan.arguments.output)

    def take(self, path: Path, outcome: tuple[Result, dict[str, str]] | Failure) -> None:
        if isinstance(outcome, Failure):
            self.note(path, error=outcome.detail)
            return
        try:
            if outcome[0].ok:
                self.stamp(path).write(*outcome)
            self.note(path, result=outcome[0])
        except StretcherError as error:
            self.note(path, error=str(error))

    def note(self, path: Path, **outcome: Any) -> None:
        folders = self._plan.arguments
        source = self._typed.blend / path.relative_to(folders.blend)
        output = self._typed.output / self._plan.arguments_for(path).output.relative_to(folders.output)
        file = self.files[path] = ExportedFile(str(source), str(output), **outcome)
        if not sys.stderr.isatty():  # A terminal has a progress bar.
            self._console.note(f"[{len(self.files)}/{self._count}] {file.status}: {file.path}")


def report_files(files: Sequence[ExportedFile], arguments: Namespace, console: Console) -> int:
    reports = [_as_findings(file) for file in files]
    counts = Counter(file.status for file in files)
    summary = ", ".join(f"{count} {status}" for status, count in sorted(counts.items())) + "."
    if arguments.format == "text":
        for report in reports:
            for finding in report.findings:
                console.line(f"{report.path}: {finding.severity}: {finding.message}")
        console.line(summary)
    else:
        is_json = arguments.format == "json"
        console.write(
            render_exports(files) if is_json else render("junit", reports, "warning" if arguments.strict else "error")
        )
        console.note(summary)
    return int(not all(file.ok for file in files) or (arguments.strict and any(report.findings for report in reports)))


def _as_findings(file: ExportedFile) -> FileReport:
    """Describe a file's faults and warnings as findings, which is what the JUnit report takes."""
    rows, warnings = (file.result.rows, file.result.warnings) if file.result else ((), [])
    findings = [Finding(rule="export", severity="error", message=file.error, cure="")] if file.error else []
    findings += [
        Finding(
            rule=row.cause,
            severity="error",
            object=row.object,
            bone=row.bone,
            clip=row.clip,
            message=str(row),
            cure=row.cure,
        )
        for row in rows
        if row.cause
    ]
    findings += [Finding(rule="warning", severity="warning", message=warning, cure="") for warning in warnings]
    return FileReport(file.path, tuple(findings))
