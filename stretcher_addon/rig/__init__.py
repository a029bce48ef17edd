"""Stretchers made of constraints and drivers, which need no add-on."""
