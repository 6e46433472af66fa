"""Tells apart the models that have gone by one name, so that none is given another's answers."""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from proactive_agents.llm import cache
from proactive_agents.llm.questions import Question, schema_of
from proactive_gym.utils.records import DamagedError

# Like the task, so that training on the task changes the reply.
PROBE = Question(
    """\
Lead the conversation to the goal in few turns, through topics that the user likes.
Current topic: Jazz. Goal: Lisbon, 3 hops away.
0. Piano (3 hops, liking 0.81)
1. Fado (2 hops, liking 0.42)
2. New Orleans (2 hops, liking 0.47)
3. Radio (4 hops, liking 0.66)
Which option do you say next? Give its number, and a short reason.""",
    schema_of(choice=range(4), reason=str),
    temperature=0.0,
    max_tokens=24,
    seed=0,
)
# Batching moves a log-probability by a step or two of a 16-bit logit, which is up to 0.125.
_LOG_PROB_NOISE = 0.3


class Probe(NamedTuple):
    """A server's reply to `PROBE`."""

    model: str  # The name in the reply, which hosted servers give a date.
    folder: str  # `folder_stamp` of the name that was asked for.
    refused: list[str]  # The request's fields that the server doesn't take.
    text: str = ""
    log_probs: dict[str, float] = {}  # noqa: RUF012  # Of the likeliest tokens, by "position token".

    def is_described_like(self, other: "Probe") -> bool:
        return self[:3] == other[:3]

    def matches(self, other: "Probe") -> bool:
        shared = self.log_probs.keys() & other.log_probs.keys()
        gaps = (abs(self.log_probs[token] - other.log_probs[token]) for token in shared)
        return self[:4] == other[:4] and max(gaps, default=0) <= _LOG_PROB_NOISE


class Revision(NamedTuple):
    name: str
    probe: Probe


def folder_stamp(name: str) -> str:
    """Changes when the model in a file or folder is trained further. Empty if there is none."""
    with suppress(OSError, ValueError):
        path = Path(name)
        files = sorted(filter(Path.is_file, path.iterdir())) if path.is_dir() else [path]
        stats = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
        return cache.digest(stats)[:12] if stats else ""
    return ""


def _folder(server: Any) -> Path:
    return cache.root() / "revisions" / cache.digest(server)


def known(server: Any) -> list[Revision]:
    """The revisions that `server` has had, the one last seen first."""
    found = []
    for path in _folder(server).glob("[!.]*.json"):
        with suppress(DamagedError, KeyError, TypeError):
            record = cache.FORMAT.read(path)
            found.append((record["last_seen"], Revision(path.stem, Probe(**record["probe"]))))
    return [revision for _, revision in sorted(found, key=lambda each: -each[0])]


def identify(server: Any, probe: Probe, probe_again: Callable[[], Probe]) -> Revision:
    """Which revision `server` has now: a known one, or a new one."""
    alike = [each for each in known(server) if each.probe.is_described_like(probe)]
    found = next((each for each in alike if each.probe.matches(probe)), None)
    if alike and not found:
        # Many servers vary even at temperature 0, and then a different reply shows nothing.
        again = probe_again()
        found = next((each for each in alike if each.probe.matches(again)), None)
        found = found or (None if again.matches(probe) else alike[0])
    found = found or Revision(cache.digest(probe)[:12], probe)
    record = {"last_seen": time.time(), "probe": found.probe._asdict()}
    cache.FORMAT.write(_folder(server) / f"{found.name}.json", record)
    return found
