"""The warnings of export and verify: what a file leaves out, and what could not be checked."""

from collections.abc import Collection, Iterable, Sequence

from bpy.types import FCurve, Object, Scene

from ..bake.edits import edited_bakes
from ..bake.record import record_of
from ..bake.staleness import stale_bakes
from ..blender.animation import all_curves
from ..blender.clips import Take, action_bindings, clip_of, found_takes, stashed_action
from ..blender.compat import animation_of
from ..blender.movables import Movable
from ..core.results import Options
from ..core.steps import Steps
from ..graph.describe import lacks_target
from ..graph.scene_problems import stray_parts
from ..simulate.staleness import simulation_warnings
from .subjects import Tether

_MOST_NAMED = 12


def listed(labels: Iterable[str]) -> str:
    names = list(dict.fromkeys(labels))
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more


def owner_warnings(scene: Scene, owners: Sequence[Movable], takes: Sequence[Take]) -> Steps[list[str]]:
    """Call this before bakes are made live."""
    warnings = list(map(str, stray_parts(scene)))
    if not owners:
        warnings.append(f'Scene "{scene.name}" has no stretcher to check, so no motion was verified.')
    warnings += [f"{owner.label} has no target, so it holds one pose." for owner in owners if lacks_target(owner)]
    warnings += yield from simulation_warnings(scene, owners, takes)
    for owner, drift in (yield from stale_bakes(scene, owners)).items():
        stands = "It holds your edits, so files are made and measured from it as it is."
        live = "Files are made and measured from the live stretcher, so bake it again."
        warnings.append(f"The bake of {owner.label} is stale. {stands if drift.edited else live}")
    for owner in edited_bakes(owners):
        baked = found_takes(scene, record_of(owner).options)
        if uncovered := [take for take in takes if not any(_covers(own, take) for own in baked)]:
            what = listed(
                f'"{take.clip}"' if take.clip else f"frames {take.first} to {take.last}" for take in uncovered
            )
            warnings.append(
                f"The bake of {owner.label} holds your edits, so it is taken as it is. It was not made for {what}."
            )
    return warnings


def _covers(baked: Take, take: Take) -> bool:
    if baked.clip and not take.clip:
        return True
    return baked.clip == take.clip and baked.first <= take.first and take.last <= baked.last


def visibility_curves(obj: Object) -> list[FCurve]:
    return [
        curve for curve in all_curves(obj) if curve.data_path in ("hide_viewport", "hide_render") and not curve.mute
    ]


def tether_warnings(tethers: Iterable[Tether]) -> list[str]:
    """Call this while a take plays."""
    objects = {item.placement.movable.object: None for one in tethers for item in one.subjects if item.role != "target"}
    objects |= {mesh.object: None for one in tethers for mesh in one.meshes}
    keyed = [
        f'"{obj.name}" has visibility keys, which are neither exported nor verified. Show and hide it in the engine.'
        for obj in objects
        if visibility_curves(obj)
    ]
    return keyed + [
        f'The instances that "{obj.name}" scatters were not verified. Make them real to have them checked.'
        for obj in objects
        if obj.instance_type in {"VERTS", "FACES"} or obj.particle_systems
    ]


def left_out_actions(scene: Scene, options: Options, exported: Collection[Object]) -> list[str]:
    """Name the actions that Blender's own glTF exporter would write, and that none of the takes plays."""
    if options.clips == "actions" or options.only:
        return []
    blocks = {*exported, *(getattr(obj.data, "shape_keys", None) for obj in exported)}
    players = {name: found for name, found in action_bindings(scene).items() if not blocks.isdisjoint(found)}
    clips = {take.clip for take in found_takes(scene, options)}
    played = set()
    for data in filter(None, map(animation_of, {block for found in players.values() for block in found})):
        solo = any(track.is_solo for track in data.nla_tracks)
        if not (options.clips or solo):
            played.add(data.action)
        for track in data.nla_tracks:
            unmuted = data.use_nla and not stashed_action(track) and (track.is_solo if solo else not track.mute)
            if clip_of(track) in clips if options.clips else unmuted:
                played |= {strip.action for strip in track.strips}
    names = [f'"{name}"' for name in sorted(players.keys() - {action.name for action in played if action})]
    cure = 'To make a clip of each action, export glTF or FBX with Actions (clips="actions", or --actions).'
    return [f"These actions were left out of the file: {', '.join(names)}. {cure}"] if names else []
