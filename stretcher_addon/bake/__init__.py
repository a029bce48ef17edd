"""Baking stretchers to keys, and clearing bakes."""
