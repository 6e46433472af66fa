"""What `play` and `chat` share: the choice of agent and task, and saving."""

import argparse
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import proactive_agents
from proactive_bench.commands.options import add_assignments, add_world_options, at_least
from proactive_gym import Transcript, load_transcripts, save_transcripts
from proactive_gym.evaluation.policies import settings_for
from proactive_gym.utils.terminal import printable


def add_dialogue_options(parser: argparse.ArgumentParser) -> None:
    add_world_options(parser)
    add_assignments(parser, "--option", "options", "the agent's options, such as tradeoff=0.3")
    parser.add_argument("--start", metavar="TOPIC", help="default: that of a test task")
    parser.add_argument("--goal", metavar="TOPIC", help="default: that of a test task")
    parser.add_argument("--seed", type=at_least(0), help="default: a new one each time")
    parser.add_argument(
        "--save", type=Path, metavar="FILE", help="add the transcript to this JSON Lines file"
    )


def choose_seed(args: argparse.Namespace) -> int:
    return secrets.randbelow(100_000) if args.seed is None else args.seed


def reset_options(args: argparse.Namespace) -> dict[str, str]:
    return {key: vars(args)[key] for key in ("start", "goal") if vars(args)[key] is not None}


def env_settings(args: argparse.Namespace, agent: Any = None) -> dict[str, Any]:
    return settings_for(agent, args.env, args.settings, {"split": "test"})


def obtain_agent(args: argparse.Namespace) -> Any:
    return proactive_agents.obtain(
        args.agent, args.env, args.settings, options=args.options, rerun_plugins=True
    )


def enable_line_editing() -> None:
    """Without it, arrow keys print escapes and backspace cuts a Chinese character in half."""
    with suppress(ImportError):  # Windows has none, and needs none
        import readline  # noqa: F401


@contextmanager
def saving(path: Path | None) -> Iterator[list[Transcript]]:
    """Yield a list whose transcripts are added to `path`, even after Ctrl-C."""
    if path:
        # Find out now, not after the conversation, that it can't be kept.
        _stored(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path.parent).close()
    transcripts: list[Transcript] = []
    try:
        yield transcripts
    finally:
        played = [each for each in transcripts if each.turns or each.closing]
        if path and played:
            save_transcripts(path, [*_stored(path), *played])
            print(printable(f"Saved to {path}."))


def _stored(path: Path) -> list[Transcript]:
    return list(load_transcripts(path)) if path.exists() else []
