"""Stages that Blender would not write, against USD's own evaluation."""

import numpy as np
import pytest

from stretcher.stretcher_addon.core.errors import StretcherError
from stretcher.stretcher_addon.export.formats.lookup import open_players
from stretcher.stretcher_addon.export.formats.usd.player import has_pxr
from stretcher.stretcher_addon.export.playback.player import Clip

STAGE = """#usda 1.0
(
    upAxis = "Y"
    metersPerUnit = 0.01
    timeCodesPerSecond = 10
)
def Xform "Base" {
    double3 xformOp:translate:pivot = (1, 2, 3)
    float3 xformOp:rotateZXY.timeSamples = {0: (10, 20, 30), 10: (80, -40, 200)}
    float xformOp:rotateY.timeSamples = {2: 0, 7: 90}
    uniform token[] xformOpOrder = [
        "xformOp:translate:pivot", "xformOp:rotateZXY", "xformOp:rotateY", "!invert!xformOp:translate:pivot"]
    def Scope "Group" {
        def Mesh "_2nd_band" {
            quatf xformOp:orient.timeSamples = {0: (1, 0, 0, 0), 10: (-0.6, 0, 0.8, 0)}
            matrix4d xformOp:transform.timeSamples = {
                0: ((1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0), (0, 0, 0, 1)),
                10: ((0, 2, 0, 0), (-1, 0, 0, 0), (0, 1, 1, 0), (4, 5, 6, 1))}
            uniform token[] xformOpOrder = ["xformOp:orient", "xformOp:transform"]
        }
    }
    def Xform "Loose" {
        float3 xformOp:scale = (1, -2, 3)
        uniform token[] xformOpOrder = ["!resetXformStack!", "xformOp:scale"]
    }
}
"""


def test_a_stage_plays_as_in_usd_or_says_what_to_install(tmp_path):
    path = tmp_path / "a.usda"
    path.write_text(STAGE)
    if not has_pxr():
        with pytest.raises(StretcherError, match=r"a\.usda.*pip install usd-core"), open_players(path):
            pass
        return
    from pxr import Usd, UsdGeom

    stage, seconds = Usd.Stage.Open(str(path)), np.linspace(-0.2, 1.2, 23)
    to_blender = np.array([[0.02, 0, 0, 0], [0, 0, -0.02, 0], [0, 0.02, 0, 0], [0, 0, 0, 1]])
    with open_players(path, 0.5) as (player, *_):
        assert player.clips == [Clip("a", 0, 1)]
        assert player.key_times(player.find("2nd band"), 0) == pytest.approx([0, 0.2, 0.7, 1])
        for name, place in (("2nd band", "/Base/Group/_2nd_band"), ("Loose", "/Base/Loose")):
            frame = UsdGeom.Xformable(stage.GetPrimAtPath(place))
            expected = [to_blender @ np.array(frame.ComputeLocalToWorldTransform(10 * time)).T for time in seconds]
            assert player.world(player.find(name), 0, seconds) == pytest.approx(np.array(expected), abs=1e-6)
