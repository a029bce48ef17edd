"""What the reader makes of prefab scripts."""

import pytest

from stretcher.stretcher_addon.core.errors import StretcherError
from stretcher.stretcher_addon.lua.prefabs import Prefab, read_prefabs, scan_prefabs


def rope(body, before=""):
    """A script with `before` on line 1 and `body` from line 5."""
    return (
        f"{before}\n"
        "local function fn()\n"
        "local inst = CreateEntity()\n"
        'local s = inst:AddComponent("stretcher")\n'
        f"{body}\n"
        "return inst\n"
        "end\n"
        'return Prefab("rope", fn)\n'
    )


@pytest.fixture
def script(tmp_path):
    def write(text):
        path = tmp_path / "rope.lua"
        path.write_text(text, encoding="utf-8")
        return path

    return write


def numbers(prefabs):
    return {name: (prefab.resting_length, prefab.width_ratio) for name, prefab in prefabs.items()}


def test_a_script_with_several_prefabs(script):
    path = script("""\
local assets = { Asset("ANIM", "anim/kite.zip") }
local brain = require "brains/kitebrain"

local function Launch(inst)
    inst.line = SpawnPrefab("kite_line")
    inst.line.components.stretcher:SetStretchTarget(inst)
    inst.line.components.stretcher:SetRestingLength(99)
end

local function kite()
    local inst = CreateEntity()
    MakeFlyingPhysics(inst, TUNING.KITE_MASS)
    inst:AddComponent("inspectable")
    inst:ListenForEvent("windy", Launch)
    Launch(inst)
    return inst
end

local function line()
    local inst = CreateEntity()
    inst.entity:AddTransform()
    if not TheNet:IsDedicated() then inst.glow = MakeGlow(inst) end
    if not TheWorld.ismastersim then
        return inst
    end
    inst:AddComponent("stretcher")
    inst.components.stretcher:SetRestingLength(6.25)
    inst.components.stretcher:SetWidthRatio(.15)
    return inst
end

return Prefab("common/kite", kite, assets),
    Prefab("common/fx/kite_line", line, assets),
    Prefab("kite_tail", function() local e = CreateEntity(); e:AddComponent "stretcher"; return e end),
    MakePlacer("kite_placer", "kite", "kite", "idle")
""")
    assert read_prefabs(str(path)) == {
        "kite_line": Prefab("kite_line", 6.25, 0.15, str(path), 33),
        "kite_tail": Prefab("kite_tail", 1, 1, str(path), 34),
    }


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        (".35", 0.35),
        ("5.", 5),
        ("010", 10),
        ("0x1F", 31),
        ("0x1p2", 4),
        ("25e-1", 2.5),
        ("1E+2", 100),
        ("-.5", -0.5),
        ("- -2", 2),
        ("1 + 2 * 3", 7),
        ("(1 + 2) * 3", 9),
        ("7 / 2", 3.5),
        ("8 - 2 - 1", 5),
        ("-2 ^ 2", -4),
        ("2 ^ 3 ^ 2", 512),
        ("-1 % 3", 2),
        ('"2" * 3', 6),
        ('tonumber(1 .. "." .. 5)', 1.5),
        ("math.max(1, math.sqrt(16), math.floor(2.9))", 4),
        ("K * 2", 6),
        ("T.arm.length", 4.5),
        ('T["a" .. "rm"].length', 4.5),
        ("T[2]", 8),
        ("#T", 2),
        ("T.absent or 9", 9),
        ("K > 2 and 10 or 20", 10),
        ("0 and 3", 3),
        ("true == 1 and 1 or 2", 2),
        ('type(K) == "number" and 1 or 2', 1),
        ("TUNING.MINE", 12),
        ("GLOBAL.TUNING.MINE", 12),
        ("Twice(K)", 6),
        ("({get = function() return {twice = Twice} end}):get().twice(K)", 6),
    ],
)
def test_expressions(script, expression, expected):
    before = "local K = 3; local T = {7, 8, arm = {length = 4.5}}; TUNING.MINE = 12; function Twice(x) return 2 * x end"
    path = script(rope(f"s:SetWidthRatio({expression})", before))
    assert numbers(read_prefabs(path)) == {"rope": (1, expected)}


