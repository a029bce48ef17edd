"""What `bake`, `export` and `verify` print, and their flags for clips."""

import json
import math
from pathlib import Path

import jsonschema
import pytest

from stretcher.stretcher_addon.core.results import Result, Row
from stretcher.stretcher_addon.reports.json_report import render_result
from support.scenes import band, command, mover, save

SCHEMA = json.loads((Path(__file__).parent.parent / "stretcher_addon/reports/result.schema.json").read_text())


def parsed(text):
    result = json.loads(text, parse_constant=lambda name: 1 / 0)
    jsonschema.validate(result, SCHEMA)
    assert set(result) == set(SCHEMA["properties"])
    assert all(set(row) == set(SCHEMA["$defs"]["row"]["properties"]) for row in result["rows"])
    return result


def test_json_holds_a_miss_that_has_no_number():
    result = parsed(render_result(Result((Row("B\udcff", None, "Run", 0, math.inf, 3.0, "missing"),), ["Mind."])))
    (row,) = result["rows"]
    assert (result["ok"], result["max_error"], result["warnings"]) == (False, None, ["Mind."])
    assert (row["object"], row["cause"], "Export it too" in row["cure"]) == ("B\\xff", "missing", True)


@pytest.mark.slow
def test_actions_from_zero_as_json(scene, tmp_path):
    target = mover(keys={11: (3, 1, 0), 23: (5, -2, 1)})
    target.animation_data.action.name = "Swing"
    band(target)
    source, flags = save(tmp_path / "in.blend"), ("--actions", "--from-zero", "--format", "json", "--strict")
    for line in (("export", source, "-o", tmp_path / "a.gltf"), ("verify", source, tmp_path / "a.gltf")):
        done = command(*line, *flags)
        assert done.returncode == 0, done.stdout + done.stderr
        assert [(row["object"], row["clip"]) for row in parsed(done.stdout)["rows"]] == [("Band", "Swing")]
    document = json.loads((tmp_path / "a.gltf").read_text())
    times = [document["accessors"][sampler["input"]] for sampler in document["animations"][0]["samplers"]]
    assert {(*item["min"], round(item["max"][0], 4)) for item in times} == {(0, 0.5)}


@pytest.mark.slow
def test_a_warning_goes_to_standard_error_and_fails_only_when_strict(scene, tmp_path):
    mover()
    source = save(tmp_path / "in.blend")
    done = command("export", source, "-o", tmp_path / "a.glb")
    assert (done.returncode, "warning" in done.stdout, "stretcher: warning: " in done.stderr) == (0, False, True)
    strict = command("verify", source, tmp_path / "a.glb", "--strict", "--format", "json")
    (warning,) = parsed(strict.stdout)["warnings"]
    assert (strict.returncode, f"stretcher: warning: {warning}" in strict.stderr) == (1, True)
