"""`proactive export`: transcripts as chat messages, a dialogue a line."""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from proactive_bench.commands.options import add_assignments
from proactive_gym import Transcript, chat_messages, load_transcripts
from proactive_gym.utils.folders import new_path
from proactive_gym.utils.terminal import printable

_FIELDS = ("agent", "env_id", "seed", "episode", "tolerance", "start", "goal", "outcome")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", type=Path, help="a file of transcripts, or the folder of a bench or a sweep")
    add("out", type=Path, metavar="FILE", help="a new JSON Lines file")
    add_assignments(parser, "--set", "settings", "a world's files, if they have moved")


def _transcripts(source: Path) -> Iterator[tuple[Transcript, dict[str, Any]]]:
    """Each with what the results call it, if anything."""
    if not source.is_dir():
        yield from ((transcript, {}) for transcript in load_transcripts(source))
        return
    from proactive_bench.results import load_results

    for section in load_results(source).sections:
        for agent, runs in section.agents.items():
            labels = {"agent": agent, "world": section.world, "condition": section.condition}
            for run in runs:
                # Any after these were picked for their outcomes, and would bias a judge's mean.
                each = min(run.record["transcripts"], section.episodes)
                sample = run.transcripts()[: each * max(len(section.tolerances), 1)]
                yield from ((one, labels | {"training_seed": run.seed}) for one in sample)


def run(args: argparse.Namespace) -> int:
    count = 0
    with new_path(args.out) as scratch, scratch.open("w", encoding="utf-8") as file:
        for transcript, labels in _transcripts(args.source):
            about = {name: getattr(transcript, name) for name in _FIELDS} | labels
            messages = chat_messages(transcript, **args.settings)
            print(json.dumps({"messages": messages, **about}, ensure_ascii=False), file=file)
            count += 1
        if not count:
            raise ValueError(f"{args.source} holds no transcript")
    print(printable(f"Wrote {count:,} dialogue{'s' * (count > 1)} in {args.out}."))
    return 0
