"""All the rules, how they become findings, and their reference."""

import math
from collections.abc import Iterator

import numpy as np

from ..core.findings import SEVERITIES, Finding
from . import motion_rules, prefab_rules, setup_rules
from .config import Policy
from .facts import Facts, Hit
from .rule import Rule

RULES: dict[str, Rule] = {
    item.name: item
    for module in (setup_rules, motion_rules, prefab_rules)
    for item in vars(module).values()
    if isinstance(item, Rule)
}


def hits(facts: Facts) -> Iterator[tuple[Rule, Hit]]:
    for rule in RULES.values():
        # Motion that a blocked driver has falsified is not worth blaming.
        unsure = facts.blocked_driver and rule is not setup_rules.blocked_script
        with np.errstate(all="ignore"):  # Frames with no valid pose hold NaN.
            hit = None if unsure else rule.check(facts)
        if hit:
            yield rule, hit


def finding(rule: Rule, hit: Hit, policy: Policy, **where: str | None) -> Finding | None:
    """Return the finding, or None if the configuration switches the rule off."""
    wanted = policy.severities.get(rule.name, rule.severity)
    severity = next((known for known in SEVERITIES if known == wanted), None)
    if severity is None:
        return None
    frame, value = (None if raw is None or not math.isfinite(raw) else float(raw) for raw in (hit.frame, hit.value))
    cure = hit.cure or rule.cure
    return Finding(rule=rule.name, severity=severity, frame=frame, value=value, message=hit.message, cure=cure, **where)


def reference() -> str:
    """Return the rule reference, as Markdown that also reads well in a terminal."""
    sections = [
        f"## {rule.name}\n\nSeverity: {rule.severity}\n\n- Fires when: {rule.what}\n- Why it matters: {rule.why}\n"
        f"- Cure: {rule.cure}\n"
        for rule in RULES.values()
    ]
    return "\n".join(["# Rules\n\nThis is the output of `stretcher rules`.\n", *sections])
