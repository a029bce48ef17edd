"""Validation rules over frozen samples, free of Blender."""
