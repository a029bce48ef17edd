"""Blender's own data: objects, bones, actions, curves and clips, and changes that can be taken back."""
