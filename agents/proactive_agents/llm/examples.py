"""An agent's moves as chat messages, to give a language model a warm start."""

import itertools
from collections.abc import Iterator
from typing import Any

from proactive_agents.llm.prompts import Prompt
from proactive_gym import DEFAULT_ENV, describe_rules, run_seed
from proactive_gym.configuration import configure
from proactive_gym.evaluation.policies import settings_for
from proactive_gym.text.views import Narrator


def chat_examples(
    policy: Any,
    env_id: str = DEFAULT_ENV,
    *,
    episodes: int | str = 1000,
    seed: int = 0,
    level: str = "numbers",
    history: int | None = None,
    prompt: str | None = None,
    **env_kwargs: Any,
) -> Iterator[dict[str, Any]]:
    """{"messages": [user, assistant]} for each turn that `policy` plays, on the train split.

    The user's message is what an `LLMAgent` with the same `level`, `history` and `prompt` is asked.
    """
    # These need numba, which a model that only chats doesn't.
    from proactive_gym.evaluation.protocol import drawn_schedule
    from proactive_gym.evaluation.trajectories import trajectories

    question = Prompt(prompt)
    setup = configure(env_id, {**settings_for(policy, env_id, env_kwargs), "topic_ids": True})
    narrate, rules = Narrator(setup.settings, history, level), describe_rules(setup.settings)
    schedule = drawn_schedule(setup, episodes, run_seed(seed))
    for dialogue in itertools.chain.from_iterable(trajectories(policy, setup, schedule)):
        for turn, action in enumerate(dialogue.actions.tolist()):
            seen = {key: rows[turn] for key, rows in dialogue.observations.items()}
            view = narrate(
                setup.world, seen, dialogue.user_texts[:turn], dialogue.agent_texts[:turn]
            )
            slot = action % int(seen["action_mask"].sum())
            said = {"user": question.fill(rules, view), "assistant": str(slot)}
            yield {"messages": [{"role": role, "content": text} for role, text in said.items()]}
