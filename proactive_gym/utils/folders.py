"""A folder that we write: one writer at a time, and never over a file that isn't ours.

Its `.proactive/` holds the lock, scratch space, and a ledger of the files that each kind of
command has written, with their checksums. A file that has been edited since is the user's.
"""

import hashlib
import os
import re
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from proactive_gym.utils.files import (
    PathLike,
    atomic_path,
    cache_dir,
    file_digest,
    naming_a_full_disk,
    remove,
    scratch_prefix,
)
from proactive_gym.utils.records import Format

PRIVATE = ".proactive"
_LEDGER = Format(1, "delete it, and the files that proactive wrote beside its folder")
_PARTIAL = re.compile(r"\.partial-[0-9a-f]{32}(\.\w+)?")
_IN_PROGRESS = ""  # Stands for the checksum until the writer is done, or for good if it is killed.


class Folder:
    """Get one from `claim`. Names are relative, with forward slashes."""

    def __init__(self, path: Path, owner: str) -> None:
        self.path, self._file = path, path / PRIVATE / "ledger.json"
        self._ledger = _LEDGER.read(self._file) if self._file.exists() else {}
        self._ours: dict[str, str] = self._ledger.setdefault(owner, {})

    @property
    def is_new(self) -> bool:
        """Whether this kind of command has no file on record here."""
        return not self._ours

    def is_ours(self, name: str) -> bool:
        path = self.path / name
        if name not in self._ours or not path.resolve().is_relative_to(self.path.resolve()):
            return False
        digest = self._ours[name]
        return digest == _IN_PROGRESS or (path.is_file() and file_digest(path) == digest)

    def adopt(self, names: Iterable[str]) -> None:
        """Take files that are known to be ours, as those that 0.1.0 wrote without a ledger."""
        self._ours.update(dict.fromkeys(names, _IN_PROGRESS))
        _LEDGER.write(self._file, self._ledger)

    def reserve(self, *names: str) -> None:
        """Get the right to write these files, or folders, unless one is somebody else's."""
        self._refuse_others(names)
        self.adopt(names)

    def _refuse_others(self, names: Iterable[str]) -> None:
        for name in names:
            if (self.path / name).exists() and not self.is_ours(name):
                whose = "has been edited" if name in self._ours else "is not this command's"
                raise FileExistsError(
                    f"{self.path / name} {whose}, and would be overwritten: "
                    "move it, or choose another folder"
                )

    def remove(self, pattern: str = "*") -> list[str]:
        """Delete those of our files that match, and name them."""
        return self._remove([name for name in self._ours if Path(name).match(pattern)])

    def _remove(self, names: list[str]) -> list[str]:
        gone = [name for name in names if self.is_ours(name) and (self.path / name).is_file()]
        for name in gone:
            (self.path / name).unlink()
            if "/" in name:
                with suppress(OSError):  # unless it is empty
                    (self.path / name).parent.rmdir()
        return gone

    def scratch(self) -> Path:
        """A place to work in, which no other process, past or present, knows. It isn't made."""
        root = self.path / PRIVATE / "scratch"
        root.mkdir(exist_ok=True)
        return root / uuid.uuid4().hex

    def publish(self, scratch: Path) -> None:
        """Make the files under `scratch` our files, in place of all our earlier ones."""
        staged = {
            path.relative_to(scratch).as_posix(): path
            for path in sorted(scratch.rglob("*"))
            if path.is_file()
        }
        changed = [name for name, path in staged.items() if not _same(path, self.path / name)]
        self.reserve(*changed)
        self._remove([name for name in self._ours if name not in staged])
        for name in changed:
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            staged[name].replace(self.path / name)

    def install(self, scratch: Path, name: str) -> None:
        """Move a finished folder into place whole. The caller vouches for what it replaces."""
        for path in scratch.rglob("*"):
            if path.is_file():  # Some libraries write files that only their owner can read.
                path.chmod(scratch.stat().st_mode & 0o666)
        (self.path / name).parent.mkdir(exist_ok=True)
        self.discard(name)
        scratch.rename(self.path / name)

    def discard(self, name: str) -> None:
        """Take away, whole, a folder that was installed."""
        if (self.path / name).exists():
            (self.path / name).rename(self.scratch())

    def _clear_leftovers(self) -> None:
        shutil.rmtree(self.path / PRIVATE / "scratch", ignore_errors=True)
        # Only our files' own scratch files: another program may be writing here too.
        for name in [*self._ours, f"{PRIVATE}/ledger.json"]:
            if self._ours.get(name, _IN_PROGRESS) == _IN_PROGRESS:
                _clear_partials(self.path / name)

    def _close(self) -> None:
        self._clear_leftovers()
        before = dict(self._ours)
        for name, digest in before.items():
            if not (self.path / name).exists():
                del self._ours[name]
            elif digest == _IN_PROGRESS and (self.path / name).is_file():
                self._ours[name] = file_digest(self.path / name)
        if self._ours != before:
            _LEDGER.write(self._file, self._ledger)


def _same(first: Path, second: Path) -> bool:
    return second.is_file() and file_digest(first) == file_digest(second)


def _clear_partials(target: Path) -> None:
    for path in target.parent.glob(f"{scratch_prefix(target)}*"):
        if _PARTIAL.fullmatch(path.name):
            remove(path)


@contextmanager
def _lock(path: Path, wait: bool, what: Path) -> Iterator[None]:
    from filelock import FileLock, Timeout

    with naming_a_full_disk(what):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            held = FileLock(path).acquire(timeout=-1 if wait else 0)
        except Timeout:
            raise OSError(
                f"another command is writing in {what}: wait for it, or choose another place"
            ) from None
        with held:
            yield


@contextmanager
def claim(path: PathLike, owner: str, *, wait: bool = False) -> Iterator[Folder]:
    """Hold a folder for one kind of command, such as "report"."""
    root = Path(path).absolute()
    with _lock(root / PRIVATE / "lock", wait, root):
        folder = Folder(root, owner)
        folder._clear_leftovers()
        try:
            yield folder
        finally:
            with suppress(OSError):  # On a full disk, the first error is the one to show.
                folder._close()


@contextmanager
def claim_cached(target: Path) -> Iterator[None]:
    """Wait for the right to make one entry of the cache, all of which is ours."""
    with _lock(target.with_name(f"{target.name}.lock"), True, target):
        _clear_partials(target)
        yield


@contextmanager
def new_path(target: Path) -> Iterator[Path]:
    """As `atomic_path`, for a user's file or folder that mustn't exist, nor be in the making."""
    # Locks stay on disk, so this one is kept out of the user's folder.
    name = hashlib.sha256(os.fsencode(target.resolve())).hexdigest()[:32]
    with _lock(cache_dir() / "locks" / name, False, target):
        _clear_partials(target)
        _refuse_existing(target)
        with atomic_path(target) as scratch:
            yield scratch
            _refuse_existing(target)  # A writer with another cache doesn't see the lock.


def _refuse_existing(path: Path) -> None:
    if path.exists():
        raise FileExistsError(f"{path} already exists: choose another name")
