"""The three sweeps behind `proactive paper`, and the names by which their results are found."""

import tomllib
from pathlib import Path
from typing import Any, NamedTuple

from proactive_bench.results import Results, Section
from proactive_bench.sweeps import parse_sweep
from proactive_bench.sweeps.spec import Sweep, Values
from proactive_gym.configuration import suite_of

# Labels in paper.toml.
IPRO, RECIPE, DEGRADE = "ipro", "ipro-paper", "ipro-degrade"
NO_GOAL_FACTORS, NO_USER_FACTORS = "ipro, no goal factors", "ipro, no user factors"
LEARNED_BASELINES = ("nicf", "deeppath", "nkd")
NAVIGATOR = "shipped navigator"
RIVALS = (IPRO, "shipped ipro", "stall-then-dash")

# The first two share a folder, and so their trainings. `proactive report` shows the later one.
FOLDERS = {"valid": ".", "test": ".", "robustness": "robustness"}

_FIXED = ("tolerance", "tolerance_range", "quitting", "user", "split", "repeats")


class Evidence(NamedTuple):
    command: str
    test: Section
    valid: Section  # only for choosing navigator's trade-off
    no_quitting: Section  # Table 2
    quitting: Section
    presets: dict[str, Section]

    @classmethod
    def of(cls, valid: Results, test: Results, robustness: Results) -> "Evidence":
        return cls(
            test.command,
            test.section(condition="default"),
            valid.section(),
            test.section(condition="no quitting"),
            test.section(condition="quitting"),
            {each.condition.removeprefix("user="): each for each in robustness.sections},
        )


def sweeps(
    env: str,
    settings: Values,
    seeds: int | None = None,
    steps: int | None = None,
    episodes: int | None = None,
) -> dict[str, Sweep]:
    """The sweep files on one world, in the order to run them. `None` keeps a file's own size."""
    if suite_of(env):
        raise ValueError(f"the paper's experiments use the paper's rules, and {env} has others")
    for key in _FIXED:
        if key in settings:
            raise ValueError(f"the paper's experiments choose {key} themselves; use a sweep")

    def read(name: str) -> dict[str, Any]:
        content = tomllib.loads(Path(__file__).with_name(name).read_text("utf-8"))
        if episodes:
            for table in (content, *content["conditions"]):
                table["episodes"] = episodes
        return content | {"worlds": [{"env": env, "settings": settings}]}

    test = read("paper.toml")
    for table in (test, *(each for each in test["agents"] if isinstance(each, dict))):
        if seeds and "seeds" in table:
            table["seeds"] = list(range(seeds))
        if steps and "steps" in table:
            table["steps"] = steps
    valid = test | {
        "split": "valid",
        "conditions": [{"agents": [NAVIGATOR, *RIVALS], "episodes": -(-test["episodes"] // 2)}],
        "transcripts": 0,
        "balance": False,
    }
    contents = {"valid": valid, "test": test, "robustness": read("robustness.toml")}
    return {name: parse_sweep(content) for name, content in contents.items()}
