"""`proactive record`: an agent's dialogues as a Minari dataset."""

import argparse

import proactive_gym
from proactive_bench.commands.dialogue_options import obtain_agent
from proactive_bench.commands.options import add_assignments, add_world_options, at_least, episodes
from proactive_gym._support.terminal import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("dataset", metavar="ID", help="the new dataset's, such as proactive/navigator-v0")
    add("--agent", required=True, help="a zoo agent, a saved run or module:Class")
    add_assignments(parser, "--option", "options", "the agent's options, such as tradeoff=0.3")
    add_world_options(parser)
    add("--episodes", type=episodes, default=1000, help="dialogues, or all (default: %(default)s)")
    add("--seed", type=at_least(0), default=0, help="chooses the users (default: %(default)s)")
    add("--quiet", action="store_true", help="show no progress")


def run(args: argparse.Namespace) -> int:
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
