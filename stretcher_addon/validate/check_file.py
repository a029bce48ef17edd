"""What a worker of `stretcher check` does with each file."""

import importlib
from pathlib import Path

import bpy

from ..blender.blend_files import in_scene, open_blend
from ..core.findings import FileReport
from ..graph.owners import owners_in
from ..rules.project import Request
from .validate import validate


def check_file(path: Path, request: Request) -> FileReport:
    importlib.import_module(__name__.rsplit(".", 3)[0]).register()
    open_blend(path, trust_scripts=request.trust_scripts)
    results, scenes = [], [scene for scene in bpy.data.scenes if not scene.library]
    for scene in scenes:
        with in_scene(scene):
            results.append(validate(scene, request.project_for(path), path, plots=request.plots))
    findings = tuple(finding for result in results for finding, _fix in result.findings)
    owners = {owner for scene in scenes for owner in owners_in(scene)}
    return FileReport(str(path), findings, tuple(plot for result in results for plot in result.plots), len(owners))