@pytest.mark.parametrize(
    ("before", "body", "expected"),
    [
        ("", "inst.components.stretcher.restinglength = 2", 2),
        ("", 'local c = inst.components["stretcher"]; c:SetRestingLength(2)', 2),
        ("", "s.SetRestingLength(s, 2)", 2),
        ("", "s:SetRestingLength(5) s:SetRestingLength(2)", 2),
        ("", "s:SetRestingLength(TUNING.X) s:SetRestingLength(2)", 2),
        ("", "s:SetRestingLength(4) s:SetRestingLength(s.restinglength / 2)", 2),
        ("", 's:SetRestingLength(4) inst:AddComponent("stretcher")', 1),
        ("local L = 5", "local L = 2; do local L = 7 end s:SetRestingLength(L)", 2),
        ("local L = 5; L = 2", "s:SetRestingLength(L)", 2),
        ("local L = 2; local function get() return L end; local L = 5", "s:SetRestingLength(get())", 2),
        ("", "local a, b = 5, 2; a, b = b, a; s:SetRestingLength(a)", 2),
        ("", "local L = 2; s:SetRestingLength(L); L = 5", 2),
        ("local function Up(e, l) e.components.stretcher:SetRestingLength(l or 2) end", "Up(inst)", 2),
        ("local function Up(c, ...) c:SetRestingLength(...) end", "Up(s, 2, 5)", 2),
        ("local M = {k = 2}; function M:Up(c) c:SetRestingLength(self.k) end", "M:Up(s)", 2),
        ("local function f(n) if n < 2 then return 1 end return n * f(n - 1) end", "s:SetRestingLength(f(4))", 24),
        ("", "s:SetRestingLength(2) -- s:SetRestingLength(5)\n--[==[ ]]\ns:SetRestingLength(6) ]==]", 2),
        ("", "s:SetRestingLength(2) print('s:SetRestingLength(5)', [[\ns:SetRestingLength(6) --]])", 2),
        ("", 'local t = "-- \\" \\% [[" s:SetRestingLength(2)', 2),
        ("", "---[[\ns:SetRestingLength(2)\n--]]", 2),
        ("", 'SpawnPrefab("other").components.stretcher:SetRestingLength(5)', 1),
        ("", 'local e = CreateEntity(); e:AddComponent("stretcher"):SetRestingLength(TUNING.X)', 1),
        ("", "inst.components.spring:SetRestingLength(5)", 1),
        ("", "s:SetRestingLength(2) inst:DoTaskInTime(1, function() s:SetRestingLength(5) end)", 2),
        ("", "local function unused() s:SetRestingLength(5) end", 1),
        ("", "if false then s:SetRestingLength(5) elseif inst then s:SetRestingLength(2) else error() end", 2),
        ("", "if TheWorld.ismastersim then s:SetRestingLength(2) end", 2),
        ("", "if TUNING.HARD then s:SetRestingLength(2) else s:SetRestingLength(2) end", 2),
        ("", "if TUNING.HARD then s:SetRestingLength(5) end s:SetRestingLength(2)", 2),
        ("", "s:SetRestingLength(2) if TUNING.HARD then return inst end inst:AddTag('soft')", 2),
        ("", "local L = 0; for i = 1, 4 do L = L + i end s:SetRestingLength(L)", 10),
        ("", "local L = 0; for i = 9, 1, -2 do L = i; if i < 6 then break end end s:SetRestingLength(L)", 5),
        ("", "local L = 1; while L < 5 do L = L * 2 end s:SetRestingLength(L)", 8),
        ("", "local L = 0; repeat local n = L + 1; L = n until n > 2 s:SetRestingLength(L)", 3),
        ("", "local L = 0; for _, v in pairs({a = 1, b = 2}) do L = L + v end s:SetRestingLength(L)", 3),
        ("", "s:SetRestingLength(2) for _, p in ipairs(AllPlayers) do p:PushEvent('rope') end", 2),
        ("", "s:SetRestingLength(2) while true do if math.random() < .5 then return inst end end", 2),
        ("local function up(e) if e.parent then up(e.parent) end end", "up(inst) s:SetRestingLength(2)", 2),
        ("", "s:SetRestingLength(2) s:SetStretchTarget(ThePlayer) inst:StartUpdatingComponent(s)", 2),
        ("", "inst:StartThread(function() while true do Sleep(1) end end) s:SetRestingLength(2)", 2),
    ],
)
def test_statements(script, before, body, expected):
    assert numbers(read_prefabs(script(rope(body, before)))) == {"rope": (expected, 1)}


