"""A sweep's language models: the calls that it may make, each job's cap, and their revisions."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import proactive_agents
from proactive_agents.lifecycle.inputs import Values
from proactive_agents.lifecycle.training import VALIDATIONS, validation_episodes
from proactive_bench.sweeps.jobs import EvaluationJob, Job, TrainingJob
from proactive_gym.configuration import configure
from proactive_gym.text.speakers import resolve_speaker
from proactive_gym.utils import calls
from proactive_gym.utils.terminal import say


def has_model_user(env: str, settings: Values) -> bool:
    return bool(calls.calls_per_turn(configure(env, settings).settings.python_user))


class Forecast(NamedTuple):
    turns: int  # Those in which a model takes part.
    calls: int


def most_calls(job: Job) -> Forecast:
    setup = configure(job.env, job.all_settings)
    settings = setup.settings
    each = job.agent_calls + calls.calls_per_turn(settings.python_user)
    rounds = len(settings.tolerances) * settings.max_turns
    worded = rounds * job.worded if isinstance(job, EvaluationJob) else 0  # A call each.
    if not each:
        return Forecast(worded, worded)
    if isinstance(job, TrainingJob):
        turns = job.steps + VALIDATIONS * validation_episodes(job.steps) * rounds
    else:
        listed = len(setup.world.tasks[job.split])
        turns = rounds * (job.episodes if isinstance(job.episodes, int) else listed)
    return Forecast(turns, turns * each + worded)


def divide_cap(jobs: Sequence[Job], max_calls: int | None) -> dict[str, int | None]:
    """Say what `jobs` may cost, and return each one's cap, by its name.

    Workers share no counter, so each job gets a part of the cap in proportion to what it may need.
    """
    bounds = [most_calls(job) for job in jobs]
    turns, total = (sum(each[part] for each in bounds) for part in (0, 1))
    if total:
        cap = "--max-calls sets a cap" if max_calls is None else f"The cap is {max_calls:,}"
        say(f"{calls.forecast(turns, total)}. {cap}.")
    # If no job declares a model, a plug-in may still hold one.
    weights = [most if total else 1 for _, most in bounds]
    return {
        job.name: None if max_calls is None else max_calls * weight // sum(weights)
        for job, weight in zip(jobs, weights, strict=True)
    }


class Revisions:
    """Checks finished runs against their models as they are now, and probes each model once."""

    def __init__(self) -> None:
        self._found: dict[str, str | None] = {}

    def are_unchanged(self, job: Job, recorded: Mapping[str, Any]) -> bool | None:
        """`recorded` is the run's provenance by role. None if a model can't be checked."""
        verdicts: set[bool | None] = set()
        for role, then in recorded.items():
            is_chat_model = isinstance(then, dict) and "base_url" in then and then.get("revision")
            # A local folder's content is already part of the job's key.
            if is_chat_model and then.get("model") not in job.folders:
                key = json.dumps(then, sort_keys=True)
                if key not in self._found:
                    self._found[key] = _revision_now(job, role)
                now = self._found[key]
                verdicts.add(None if now is None else now == then["revision"])
        return False if False in verdicts else None if None in verdicts else True


def _revision_now(job: Job, role: str) -> str | None:
    from proactive_agents.llm import ChatModel  # Most sweeps needn't wait for it.

    if role == "user":
        player = configure(job.env, job.all_settings).settings.python_user
    elif isinstance(job, EvaluationJob) and role == "speaker":
        player = resolve_speaker(job.speaker)
    elif isinstance(job, EvaluationJob) and not job.training:
        player = proactive_agents.load(job.saved or job.agent, **job.options)
    else:
        return None
    model = getattr(player, "model", None)
    try:
        return model.revision() if isinstance(model, ChatModel) else None
    except calls.ModelError as error:
        say(str(error))
        return None
