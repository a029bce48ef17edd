"""The manual's examples run, and its links lead somewhere."""

import math
import re
import shlex
import shutil
from pathlib import Path

import bpy
import pytest

from stretcher.stretcher_addon.cli import parser
from stretcher.stretcher_addon.core.results import CURES
from stretcher.stretcher_addon.rules.catalogue import RULES
from stretcher.stretcher_addon.rules.config import load_config
from support.scenes import command, go, world

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


def commands(page):
    return [
        shlex.split(line)[1:]
        for block in blocks(page, "sh")
        for line in block.splitlines()
        if line.startswith("stretcher ")
    ]


def run_python(page):
    bpy.ops.wm.read_homefile(use_factory_startup=True)
    (example,) = blocks(page, "python")
    exec(example, {})


def test_the_python_example(scene, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_python("docs/python.md")
    assert (tmp_path / "band.glb").is_file()


def test_the_rope_example(scene):
    run_python("docs/ropes.md")
    objects = bpy.data.objects
    for frame, held in ((45, "Camera"), (15, "Light"), (60, "Cube")):
        go(frame)
        assert (world(objects["Rope"].pose.bones["Tip"]).translation - objects[held].location).length < 0.001


def test_the_directing_example(scene):
    run_python("docs/directing.md")
    go(1)
    tip = world(bpy.data.objects["Rope"].pose.bones["Tip"]).translation
    assert tip[:] == pytest.approx((0.2, 0, 0.2 * math.pi), abs=1e-4)


def test_the_simulation_example(scene):
    run_python("docs/simulation.md")
    tip = bpy.data.objects["Rope"].pose.bones["Tip"]
    held, falling = (go(frame) or world(tip).translation.z for frame in (9, 22))
    assert 0.8 < held - falling < 9.81 / 2 * (13 / 24) ** 2


@pytest.mark.slow
def test_the_command_line_examples(demo, tmp_path):
    first, *others = commands("docs/python.md")
    assert first == ["demo"]
    shutil.copytree(demo[0], tmp_path, dirs_exist_ok=True)
    for arguments in others:
        assert command(*arguments, cwd=tmp_path).returncode == 0, arguments


def test_the_configuration_example(tmp_path):
    (tmp_path / "stretcher.toml").write_text(blocks("docs/configuration.md", "toml")[0])
    assert load_config(tmp_path / "stretcher.toml", RULES).policy(tmp_path / "art/fx/a.blend").max_stretch == 10


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_flags(page):
    links = re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
    for name, anchor in re.findall(r"\]\(([\w./-]*)#([^)]+)\)", page.read_text(encoding="utf-8")):
        headings = re.findall(r"^#+ (.*)", (page.parent / (name or page.name)).read_text(encoding="utf-8"), re.M)
        assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
    assert all(parser().parse_args(arguments) for arguments in commands(page))


def test_every_cause_is_explained():
    assert [cause for cause in CURES if f"`{cause}`" not in (ROOT / "docs/export.md").read_text(encoding="utf-8")] == []
