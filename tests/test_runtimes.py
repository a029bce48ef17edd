"""The Godot plugin and the three.js module, in the real engines, against the solver and the game."""

import json
import shutil

import jsonschema
import numpy as np
import pytest

from support.engines import ENGINES, ROOT, SCRIPTS, Y_UP, Godot, Run, Three
from support.runtime_cases import Cases, File

CLOSE = 1e-4
SCHEMA = json.loads((ROOT / "runtimes" / "tether.schema.json").read_text())
LIVES = json.loads((ROOT / "tests" / "data" / "game-traces.json").read_text())
PLAIN = {"version": 1, "resting_length": 2, "width_ratio": 0, "base_rotation": [0, 0, 0, 1], "base_scale": [1, 1, 1]}
END_JOINTS = {"root_joint", "tip_joint", "tip", "mesh"}
FRAME = ("frames", 1)


@pytest.fixture(params=ENGINES)
def engine(request, tmp_path):
    (tmp_path / "game").mkdir()
    return ENGINES[request.param](tmp_path / "game")


def tips(seen, name):
    return (seen.worlds[name] @ (2, 0, 0, 1))[:, :3]


@pytest.fixture(scope="module")
def cases():
    return Cases(straight=240, ropes=160)


@pytest.mark.slow
def test_seeded_cases_get_the_solvers_pose(engine, cases, tmp_path):
    (seen,) = engine.play(Run(cases.file.save(tmp_path / "cases.glb"), list(cases.wanted), [("frames", 2)]))
    errors = {name: np.abs(seen.worlds[name] - wanted).max() for name, wanted in cases.wanted.items()}
    assert {name: error for name, error in errors.items() if not error < CLOSE} == {}
    assert seen.problems == []


def test_the_schema_describes_all_that_is_written(cases):
    written = [node["extras"]["tether"] for node in cases.file.nodes if "tether" in node["extras"]]
    jsonschema.Draft202012Validator.check_schema(SCHEMA)
    validator = jsonschema.Draft202012Validator(SCHEMA | {"additionalProperties": False})
    assert [error.message for extras in written for error in validator.iter_errors(extras)] == []
    assert SCHEMA["properties"].keys() - set().union(*written) == {"keyed", "reason", "space", *END_JOINTS}


@pytest.mark.slow
def test_the_games_traces_on_a_tether_set_up_by_hand(engine, tmp_path):
    file = File()
    file.add("owner")
    runs = []
    for life in LIVES:
        steps = [("by_hand", "owner")]
        for action, *values in (step["do"] for step in life):
            if action == "place":
                steps += [(action, values[0], (Y_UP[:3, :3] @ values[1]).tolist()), FRAME]
            else:
                steps += [(action, *values) if action == "destroy" else ("tell", "owner", action, values), FRAME]
        runs.append(Run(file.save(tmp_path / "owner.glb"), ["owner"], steps))
    for life, seen in zip(LIVES, engine.play(*runs), strict=True):
        for step, world in zip(life, Y_UP.T @ seen.worlds["owner"] @ Y_UP, strict=True):
            then = step["then"]
            cos, sin, length = np.cos(then["yaw"]), np.sin(then["yaw"]), then["length"]
            width = np.copysign(max(abs(then["width"]), 1e-4), then["width"])
            wanted = [[cos * length, -sin * width, 0], [sin * length, cos * width, 0], [0, 0, 1]]
            assert np.abs(world[:3, :3] - wanted).max() < CLOSE, step


