"""Random scripts: the reader never guesses and never crashes, and Copy as Lua comes back the same."""

import itertools
import math
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stretcher.stretcher_addon.core.errors import StretcherError
from stretcher.stretcher_addon.lua.prefabs import read_prefabs, scan_prefabs
from stretcher.stretcher_addon.lua.snippet import setup_lines


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz") / "rope.lua"


def wrapped(body):
    return f'return Prefab("rope", function()\nlocal inst = CreateEntity()\n{body}\nreturn inst end)\n'


def test_setup_lines():
    assert setup_lines(4.0, 0.3499999940395355) == (
        'inst:AddComponent("stretcher")\n'
        "inst.components.stretcher:SetRestingLength(4)\n"
        "inst.components.stretcher:SetWidthRatio(0.35)\n"
    )


@pytest.mark.parametrize("number", [math.nan, math.inf, 1e300])
def test_setup_lines_refuses_what_a_property_cannot_hold(number):
    with pytest.raises(StretcherError, match="width ratio"):
        setup_lines(1, number)


SINGLES = st.floats(width=32, allow_nan=False, allow_infinity=False)


@given(SINGLES, SINGLES)
def test_setup_lines_round_trip(path, length, ratio):
    path.write_text(wrapped(setup_lines(length, ratio)))
    found = read_prefabs(path)["rope"]
    assert struct.unpack("2f", struct.pack("2f", found.resting_length, found.width_ratio)) == (length, ratio)


# Each piece of a program is a pair: its Lua, and the same in Python, which serves as the oracle.
PLACES = st.sampled_from([("a", "a"), ("t.b", "b"), ("s.restinglength", "length"), ("s.restinglength", "length")])
ATOMS = PLACES | st.sampled_from([("1", "1"), ("2", "2"), ("3", "3")])
TERMS = ATOMS | st.builds(lambda x, y: (f"{x[0]} + {y[0]}", f"{x[1]} + {y[1]}"), ATOMS, ATOMS)
TESTS = st.sampled_from([("FLAG_P", "p"), ("not FLAG_Q", "not q"), ("FLAG_P and a < 3", "p and a < 3")]) | st.builds(
    lambda x, y: (f"{x[0]} < {y[0]}", f"{x[1]} < {y[1]}"), ATOMS, ATOMS
)
LOOPS = st.sampled_from(
    [
        ("for i = 1, 2 do", "for _ in range(2):"),
        ("for i = 1, FLAG_N do", "for _ in range(n):"),
        ("local w = 0 while w < FLAG_N do w = w + 1", "for _ in range(n):"),
        ("for _ in ipairs({5, 6}) do", "for _ in range(2):"),
    ]
)


@st.composite
def blocks(draw, depth=0, in_loop=False):
    lua, python = [], ["pass"]

    def inner(in_loop):
        text, lines = draw(blocks(depth + 1, in_loop))
        python.extend(" " + line for line in lines)
        return text

    for _ in range(draw(st.integers(1, 3))):
        form = draw(st.sampled_from(["set", "if", "loop"] if depth < 3 else ["set"]))
        if form == "set":
            place, term = draw(PLACES), draw(TERMS)
            lua.append(f"{place[0]} = {term[0]}")
            python.append(f"{place[1]} = {term[1]}")
        elif form == "if":
            test = draw(TESTS)
            python.append(f"if {test[1]}:")
            body = inner(in_loop)
            python.append("else:")
            lua.append(f"if {test[0]} then {body} else {inner(in_loop)} end")
        else:
            loop = draw(LOOPS)
            python.append(loop[1])
            lua.append(f"{loop[0]} {inner(True)} end")
    endings = [("", "pass"), ("", "pass"), ("return inst", "return length")] + [("break", "break")] * in_loop
    ending = draw(st.sampled_from(endings if depth else endings[:1]))
    return "\n".join([*lua, ending[0]]), [*python, ending[1]]


@given(blocks())
def test_a_number_is_given_only_if_every_run_gives_it(path, program):
    lua, python = program
    oracle = {}
    exec("\n ".join(["def run(p, q, n):", "a, b, length = 2.0, 3.0, 1.0", *python, "return length"]), oracle)
    possible = {oracle["run"](*flags) for flags in itertools.product([False, True], [False, True], range(4))}
    path.write_text(wrapped(f'local s, a, t = inst:AddComponent("stretcher"), 2, {{b = 3}}\n{lua}'))
    catalogue = scan_prefabs(path)
    if catalogue.prefabs:
        assert {catalogue.prefabs["rope"].resting_length} == possible
    else:
        assert "FLAG" in lua
        assert "depends on" in catalogue.unreadable["rope"]


def orderly_scan(path):
    catalogue = scan_prefabs(path)
    assert all(text.startswith(f"{path}:") for text in (*catalogue.failures, *catalogue.unreadable.values()))
    assert all(math.isfinite(found.resting_length + found.width_ratio) for found in catalogue.prefabs.values())
    return catalogue


NAMES = st.sampled_from(
    [
        *("s", "inst", "t", "f", "nil", "true", "0", "1.5", "'x'", "'stretcher'", "TUNING.X", "Prefab", "CreateEntity"),
        *("pairs", "ipairs", "unpack", "tostring", "tonumber", "type", "table.insert", "string.format", "math.max"),
        *("math.floor", "inst.components", "s.SetWidthRatio", "inst.AddComponent", "f(t).g()", "t:m().k", "f 'x'.y"),
    ]
)
FORMS = st.sampled_from(
    [
        *(f"{{}} {sign} {{}}" for sign in ("+", "/", "%", "^", "..", "<", "==", "and", "or", "//", "&")),
        *("({})({})", "({})[{}]", "({}):SetRestingLength({})", "({}):Other({})", "({})(t, {})", "#({}) - -({})"),
        "{{{}, k = {}}}",
        "{{[{}] = {}}}",
        "function(...) t[{}] = ... return {}, ... end",
        "(function() for k, v in {} do t[k] = {} end end)()",
        "(function() for i = {}, 3 do f = {} end end)()",
    ]
)
EXPRESSIONS = st.recursive(NAMES, lambda inner: st.builds(str.format, FORMS, inner, inner), max_leaves=12)


@given(EXPRESSIONS, EXPRESSIONS)
def test_any_expression(path, first, second):
    start = 'local s, t = inst:AddComponent("stretcher"), {1, 2}'
    path.write_text(wrapped(f"{start}\nlocal f = {first}\ns:SetRestingLength({second})"))
    assert orderly_scan(path).failures == ()


@given(st.lists(st.tuples(st.integers(0, 220), st.integers(0, 6), st.binary(max_size=4)), min_size=1, max_size=4))
def test_damaged_files(path, edits):
    data = bytearray(wrapped(setup_lines(2, 0.5)).encode())
    for start, size, noise in edits:
        data[start : start + size] = noise
    path.write_bytes(data)
    orderly_scan(path)
