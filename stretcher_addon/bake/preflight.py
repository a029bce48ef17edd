"""What bake, export and verify check before they start, and what they warn of."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from bpy.types import Scene

from ..blender.animation import fixed_actions
from ..blender.clips import Take
from ..blender.movables import Movable
from ..blender.playing import playing
from ..core.results import check_size
from ..core.samples import Samples
from ..core.steps import Steps, as_part
from ..core.timing import grid
from ..graph.scene_problems import check_libraries
from ..kinds.lookup import posed_by
from ..model.shape import tip_reach
from ..motion.sampler import Sampler
from ..rules.config import Policy
from ..rules.facts import Facts
from ..rules.setup_rules import bad_setting, stretched_twice


def check_joints(scene: Scene, takes: Iterable[Take], owners: Iterable[Movable]) -> None:
    frames = max((take.last - take.first + 1 for take in takes), default=0)
    check_size(scene.name, frames, sum(len(posed_by(owner)) for owner in owners))


def check_job(scene: Scene, takes: Iterable[Take], owners: Iterable[Movable]) -> None:
    check_libraries(scene)
    check_joints(scene, takes, owners)


def whole_frames(sampler: Sampler, owners: Sequence[Movable]) -> Steps[dict[Movable, Samples]]:
    return sampler.samples(dict.fromkeys(owners, grid(sampler.take.first, sampler.take.last)))


def pose_warnings(sampler: Sampler, samples: Mapping[Movable, Samples]) -> dict[tuple[Movable, str], str]:
    """Say, by owner and rule, which stretchers are wrong in a way that keys would faithfully copy."""
    found = {}
    for owner, own in samples.items():
        reach = tip_reach(owner, int(own.inputs.axis[0]))
        facts = Facts("LIVE", Policy(), own, np.empty(0), sampler.problems.get(owner), reach)
        for rule in (bad_setting, stretched_twice):
            with np.errstate(all="ignore"):
                hit = rule.check(facts)
            if hit:
                where = f'in "{sampler.take.clip}" ' if sampler.take.clip else ""
                found[owner, rule.name] = (
                    f"{owner.label} {where}on frame {hit.frame:g}: {hit.message} {hit.cure or rule.cure}"
                )
    return found


def warnings_over(scene: Scene, takes: Sequence[Take], owners: Sequence[Movable]) -> Steps[list[str]]:
    """Do `pose_warnings` for each take, and return each once."""
    found: dict[tuple[Movable, str], str] = {}
    with fixed_actions():
        for number, take in enumerate(takes if owners else ()):
            with playing(scene, take.clip), Sampler(scene, take, owners) as sampler:
                for group in sampler.groups(owners):
                    samples = yield from as_part(whole_frames(sampler, group), number, len(takes))
                    found = pose_warnings(sampler, samples) | found
    return list(found.values())
