"""Gets the elements of a binary FBX from Blender's parser, and reads their properties."""

import struct
from pathlib import Path
from typing import Any

from ...playback.damage import Unplayable, require

Element = Any
Properties = dict[bytes, list[Any]]

_MAGIC = b"Kaydara FBX Binary  \0\x1a\0"
_SIZES = dict(zip(b"ZBCYIFDL", (1, 1, 1, 2, 4, 4, 8, 8), strict=True))
_ARRAY_SIZES = dict(zip(b"bcifld", (1, 1, 4, 4, 8, 8), strict=True))
_BEST_DEFLATE_RATIO = 1032
_OLD_TICKS, _NEW_TICKS = 46_186_158_000, 141_120_000


def parse(path: Path) -> tuple[Element, int]:
    """Return the root element, and the number of ticks in a second."""
    version = _check(path.read_bytes())
    try:
        from io_scene_fbx import parse_fbx
    except ImportError:
        raise Unplayable("this Blender has no FBX add-on", "Use a build from blender.org") from None
    root, _ = parse_fbx.parse(str(path))
    # The tick got longer in FBX 8. Earlier files can choose it in their header.
    choice = child(child(child(root, b"FBXHeaderExtension"), b"OtherFlags"), b"TCDefinition")
    is_new = version >= 8000 if choice is None else choice.props[0] != 127
    return root, _NEW_TICKS if is_new else _OLD_TICKS


def children(element: Element, name: bytes) -> list[Element]:
    return [] if element is None else [item for item in element.elems if item.id == name]


def child(element: Element, name: bytes) -> Element:
    return next(iter(children(element, name)), None)


def properties(element: Element) -> Properties:
    return {item.props[0]: item.props[4:] for item in children(child(element, b"Properties70"), b"P")}


def template(root: Element, kind: bytes) -> Properties:
    """Return the values that objects of a kind have unless they state their own."""
    definitions = children(child(root, b"Definitions"), b"ObjectType")
    return properties(child(next((item for item in definitions if item.props[0] == kind), None), b"PropertyTemplate"))


def name_of(element: Element) -> str:
    return str(element.props[1].partition(b"\0\x01")[0].decode(errors="replace"))


def _check(content: bytes) -> int:
    """Check each size in the file, because Blender's parser allocates whatever they claim. Return the version."""
    if not content.startswith(_MAGIC):
        if b"FBXHeaderExtension:" in content[:4096] or content.startswith(b"; FBX"):
            raise Unplayable("it is ASCII FBX", "Export it as binary FBX")
        raise Unplayable("it is not an FBX file")
    version: int = struct.unpack_from("<I", content, len(_MAGIC))[0]
    if version < 7100:
        raise Unplayable("it is older than FBX 2011", "Export it as a later version")
    header = struct.Struct("<QQQB" if version >= 7500 else "<IIIB")
    position, limits = len(_MAGIC) + 4, [len(content)]
    while limits:
        end, count, _, name_size = header.unpack_from(content, position)
        position += header.size + name_size
        if end == 0:
            limit = limits.pop()
            require(position == limit or not limits, "an element ends in the wrong place")
            continue
        require(position + count <= end <= limits[-1], "it is cut short, or an element runs past its end")
        for _ in range(count):
            position += 1 + _property_size(content, position)
        require(position <= end, "a property runs past its element")
        if position < end:
            limits.append(end)
    return version


def _property_size(content: bytes, position: int) -> int:
    kind = content[position]
    if kind in _ARRAY_SIZES:
        count, _, size = struct.unpack_from("<III", content, position + 1)
        require(count * _ARRAY_SIZES[kind] <= size * _BEST_DEFLATE_RATIO, "an array counts more than it holds")
        return int(12 + size)
    return int(4 + struct.unpack_from("<I", content, position + 1)[0]) if kind in b"RS" else _SIZES[kind]
