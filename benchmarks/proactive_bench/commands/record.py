"""`proactive record`: an agent's dialogues as a Minari dataset, or as chat messages."""

import argparse
import json
from pathlib import Path

import proactive_gym
from proactive_bench.commands.dialogue_options import obtain_agent
from proactive_bench.commands.options import (
    add_assignments,
    add_level,
    add_world_options,
    at_least,
    episodes,
)
from proactive_gym.utils.folders import new_path
from proactive_gym.utils.progress import progress_bar
from proactive_gym.utils.terminal import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "dataset",
        metavar="ID",
        help="a Minari id such as proactive/navigator-v0, or FILE.jsonl for chat messages",
    )
    add("--agent", required=True, help="a zoo agent, a saved run or module:Class")
    add_assignments(parser, "--option", "options", "the agent's options, such as tradeoff=0.3")
    add_world_options(parser)
    add_level(parser)
    add("--episodes", type=episodes, default=1000, help="dialogues, or all (default: %(default)s)")
    add("--seed", type=at_least(0), default=0, help="chooses the users (default: %(default)s)")
    add("--quiet", action="store_true", help="show no progress")


def _write_messages(args: argparse.Namespace, path: Path) -> int:
    from proactive_agents.llm import chat_examples

    chosen = {key: vars(args)[key] for key in ("episodes", "seed", "level")}
    count = 0
    with new_path(path) as scratch, scratch.open("w", encoding="utf-8") as file:
        examples = chat_examples(obtain_agent(args), args.env, **chosen, **args.settings)
        for example in progress_bar(examples, unit="turn", show=not args.quiet):
            print(json.dumps(example, ensure_ascii=False), file=file)
            count += 1
    print(printable(f"Recorded {count:,} turns in {path}."))
    return 0


def run(args: argparse.Namespace) -> int:
    if args.dataset.lower().endswith(".jsonl"):
        return _write_messages(args, Path(args.dataset))
    dataset = proactive_gym.record_dataset(
        obtain_agent(args),
        args.dataset,
        args.env,
        episodes=args.episodes,
        seed=args.seed,
        progress=not args.quiet,
        **args.settings,
    )
    counts = f"{dataset.total_episodes:,} dialogues and {dataset.total_steps:,} turns"
    print(printable(f"Recorded {counts} in {dataset.storage.data_path}."))
    return 0
