"""Atomic writes: old files stay until the new ones are complete."""

import errno
import filecmp
import io
import json
import mmap
import os
import shutil
import stat
import sys
import uuid
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

from .errors import StretcherError
from .interrupts import stop_if_asked

_NO_ROOM = {errno.ENOSPC, errno.EFBIG, errno.EDQUOT}
_FULL = "the disk is full, or files may not be this large. Free some space, or choose another place"
_IN_USE = "another program has it open. Close it there, or choose another name"
_WINDOWS_IN_USE = {32, 33}
_PROBE_BYTES = 4096
_open_drafts: list["Draft"] = []


class Draft:
    """A file and its sidecar files, written to a hidden folder. `publish` puts them all in place, or none.

    Entering refuses a place that cannot be written. Leaving removes whatever was not published, and turns an error
    about the draft into a `StretcherError` about the real file.
    """

    def __init__(self, final: Path, *, beside: bool = False) -> None:
        self.final = final.absolute()
        self._hidden = self.final.parent / f".stretcher-{uuid.uuid4().hex[:8]}"
        self._folder = self._hidden / "new"
        suffix = final.suffix.lower()
        self.path = self._hidden.with_suffix(suffix or ".tmp") if beside else self._folder / (final.stem + suffix)
        """Where to write. It has the real name, in a folder of its own that takes the sidecar files too.

        With `beside` it has another name in the real folder: that suits a lone file with relative paths in it.
        """
        self._made: list[Path] = []
        self._publishing = False

    def __enter__(self) -> Self:
        _open_drafts.append(self)
        try:
            _check_replaceable(self.final)
            self._make_folder(self.final.parent)
            # Not tempfile: its folders are private, which Windows passes on, and it retries a denied one for hours.
            self._folder.mkdir(parents=True)
            self._check_room()
        except BaseException as error:
            self.__exit__(type(error), error, None)
            raise
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        try:
            if isinstance(error, OSError):
                raise _refusal(self.final, error) from error
            if isinstance(error, StretcherError):
                try:
                    self._check_room()
                except OSError as cause:
                    if cause.errno in _NO_ROOM:  # Blender's exporters do not say so themselves.
                        raise _refusal(self.final, cause) from error
                error.args = (self.renamed(str(error)),)
        finally:
            self._discard()
            _open_drafts.remove(self)

    def renamed(self, text: str) -> str:
        """Put the real names in place of the draft's in a message."""
        for old, new in ((self.path, self.final), (self._folder, self.final.parent)):
            text = text.replace(str(old), str(new)).replace(old.as_posix(), new.as_posix())
        return text

    def relinked(self, link: str) -> str:
        """Turn a path that was written into the draft into the one that is right from the real file."""
        linked = Path(os.path.normpath(self.path.parent / link))
        own = linked.is_relative_to(os.path.normpath(self._folder))
        if Path(link).is_absolute():
            return self.renamed(link) if own else link
        return link if own else Path(os.path.relpath(linked, self.final.parent)).as_posix()

    def damaged(self, reason: str) -> StretcherError:
        """Return the error for a draft that does not read back whole."""
        return StretcherError(
            f"Cannot write {self.final}: it did not read back whole ({reason.rstrip('.')}), so nothing was replaced. "
            "The disk may be full. Free some space, or choose another place."
        )

    def require_room(self, size: int) -> None:
        """Refuse a file of about this many bytes unless it fits, for a writer that cannot fail safely."""
        room = shutil.disk_usage(self._hidden).free
        if sys.platform != "win32":
            import resource

            limit = resource.getrlimit(resource.RLIMIT_FSIZE)[0]
            room = room if limit == resource.RLIM_INFINITY else min(room, limit)
        if size > room:
            raise StretcherError(f"Cannot write {self.final}, which may take {size / 1e6:,.2f} MB: {_FULL}.")

    def clear(self) -> None:
        """Remove what has been written, to write it again."""
        for file in self._files():
            file.unlink()

    def publish(self) -> None:
        stop_if_asked()
        if not self.path.is_file() or not self.path.stat().st_size:
            raise self.damaged("it is empty")
        self._check_room()
        moves = {}
        for file in self._files():
            home = self.final if file == self.path else self.final.parent / file.relative_to(self._folder)
            # A copied texture may land on its own source, which is often read-only.
            if file == self.path or not (home.is_file() and filecmp.cmp(file, home, shallow=False)):
                _check_replaceable(home)
                moves[file] = Path(os.path.realpath(home))
        self._publishing = True
        undo = ExitStack()
        try:
            for file, home in moves.items():
                self._move_in(file, home, undo, alone=len(moves) == 1)
        except BaseException:
            undo.close()  # If this fails too, the hidden folder stays, with the old files in it.
            self._publishing = False
            raise
        self._publishing = False
        self._made.clear()

    def _move_in(self, file: Path, home: Path, undo: ExitStack, *, alone: bool) -> None:
        self._make_folder(home.parent)
        if home.exists():
            with suppress(OSError):  # Some network drives have no modes.
                shutil.copymode(home, file)
        if alone and file.stat().st_dev == home.parent.stat().st_dev:
            file.replace(home)
            return
        if home.exists():
            old = self._hidden / f"old-{uuid.uuid4().hex[:8]}-{home.name}"
            _move(home, old)
            undo.callback(_move, old, home)
        undo.callback(home.unlink, missing_ok=True)
        _move(file, home)

    def _files(self) -> list[Path]:
        """Return the sidecar files, then the file itself: a program that watches it finds them there already."""
        companions = sorted(item for item in self._folder.rglob("*") if item.is_file() and item != self.path)
        return [*companions, self.path] if self.path.is_file() else companions

    def _make_folder(self, folder: Path) -> None:
        for missing in reversed([item for item in (folder, *folder.parents) if not item.exists()]):
            missing.mkdir(exist_ok=True)
            self._made.append(missing)

    def _check_room(self) -> None:
        """Raise OSError unless every file is on the disk and could grow. One that cannot was probably cut short."""
        for file in self._files():
            file.chmod(file.stat().st_mode | stat.S_IWUSR)  # A copy of a read-only texture is read-only too.
            with file.open("ab", buffering=0) as stream:
                size = stream.tell()
                stream.write(b"\0")
                stream.truncate(size)
                os.fsync(stream.fileno())
        (self._hidden / "probe").write_bytes(bytes(_PROBE_BYTES))

    def _discard(self) -> bool:
        """Remove the draft, and the folders that were made for it. Return whether it is gone."""
        if self._publishing:
            return False
        shutil.rmtree(self._hidden, ignore_errors=True)
        for file in (self.path, Path(f"{self.path}@")):  # Blender writes a .blend under the second name first.
            with suppress(OSError, ValueError):
                file.unlink()
        for folder in reversed(self._made):
            with suppress(OSError):
                folder.rmdir()
        return not (os.path.lexists(self._hidden) or os.path.lexists(self.path))

    def hide_path(self, source: str) -> None:
        """Cut a path inside the draft down to its file's name. The length stays, since binary files hold offsets."""
        secret, name = (text.encode(errors="surrogateescape") for text in (source, Path(source).name))
        if secret and self.path.stat().st_size:
            with self.path.open("r+b") as stream, mmap.mmap(stream.fileno(), 0) as content:
                if (start := content.find(secret)) >= 0:
                    content[start : start + len(secret)] = name.ljust(len(secret))


