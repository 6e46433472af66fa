"""Which code is running: our version, and git commits."""

import functools
import json
import subprocess
from contextlib import suppress
from importlib.metadata import distribution
from pathlib import Path


@functools.cache
def our_version() -> str:
    return distribution("proactive-gym").version


@functools.cache
def our_commit() -> str | None:
    """That of the checkout, or of the git URL that pip installed from (PEP 610)."""
    origin = json.loads(distribution("proactive-gym").read_text("direct_url.json") or "{}")
    return commit_of(Path(__file__)) or origin.get("vcs_info", {}).get("commit_id")


def commit_of(file: Path) -> str | None:
    """The commit of the repository that tracks `file`, with "-dirty" if it has been edited."""

    def git(*arguments: str) -> str:
        command = ["git", "--no-optional-locks", "-C", str(file.parent), *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()

    with suppress(OSError, subprocess.CalledProcessError):
        git("ls-files", "--error-unmatch", "--", file.name)
        edited = git("status", "--porcelain", "--untracked-files=no")
        return git("rev-parse", "HEAD") + "-dirty" * bool(edited)
    return None
