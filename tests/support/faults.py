"""For each rule, a scene that breaks it and one that nearly does. Each builder takes `bad` and a folder."""

import bpy

import stretcher
from support.scenes import armature, band, empty, key, mover, select, strip

CONFIG = 'prefabs = "prefabs.lua"\nmax-stretch = 8\n'
LUA = """
local function arm(length)
    return function()
        local inst = CreateEntity()
        inst:AddComponent("stretcher")
        inst.components.stretcher:SetRestingLength(length)
        inst.components.stretcher:SetWidthRatio(.5)
        return inst
    end
end
return Prefab("common/two", arm(2)), Prefab("three", arm(3)), Prefab("tuned", arm(TUNING.ARM))
"""


def write_project(folder):
    (folder / "stretcher.toml").write_text(CONFIG)
    (folder / "prefabs.lua").write_text(LUA)


def reaching(point, **settings):
    return band(mover(keys={1: (3, 0, 0), 21: point}), **settings)


def missing_library(bad, folder):
    library = folder / f"{'gone' if bad else 'kept'}.library"
    source = empty("Linked", (3, 0, 0))
    bpy.data.libraries.write(str(library), {source})
    bpy.data.objects.remove(source)
    with bpy.data.libraries.load(str(library), link=True) as (_, wanted):
        wanted.objects = ["Linked"]
    bpy.context.scene.collection.objects.link(wanted.objects[0])
    band(wanted.objects[0])
    if bad:
        library.unlink()


def blocked_script(bad, _):
    target = empty("Target", (3, 0, 0))
    target.driver_add("location", 1).driver.expression = "__import__('math').sin(frame)" if bad else "frame / 9"
    band(target)


def stretched_links(bad, _):
    stretcher.add_rope(
        empty("Anchor"), mover(keys={1: (2, 0, 0), 21: (4 if bad else 2.9, 0, 0)}), length=3, repeat=True
    )


def stale_simulation(bad, _):
    rope = stretcher.add_rope(empty("Anchor"), empty("Target", (2, 0, 0)), segments=4)
    stretcher.simulate(frames=(1, 3))
    rope.stretcher.target.location.y = 0.01 * bad


def missing_bone(bad, _):
    band(armature(), location=(-2, 0, 0)).stretcher.subtarget = "Leg" if bad else "Arm"


def dependency_cycle(bad, _):
    owner = band(empty("Target", (3, 0, 0)))
    if bad:
        owner.stretcher.target.parent = owner
    else:
        owner.stretcher.target.constraints.new("COPY_LOCATION").target = owner
        owner.stretcher.target.constraints[0].use_offset = True


def cannot_drive(bad, _):
    band(mover()).keyframe_insert("delta_scale" if bad else "delta_location")


def bad_setting(bad, _):
    owner = band(mover(), influence=0.5)
    key(owner.stretcher, "resting_length", {1: 2, 9: -1 if bad else 1}, "CONSTANT")


def shear(bad, _):
    parent = empty("Parent")
    parent.scale = (2, 3 if bad else 2, 2)
    reaching((3, 3, 0), parent=parent, scale_with_parent=True)


def keyed_sleep(bad, _):
    key(reaching((4, 1, 0)).stretcher, "mute", {3: True, 5: False} if bad else {1: False, 5: True})


def stale_bake(bad, _):
    owner = reaching((4, 1, 0))
    stretcher.bake()
    key(owner.stretcher.target, "location" if bad else "scale", {21: (4, 1.5, 1)})


def stale_rig(bad, _):
    owner = reaching((4, 1, 0))
    stretcher.convert_to_rig()
    next(item for item in owner.constraints if item.type == "DAMPED_TRACK").influence = 0.5 if bad else 1


def stretched_twice(bad, _):
    select(owner := empty("Owner"))
    stretcher.add(owner, mover(keys={1: (3, 0, 0), 21: (5, 1, 0)}), resting_length=2)
    channels = {"LOCATION", "ROTATION", "SCALE"} if bad else {"LOCATION"}
    bpy.ops.nla.bake(frame_start=1, frame_end=48, visual_keying=True, bake_types={"OBJECT"}, channel_types=channels)


FAULTS = {
    "missing-library": missing_library,
    "blocked-script": blocked_script,
    "no-target": lambda bad, _: stretcher.add(strip(), None if bad else mover(), resting_length=2),
    "missing-bone": missing_bone,
    "dependency-cycle": dependency_cycle,
    "cannot-drive": cannot_drive,
    "bad-setting": bad_setting,
    "collapsed-width": lambda bad, _: reaching((8.2 if bad else 6.9, 0, 0), width_ratio=-0.4),
    "zero-length": lambda bad, _: reaching((0 if bad else 0.05, 0, 0)),
    "stretch-limit": lambda bad, _: reaching((16.5 if bad else 15.9, 0, 0)),
    "stretched-links": stretched_links,
    "tip-misses-target": lambda bad, _: reaching((4, 1, 0), resting_length=2.2 if bad else 2.01),
    "sudden-flip": lambda bad, _: band(mover(keys={8: (3, 0, 0), 9: (-0.3 if bad else 0.3, 3, 0)})),
    "shear": shear,
    "off-ground": lambda bad, _: reaching((4, 0, 1 if bad else 0.1), facing="GROUND"),
    "keyed-sleep": keyed_sleep,
    "stale-bake": stale_bake,
    "stale-simulation": stale_simulation,
    "stale-rig": stale_rig,
    "stretched-twice": stretched_twice,
    "unreadable-prefab": lambda bad, _: band(mover(), prefab="tuned" if bad else "two"),
    "missing-prefab": lambda bad, _: band(mover(), prefab="four" if bad else "two"),
    "prefab-mismatch": lambda bad, _: band(mover(), prefab="three" if bad else "two"),
}


def write_file(path, rule, bad):
    """Write one file. `unreadable-file` is a healthy one, cut short."""
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    stretcher.register()
    bpy.context.scene.frame_end = 48
    FAULTS["no-target" if rule == "unreadable-file" else rule](bad and rule != "unreadable-file", path.parent)
    bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True, compress=len(path.name) % 2 == 0)
    if bad and rule == "unreadable-file":
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def write_library(folder, count):
    """Write a project in which every other file is at fault. Return the rules that each file breaks."""
    write_project(folder)
    rules, planted = [*FAULTS, "unreadable-file"], {}
    for index in range(count):
        rule, bad = rules[index // 2 % len(rules)], index % 2 == 0
        path = folder / f"{index:04}-{rule}.blend"
        write_file(path, rule, bad)
        planted[path.name] = [rule] if bad else []
    return planted


def blamed(report):
    """Return the errors and warnings in a JSON report, by file name."""
    return {
        file["path"].rpartition("/")[2]: [item["rule"] for item in file["findings"] if item["severity"] != "info"]
        for file in report["files"]
    }
