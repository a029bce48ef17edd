"""Reads the JSON of a .glb or .gltf, and the numbers in its buffers."""

import base64
import json
import re
import struct
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import numpy as np
from numpy.typing import NDArray

from ....core.arrays import Floats
from ...playback.damage import Unplayable, finite_array, require
from ...playback.tracks import Track

COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC3": 3, "VEC4": 4, "MAT4": 16}
_POINTER = re.compile(r"/nodes/(\d+)/(\w+)")
_PACKINGS = ("EXT_meshopt_compression", "KHR_meshopt_compression")


def whole(value: Any) -> int:
    require(type(value) is int and value >= 0, "an index, count or offset is not a whole number")
    return int(value)


def index_into(items: list[Any], value: Any) -> int:
    require(whole(value) < len(items), f"it refers to item {value} in a list of {len(items)}")
    return int(value)


def channel_target(channel: dict[str, Any]) -> tuple[Any, str]:
    """Return the node that an animation channel moves, if any, and which of its properties."""
    target = channel["target"]
    pointer = target.get("extensions", {}).get("KHR_animation_pointer", {}).get("pointer", "")
    match = _POINTER.fullmatch(pointer)
    return (int(match[1]), match[2]) if match else (target.get("node"), target["path"])


def track_of(sampler: dict[str, Any], times: Floats, values: Floats, *, is_rotation: bool = False) -> Track:
    interpolation = sampler.get("interpolation", "LINEAR")
    if interpolation == "CUBICSPLINE":
        require(len(values) == 3 * len(times), "a cubic curve lacks two tangents for each key")
        return Track(times, values[1::3], is_rotation, slopes=(values[0::3], values[2::3]))
    require(interpolation in ("STEP", "LINEAR"), f"it has the unknown interpolation {interpolation}")
    return Track(times, values, is_rotation, stepped=interpolation == "STEP")


class Document:
    def __init__(self, path: Path) -> None:
        self._folder = path.parent
        content = memoryview(path.read_bytes())
        text, self._binary = _chunks(content) if bytes(content[:4]) == b"glTF" else (content, None)
        self.json: dict[str, Any] = json.loads(bytes(text))
        if not self.json["asset"]["version"].startswith("2."):
            raise Unplayable("it is not glTF 2", "Export it as glTF 2.0")
        self.buffers = [self._load(buffer) for buffer in self.json.get("buffers", [])]
        self._decoded: dict[int, Floats] = {}

    def item(self, kind: str, index: Any) -> Any:
        items = self.json.get(kind, [])
        return items[index_into(items, index)]

    def is_compressed(self, index: Any) -> bool:
        """Return whether an accessor's numbers are only there in meshopt's form."""
        accessor = self.item("accessors", index)
        return "bufferView" in accessor and _is_packed(self.item("bufferViews", accessor["bufferView"]))

    def accessor(self, index: Any, kind: str) -> Floats:
        """Return an accessor's elements, shape (count, components)."""
        accessor = self.item("accessors", index)
        require(accessor["type"] == kind, f"accessor {index} is not a {kind}")
        if index not in self._decoded:
            self._decoded[index] = self._decode(accessor, _WIDTHS[kind])
        return self._decoded[index]

    def _decode(self, accessor: dict[str, Any], width: int) -> Floats:
        count, component = whole(accessor["count"]), accessor["componentType"]
        if "bufferView" in accessor:
            raw = self._elements(accessor, component, count, width).copy()
        else:
            # Zeros take no room, but each key's time and each vertex does.
            require(count <= max(1, sum(map(len, self.buffers))), "an accessor counts more than its buffers hold")
            raw = np.zeros((count, width), COMPONENTS[component])
        if "sparse" in accessor:
            sparse = accessor["sparse"]
            changed = whole(sparse["count"])
            places = self._elements(sparse["indices"], sparse["indices"]["componentType"], changed, 1)[:, 0]
            require(places.dtype.kind == "u" and (places < count).all(), "a sparse accessor has a bad index")
            raw[places] = self._elements(sparse["values"], component, changed, width)
        if accessor.get("normalized") and raw.dtype.kind != "f":
            return np.maximum(finite_array(raw) / float(np.iinfo(raw.dtype).max), -1.0)
        return finite_array(raw)

    def _elements(self, source: dict[str, Any], component: int, count: int, width: int) -> NDArray[Any]:
        view = self.item("bufferViews", source["bufferView"])
        buffer = self.buffers[index_into(self.buffers, view["buffer"])]
        if _is_packed(view) and not buffer:
            raise Unplayable("its animation is compressed with meshopt", "Export it without that compression")
        start, length = whole(view.get("byteOffset", 0)), whole(view["byteLength"])
        dtype = np.dtype(COMPONENTS[component])
        size = dtype.itemsize * width
        offset, stride = whole(source.get("byteOffset", 0)), whole(view.get("byteStride", size))
        require(start + length <= len(buffer), "a buffer view runs past the end of its buffer")
        require(count > 0 and stride >= size, "an accessor is empty or overlaps itself")
        require(offset + stride * (count - 1) + size <= length, "an accessor counts more than its buffer holds")
        return np.ndarray((count, width), dtype, buffer, start + offset, (stride, dtype.itemsize))

    def _load(self, buffer: dict[str, Any]) -> memoryview:
        uri, length = buffer.get("uri"), whole(buffer["byteLength"])
        if uri is None and _is_packed(buffer):
            return memoryview(b"")
        if uri is None:
            content = self._binary or memoryview(b"")
        elif uri.startswith("data:"):
            content = memoryview(base64.b64decode(uri.partition(";base64,")[2], validate=True))
        else:
            name = unquote(uri).replace("\\", "/")
            if urlsplit(uri).scheme or urlsplit(name).scheme or name.startswith("/"):
                raise Unplayable(f"its buffer {uri} is not a relative path", "Keep the buffer beside it, or use .glb")
            file = self._folder / name
            if not file.is_file():
                raise Unplayable(f"its buffer {name} is missing", "Put that file back, or export it again")
            with file.open("rb") as stream:
                content = memoryview(stream.read(min(length, file.stat().st_size)))
        require(len(content) >= length, "a buffer is cut short")
        return content[:length]


def _is_packed(item: dict[str, Any]) -> bool:
    return any(name in item.get("extensions", {}) for name in _PACKINGS)


def _chunks(content: memoryview) -> tuple[memoryview, memoryview | None]:
    """Return the JSON and the binary chunk of a .glb."""
    (length,) = struct.unpack_from("<I", content, 8)
    require(length <= len(content), "it is cut short")
    chunks: dict[bytes, memoryview] = {}
    position = 12
    while position < length:
        size, kind = struct.unpack_from("<I4s", content, position)
        position += 8 + size
        require(position <= length, "a chunk runs past its end")
        chunks.setdefault(kind, content[position - size : position])
    return chunks[b"JSON"], chunks.get(b"BIN\0")
