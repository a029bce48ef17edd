"""What a rule is."""

from collections.abc import Callable
from dataclasses import dataclass

from ..core.findings import Severity
from .facts import Facts, Hit

Check = Callable[[Facts], Hit | None]


@dataclass(frozen=True)
class Rule:
    name: str
    severity: Severity
    what: str
    why: str
    cure: str
    check: Check


def rule(name: str, severity: Severity, *, what: str, why: str, cure: str) -> Callable[[Check], Rule]:
    return lambda check: Rule(name, severity, what, why, cure, check)
