"""Writing files so that an old one stays until the new one is whole."""

import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import StretcherError


@contextmanager
def replacing(path: Path, *, with_companions: bool = False) -> Iterator[Path]:
    """Give a path to write to, and move that to `path` if all goes well.

    It lies beside `path`, so that relative links hold. With companions it has the same name in a folder of its own,
    and whatever else is written there moves too.
    """
    path = path.absolute()
    if path.is_dir():
        raise StretcherError(f"{path} is a folder. Give a file name.")
    draft = path.with_name(f".{uuid.uuid4().hex[:12]}{path.suffix.lower()}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=path.parent) as name:
            folder = Path(name)
            if with_companions:
                draft = folder / path.with_suffix(path.suffix.lower()).name
            yield draft
            for companion in [item for item in folder.rglob("*") if item.is_file() and item != draft]:
                home = path.parent / companion.relative_to(folder)
                home.parent.mkdir(parents=True, exist_ok=True)
                companion.replace(home)
            if path.exists():
                shutil.copymode(path, draft)
            draft.replace(path)
    except OSError as error:
        raise StretcherError(f"Cannot write {path}: {error.strerror}. Choose another place.") from error
    finally:
        if draft.exists():
            draft.unlink()


def check_apart(source: Path, output: Path) -> None:
    if output.exists() and source.exists() and output.samefile(source):
        raise StretcherError(f"{output} is an input, which is never written to. Give another output.")
