"""Whole jobs: bake, export, verify, validate, convert and the demo."""
