"""One source gives the pip package and the extension, and the two get on in one process."""

import ast
import os
import re
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

from support.scenes import python

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parent.parent
PIP = [sys.executable, "-m", "pip", "--quiet"]


def shipped(names):
    parts = ("operators/", "panels/", "presets/", "runtimes/", "stretcher_addon/", "__")
    endings = (".py", ".json", ".css", ".js", ".ts", ".gd", ".cfg", ".tscn", ".godot")
    return {name for name in names if name.startswith(parts) and name.endswith(endings)}


SOURCE = shipped(
    path.relative_to(ROOT).as_posix()
    for pattern in ("*.py", "operators/*", "panels/*", "presets/*/*", "runtimes/**/*", "stretcher_addon/**/*")
    for path in ROOT.glob(pattern)
)


@pytest.fixture(scope="module")
def extension(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run([sys.executable, ROOT / "tools/build_extension.py", folder], check=True)
    return next(folder.glob("*.zip"))


def test_the_zip_holds_the_source_and_its_wheels(extension):
    names = zipfile.ZipFile(extension).namelist()
    assert shipped(names) == SOURCE
    assert sum(name.endswith(".whl") for name in names) == 3
    versions = [tomllib.loads((ROOT / name).read_text()) for name in ("blender_manifest.toml", "pyproject.toml")]
    assert versions[0]["version"] == versions[1]["project"]["version"]


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is not a git checkout")
@pytest.mark.exhaustive
def test_a_wheel_from_a_git_url_runs_the_demo_elsewhere(tmp_path):
    subprocess.run([*PIP, "wheel", "--no-deps", "-w", tmp_path, f"git+{ROOT.as_uri()}"], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    names = zipfile.ZipFile(wheel).namelist()
    committed = subprocess.check_output(["git", "ls-tree", "-r", "--name-only", "HEAD"], cwd=ROOT, text=True)
    assert shipped(name.removeprefix("stretcher/") for name in names) == shipped(committed.splitlines())
    assert {name.split("/")[0].split("-")[0] for name in names} == {"stretcher"}
    subprocess.run([*PIP, "install", "--no-deps", "--target", tmp_path / "site", wheel], check=True)
    environment = {**os.environ, "PYTHONPATH": str(tmp_path / "site")}
    subprocess.run([tmp_path / "site/bin/stretcher", "demo"], cwd=tmp_path, env=environment, check=True)
    assert (tmp_path / "stretcher-demo/demo.glb").is_file()
    assert (tmp_path / "stretcher-demo/godot/addons/stretcher/plugin.cfg").is_file()


BOTH = """
bpy.ops.extensions.package_install_files(filepath=sys.argv[1], repo="user_default", enable_on_install=True)
from bl_ext.user_default import stretcher as extension
import stretcher
stretcher.register()
assert len(bpy.app.handlers.frame_change_post) == 1
cube, light = bpy.data.objects["Cube"], bpy.data.objects["Light"]
light.location = (0, 6, 0)
stretcher.add(cube, light, resting_length=2)
assert extension.bake().ok and cube.stretcher.state == "BAKED"
stretcher.clear_bake()
bpy.ops.stretcher.copy_runtime(directory=os.environ["BLENDER_USER_RESOURCES"], engine="THREE")
try:
    cube.stretcher.set_resting_length(0)
except stretcher.StretcherError:
    stretcher.unregister()
    light.location = (8, 0, 0)
bpy.context.view_layer.update()
print(round(cube.matrix_world.to_scale().x, 4))
"""


def test_the_extension_and_the_pip_package_together(extension, tmp_path, monkeypatch):
    monkeypatch.setenv("BLENDER_USER_RESOURCES", str(tmp_path))
    assert float(python(BOTH, extension)) == 4
    assert (tmp_path / "stretcher.js").is_file()


def test_the_manifest_credits_each_wheel(extension):
    manifest = tomllib.loads(zipfile.ZipFile(extension).read("blender_manifest.toml").decode())
    assert all(re.match(r"\d{4}(-\d{4})? \w", line) for line in manifest["copyright"])
    for wheel in manifest["wheels"]:
        assert Path(wheel).name.split("-")[0] in " ".join(manifest["copyright"])
    assert set(manifest["permissions"]) == {"files", "clipboard"}


def sources(extension):
    archive = zipfile.ZipFile(extension)
    return {name: ast.parse(archive.read(name)) for name in archive.namelist() if name.endswith(".py")}


def test_the_zip_runs_no_text_as_code_and_leaves_imports_alone(extension):
    forbidden = re.compile(r"(eval|exec|sys\.path\.\w+|sys\.meta_path\.\w+|sys\.modules\.(?!get$|items$)\w+)$")
    for name, tree in sources(extension).items():
        for node in ast.walk(tree):
            assert not (isinstance(node, ast.Call) and forbidden.match(ast.unparse(node.func))), name
            if isinstance(getattr(node, "ctx", None), ast.Store | ast.Del):
                assert not ast.unparse(node).startswith(("sys.path", "sys.modules")), name


def test_install_commands_suit_cmd_exe_and_need_no_index_entry(extension):
    texts = [
        node.value for tree in sources(extension).values() for node in ast.walk(tree) if isinstance(node, ast.Constant)
    ]
    wanted = [text.partition("pip install ")[2] for text in texts if isinstance(text, str) and "pip install " in text]
    assert len(wanted) >= 5
    # cmd.exe passes single quotes on, and takes < and > outside double ones as redirections.
    assert [
        text for text in wanted if not re.match(r'(--\S+ )?("(?!stretcher)[^"]+"|bpy|usd-core)([ ,]|$)', text)
    ] == []


IN_USE = """
import contextlib, io, threading
bpy.ops.extensions.package_install_files(filepath=sys.argv[1], repo="user_default", enable_on_install=True)
from bl_ext.user_default import stretcher
from bl_ext.user_default.stretcher.stretcher_addon.cli import main
path, threads, events = list(sys.path), threading.enumerate(), []
sys.addaudithook(lambda event, _: events.append(event) if event.startswith(("socket.", "_thread.start")) else None)
stretcher.add(bpy.data.objects["Cube"], bpy.data.objects["Light"], resting_length=2)
assert stretcher.export("a.glb", frames=(1, 2)).ok and stretcher.bake(frames=(1, 2)).ok
stretcher.validate()
bpy.ops.wm.save_as_mainfile(filepath=os.path.abspath("a.blend"))
with contextlib.redirect_stderr(io.StringIO()) as said:
    assert main(["check", "a.blend", "--scheduler", "unused"]) == 2
assert "never uses the network" in said.getvalue()
assert (sys.path, threading.enumerate(), events) == (path, threads, []), events
assert "stretcher" not in sys.modules
assert main(["check", "a.blend", "-o", "report.txt"]) == 0
"""


def test_the_extension_uses_no_network_or_thread_and_its_workers_find_it(extension, tmp_path, monkeypatch):
    monkeypatch.setenv("BLENDER_USER_RESOURCES", str(tmp_path))
    monkeypatch.delenv("PYTHONPATH")
    monkeypatch.chdir(tmp_path)
    python(IN_USE, extension)
    assert "Checked 1 file and 1 stretcher:" in (tmp_path / "report.txt").read_text()
