"""State that two copies of the add-on share, when one process has loaded both the extension and the pip package."""

import sys
from typing import Any, TypeVar

T = TypeVar("T")

_SUFFIX = ".stretcher_addon.core.twins"
_STORE: dict[str, Any] = next(
    (module._STORE for name, module in list(sys.modules.items()) if name.endswith(_SUFFIX) and name != __name__), {}
)


def shared_state(name: str, first: T) -> T:
    """Return the value that any copy of the package first gave under this name."""
    value: T = _STORE.setdefault(name, first)
    return value
