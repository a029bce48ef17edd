"""The paths in a draft: right from the real file, and none of them the artist's own."""

import importlib
import json
import mmap
import os
import struct
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from ..core.files import Draft
from .formats.usd.player import has_pxr

_GLB_HEADER = struct.Struct("<4sIII4s")
"""The mark, the version, the file's length, and the length and kind of the JSON chunk."""


@contextmanager
def final_links(draft: Draft, options: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    """Run an exporter in this block, with the options that it gives, and the draft's path."""
    suffix = draft.path.suffix
    if suffix == ".fbx":
        with _fbx_links(draft):
            yield options
    elif suffix in (".gltf", ".glb"):
        yield _with_texture_folder(draft, options)
        if draft.path.is_file():
            _relink_gltf(draft)
    else:
        yield options
        if suffix.startswith(".usd") and draft.path.is_file() and has_pxr():
            _relink_usd(draft)


def hide_source_path(path: Path, source: str) -> None:
    """Leave only the name of the .blend file in an FBX or Alembic file. Both hold offsets, so the length must stay."""
    secret = source.encode(errors="surrogateescape")
    with path.open("r+b") as stream, mmap.mmap(stream.fileno(), 0) as content:
        if secret and (start := content.find(secret)) >= 0:
            name = Path(source).name.encode(errors="surrogateescape")
            content[start : start + len(secret)] = name.ljust(len(secret))


@contextmanager
def _fbx_links(draft: Draft) -> Iterator[None]:
    """Which form a path takes depends on where the file lies, so the exporter is asked again about the real place."""
    module: Any = importlib.import_module("io_scene_fbx.export_fbx_bin")
    paths_of = module._gen_vid_path

    def final_paths(image: Any, scene_data: Any) -> Any:
        paths_of(image, scene_data)  # This also lists the textures to copy into the draft.
        settings = scene_data.settings
        media = settings.media_settings._replace(base_dst=str(draft.final.parent), copy_set=set())
        _, link = paths_of(image, scene_data._replace(settings=settings._replace(media_settings=media)))
        return link, link  # The first would be its absolute path on this machine.

    module._gen_vid_path = final_paths
    try:
        yield
    finally:
        module._gen_vid_path = paths_of


def _with_texture_folder(draft: Draft, options: Mapping[str, Any]) -> Mapping[str, Any]:
    """A folder for textures that is outside the file's own has no place in the draft, so they go straight there."""
    folder = options.get("export_texture_dir")
    if not isinstance(folder, str):
        return options
    home = os.path.normpath(draft.final.parent)
    wanted = Path(os.path.normpath(draft.final.parent / folder))
    inside = wanted.is_relative_to(home)
    return {**options, "export_texture_dir": str(wanted.relative_to(home) if inside else wanted)}


def _relink_gltf(draft: Draft) -> None:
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


def _relink_usd(draft: Draft) -> None:
    from pxr import Sdf, Tf, UsdUtils

    moved = []

    def relinked(link: str) -> str:
        new = draft.relinked(link)
        if new != link:
            moved.append(link)
        return new

    try:
        layer = Sdf.Layer.FindOrOpen(str(draft.path))
        if not layer or not layer.rootPrims:  # The exporter reports success when it could not save.
            raise draft.damaged("it is empty")
        UsdUtils.ModifyAssetPaths(layer, relinked)
        if moved:
            layer.Save()
    except Tf.ErrorException as error:
        raise draft.damaged("USD cannot read or save it") from error
    finally:
        layer = None  # An error's traceback would keep the file open.