@pytest.mark.slow
def test_a_chain_is_posed_in_one_frame_whatever_its_order(engine, tmp_path):
    """Each aims at the tip of the one after it, and the last of them hangs from a bone that is a tether too."""
    file = File()
    goal = file.add("goal", translation=(1, 2, 3))
    links = [dict(PLAIN) for _ in range(3)]
    for index, link in enumerate(links):
        node = file.add(f"link{index}", None, link, translation=(index - 3, -1, index))
        if index:
            links[index - 1]["target"] = file.add(f"end{index}", node, translation=(2, 0, 0))
    bone = file.add("bone", file.add("rig"), PLAIN | {"target": goal})
    file.skins.append([bone])
    links[-1]["target"] = file.add("hook", bone, translation=(2, 0, 0))
    steps = [FRAME, ("place", "goal", [-2, 1, 0.5]), FRAME]
    (seen,) = engine.play(Run(file.save(tmp_path / "chain.glb"), ["link0"], steps))
    assert np.abs(tips(seen, "link0") - [(1, 2, 3), (-2, 1, 0.5)]).max() < CLOSE


@pytest.mark.slow
def test_odd_places_hold_or_turn_as_in_blender(engine, tmp_path):
    file = File()
    goal = file.add("goal", translation=(-4, 0, 0))
    file.add("band", None, PLAIN | {"target": goal})
    steps = [FRAME, *(step for at in ([0, 0, 4], [0, 0, 0]) for step in (("place", "goal", at), FRAME))]
    steps += [("place", "goal", [0, 6, 0]), ("carry", [0, 0, 0], 0, 0), FRAME, ("destroy", "goal")]
    (seen,) = engine.play(Run(file.save(tmp_path / "odd.glb"), ["band"], [*steps, ("carry", [0, 0, 0], 0, 1), FRAME]))
    behind, _, on_it, _, lost = seen.worlds["band"][:, :3, :3]
    assert np.allclose(behind, np.diag([-2, 1, -1]), atol=1e-6), "it turns about its up axis"
    assert np.allclose(on_it, [[0, 0, -1], [0, 1, 0], [1e-4, 0, 0]], atol=1e-6), "it keeps its rotation"
    assert np.allclose(lost, on_it, atol=1e-6)


@pytest.mark.slow
def test_a_tether_that_moves_its_own_target_holds_and_says_so_once(engine, tmp_path):
    file = File()
    band = file.add("band", None, PLAIN | {"target": 1})
    file.add("rider", band, translation=(5, 1, 0))
    (seen,) = engine.play(Run(file.save(tmp_path / "loop.glb"), ["band"], [("frames", 5)]))
    assert np.allclose(seen.worlds["band"], np.eye(4))
    assert engine.log.count("moves its own target") == 1


BAD = [
    ("a rope", "no version"),
    ({"resting_length": 1}, "no version"),
    (PLAIN | {"version": 2}, "version 2, not 1"),
    ({"version": 1}, '"resting_length"'),
    *(
        (PLAIN | {name: value}, f'"{name}"')
        for name, value in [
            ("resting_length", 0),
            ("resting_length", "2"),
            ("width_ratio", None),
            ("influence", 2),
            ("axis", "W"),
            ("facing", 1),
            ("flat", "yes"),
            ("base_scale", [1, 1]),
            ("base_rotation", [0, 0, "0", 1]),
            ("gravity", {}),
        ]
    ),
    (PLAIN | {"joints": [0], "rope_length": 1}, '"joints"'),
]


@pytest.mark.slow
def test_bad_extras_stop_only_their_own_tether(engine, tmp_path):
    assert not any(jsonschema.Draft202012Validator(SCHEMA).is_valid(extras) for extras, _ in BAD)
    bad = [*BAD, (PLAIN | {"up_target": 999}, '"up_target"')]
    file = File()
    goal = file.add("goal", translation=(0, 3, 0))
    for index, (extras, _) in enumerate(bad):
        file.add(f"bad{index}", None, extras | {"target": goal} if isinstance(extras, dict) else extras)
    file.add("good", None, PLAIN | {"target": goal, "from_a_later_release": 1})
    names = [f"bad{index}" for index in range(len(bad))]
    (seen,) = engine.play(Run(file.save(tmp_path / "bad.glb"), ["good", *names], [("frames", 3)]))
    assert np.abs(tips(seen, "good") - (0, 3, 0)).max() < CLOSE
    for name, (_, words), message in zip(names, bad, seen.problems, strict=True):
        assert f'"{name}"' in message
        assert words in message
        assert engine.log.count(message) == 1
        assert np.allclose(seen.worlds[name], np.eye(4))


