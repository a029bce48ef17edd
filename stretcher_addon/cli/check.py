"""Validate the stretchers in .blend files, or in folders of them."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..batch.discovery import find_blend_files
from ..batch.messages import Failure
from ..batch.run import run_files
from ..core.files import check_apart, check_writable, write_file
from ..core.findings import SEVERITIES, FileReport
from ..reports import FORMATS, render
from ..reports.wording import summary
from ..rules.catalogue import RULES, finding
from ..rules.config import Config, find_config, load_config
from ..rules.facts import Hit
from ..rules.project import Project, Request
from .console import Console
from .scene_job import add_trust_argument


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("paths", type=Path, nargs="+", metavar="PATH", help="a file, a folder or a pattern")
    parser.add_argument("--format", choices=FORMATS, default="text", help="the kind of report (text)")
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="write the report here, and print the findings"
    )
    parser.add_argument("--prefabs", type=Path, metavar="PATH", help="a Lua script or a mod's folder")
    parser.add_argument("--config", type=Path, metavar="FILE", help="use this in place of the nearest stretcher.toml")
    parser.add_argument("--fail-on", choices=SEVERITIES, default="error", help="the least severity that fails (error)")
    parser.add_argument("--jobs", type=int, metavar="N", help="files to check at once (one for each core)")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    parser.add_argument("--timeout", type=float, default=300.0, metavar="SECONDS", help="the limit for a file (300)")
    add_trust_argument(parser)


def run(arguments: Namespace, console: Console) -> int:
    paths = find_blend_files(arguments.paths)
    if arguments.output:
        for source in filter(None, [*paths, arguments.config, arguments.prefabs]):
            check_apart(source, arguments.output)
        check_writable(arguments.output)
    request = Request(_projects(paths, arguments), arguments.trust_scripts, plots=arguments.format == "html")
    paths = [path for path in paths if not request.project_for(path).config.excludes(path)]
    with console.progress("Checking") as progress:
        outcomes = run_files(
            "validate.check_file:check_file",
            paths,
            request,
            jobs=arguments.jobs,
            timeout=arguments.timeout,
            scheduler=arguments.scheduler,
            progress=progress,
        )
    files = [_report(path, outcome, request) for path, outcome in zip(paths, outcomes, strict=True)]
    text = render(arguments.format, files, arguments.fail_on)
    if arguments.output:
        write_file(arguments.output, text.encode())
        console.write(render("text", files))
    else:
        console.write(text)
        if arguments.format != "text":
            console.note(summary(files))
    failing = SEVERITIES[: SEVERITIES.index(arguments.fail_on) + 1]
    return int(any(item.severity in failing for file in files for item in file.findings))


def _projects(paths: Sequence[Path], arguments: Namespace) -> dict[Path, Project]:
    folders = dict.fromkeys(path.absolute().parent for path in paths)
    sources = {folder: arguments.config or find_config(folder) for folder in folders}
    prefabs = arguments.prefabs and arguments.prefabs.absolute()
    projects = {}
    for source in dict.fromkeys(sources.values()):
        projects[source] = Project(load_config(source, RULES) if source else Config(), prefabs)
        projects[source].read_prefabs()
    return {folder: projects[source] for folder, source in sources.items()}


def _report(path: Path, outcome: FileReport | Failure, request: Request) -> FileReport:
    if isinstance(outcome, FileReport):
        return replace(outcome, path=str(path))
    policy = request.project_for(path).policy(path.absolute())
    hit = Hit(outcome.detail)
    if outcome.kind == "refused" and ". " in outcome.detail:  # A refusal's last sentence is its cure.
        message, _, cure = outcome.detail.rpartition(". ")
        hit = Hit(f"{message}.", cure=cure)
    found = finding(RULES["unreadable-file"], hit, policy)
    return FileReport(str(path), (found,) if found else ())
