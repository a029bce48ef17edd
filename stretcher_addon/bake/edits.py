"""Finding what the artist has done by hand to a bake: to its keys, or on top of them."""

from collections.abc import Iterable

from bpy.types import AnimData, FCurve

from ..blender.animation import playing_tracks, strips_of
from ..blender.clips import clip_of
from ..blender.compat import ActionUser, slot_name
from ..blender.lookup_cache import lookup_cache
from ..blender.movables import Movable
from ..blender.rollback import Rollback
from ..blender.slot_curves import SlotCurves
from ..kinds.lookup import kind_of, posed_by
from ..model.state import is_baked
from .clearing import edit_warnings
from .finding import Site, sites_of
from .record import NO_DELTAS, record_of
from .workspace import Workspace

_PLAYED = ("rotation_quaternion", "scale", *NO_DELTAS)


def hand_edits(owners: Iterable[Movable]) -> list[str]:
    """Return a warning for each owner whose baked keys have been edited, since clearing the bake would lose that."""
    space = Workspace(Rollback())
    return [text for owner in filter(is_baked, owners) for text in edit_warnings(owner, sites_of(owner, space))]


@lookup_cache()
def edited_bakes(owners: Iterable[Movable]) -> dict[Movable, list[FCurve]]:
    """Map each owner whose bake has been edited to the curves and drivers that play over it. Nothing is changed."""
    space, found = Workspace(Rollback()), {}
    for owner in filter(is_baked, owners):
        sites, data = sites_of(owner, space), owner.object.animation_data
        if record_of(owner).options.clips != "actions":
            sites = [site for site in sites if site.curves in space.played_by(owner.object)]
        sites = [site for site in sites if site.baked()]
        overlays = _overlays(owner, data, sites, space) if data and sites else []
        if overlays or any(site.is_edited() for site in sites) or (sites and _has_deltas(owner)):
            found[owner] = overlays
    return found


def _has_deltas(owner: Movable) -> bool:
    return (
        not owner.bone
        and kind_of(owner).poses_owner
        and any(getattr(owner.object, name)[:] != value for name, value in NO_DELTAS.items())
    )


def _overlays(owner: Movable, data: AnimData, sites: list[Site], space: Workspace) -> list[FCurve]:
    names, posed = _PLAYED if kind_of(owner).poses_owner else ("location", *_PLAYED), posed_by(owner)
    baked, paths = (
        {curve for site in sites for curve in site.baked().values()},
        {item.path(name) for item in posed for name in names},
    )
    layers = _layers_above(data, {site.curves for site in sites}, space, by_clip=bool(record_of(owner).options.clips))
    curves = [curve for layer in layers for item in posed for curve in layer.named(item.bone, names)]
    curves += [driver for driver in data.drivers if driver.data_path in paths]
    return [curve for curve in curves if curve not in baked and not curve.mute]


def _layers_above(data: AnimData, baked: set[SlotCurves], space: Workspace, *, by_clip: bool) -> set[SlotCurves]:
    """Return the actions that play together with a baked one, and not under it."""

    def curves(user: ActionUser) -> SlotCurves | None:
        return space.curves(user.action, slot_name(user)) if user.action else None

    below: set[str] = set()
    above: list[ActionUser] = [data] if curves(data) in baked else []
    for track in data.nla_tracks if by_clip else playing_tracks(data):
        strips, clip = (
            [strip for strip in strips_of(data, [track]) if not strip.mute],
            clip_of(track) if by_clip else "",
        )
        above += strips if clip in below else []
        if any(curves(strip) in baked for strip in strips):
            below.add(clip)
            above += [] if track.mute else [data]
    return {found for user in above if (found := curves(user))}
