"""The `proactive` command."""

import argparse
import importlib
import os
import shlex
import sys
import traceback
import warnings
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

from proactive_gym._support.terminal import printable

COMMANDS = {
    "bench": "compare agents on one world and print the table",
    "train": "train an agent and save it",
    "sweep": "run agents x worlds x tolerances x seeds x settings from a TOML file",
    "report": "turn a bench or a sweep into a web page, tables and figures",
    "paper": "rerun the I-Pro paper's experiments",
    "play": "take the agent's seat, or watch an agent",
    "chat": "talk to an agent in words",
    "world": "build a world and describe it",
    "tiage": "train, evaluate and apply TIAGE's topic-shift models",
}

# The extra that installs each optional library, by its import name.
_EXTRAS = {
    "agents": (
        "fontTools jinja2 matplotlib pandas safetensors sb3_contrib stable_baselines3 tensorboard "
        "joblib torch vaderSentiment"
    ),
    "text": "pycocoevalcap sklearn transformers",
    "cluster": "dask distributed",
    "node2vec": "node2vec",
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
    # As under `python -m`, "my_module:MyAgent" is found in the working folder. It goes last, so
    # that a stray file there can't stand in for a library.
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    warnings.formatwarning = _format_warning
    try:
        args = build_parser().parse_args(argv)
        args.command_line = shlex.join(["proactive", *argv])
        return args.run(args)
    except ModuleNotFoundError as error:
        library = (error.name or "").partition(".")[0]
        extra = next((name for name, owned in _EXTRAS.items() if library in owned.split()), None)
        if extra is None:
            raise
        return _fail(
            f"this needs {library}, which comes with the {extra} extra: "
            f'run pip install ".[{extra}]" in a checkout of Proactive Gym'
        )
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


def _format_warning(message: Any, *place: Any, **more: Any) -> str:
    return f"proactive: warning: {printable(str(message))}\n"


def _fail(message: str) -> int:
    text = "\n".join(printable(line) for line in message.split("\n"))
    print(f"proactive: error: {text}", file=sys.stderr)
    return 2