def discard_drafts() -> bool:
    """Remove every open draft, for a process that is about to end. False if one is being published, or is held open."""
    return not any(draft._publishing for draft in _open_drafts) and all(draft._discard() for draft in _open_drafts)


def _move(source: Path, target: Path) -> None:
    try:
        source.replace(target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        shutil.move(source, target)  # A link leads to another disk.


def _check_replaceable(path: Path) -> None:
    if "\0" in str(path):
        raise StretcherError(f"Cannot write {str(path)!r}: no file can have that name. Choose another.")
    if not path.exists():
        return
    if not path.is_file():
        raise StretcherError(f"{path} is a {'folder' if path.is_dir() else 'device or pipe'}. Give a file name.")
    # Renaming over a read-only file would work outside Windows, and an administrator has access to any.
    if not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK)):
        raise StretcherError(
            f"Cannot write {path}: it is read-only. Check it out or make it writable, or choose another name."
        )
    if sys.platform == "win32":
        try:
            path.rename(path)  # This needs the same access as replacing it.
        except OSError as error:
            raise _refusal(path, error) from error


def _refusal(path: Path, error: OSError) -> StretcherError:
    if error.errno in _NO_ROOM:
        reason = _FULL
    elif getattr(error, "winerror", None) in _WINDOWS_IN_USE:
        reason = _IN_USE
    elif isinstance(error, PermissionError) or error.errno == errno.EROFS:
        reason = "writing there is denied. Get permission for the folder, or choose another place"
    else:
        reason = f"{error.strerror or error}. Choose another place"
    return StretcherError(f"Cannot write {path}: {reason}.")


def check_writable(path: Path) -> None:
    """Raise now if the path could not be written later."""
    with Draft(path):
        pass


def write_file(path: Path, content: bytes) -> None:
    with Draft(path) as draft:
        draft.path.write_bytes(content)
        draft.publish()


def check_apart(source: Path, output: Path) -> None:
    try:
        same = output.samefile(source)
    except (OSError, ValueError):
        return
    if same:
        raise StretcherError(f"{output} is an input, which is never written to. Give another output.")


def decode(data: bytes) -> str:
    """Read UTF-8, UTF-16 or UTF-32 as text with plain newlines. Other bytes become U+FFFD."""
    return io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data), errors="replace").read()