@pytest.mark.parametrize(
    ("before", "body", "cause"),
    [
        ("", "s:SetRestingLength(TUNING.ROPE * 2)", "TUNING.ROPE"),
        ("local L = TUNING.ROPE", "s.restinglength = L", "TUNING.ROPE"),
        ("", "s:SetWidthRatio(TUNING.ROPE or 2)", "width ratio that depends on TUNING.ROPE"),
        ("", "s:SetRestingLength(1 + math.random())", "math.random"),
        ("", "s:SetRestingLength(1 / 0)", "division by zero"),
        ("", "s:SetRestingLength(1 % 0)", "division by zero"),
        ("", "s:SetRestingLength((-8) ^ .5)", "no finite result"),
        ("", "s:SetRestingLength(1e999)", "too large"),
        ("", "s:SetRestingLength()", "not a number"),
        ("", "s:SetRestingLength('long')", "not a number"),
        ("", "s:SetRestingLength(LATE) local LATE = 2", "LATE"),
        ("", "local x, y = inst:GetSize() s:SetRestingLength(y or 2)", "line 5"),
        ("", "if TUNING.HARD then s:SetRestingLength(2) end", "condition on line 5"),
        ("", "if TUNING.HARD then return inst end s:SetRestingLength(2)", "condition on line 5"),
        ("local L = 2; if HARD then L = 3 end", "s:SetRestingLength(L)", "condition on line 1"),
        ("", "local _ = inst:IsBig() and s:SetRestingLength(2)", "condition"),
        ("", "for i = 1, TUNING.N do s:SetRestingLength(2) end", "loop"),
        ("", "local a, b = 1, 1 while More() do a = b; b = 2 end s:SetRestingLength(a)", "loop"),
        ("", "for i = 1, 2 do if HARD then break end return inst end s:SetRestingLength(2)", "condition"),
        ("", "for _, v in pairs({a = 2, b = 3}) do s:SetRestingLength(v) end", "loop"),
        ("local T = {2, 3}", "s:SetRestingLength(T[math.random(2)])", "math.random"),
        ("local T = {a = 2}; T[KEY] = 3", "s:SetRestingLength(T.a)", "unknown key"),
        ("local T = {a = 2}; Tune(T)", "s:SetRestingLength(T.a)", "Tune"),
        ("local n = 0", "n = n + 1; s:SetRestingLength(n)", "while the game runs"),
        ("local L = 2", "s:SetRestingLength(L) inst.OnLoad = function() L = 3 end", "while the game runs"),
        ("", "s:SetRestingLength(2) Tune(s)", "Tune"),
        ("", "s:SetRestingLength(2) pcall(function() s:SetRestingLength(3) end)", "pcall"),
        ("", "local f = HARD and function() s:SetRestingLength(2) end or print; f()", "condition"),
        ("", "inst:DoTaskInTime(0, function(e) e.components.stretcher:SetRestingLength(2) end)", "callback"),
        ("", "s.SetRestingLength(2)", "colon"),
        ("", "FindStretcher(inst):SetRestingLength(2)", "FindStretcher"),
        ("", "goto done ::done::", "Lua 5.1"),
    ],
)
def test_what_cannot_be_known_is_reported_with_its_line(script, before, body, cause):
    path = script(rope(body, before))
    with pytest.raises(StretcherError) as raised:
        read_prefabs(path)
    assert str(raised.value).startswith(f"{path}:5: prefab 'rope' ")
    assert cause in str(raised.value)


FACTORY = """\
local function MakeArm(name, length, ratio)
    local function fn()
        local inst = CreateEntity()
        if length ~= nil then
            inst:AddComponent("stretcher")
            inst.components.stretcher:SetRestingLength(length)
            if ratio then inst.components.stretcher:SetWidthRatio(ratio) end
        end
        return inst
    end
    return Prefab("common/" .. name .. "_arm", fn)
end
"""


