"""Running code once Blender's glTF exporter has written its file."""

from collections.abc import Callable
from typing import Any

from .versions import NO_HOOK_AFTER_GLTF


def call_after_writing(settings: dict[str, Any], work: Callable[[], None]) -> None:
    """Where `post_export_hook` is missing, the last thing that the exporter does is to flush that export's log."""
    if NO_HOOK_AFTER_GLTF:
        flush = settings["log"].flush

        def work_and_flush() -> None:
            work()
            flush()

        settings["log"].flush = work_and_flush
