"""Tethers for Blender that preview, render, bake and export the same."""
