"""Files that were saved with a released version open whole.

`data/format-1.blend` was saved by Blender 4.2. In it, all but Sleeping stretch to Target, which is at (3, 1, 0) on
frame 1 and (1, 4, 2) on frame 24. Each owner is 2 m long. Never save over it: add a file for each new format.
"""

from pathlib import Path

import bpy
import pytest

import stretcher
from support.scenes import curves, go, tip, worst_gap


def test_format_1(scene):
    bpy.ops.wm.open_mainfile(filepath=str(Path(__file__).parent / "data/format-1.blend"))
    objects = bpy.data.objects
    owners = {name: objects[name] for name in ("Live", "Baked", "Rigged")}
    owners |= {name: objects[name].pose.bones["Arm"] for name in ("Live Bone", "Baked Bone", "Rigged Bone")}
    assert [owner.stretcher.state for owner in owners.values()] == ["LIVE", "BAKED", "RIG"] * 2
    assert max(worst_gap(owner, objects["Target"]) for owner in owners.values()) < 0.001
    go(24)
    assert tip(objects["Sleeping"])[:] == pytest.approx((3, 1, 0), abs=1e-4)
    assert {finding.rule for finding in stretcher.validate()} == {"not-baked"}

    stretcher.convert_to_live()
    assert max(worst_gap(owner, objects["Target"]) for owner in owners.values()) < 1e-4
    keys = {(c.data_path, c.array_index): [p.co[:] for p in c.keyframe_points] for c in curves(objects["Baked"])}
    assert keys == {("scale", index): [(1, 1), (24, size)] for index, size in enumerate((1, 2, 2))}
    settings = objects["Live"].stretcher
    assert (settings.width_mode, settings.width_ratio, settings.prefab, settings.max_width) == (
        "VOLUME",
        0.5,
        "rope",
        3,
    )
    assert not [name for name in objects.keys() if "Stretcher" in name]  # noqa: SIM118
