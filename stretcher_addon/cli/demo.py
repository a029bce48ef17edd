"""Write a demo scene, then bake, export, verify and validate it, and make a Godot project of it."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..core.files import check_writable, write_file
from ..core.findings import FileReport
from ..core.results import Options
from ..reports import render
from ..rules.config import Config
from ..rules.project import Project
from .console import Console
from .scene_job import blender


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "folder", type=Path, nargs="?", default=Path("stretcher-demo"), metavar="FOLDER", help="(stretcher-demo)"
    )


def run(arguments: Namespace, console: Console) -> int:
    names = ("demo.blend", "demo.glb", "report.html", "demo-baked.blend")
    live, exported, report, baked = (arguments.folder / name for name in names)
    for path in (live, exported, report, baked):
        check_writable(path)
    with blender():
        from ..bake.bake import bake
        from ..blender.blend_files import save_copy
        from ..demo.godot_project import write_godot_project
        from ..demo.stage import build
        from ..demo.summary import measure_tethers
        from ..export.export import export
        from ..graph.owners import owners_in
        from ..validate.validate import validate

        scene = build()
        save_copy(live)
        console.line(f"{live}: live")
        for line in measure_tethers(scene):
            console.line(f"  {line}")

        checked = validate(scene, Project(Config()), None, plots=True)
        findings = tuple(finding for finding, _fix in checked.findings)
        file = FileReport(live.name, findings, tuple(checked.plots), len(owners_in(scene)))
        write_file(report, render("html", [file]).encode())
        faults = sum(finding.severity != "info" for finding in findings)
        console.line(f"{report}: {faults} errors or warnings")

        results = {
            f"{exported}: exported and verified": console.finish("Exporting", export(scene, exported, Options()))
        }
        results[f"{baked}: baked"] = console.finish("Baking", bake(scene, owners_in(scene), Options()))
        save_copy(baked)
        result = console.finish("Exporting for Godot", write_godot_project(arguments.folder / "godot"))
        results[f"{arguments.folder / 'godot'}: a Godot project, in which the targets can be dragged"] = result
    for heading, result in results.items():
        console.line(heading)
        for row in result.rows:
            console.line(f"  {row}")
        for warning in result.warnings:
            console.warn(warning)
    return int(faults > 0 or not all(result.ok for result in results.values()))
