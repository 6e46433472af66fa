"""`proactive train`: train one agent and save it."""

import argparse
import json
import re
import shlex
from pathlib import Path

from proactive_bench.commands.options import (
    add_assignments,
    add_training_worlds,
    add_world_options,
    assign,
    at_least,
    parse_agents,
)
from proactive_gym.utils.terminal import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_world_options(parser)
    add = parser.add_argument
    add(
        "--agent",
        "--agents",
        default="ipro",
        help="a zoo name, module:Class or an entry point (default: %(default)s)",
    )
    add_assignments(parser, "--option", "options", "arguments of the agent's constructor")
    add_training_worlds(parser, "--worlds", "train on these instead of --env's own world")
    add("--out", type=Path, metavar="DIR", help="default: runs/AGENT-seedSEED")
    add("--steps", type=at_least(1), help="environment steps (default: the agent's own budget)")
    add("--seed", type=at_least(0), default=0, help="default: %(default)s")
    add("--quiet", action="store_true", help="show no progress")


def run(args: argparse.Namespace) -> int:
    import proactive_agents
    from proactive_agents.zoo import name_in_suite
    from proactive_gym.configuration import suite_of

    agents = parse_agents(args.agent)
    if len(agents) != 1:
        raise ValueError("train takes one agent; to train several, use proactive sweep")
    name = name_in_suite(agents[0]["agent"], suite_of(args.env))
    settings = dict(args.settings)
    if args.train_worlds:
        assign(settings, "world", [{"env": w["env"], **w["settings"]} for w in args.train_worlds])
    out = args.out or Path("runs", re.sub(r"\W+", "-", f"{name}-seed{args.seed}"))
    proactive_agents.train(
        name,
        args.env,
        settings,
        out,
        seed=args.seed,
        steps=args.steps,
        options=agents[0]["options"] | args.options,
        progress=not args.quiet,
        command=args.command_line,
    )
    best = json.loads((out / "agent.json").read_bytes())["training"]["best"]
    folder = printable(shlex.quote(str(out)))
    print(
        f"Saved {folder}: the checkpoint of step {best['step']:,}, with GCR {best['gcr']:.1f}, "
        f"US {best['us']:.1f} and a validation score of {best['score']:.1f} on the valid split.\n"
        f"Test it with proactive bench --agents {folder} and the same --env and --set."
    )
    return 0
