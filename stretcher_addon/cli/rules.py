"""List the validation rules."""

from argparse import ArgumentParser, Namespace

from ..rules.catalogue import reference
from .console import Console


def add_arguments(_parser: ArgumentParser) -> None:
    """It takes none."""


def run(_arguments: Namespace, console: Console) -> int:
    console.write(reference())
    return 0
