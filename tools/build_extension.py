"""Build and validate the extension zip with Blender's own builder.

python tools/build_extension.py [FOLDER]
"""

import argparse
import importlib.metadata
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SOURCES = ("operators", "panels", "presets", "runtimes", "stretcher_addon")
FILES = ("__init__.py", "__main__.py", "blender_manifest.toml", "LICENSE", "README.md")


def builder() -> list[str]:
    """Find the builder in the bpy wheel, or else in a Blender on the path."""
    for wheel in importlib.metadata.distributions(name="bpy"):
        for file in wheel.files or ():
            if file.name == "blender_ext.py":
                return [sys.executable, str(file.locate())]
    if blender := shutil.which("blender"):
        return [blender, "--factory-startup", "--command", "extension"]
    sys.exit("The build needs Blender. Put blender on your PATH, or run: pip install bpy")


def build(folder: Path) -> Path:
    manifest = tomllib.loads((ROOT / "blender_manifest.toml").read_text(encoding="utf-8"))
    wheels = ["==".join(Path(wheel).name.split("-")[:2]) for wheel in manifest["wheels"]]
    output = folder.resolve() / f"{manifest['id']}-{manifest['version']}.zip"
    output.parent.mkdir(parents=True, exist_ok=True)
    command = builder()
    # Building from a copy keeps whatever else lies in the checkout out of the zip.
    with tempfile.TemporaryDirectory() as name:
        for source in SOURCES:
            shutil.copytree(ROOT / source, Path(name, source))
        for file in FILES:
            shutil.copy(ROOT / file, name)
        fetch = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:"]
        subprocess.run([*fetch, "--dest", Path(name, "wheels"), *wheels], check=True)
        subprocess.run([*command, "build", "--source-dir", name, "--output-filepath", output], check=True)
    subprocess.run([*command, "validate", output], check=True)
    return output


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Build the extension zip.")
    parser.add_argument("folder", type=Path, nargs="?", default=ROOT / "dist")
    print(build(parser.parse_args().folder))