@pytest.mark.parametrize(
    "ending",
    [
        'return MakeArm("a", 2.5), MakeArm("b", 4, .5), MakeArm("c")',
        'local all = {} for _, d in ipairs({{"a", 2.5}, {"b", 4, .5}}) do table.insert(all, MakeArm(unpack(d))) end\n'
        "return unpack(all)",
        "local all = {} for k, d in pairs({A = {l = 2.5}, B = {l = 4, r = .5}}) do\n"
        'all[#all + 1] = MakeArm(string.format("%s", k:lower()), d.l, d.r) end return unpack(all)',
        'local all = {MakeArm("a", 2.5)} if EXTRA then table.insert(all, MakeArm("b", 4, .5)) end return unpack(all)',
    ],
)
def test_factories(script, ending):
    assert numbers(read_prefabs(script(FACTORY + ending))) == {"a_arm": (2.5, 1), "b_arm": (4, 0.5)}


def test_bad_prefabs_do_not_hide_good_ones(script):
    path = script(
        FACTORY + 'return MakeArm("a", 2, 0 / 0), MakeArm("b", 3), MakeArm(NAME, 4), MakeArm(OTHER),\n'
        'Prefab("spin", function() while true do end end), MakeArm("c", 5), Prefab("lost", Missing)'
    )
    catalogue = scan_prefabs(path)
    assert numbers(catalogue.prefabs) == {"b_arm": (3, 1), "c_arm": (5, 1)}
    assert {name: text.split(": ")[0] for name, text in catalogue.unreadable.items()} == {
        "a_arm": f"{path}:7",
        "spin": f"{path}:14",
        "lost": f"{path}:14",
    }
    (failure,) = catalogue.failures
    assert failure.startswith(f"{path}:11: ")
    assert "NAME" in failure


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ('if HARD then inst:AddComponent("stretcher") end', "stretcher or not"),
        ('inst:DoTaskInTime(0, function() inst:AddComponent("stretcher") end)', "callback"),
        ("inst.components.stretcher:SetRestingLength(2)", "has not added"),
        ('inst:AddComponent("stretcher") inst = Decorate(inst)', "return inst"),
    ],
)
def test_a_stretcher_that_may_not_be_there(script, body, cause):
    path = script(f'return Prefab("rope", function() local inst = CreateEntity()\n{body}\nreturn inst end)')
    message = scan_prefabs(path).unreadable["rope"]
    assert message.startswith(f"{path}:2: ")
    assert cause in message


def test_a_removed_stretcher_is_left_out(script):
    assert read_prefabs(script(rope('inst:RemoveComponent("stretcher")'))) == {}


def test_an_entity_from_another_script(script):
    text = rope("s:SetRestingLength(2)").replace("CreateEntity()", 'require("base").make()')
    assert numbers(read_prefabs(script(text))) == {"rope": (2, 1)}
    inherited = text.replace('inst:AddComponent("stretcher")', "inst.components.stretcher")
    assert "width ratio" in scan_prefabs(script(inherited)).unreadable["rope"]


@pytest.mark.parametrize(
    "text",
    [
        '\nreturn MakeCharacter("walter", function(inst) inst:AddComponent("stretcher") end)',
        '\nreturn function(name) return Prefab(name, function() CreateEntity():AddComponent("stretcher") end) end',
    ],
)
def test_prefabs_that_another_script_names(script, text):
    path = script(text)
    (failure,) = scan_prefabs(path).failures
    assert failure.startswith(f"{path}:2: ")


@pytest.mark.parametrize(
    "text",
    [
        'return Class(function(self, inst) inst:AddComponent("stretcher") end)',
        'AddPlayerPostInit(function(inst) inst:AddComponent("stretcher") end)',
        "local M = {} function M.Aim(e, at) e.components.stretcher:SetStretchTarget(at) end return M",
    ],
)
def test_scripts_that_use_the_component_but_define_no_prefab(script, text):
    assert read_prefabs(script(text)) == {}


def test_a_patch_that_changes_a_prefab_is_not_overlooked(script):
    patch = 'AddPrefabPostInit("rope", function(inst) inst.components.stretcher:SetRestingLength(3) end)'
    catalogue = scan_prefabs(script(rope("s:SetRestingLength(2)", patch)))
    assert (catalogue.prefabs, list(catalogue.unreadable)) == ({}, ["rope"])