@pytest.mark.slow
def test_three_refuses_bad_arguments_and_keeps_its_settings(tmp_path):
    code = """
        import { Object3D } from "three";
        import { Tethers } from "./stretcher.js";
        const [tethers, node] = [new Tethers(), Object.assign(new Object3D(), { name: "arm" })];
        const tether = tethers.add(node, { restingLength: 2 });
        const tries = [() => tether.setRestingLength(0), () => tether.setWidthRatio(NaN)];
        tries.push(() => tether.setStretchTarget("hand"), () => tethers.add(node, { restLength: 1 }));
        tries.push(() => tethers.add(node, { axis: "x" }));
        for (const attempt of tries) try { attempt(); } catch (error) { console.log(error.message); }
        console.log(tethers.get("arm").restingLength, tether.widthRatio, tether.target);
    """
    *messages, state = Three(tmp_path).node("--input-type=module", text=code).splitlines()
    assert [message.partition(":")[2].partition(":")[0] for message in messages] == [' "arm"'] * 5
    assert state == "2 1 null"


@pytest.mark.slow
def test_the_plugin_passes_godots_typed_warnings(tmp_path):
    warnings = """
        untyped_declaration unsafe_property_access unsafe_method_access unsafe_cast unsafe_call_argument
        unsafe_void_return unused_variable unused_parameter unused_local_constant unused_private_class_variable
        shadowed_variable shadowed_variable_base_class shadowed_global_identifier incompatible_ternary
        integer_division narrowing_conversion int_as_enum_without_cast static_called_on_instance unreachable_code
        confusable_local_declaration missing_tool
    """
    godot = Godot(tmp_path, "[debug]\n" + "".join(f"gdscript/warnings/{name}=2\n" for name in warnings.split()))
    plugin = shutil.move(tmp_path / "addons" / "stretcher", tmp_path / "checked")  # Add-ons are spared warnings.
    loads = "".join(f'\tload("res://checked/{script.name}")\n' for script in plugin.glob("*.gd"))
    script = f"extends SceneTree\nfunc _init() -> void:\n{loads}\tprint('loaded')\n"
    assert "loaded" in godot.script(script, frames=1)
    with (plugin / "pose.gd").open("a") as file:
        file.write("\nvar untyped = 1\n")
    with pytest.raises(AssertionError, match="has no static type"):
        godot.script(script, frames=1)


@pytest.mark.slow
def test_godots_root_scale_option_scales_the_lengths_too(tmp_path):
    godot, file = Godot(tmp_path), File()
    goal = file.add("goal", translation=(1, 2, 2))
    file.add("band", None, PLAIN | {"target": goal, "target_offset": [0, 1, 0]})
    path = file.save(tmp_path / "scaled.glb")
    settings = '[remap]\nimporter="scene"\nimporter_version=1\n[params]\nnodes/root_scale=3.0\n'
    (tmp_path / "scaled.glb.import").write_text(settings)
    (seen,) = godot.play(Run(path, ["band"], [FRAME]))
    assert np.abs(3 * tips(seen, "band") - (3, 9, 6)).max() < CLOSE


@pytest.mark.slow
def test_godot_by_hand_on_bones_and_after_a_skeleton_modifier(tmp_path):
    godot = Godot(tmp_path)
    seen = dict(
        line.split(maxsplit=1) for line in godot.script((SCRIPTS / "by_hand.gd").read_text()).splitlines() if line
    )
    assert {name: float(seen[name]) for name in ("bone", "rope", "modified") if not float(seen[name]) < CLOSE} == {}
    assert seen["kept"] == "2.0 0.0"
    assert godot.log.count("the resting length must be above 0") == godot.log.count('has no bone "nose"') == 1
