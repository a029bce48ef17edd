"""A Godot project that plays the demo with its tethers live."""

from pathlib import Path

from ..core.files import write_file
from ..export.engines.runtimes import copy_runtime

_SOURCE = Path(__file__).with_name("godot")


def write_godot_project(folder: Path, exported: Path) -> None:
    """`exported` is the demo's .glb. Godot's default import settings will do for it."""
    copy_runtime("godot", folder)
    for file in filter(Path.is_file, _SOURCE.iterdir()):
        write_file(folder / file.name, file.read_bytes())
    write_file(folder / "demo.glb", exported.read_bytes())
