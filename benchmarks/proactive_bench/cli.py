"""The `proactive` command."""

import argparse
import importlib
import io
import os
import shlex
import sys
import traceback
import warnings
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

COMMANDS = {
    "suite": "score agents on the tracks of the core suite, or of the persuasion suite",
    "bench": "compare agents on one world and print the table",
    "train": "train an agent and save it",
    "sweep": "run agents x worlds x tolerances x seeds x settings from a TOML file",
    "report": "turn a bench, a sweep or a study into a web page, tables and figures",
    "verify": "check a result by playing its stored moves again",
    "paper": "rerun the I-Pro paper's experiments",
    "play": "take the agent's seat, or watch an agent",
    "chat": "talk to an agent in words",
    "study": "run a study in which people talk with agents in a browser",
    "record": "save an agent's dialogues as a Minari dataset, or as chat messages",
    "export": "write transcripts as chat messages, for a judge to read",
    "serve": "serve the task in words to OpenEnv's clients",
    "world": "build a world and describe it",
    "tiage": "train, evaluate and apply TIAGE's topic-shift models",
}


class _CommandParser(argparse.ArgumentParser):
    """Imports its command only once that command is chosen."""

    pending: str | None = None

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        if self.pending:
            command = importlib.import_module(self.pending)
            self.pending = None
            self.set_defaults(run=command.run)
            command.add_arguments(self)
        return super().parse_known_args(args, namespace)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="proactive", description="A testbed for proactive dialogue policy."
    )
    parser.add_argument("--version", action="version", version=version("proactive-gym"))
    commands = parser.add_subparsers(required=True, metavar="COMMAND", parser_class=_CommandParser)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(
            name, help=summary, description=f"{summary[0].upper()}{summary[1:]}."
        )
        command.pending = f"proactive_bench.commands.{name}"
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. The status is 2 for bad input and 130 after Ctrl-C."""
    argv = sys.argv[1:] if argv is None else list(argv)
    if not argv or argv[0] not in COMMANDS:
        build_parser().parse_args(argv)  # Help and mistakes needn't wait for NumPy and Gymnasium.
    from proactive_gym.utils.extras import MissingExtraError, naming_the_extra

    warnings.formatwarning = _format_warning
    if isinstance(sys.stdout, io.TextIOWrapper):  # Redirected on Windows, it has no Chinese.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with naming_the_extra():
            args = build_parser().parse_args(argv)
            args.command_line = shlex.join(["proactive", *argv])
            return args.run(args)
    except MissingExtraError as error:
        return _fail(str(error))
    except BrokenPipeError:
        # The reader left, as `head` does. Keep Python from flushing into the pipe at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (ValueError, OSError) as error:
        if os.environ.get("PROACTIVE_GYM_TRACEBACK"):
            raise
        return _fail(str(error))
    except SyntaxError as error:  # in a plug-in
        return _fail("".join(traceback.format_exception_only(error)).strip())
    except KeyboardInterrupt:
        print("\nproactive: interrupted", file=sys.stderr)
        return 130


def _message(kind: str, lines: list[str]) -> str:
    from proactive_gym.utils.terminal import printable

    return f"proactive: {kind}: " + "\n".join(map(printable, lines)) + "\n"


def _format_warning(message: Any, *place: Any, **more: Any) -> str:
    return _message("warning", [str(message)])


def _fail(message: str) -> int:
    sys.stderr.write(_message("error", message.split("\n")))
    return 2
