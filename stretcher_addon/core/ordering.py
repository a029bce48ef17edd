"""The order in which stretchers that move each other are solved."""

from collections.abc import Collection, Hashable, Mapping
from typing import TypeVar

K = TypeVar("K", bound=Hashable)


def upstream_of(start: Collection[K], needs: Mapping[K, Collection[K]]) -> set[K]:
    """Give all that `start` needs, at any remove. A member of `start` is in it only if one of them needs it."""
    found: set[K] = set()
    waiting = list(start)
    while waiting:
        new = [key for key in needs.get(waiting.pop(), ()) if key in needs and key not in found]
        found.update(new)
        waiting += new
    return found


def levels(needs: Mapping[K, Collection[K]]) -> tuple[list[list[K]], set[K]]:
    """Group keys so that each needs only those in earlier groups. Keys on a cycle are set apart."""
    cyclic = {key for key, wanted in needs.items() if wanted and key in upstream_of([key], needs)}
    waiting = {key: wanted for key, wanted in needs.items() if key not in cyclic}
    groups = []
    while waiting:
        groups.append([key for key, wanted in waiting.items() if not any(other in waiting for other in wanted)])
        for key in groups[-1]:
            del waiting[key]
    return groups, cyclic
