"""Access to Blender's data: objects, bones, actions, curves and clips, and changes that can be rolled back."""
