"""Changes to the file that can be rolled back."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from typing import ParamSpec, TypeVar

from bpy.types import ID, Scene

from .compat import Struct
from .movables import Movable
from .unkeyed import AnimatedValues, Poses, animated_blocks, plain

P = ParamSpec("P")
T = TypeVar("T")


class Rollback(ExitStack):
    """Records changes, and undoes them all when its `with` block ends, unless `commit` came first."""

    def __init__(self) -> None:
        super().__init__()
        self._finishers: list[Callable[[], object]] = []
        self._last_finishers: list[Callable[[], object]] = []

    def callback(self, undo: Callable[P, T], /, *arguments: P.args, **keywords: P.kwargs) -> Callable[P, T]:
        """Record how to undo a change to the first argument. That is left out if its datablock is deleted meanwhile.

        Blender notices a dead datablock, but using a bone or a track of one would crash it.
        """
        block = getattr(arguments[0], "id_data", None) if arguments else None

        def if_alive() -> None:
            if block is None or _is_alive(block):
                undo(*arguments, **keywords)

        super().callback(if_alive)
        return undo

    def keep(self, struct: Struct, *names: str) -> None:
        for name in names:
            self.callback(_restore, struct, name, plain(getattr(struct, name)))

    def set(self, struct: Struct, name: str, value: object) -> None:
        if getattr(struct, name) != value:
            self.keep(struct, name)
            setattr(struct, name, value)

    def keep_animated(self, blocks: Iterable[ID]) -> None:
        """Keep the present value of everything in these that has a curve. Call it after giving one another action."""
        self.callback(AnimatedValues(blocks).restore)

    def keep_scene(self, scene: Scene, *, rekeyed: Iterable[Movable] = ()) -> None:
        """Keep all that playing or exporting a scene overwrites: the frame, and unkeyed values in data of every kind.

        Call it before any other change, so that it is undone last: evaluating new animation resets those values.
        A commit gives them back too, except for the rotation and scale of the movables in `rekeyed`.
        """
        values, poses = AnimatedValues(animated_blocks()), Poses()
        frame, subframe, camera = scene.frame_current, scene.frame_subframe, scene.camera

        def rewind(but: Iterable[Movable] = ()) -> None:
            scene.frame_set(frame, subframe=subframe)
            values.restore(but)
            if camera is None or _is_alive(camera):
                _restore(scene, "camera", camera)  # Markers switch it.

        self.callback(poses.restore)
        self.callback(rewind)
        self._last_finishers.append(lambda: rewind(rekeyed))

    def on_commit(self, finisher: Callable[[], object]) -> None:
        """Defer an irreversible change until the commit."""
        self._finishers.append(finisher)

    def commit(self) -> None:
        self.pop_all()
        for finisher in (*self._finishers, *reversed(self._last_finishers)):
            finisher()


def _restore(struct: Struct, name: str, value: object) -> None:
    if plain(getattr(struct, name)) != value:
        setattr(struct, name, value)


def _is_alive(block: ID) -> bool:
    try:
        return bool(block.name)
    except ReferenceError:
        return False
