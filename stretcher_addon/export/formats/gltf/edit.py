"""Replaces animation channels in a glTF file that Blender has just written."""

import base64
import json
import struct
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import numpy as np
from numpy.typing import NDArray

from ....core.arrays import Floats, Indices
from ....core.errors import StretcherError
from ...playback.tracks import Track
from .data import COMPONENTS, Document, channel_target, track_of

_FLOAT = 5126
_SAME = 1e-5
_UNEDITABLE = {
    "EXT_mesh_gpu_instancing": "export_gpu_instances",
    **dict.fromkeys(("EXT_meshopt_compression", "KHR_meshopt_compression"), "export_meshopt_compression_enable"),
}
_REST = {"translation": (0.0, 0.0, 0.0), "rotation": (0.0, 0.0, 0.0, 1.0), "scale": (1.0, 1.0, 1.0)}
TRANSFORM = tuple(_REST)
_COMPONENT_TYPES = {np.dtype(name): number for number, name in COMPONENTS.items()}


@dataclass(frozen=True, eq=False)
class _Block:
    accessor: dict[str, Any]
    content: bytes


class GltfEditor:
    """Values are in the file's own terms: its axes, and rotations as (x, y, z, w)."""

    def __init__(self, path: Path) -> None:
        document = Document(path)
        self._path, self._json = path, document.json
        for extension in self._json.get("extensionsUsed", ()):
            if option := _UNEDITABLE.get(extension):
                raise StretcherError(
                    f"Cannot write {path} with {option}: the tethers' keys could not be put in. "
                    "Leave that option out, and run a tool such as gltfpack on the finished file."
                )
        self._binary = bytearray(document.buffers[0] if document.buffers else b"")
        self._accessors, self._views = (self._json.setdefault(kind, []) for kind in ("accessors", "bufferViews"))
        self.animations: list[dict[str, Any]] = self._json.setdefault("animations", [])
        self.nodes: list[dict[str, Any]] = self._json.get("nodes", [])
        self.document = document
        """For reading accessors. Its JSON is the one that is edited."""
        self.has_draco = "KHR_draco_mesh_compression" in self._json.get("extensionsUsed", ())
        """If so, its vertices cannot be read."""
        self._added: dict[int, Floats] = {}
        self._lift()

    def _lift(self) -> None:
        """Move samplers into their channels, and their numbers out of the buffer, so that none is left unused."""
        blocks: dict[int, _Block] = {}
        for animation in self.animations:
            samplers = animation.pop("samplers")
            for channel in animation["channels"]:
                sampler = channel["sampler"] = dict(samplers[channel["sampler"]])
                for end in ("input", "output"):
                    accessor = self._accessors[sampler[end]]
                    view = self._views[accessor["bufferView"]]
                    start = view.get("byteOffset", 0)
                    block = _Block(accessor, bytes(self._binary[start : start + view["byteLength"]]))
                    sampler[end] = blocks.setdefault(sampler[end], block)
        # Blender writes animations last, with a view for each accessor.
        while len(self._accessors) - 1 in blocks and self._accessors[-1]["bufferView"] == len(self._views) - 1:
            self._accessors.pop()
            del self._binary[self._views.pop().get("byteOffset", 0) :]

    def animation(self, name: str) -> dict[str, Any]:
        """Return the animation of that name, made if need be."""
        if not any(animation.get("name") == name for animation in self.animations):
            self.animations.append({"name": name, "channels": []})
        return next(animation for animation in self.animations if animation.get("name") == name)

    def rest(self, node: int, channel: str) -> Floats:
        entry = self._json["nodes"][node]
        default = self._json["meshes"][entry["mesh"]].get("weights", 0.0) if channel == "weights" else _REST[channel]
        return np.array(entry.get(channel, default), dtype=np.float64)

    def set_rest(self, node: int, channel: str, value: Floats) -> None:
        self._json["nodes"][node][channel] = value.tolist()

    def drop(self, animation: dict[str, Any], node: int, channel: str) -> bool:
        """Remove a channel. Return whether there was one."""
        channels = animation["channels"]
        animation["channels"] = [
            item
            for item in channels
            if item["target"].get("node", node) != node or channel_target(item) != (node, channel)
        ]
        return len(channels) != len(animation["channels"])

    def key(self, animation: dict[str, Any], node: int, channel: str, seconds: Floats, values: Floats) -> None:
        times, rows = np.unique(seconds.astype("<f4"), return_index=True)
        common = {"componentType": _FLOAT, "count": len(rows)}
        span = {"min": [float(times[0])], "max": [float(times[-1])]}
        shape = {"type": "SCALAR", "count": values[rows].size} if channel == "weights" else {}
        sampler = {
            "input": _Block({**common, **span, "type": "SCALAR"}, times.tobytes()),
            "output": _Block(
                {**common, "type": f"VEC{values.shape[1]}", **shape}, values[rows].astype("<f4").tobytes()
            ),
            "interpolation": "LINEAR",
        }
        animation["channels"].append({"sampler": sampler, "target": {"node": node, "path": channel}})

    def keys(self, animation: dict[str, Any], node: int) -> dict[str, Track]:
        """Return a node's transform channels."""
        found = {}
        for channel in animation["channels"]:
            if (target := channel_target(channel))[0] == node and target[1] in TRANSFORM:
                sampler = channel["sampler"]
                times, values = (
                    np.frombuffer(sampler[end].content, "<f4").astype(np.float64) for end in ("input", "output")
                )
                found[target[1]] = track_of(
                    sampler, times, values.reshape(-1, len(_REST[target[1]])), is_rotation=target[1] == "rotation"
                )
        return found

    def add(self, kind: str, item: dict[str, Any]) -> int:
        """Append to one of the file's lists, and return the new index."""
        items: list[Any] = self._json.setdefault(kind, [])
        items.append(item)
        return len(items) - 1

    def add_accessor(self, values: Floats | Indices, kind: str, *, is_attribute: bool = False) -> int:
        dtype = np.dtype("<f4" if values.dtype.kind == "f" else "<u2")
        index = self._append(
            _Block(
                {"componentType": _COMPONENT_TYPES[dtype], "count": len(values), "type": kind},
                values.astype(dtype).tobytes(),
            )
        )
        self._views[-1] |= {"target": 34962} if is_attribute else {}
        self._added[index] = values.reshape(len(values), -1).astype(np.float64)
        return index

    def extend(self, index: int, count: int, rows: NDArray[Any] | None = None) -> None:
        """Add elements to an accessor of Blender's, by default copies of its first. `document` is then out of date."""
        accessor = self._accessors[index]
        before, accessor["count"] = accessor["count"], accessor["count"] + count
        if "bufferView" not in accessor:
            return  # It is sparse.
        view = self._views[accessor["bufferView"]]
        start, length = view.get("byteOffset", 0), view["byteLength"]
        content = self._binary[start : start + length]
        old = np.frombuffer(content, COMPONENTS[accessor["componentType"]]).reshape(before, -1)
        new = np.concatenate([old, old[[0] * count] if rows is None else rows])
        accessor["componentType"], view["byteLength"] = _COMPONENT_TYPES[new.dtype], new.nbytes
        if "min" in accessor:
            accessor["min"], accessor["max"] = new.min(axis=0).tolist(), new.max(axis=0).tolist()
        self._binary[start : start + length] = new.tobytes()
        for later in (item for item in self._views if item.get("byteOffset", 0) > start):
            later["byteOffset"] += new.nbytes - length

    def values(self, index: int, kind: str) -> Floats:
        """Return an accessor's elements, also of one that was added."""
        return self._added[index] if index in self._added else self.document.accessor(index, kind)

    def add_sibling(self, node: int, entry: dict[str, Any]) -> int:
        new = self.add("nodes", entry)
        for holder in (*self.nodes, *self._json.get("scenes", ())):
            if node in (members := holder.get("children", holder.get("nodes", ()))):
                members.append(new)
        return new

    def binds(self, skin: dict[str, Any]) -> Floats:
        """Return a skin's inverse bind matrices."""
        return self.values(skin["inverseBindMatrices"], "MAT4").reshape(-1, 4, 4).swapaxes(1, 2)

    def add_joint(self, skin: dict[str, Any], node: int, bind: Floats) -> int:
        """Make a node a joint of a skin, and return its place there."""
        binds = np.concatenate([self.binds(skin), [bind]])
        skin["inverseBindMatrices"] = self.add_accessor(binds.swapaxes(1, 2), "MAT4")
        skin["joints"].append(node)
        return len(binds) - 1

    def is_skinned(self, node: int) -> bool:
        return "skin" in self._json["nodes"][node]

    def morph_names(self, node: int) -> list[str]:
        mesh = self._json["nodes"][node].get("mesh")
        return [] if mesh is None else list(self._json["meshes"][mesh].get("extras", {}).get("targetNames", ()))

    def drop_still(self, animation: dict[str, Any], nodes: Collection[int], *, at_rest: bool) -> None:
        """Remove the nodes' channels that never change. With `at_rest`, only if all of them hold the rest pose."""

        def is_still(channel: dict[str, Any]) -> bool:
            node, path = channel["target"]["node"], channel["target"]["path"]
            keys = channel["sampler"]["input"].accessor["count"]
            values = np.frombuffer(channel["sampler"]["output"].content, "<f4").reshape(keys, -1)
            held = self.rest(node, path) if at_rest else values[0]
            # A rotation and its negative are the same.
            signs = (1.0, -1.0) if path == "rotation" else (1.0,)
            return any(bool(np.abs(values - sign * held).max() <= _SAME) for sign in signs)

        own = [item for item in animation["channels"] if item["target"].get("node") in nodes]
        still = {id(item) for item in own if is_still(item)}
        if len(still) == len(own) or not at_rest:
            animation["channels"] = [item for item in animation["channels"] if id(item) not in still]

    def set_extra(self, node: int, name: str, value: object) -> None:
        self._json["nodes"][node].setdefault("extras", {})[name] = value

    def drop_extras(self, is_private: Callable[[str, object], bool]) -> None:
        """Remove some custom properties, wherever they are."""
        waiting: list[Any] = [self._json]
        while waiting:
            item = waiting.pop()
            if isinstance(item, list):
                waiting += item
            elif isinstance(item, dict):
                extras = item.get("extras")
                if isinstance(extras, dict):
                    item["extras"] = {name: value for name, value in extras.items() if not is_private(name, value)}
                    if not item["extras"]:
                        del item["extras"]
                waiting += [value for name, value in item.items() if name != "extras"]

    def save(self) -> None:
        self._lower()
        buffers = self._json.setdefault("buffers", [{}] if self._binary else [])
        for buffer in buffers[:1]:
            buffer["byteLength"] = len(self._binary)
        content = {name: value for name, value in self._json.items() if value != []}
        if self._path.suffix.lower() == ".glb":
            text = json.dumps(content, separators=(",", ":")).encode()
            chunks = _chunk(b"JSON", text, b" ") + (_chunk(b"BIN\0", bytes(self._binary), b"\0") if buffers else b"")
            self._path.write_bytes(struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks)
            return
        for buffer in buffers[:1]:
            if buffer.setdefault("uri", quote(f"{self._path.stem}.bin")).startswith("data:"):
                buffer["uri"] = "data:application/octet-stream;base64," + base64.b64encode(self._binary).decode()
            else:
                (self._path.parent / unquote(buffer["uri"])).write_bytes(self._binary)
        self._path.write_text(json.dumps(content, indent="\t"), encoding="utf-8")

    def _lower(self) -> None:
        """Undo `_lift`."""
        placed: dict[tuple[str, str, bytes], int] = {}
        self.animations[:] = [animation for animation in self.animations if animation["channels"]]
        for animation in self.animations:
            animation["samplers"] = [channel["sampler"] for channel in animation["channels"]]
            for index, channel in enumerate(animation["channels"]):
                for end in ("input", "output"):
                    block = channel["sampler"][end]
                    identity = (end, block.accessor["type"], block.content)
                    if identity not in placed:
                        placed[identity] = self._append(block)
                    channel["sampler"][end] = placed[identity]
                channel["sampler"] = index

    def _append(self, block: _Block) -> int:
        self._binary += bytes(-len(self._binary) % 4)
        self._views.append({"buffer": 0, "byteOffset": len(self._binary), "byteLength": len(block.content)})
        self._binary += block.content
        self._accessors.append({**block.accessor, "bufferView": len(self._views) - 1})
        return len(self._accessors) - 1


def _chunk(kind: bytes, content: bytes, filler: bytes) -> bytes:
    content += filler * (-len(content) % 4)
    return struct.pack("<I4s", len(content), kind) + content
