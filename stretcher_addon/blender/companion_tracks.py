"""NLA tracks that play companion actions wherever strips play their leaders."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from bpy.types import Action, AnimData, NlaStrip, NlaTrack

from .animation import strips_of
from .clips import Binding, stashed_action
from .companions import OWN_STRIP, REST_TRACK, is_companion
from .compat import ActionUser, assign_action, slot_name
from .stamps import clip_name, is_baked_user

_OPTIONS = ("use_reverse", "blend_in", "blend_out", "extrapolation", "mute")


class StripPlan(NamedTuple):
    binding: Binding
    start: float
    first: float
    last: float
    """With `first`, the frames of the action that it plays."""
    scale: float = 1.0
    repeat: float = 1.0
    options: tuple[object, ...] = (False, 0.0, 0.0, "HOLD", False)

    @classmethod
    def of(cls, strip: NlaStrip, binding: Binding) -> "StripPlan":
        timing = strip.frame_start, strip.action_frame_start, strip.action_frame_end, strip.scale, strip.repeat
        return cls(binding, *timing, tuple(getattr(strip, name) for name in _OPTIONS))

    def rounded(self) -> object:
        return self.binding, [round(value, 3) for value in self[1:6]], self.options


class TrackPlan(NamedTuple):
    name: str
    mute: bool
    strips: list[StripPlan]

    @classmethod
    def of(cls, track: NlaTrack) -> "TrackPlan":
        strips = [StripPlan.of(strip, (strip.action, slot_name(strip))) for strip in track.strips if strip.action]
        return cls(track.name, track.mute, strips)

    def rounded(self) -> object:
        return self.name, self.mute, [strip.rounded() for strip in self.strips]


def leading_actions(users: Iterable[ActionUser]) -> list[Action]:
    """Return the actions that are neither companions nor bakes."""
    return [user.action for user in users if user.action and not (is_companion(user.action) or is_baked_user(user))]


def wanted_tracks(
    leaders: Sequence[AnimData], companions: Mapping[str, Binding], active: Action | None
) -> list[TrackPlan]:
    """Return the tracks, from the bottom up. `companions` are by their clips' names.

    Each companion lies on a rest track too, which holds its first keys wherever no strip plays. Blender would give its
    channels their defaults there, such as a Resting Length of 1. That track also keeps one that is not played at all.
    """
    mirrors = [
        TrackPlan(track.name, track.mute or not data.use_nla, list(_mirror(data, track, companions)))
        for data in leaders
        for track in data.nla_tracks
        if any(clip_name(action) in companions for action in leading_actions(strips_of(data, [track])))
    ]
    unmuted = {strip.binding for track in mirrors if not track.mute for strip in track.strips}
    kept = {strip.binding for track in mirrors for strip in track.strips}
    rests = [
        TrackPlan(REST_TRACK, binding not in unmuted, [_at_rest(binding, 0.0, 1.0)])
        for _, binding in sorted(companions.items())
        if binding in unmuted or (binding not in kept and binding[0] != active)
    ]
    return rests + mirrors


def _at_rest(binding: Binding, start: float, length: float) -> StripPlan:
    last = float(round(binding[0].frame_range[0] - 1.0))
    return StripPlan(binding, start, last - length, last)


def _mirror(data: AnimData, track: NlaTrack, companions: Mapping[str, Binding]) -> Iterator[StripPlan]:
    """Return a strip for each of a leader's. Where that plays an action with no companion, the tether is at rest."""
    strips = sorted(strips_of(data, [track]), key=lambda strip: strip.frame_start)
    bindings = [companions.get(clip_name(strip.action)) for strip in strips if strip.action]
    for index, (strip, binding) in enumerate(zip(strips, bindings, strict=True)):
        if binding is None or strip.action is None:
            rest = _at_rest(next(filter(None, bindings)), strip.frame_start, strip.frame_end - strip.frame_start)
            yield rest._replace(options=StripPlan.of(strip, rest.binding).options)
            continue
        own = StripPlan.of(strip, binding)
        (first, last), (earliest, latest) = strip.action.frame_range[:], binding[0].frame_range[:]
        if strip.repeat == 1.0 and not strip.use_reverse and not stashed_action(track):
            # A catch may begin before its leader's first key, or end after its last.
            if index == 0 and earliest < own.first <= first:
                own = own._replace(start=own.start - (own.first - earliest) * own.scale, first=earliest)
            if latest > own.last >= last:
                limits = [own.last + (after.frame_start - strip.frame_end) / own.scale for after in strips[index + 1 :]]
                own = own._replace(last=min([latest, *limits]))
        yield own


def replace_tracks(data: AnimData, old: Collection[NlaTrack], wanted: Sequence[TrackPlan]) -> bool:
    """Return whether anything had to change."""
    if [TrackPlan.of(track).rounded() for track in old] == [track.rounded() for track in wanted]:
        return False
    for track in old:
        data.nla_tracks.remove(track)
    for name, mute, strips in wanted:
        track = data.nla_tracks.new()
        for strip in strips:
            _add_strip(track, strip)
        track.name, track.mute, track.lock, track.select = name, mute, True, False
    return True


def _add_strip(track: NlaTrack, wanted: StripPlan) -> None:
    """Strips are added in order of time, each beyond the last, and then moved back into place."""
    strip = track.strips.new(
        OWN_STRIP, int(max([wanted.start, *(other.frame_end for other in track.strips)])) + 2, wanted.binding[0]
    )
    assign_action(strip, *wanted.binding)
    strip.name, strip.use_sync_length, strip.select = OWN_STRIP, False, False
    for _ in range(2):  # Each end limits the other.
        strip.action_frame_start, strip.action_frame_end = wanted.first, wanted.last
    strip.scale, strip.repeat, strip.frame_start_ui = wanted.scale, wanted.repeat, wanted.start
    for name, value in zip(_OPTIONS, wanted.options, strict=True):
        setattr(strip, name, value)
