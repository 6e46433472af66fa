"""Where the project keeps files, and how it writes them."""

import errno
import hashlib
import os
import shutil
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

PathLike = str | os.PathLike[str]


def cache_dir() -> Path:
    """The folder for downloads, built worlds and trained models."""
    chosen = os.environ.get("PROACTIVE_GYM_CACHE")
    return Path(chosen).expanduser() if chosen else platformdirs.user_cache_path("proactive-gym")


def file_digest(path: PathLike) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def scratch_prefix(target: Path) -> str:
    """How the names of `target`'s scratch files begin. They lie beside it."""
    return f".partial-{zlib.crc32(os.fsencode(target.name)):08x}"


@contextmanager
def naming_a_full_disk(path: Path) -> Iterator[None]:
    """A failed write doesn't say which file it was."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise OSError(
            f"Can't write {path}: {error.strerror}. Make room there, or choose another place."
        ) from error


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """Yield a path, with the same suffix, whose file or folder becomes `path` on success."""
    target = Path(path)
    scratch = target.with_name(f"{scratch_prefix(target)}{uuid.uuid4().hex[:24]}{target.suffix}")
    with naming_a_full_disk(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            for file in filter(Path.is_file, scratch.rglob("*") if scratch.is_dir() else [scratch]):
                with file.open("rb+") as written:
                    os.fsync(written.fileno())
            scratch.replace(target)
        finally:
            remove(scratch)


def remove(path: Path) -> None:
    """Delete a file or a folder, if it is there."""
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


def write_bytes(path: PathLike, content: bytes) -> None:
    with atomic_path(path) as scratch:
        scratch.write_bytes(content)


def write_text(path: PathLike, text: str) -> None:
    """Write UTF-8 text atomically."""
    write_bytes(path, text.encode())


def file_signature(path: Path) -> tuple[int, ...]:
    """It changes whenever the file is written or replaced."""
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
