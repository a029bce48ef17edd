"""Godot's name hints, such as "-col". It renames such a node, and then loses the tracks of all that hangs from it."""

import re

from ...subjects import subjects_in
from .job import GltfJob

_HINT = re.compile(r"[-_$](col|convcol|colonly|convcolonly|navmesh|occ|occonly)(?=[\d._ ]*$)", re.IGNORECASE)


def move_name_hints(job: GltfJob) -> None:
    """Move each hint, with the mesh that it is about, from a node that carries a tether to a new child."""
    editor = job.editor()
    carriers = {link for placement in subjects_in(job.tethers) for link in placement.parent_chain()}
    for node, placement in job.nodes.items():
        entry = editor.nodes[node]
        if placement in carriers and "mesh" in entry and "skin" not in entry and _HINT.search(entry["name"]):
            child = editor.add("nodes", {"name": entry["name"], "mesh": entry.pop("mesh")})
            entry["name"], entry["children"] = _HINT.sub("", entry["name"]), [*entry.get("children", ()), child]
    editor.save()
