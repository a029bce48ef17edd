"""The order in which stretchers that move each other are solved."""

from collections.abc import Collection, Hashable, Mapping
from typing import TypeVar

K = TypeVar("K", bound=Hashable)


def upstream_of(start: Collection[K], needs: Mapping[K, Collection[K]]) -> set[K]:
    """Return the transitive dependencies of `start`. A member of `start` is in it only if one of them needs it."""
    found: set[K] = set()
    waiting = list(start)
    while waiting:
        new = [key for key in needs.get(waiting.pop(), ()) if key in needs and key not in found]
        found.update(new)
        waiting += new
    return found


def levels(
    needs: Mapping[K, Collection[K]], wishes: Mapping[K, Collection[K]] | None = None
) -> tuple[list[list[K]], set[K]]:
    """Sort keys topologically into levels. Keys on a cycle are returned separately.

    `wishes` are soft dependencies, which are dropped where they would make a cycle.
    """
    groups, stuck = _peel(needs)
    cyclic = _on_cycles(stuck)
    if not (cyclic or wishes):
        return groups, cyclic
    sound = {key: wanted for key, wanted in needs.items() if key not in cyclic}
    wished = {key: {*wanted, *(wishes or {}).get(key, ())} for key, wanted in sound.items()}
    return _peel(wished | {key: sound[key] for key in _on_cycles(_peel(wished)[1])})[0], cyclic


def _peel(needs: Mapping[K, Collection[K]]) -> tuple[list[list[K]], dict[K, Collection[K]]]:
    """Return the groups, and the keys that are left because they are on a cycle or after one."""
    waiting = dict.fromkeys(needs, 0)
    needed_by: dict[K, list[K]] = {}
    for key, wanted in needs.items():
        for other in wanted:
            if other in waiting:
                waiting[key] += 1
                needed_by.setdefault(other, []).append(key)
    groups, ready = [], [key for key, count in waiting.items() if not count]
    while ready:
        groups.append(ready)
        ready = []
        for done in groups[-1] if needed_by else ():
            for key in needed_by.get(done, ()):
                waiting[key] -= 1
                if not waiting[key]:
                    ready.append(key)
    return groups, {key: needs[key] for key, count in waiting.items() if count}


def _on_cycles(needs: Mapping[K, Collection[K]]) -> set[K]:
    return {key for key in needs if key in upstream_of([key], needs)}
