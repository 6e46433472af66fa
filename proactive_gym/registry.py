"""The environment ids: the paper's task, and the suites' tracks."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import gymnasium as gym

ENTRY_POINT = "proactive_gym.envs.single:ProactiveEnv"
DEFAULT_ENV = "ProactiveSuite/Synthetic-v0"


class Suite(NamedTuple):
    """Its `version` rises if its tracks or its score change. Another suite changes neither."""

    name: str
    version: int


CORE, PERSUASION = Suite("core", 1), Suite("persuasion", 1)


class Id(NamedTuple):
    """What an id stands for. Any of it can be overridden, but the result is then no track."""

    builder: str  # A function of `proactive_gym.worlds`.
    world_options: Mapping[str, Any] = {}
    traits: Mapping[str, Any] = {}
    track: str | None = None
    fingerprint: str | None = None  # Of the track's world.
    suite: Suite = CORE  # If it is a track.
    reward: Mapping[str, float] = {}  # The weights that aren't the paper's.


_STALE = {"repeats": "stale"}
_RESTLESS = {**_STALE, "initiative": 0.28, "max_hops": 2, "noise": 0.1}
_MINDREADER = "12f1c3982186e315"
IDS = {
    "ProactiveKdConv-v0": Id("kdconv_world"),
    "ProactiveSynthetic-v0": Id("synthetic_world"),
    "ProactiveGraph-v0": Id("graph_world"),
    DEFAULT_ENV: Id("synthetic_world", {}, _STALE, "synthetic", "db0aa8b8b5bd441d"),
    "ProactiveSuite/Travel-v0": Id(
        "kdconv_world", {"domain": "travel"}, _STALE, "travel", "04f6d085e4917f09"
    ),
    "ProactiveSuite/Concepts-v0": Id(
        "conceptnet_world", {}, _STALE, "concepts", "335b83675e2c1366"
    ),
    "ProactiveSuite/People-v0": Id("mindreader_world", {}, _STALE, "people", _MINDREADER),
    "ProactiveSuite/Restless-v0": Id("mindreader_world", {}, _RESTLESS, "restless", _MINDREADER),
}
PERSUADABLE = {**_STALE, "quitting": False, "influence": 0.3, "acceptance": 0.65, "leaving": 0.05}
# A dialogue's return is 1 if the goal is accepted, less a number that no agent can change.
ACCEPTANCE_REWARD = {
    **dict.fromkeys(("satisfaction", "distance", "quit", "timeout", "refusal"), 0.0),
    **{"success": 1.0, "approach": 0.05, "warming": 2.0},
}
IDS |= {
    env_id.replace("ProactiveSuite", "ProactivePersuasion"): each._replace(
        traits=PERSUADABLE, suite=PERSUASION, reward=ACCEPTANCE_REWARD
    )
    for env_id, each in IDS.items()
    if each.track and each.traits == _STALE
}
SUITES: dict[str, dict[str, str]] = {
    name: {
        each.track: env_id for env_id, each in IDS.items() if each.track and each.suite.name == name
    }
    for name in dict.fromkeys(each.suite.name for each in IDS.values())
}
TRACKS = SUITES[CORE.name]


def register_environments() -> None:
    for env_id in IDS:
        gym.register(
            env_id,
            entry_point=ENTRY_POINT,
            vector_entry_point="proactive_gym.envs.vector:ProactiveVectorEnv",
            kwargs={"source": env_id},
            # The environment checks the order of calls itself, so these would only slow it.
            order_enforce=False,
            disable_env_checker=True,
        )
