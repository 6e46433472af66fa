"""The calls that a sweep may make to language models, and each job's share of the cap."""

from collections.abc import Sequence
from typing import NamedTuple

import proactive_agents
from proactive_agents.lifecycle import names
from proactive_agents.lifecycle.seating import Settings
from proactive_agents.lifecycle.training import VALIDATIONS, validation_episodes
from proactive_bench.sweeps.requests import Request, Training
from proactive_gym.configuration import configure
from proactive_gym.utils import calls
from proactive_gym.utils.terminal import say


def has_paid_user(env: str, settings: Settings) -> bool:
    return bool(calls.calls_per_turn(configure(env, settings).settings.python_user))


class Forecast(NamedTuple):
    turns: int  # Those in which a model takes part.
    calls: int


def most_calls(request: Request) -> Forecast:
    setup, agent = configure(request.env, request.all_settings), names.resolve(request.agent)
    settings = setup.settings
    each = calls.calls_per_turn(agent) + calls.calls_per_turn(settings.python_user)
    if not each:
        return Forecast(0, 0)
    rounds = len(settings.tolerances) * settings.max_turns
    if isinstance(request, Training):
        steps = request.steps or getattr(agent, "default_steps", proactive_agents.DEFAULT_STEPS)
        turns = steps + VALIDATIONS * validation_episodes(steps) * rounds
    else:
        listed = len(setup.world.tasks[request.split])
        turns = rounds * (request.episodes if isinstance(request.episodes, int) else listed)
    return Forecast(turns, turns * each)


def share_out(requests: Sequence[Request], max_calls: int | None) -> dict[str, int | None]:
    """Say what `requests` may cost, and return each one's cap, by its name.

    Workers share no counter, so each job gets a part of the cap in proportion to what it may need.
    """
    bounds = [most_calls(request) for request in requests]
    turns, total = (sum(each[part] for each in bounds) for part in (0, 1))
    if total:
        cap = "--max-calls sets a cap" if max_calls is None else f"The cap is {max_calls:,}"
        say(f"{calls.forecast(turns, total)}. {cap}.")
    weights = [most if total else 1 for _, most in bounds]
    return {
        request.name: None if max_calls is None else max_calls * weight // sum(weights)
        for request, weight in zip(requests, weights, strict=True)
    }
