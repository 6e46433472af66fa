"""An agent's moves as chat messages, to give a language model a warm start."""

from collections.abc import Iterator
from typing import Any

import gymnasium as gym

from proactive_agents.llm.agent import AGENT_PROMPT, check_prompt
from proactive_gym import DEFAULT_ENV, Player, run_seed
from proactive_gym.text.views import Narrator
from proactive_gym.utils import checks


def chat_examples(
    policy: Any,
    env_id: str = DEFAULT_ENV,
    *,
    episodes: int = 1000,
    seed: int = 0,
    level: str = "numbers",
    history: int | None = None,
    prompt: str = AGENT_PROMPT,
    **env_kwargs: Any,
) -> Iterator[dict[str, Any]]:
    """{"messages": [user, assistant]} for each turn that `policy` plays, on the train split.

    The user's message is what an `LLMAgent` with the same `level`, `history` and `prompt` is asked.
    """
    check_prompt(prompt)
    with gym.make(
        env_id, **{**getattr(policy, "env_kwargs", {}), **env_kwargs, "topic_ids": True}
    ) as env:
        world, settings = map(env.get_wrapper_attr, ("world", "settings"))
        narrate, player = Narrator(settings, history, level), Player(policy, world, seed, settings)
        for episode in range(checks.integer("episodes", episodes, 1)):
            seen, _ = env.reset(seed=None if episode else run_seed(seed))
            player.restart()
            ended = False
            while not ended:
                slot = player.act(seen) % int(seen["action_mask"].sum())
                view = narrate(world, seen, env.get_wrapper_attr("user_texts")())
                said = {"user": prompt.replace("{view}", view), "assistant": str(slot)}
                yield {"messages": [{"role": role, "content": text} for role, text in said.items()]}
                seen, _, ended, _, _ = env.step(slot)
