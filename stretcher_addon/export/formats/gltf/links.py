"""Making the paths of a draft's textures right from the real file."""

import json
import os
import struct
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from ....core.files import Draft

_GLB_HEADER = struct.Struct("<4sIII4s")
"""The mark, the version, the file's length, and the length and kind of the JSON chunk."""


def with_texture_folder(draft: Draft, options: Mapping[str, Any]) -> Mapping[str, Any]:
    """A folder for textures that is outside the file's own has no place in the draft, so they go straight there."""
    folder = options.get("export_texture_dir")
    if not isinstance(folder, str):
        return options
    home = os.path.normpath(draft.final.parent)
    wanted = Path(os.path.normpath(draft.final.parent / folder))
    inside = wanted.is_relative_to(home)
    return {**options, "export_texture_dir": str(wanted.relative_to(home) if inside else wanted)}


def relink_gltf(draft: Draft) -> None:
    content = draft.path.read_bytes()
    binary = draft.path.suffix == ".glb"
    try:
        start, length = (_GLB_HEADER.size, _GLB_HEADER.unpack_from(content)[3]) if binary else (0, len(content))
        text = content[start : start + length]
        document = json.loads(text)
    except (struct.error, ValueError) as error:
        raise draft.damaged(str(error)) from error
    changed = False
    for image in document.get("images", ()):
        link = unquote(image.get("uri", "data:"))
        if not link.startswith("data:") and (relinked := draft.relinked(link)) != link:
            image["uri"], changed = quote(relinked), True
    if changed and binary:
        text, rest = json.dumps(document, separators=(",", ":")).encode(), content[start + length :]
        text += b" " * (-len(text) % 4)
        draft.path.write_bytes(
            _GLB_HEADER.pack(b"glTF", 2, start + len(text) + len(rest), len(text), b"JSON") + text + rest
        )
    elif changed:
        draft.path.write_bytes(json.dumps(document, indent="\t").encode())
