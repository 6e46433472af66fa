"""Arguments that several commands share."""

import argparse
import copy
import re
from collections.abc import Callable
from typing import Any

from proactive_gym import DEFAULT_ENV, TEXT_LEVELS, TRACKS

_WORDS = {"none": None, "true": True, "false": False}
# Narrower than int() and float(), which would also take 007, 1_000 and "nan" for numbers.
_INTEGER = re.compile(r"[+-]?(0|[1-9][0-9]*)")
_DECIMAL = re.compile(r"[+-]?((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?")


def parse_value(text: str) -> Any:
    """A number, none, true, false, a comma-separated list of values, or else the text itself.

    Double quotes keep a text whole, and a trailing comma makes a list of one.
    """
    text = text.strip()
    if re.fullmatch(r'"[^"]*"', text):
        return text[1:-1]
    if text[:1] + text[-1:] in ("()", "[]"):
        text = f"{text[1:-1]},"
    if "," in text:
        parts = re.findall(r'(?:"[^"]*"|[^,])+', text)
        return [parse_value(part) for part in parts if part.strip()]
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if _INTEGER.fullmatch(text):
        return int(text)
    return float(text) if _DECIMAL.fullmatch(text) else text


def assign(settings: dict[str, Any], key: str, value: Any) -> None:
    """Set `key`, where dots reach into nested tables, refusing to overwrite anything."""
    *parents, last = key.split(".")
    table = settings
    for parent in parents:
        table = table.setdefault(parent, {})
        if not isinstance(table, dict):
            raise ValueError(f"{parent} is set both as a whole and through {key}")
    if last in table:
        raise ValueError(f"{key} is set twice; for a list, write {key}=A,B")
    table[last] = value


def parse_agents(text: str) -> list[dict[str, Any]]:
    """The sweep entries of "a,b[x=1,y=2]"."""
    agents = []
    for item in map(str.strip, re.findall(r"(?:\[[^\]]*\]|[^,])+", text)):
        name, options = item, {}  # type: ignore[var-annotated]
        if bracketed := re.fullmatch(r"(.+?)\[(.*=.*)\]", item):
            name = bracketed[1]
            # A comma starts a new option only if a name and an equals sign follow it.
            for option in re.split(r",(?=\s*[\w.]+\s*=)", bracketed[2]):
                key, _, value = option.partition("=")
                assign(options, key.strip(), parse_value(value))
        if item:
            agents.append({"agent": name, "label": item, "options": options})
    return agents


def parse_worlds(text: str) -> list[dict[str, Any]]:
    """The sweep entries of "synthetic[world_seed=1],travel". A track's name stands for its id."""
    return [
        {"env": TRACKS.get(each["agent"].lower(), each["agent"]), "settings": each["options"]}
        for each in parse_agents(text)
    ]


class _Assignments(argparse.Action):
    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: Any = None) -> None:
        settings = copy.deepcopy(getattr(namespace, self.dest))
        for item in values:
            key, equals, text = item.partition("=")
            if not equals or not key.strip():
                raise argparse.ArgumentError(self, f"expected KEY=VALUE, got {item!r}")
            try:
                assign(settings, key.strip(), parse_value(text))
            except ValueError as error:
                raise argparse.ArgumentError(self, str(error)) from None
        setattr(namespace, self.dest, settings)


def add_assignments(parser: argparse.ArgumentParser, flag: str, dest: str, help: str) -> None:
    """Add a repeatable `flag KEY=VALUE ...` that collects a dict in `args.<dest>`."""
    parser.add_argument(
        flag, dest=dest, action=_Assignments, nargs="+", default={}, metavar="KEY=VALUE", help=help
    )


def add_world_options(parser: argparse.ArgumentParser, env: str = DEFAULT_ENV) -> None:
    """Add --env and --set, as `args.env` and `args.settings`."""
    parser.add_argument("--env", default=env, help="environment id (default: %(default)s)")
    add_assignments(
        parser,
        "--set",
        "settings",
        "arguments of gym.make, such as domain=travel tolerance=0.8,1.0 reward.satisfaction=150",
    )


def add_speaker(parser: argparse.ArgumentParser) -> None:
    add_assignments(
        parser,
        "--speaker",
        "speaker",
        "a language model to word the agent's moves, as in model=NAME base_url=URL",
    )


def add_level(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--level",
        choices=TEXT_LEVELS,
        default=TEXT_LEVELS[0],
        help="of the text: hops and likings, or facts and sentences (default: %(default)s)",
    )


def add_training_worlds(parser: argparse.ArgumentParser, flag: str, help: str) -> None:
    example = "tracks or ids, as in 'synthetic[world_seed=1],travel'"
    parser.add_argument(
        flag, dest="train_worlds", type=parse_worlds, metavar="A,B", help=f"{help}: {example}"
    )


def episodes(text: str) -> int | str:
    """An argparse type."""
    return "all" if text.lower() == "all" else at_least(1)(text)


def at_least(minimum: int) -> Callable[[str], int]:
    """An argparse type for whole numbers from `minimum` up."""

    def integer(text: str) -> int:
        if int(text) < minimum:
            raise argparse.ArgumentTypeError(f"must be at least {minimum}, got {text}")
        return int(text)

    return integer
