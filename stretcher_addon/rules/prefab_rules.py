"""Rules on stretchers that are tied to a Lua prefab. They apply only where a prefab path is given."""

import numpy as np

from .facts import Facts, Hit
from .rule import rule


def _doubt(facts: Facts) -> str:
    """Explain why the prefab's values are unknown. A script that could not be read may be the one that defines it."""
    catalogue = facts.catalogue
    if catalogue is None or not facts.prefab or facts.prefab in catalogue.prefabs:
        return ""
    return catalogue.unreadable.get(facts.prefab) or next(iter(catalogue.failures), "")


@rule(
    "unreadable-prefab",
    "error",
    what="The tied prefab's values cannot be worked out from its script.",
    why="Scripts are read, never run, and a value is never guessed.",
    cure="Give the value as a number or a local constant in that script.",
)
def unreadable_prefab(facts: Facts) -> Hit | None:
    doubt = _doubt(facts)
    return Hit(f'Prefab "{facts.prefab}" cannot be read: {doubt}') if doubt else None


@rule(
    "missing-prefab",
    "error",
    what="No script defines the tied prefab with a stretcher.",
    why="There is nothing to hold the numbers against.",
    cure="Correct the Prefab name or the prefab path.",
)
def missing_prefab(facts: Facts) -> Hit | None:
    if facts.catalogue is None or not facts.prefab or facts.prefab in facts.catalogue.prefabs or _doubt(facts):
        return None
    return Hit(f'No script defines a prefab "{facts.prefab}" with a stretcher.')


@rule(
    "prefab-mismatch",
    "error",
    what="Resting Length or Width Ratio differs from that of the tied prefab.",
    why="The game will not show what the animator saw.",
    cure="Import the prefab again, or put the lines from Copy as Lua into its script.",
)
def prefab_mismatch(facts: Facts) -> Hit | None:
    prefab = facts.catalogue.prefabs.get(facts.prefab) if facts.catalogue else None
    if prefab is None:
        return None
    drifted = []
    for setting, label in (("resting_length", "Resting Length"), ("width_ratio", "Width Ratio")):
        ours, theirs = facts.samples.inputs.number(setting), getattr(prefab, setting)
        row = int(np.argmax(np.abs(ours - theirs)))
        if not np.isclose(ours[row], theirs, rtol=1e-6, atol=1e-7):
            drifted.append((f"{label} is {ours[row]:.7g} here and {theirs:.7g}", facts.samples.times[row], ours[row]))
    if not drifted:
        return None
    words = ", and ".join(f"{text} there" for text, _, _ in drifted)
    return Hit(
        f'It differs from "{prefab.name}" ({prefab.path}:{prefab.line}): {words}.', *drifted[0][1:], fix="PREFAB"
    )
