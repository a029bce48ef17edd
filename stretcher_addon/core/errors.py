"""The one error that users see."""

from typing import TYPE_CHECKING

from .twins import shared_state


class StretcherError(ValueError):
    """Bad input. The message names the object or file, and the cure."""


if not TYPE_CHECKING:
    # Either copy's `except StretcherError` must catch what the other raises.
    StretcherError = shared_state("StretcherError", StretcherError)
