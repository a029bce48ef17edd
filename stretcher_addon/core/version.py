"""The release. pyproject.toml and blender_manifest.toml have it too, but neither is in every installation."""

VERSION = "1.2.0"
