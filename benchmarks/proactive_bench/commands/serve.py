"""`proactive serve`: the text view, for OpenEnv's clients."""

import argparse

from proactive_bench.commands.options import add_level, add_world_options, at_least


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_world_options(parser)
    add_level(parser)
    add = parser.add_argument
    add("--host", default="127.0.0.1", help="default: %(default)s, as there is no authentication")
    add("--port", type=at_least(0), default=8000, help="default: %(default)s")
    add("--sessions", type=at_least(1), default=256, help="at once (default: %(default)s)")


def run(args: argparse.Namespace) -> int:
    from proactive_gym import openenv

    if args.port > 65535:
        raise ValueError(f"--port is at most 65535, not {args.port}")
    app = openenv.create_app(args.env, level=args.level, sessions=args.sessions, **args.settings)
    openenv.serve(app, args.host, args.port)
    return 0
