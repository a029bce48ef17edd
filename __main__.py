"""Lets `python -m stretcher` stand for the `stretcher` command."""

from .stretcher_addon.cli import run

if __name__ == "__main__":
    run()
