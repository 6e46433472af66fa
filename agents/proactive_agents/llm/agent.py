"""A language model in the agent's seat."""

import numpy as np

from proactive_agents.agent import Agent, Batch
from proactive_agents.llm.models import DEFAULT_MODEL, Complete, ask, local_model
from proactive_gym import (
    World,
    candidate_names,
    describe_observation,
    parse_choice,
)

AGENT_PROMPT = """\
Lead the conversation to the goal in few turns, through topics that the user likes. \
A bored user changes the subject or leaves.
{view}
Which option do you say next? Answer with its number only."""


class LLMAgent(Agent):
    """Reads the text view and answers with an option. `complete` may be a local model's name.

    An answer that picks no option plays a random one, and counts in the diagnostic `unparsable`.
    """

    env_kwargs = {"topic_ids": True}  # noqa: RUF012
    needs = ("candidate_ids",)

    def __init__(
        self, complete: Complete | str = DEFAULT_MODEL, prompt: str = AGENT_PROMPT, history: int = 5
    ) -> None:
        super().__init__()
        if "{view}" not in prompt:
            raise ValueError("the prompt must hold {view}, where the observation goes")
        self.complete = local_model(complete) if isinstance(complete, str) else complete
        self.prompt, self.history = prompt, history
        self.world: World | None = None

    def bind(self, world: World) -> None:
        self.world = world

    def act(self, batch: Batch, deterministic: bool) -> np.ndarray:
        if self.world is None:
            raise ValueError("LLMAgent needs the topics' names: call bind(env.unwrapped.world)")
        slots = []
        for row in range(len(batch["action_mask"])):
            observation = {key: value[row] for key, value in batch.items()}
            view = describe_observation(self.world, observation, self.history)
            answer = ask(self.complete, self.prompt.replace("{view}", view))
            slots.append(parse_choice(answer, candidate_names(self.world, observation)))
        self.diagnostics = {"unparsable": np.array([slot is None for slot in slots], float)}
        # Slots are shuffled, so the first is a random one.
        return np.array([slot or 0 for slot in slots])
