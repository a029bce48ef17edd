"""A Godot project that plays the demo with its tethers live."""

from pathlib import Path

from ..blender.movables import Movable
from ..core.files import write_file
from ..core.results import Options, Result
from ..core.steps import Steps
from ..export.engines.runtimes import copy_runtime
from ..export.export import export
from ..simulate.job import clear_simulation
from .stage import build

_SOURCE = Path(__file__).with_name("godot")


def write_godot_project(folder: Path) -> Steps[Result]:
    """Build the demo again, with a leash that is not simulated, since a runtime leaves a simulation to its keys."""
    copy_runtime("godot", folder)
    for file in filter(Path.is_file, _SOURCE.iterdir()):
        write_file(folder / file.name, file.read_bytes())
    scene = build()
    clear_simulation([Movable(scene.objects["Leash"])])
    return (yield from export(scene, folder / "demo.glb", Options()))
