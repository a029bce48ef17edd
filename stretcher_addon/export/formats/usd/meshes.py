"""The vertices of a USD stage, as USD's own library blends and skins them."""

from collections.abc import Callable, Mapping
from typing import Any

from ....core.arrays import Floats
from ....core.transforms import transform_points
from ...playback.damage import finite_array, require
from ...playback.tree import NO_VERTICES


class UsdMeshes:
    def __init__(self, stage: Any, nodes: Mapping[Any, int]) -> None:
        self._stage, self._nodes = stage, nodes
        self._paths = {node: path for path, node in nodes.items()}

    def close(self) -> None:
        self._stage = None

    def drawn(self, node: int, second: float, world_of: Callable[[int], Floats]) -> Floats:
        from pxr import Usd, UsdGeom, UsdSkel

        mesh = node in self._paths and UsdGeom.Mesh(self._stage.GetPrimAtPath(self._paths[node]))
        code = second * self._stage.GetTimeCodesPerSecond()
        points = mesh.GetPointsAttr().Get(code) if mesh else None
        if not (mesh and points):
            return NO_VERTICES
        binding, root = UsdSkel.BindingAPI(mesh.GetPrim()), UsdSkel.Root.Find(mesh.GetPrim())
        if root and (skeleton := binding.GetInheritedSkeleton()):
            cache = UsdSkel.Cache()
            cache.Populate(root, Usd.TraverseInstanceProxies())
            skin, pose = cache.GetSkinningQuery(mesh.GetPrim()), cache.GetSkelQuery(skeleton)
            if skin and skin.HasBlendShapes() and (animation := pose.GetAnimQuery()):
                shapes = UsdSkel.BlendShapeQuery(binding)
                weights = dict(
                    zip(animation.GetBlendShapeOrder(), animation.ComputeBlendShapeWeights(code) or (), strict=False)
                )
                own = [weights.get(name, 0.0) for name in skin.GetBlendShapeOrder()]
                offsets = shapes.ComputeBlendShapePointIndices(), shapes.ComputeSubShapePointOffsets()
                shapes.ComputeDeformedPoints(*shapes.ComputeSubShapeWeights(own), *offsets, points)
            if skin and skin.HasJointInfluences():
                done = skin.ComputeSkinnedPoints(pose.ComputeSkinningTransforms(code), points, code)
                require(done, f"the skin of {mesh.GetPath()} does not fit its skeleton")
                node = self._nodes[skeleton.GetPath()]
        return transform_points(world_of(node), finite_array(points))
