"""Public data files, pinned to a commit and verified by their git blob ids."""

import hashlib
import os
import warnings
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from proactive_gym.utils.files import atomic_path, cache_dir, file_signature
from proactive_gym.utils.folders import claim_cached


class DataError(OSError):
    """A file that the project needs can't be had."""


class Upstream(NamedTuple):
    """A folder of a GitHub repository, and its name in a data folder or on a mirror."""

    folder: str
    repository: str
    commit: str
    prefix: str

    def address(self, path: str) -> str:
        base = f"https://raw.githubusercontent.com/{self.repository}/{self.commit}"
        return f"{base}/{self.prefix}/{path}"


def git_blob_id(path: Path) -> str:
    """What `git hash-object` prints for the file."""
    return _blob_id(path, file_signature(path))


@lru_cache(256)  # Each lookup of a world asks, and a server opens conversations by the thousand.
def _blob_id(path: Path, signature: tuple[int, ...]) -> str:
    header = b"blob %d\0" % path.stat().st_size
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.sha1(header)).hexdigest()


def effective_blob_id(upstream: Upstream, path: str, blob_id: str) -> str:
    """The blob id of the file that `fetch` would give, found without downloading."""
    folder = os.environ.get("PROACTIVE_GYM_DATA")
    if not folder or not (local := Path(folder, upstream.folder, path).expanduser()).is_file():
        return blob_id
    if (found := git_blob_id(local)) != blob_id:
        warnings.warn(
            f"{local} differs from {upstream.address(path)}: "
            "results on it can't be compared with results on the published file",
            stacklevel=1,
        )
    return found


def fetch(upstream: Upstream, path: str, blob_id: str, instead: str = "") -> Path:
    """The local copy of a pinned file, downloaded on first use.

    A file in PROACTIVE_GYM_DATA is the user's choice: if it isn't the pinned one it is still
    used, with a warning. `instead` is a sentence on what else to try, should the file not be had.
    """
    name, address = f"{upstream.folder}/{path}", upstream.address(path)

    def unavailable(cause: str, place: Path, remedy: str) -> DataError:
        return DataError(
            f"Can't get {name}: {cause}. Save {address} as {place.name} in the folder "
            f"{place.parent.absolute()}, or {remedy}. "
            f"{instead or 'ProactiveSynthetic-v0 needs no files.'}"
        )

    if folder := os.environ.get("PROACTIVE_GYM_DATA"):
        local = Path(folder, name).expanduser()
        if not local.is_file():
            cause = "it isn't in PROACTIVE_GYM_DATA, and nothing is downloaded while that is set"
            raise unavailable(cause, local, "unset that variable")
        effective_blob_id(upstream, path, blob_id)
        return local

    target = cache_dir() / "downloads" / name
    if not _is_intact(target, blob_id):
        mirror = os.environ.get("PROACTIVE_GYM_MIRROR")
        origin = f"{mirror.rstrip('/')}/{name}" if mirror else address
        try:
            _download_once(name, origin, target, blob_id)
        except (OSError, ValueError) as error:
            cause = f"the download{f' from {origin}' * bool(mirror)} failed ({error})"
            if target.exists():
                cause += ", and the copy in the cache is not the published file"
            remedy = "set PROACTIVE_GYM_MIRROR to a base URL, or PROACTIVE_GYM_DATA to a folder"
            raise unavailable(cause, target, f"{remedy}, that has {name}") from error
    return target


def _is_intact(path: Path, blob_id: str) -> bool:
    return path.is_file() and git_blob_id(path) == blob_id


def _download_once(name: str, address: str, target: Path, blob_id: str) -> None:
    from proactive_gym.utils.transfers import download

    with claim_cached(target):
        if _is_intact(target, blob_id):
            return
        with atomic_path(target) as scratch:
            download(name, address, scratch)
            if (found := git_blob_id(scratch)) != blob_id:
                raise OSError(f"what arrived has the git blob id {found}, not {blob_id}")
