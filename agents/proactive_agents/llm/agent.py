"""A language model as the agent."""

from typing import Any

import numpy as np

from proactive_agents.agent import Agent, Batch
from proactive_agents.llm.models import Model, as_model
from proactive_agents.llm.prompts import Prompt
from proactive_agents.llm.questions import Answer, diagnostics_of
from proactive_gym import Settings, World, describe_rules
from proactive_gym.text.choices import parse_answer
from proactive_gym.text.views import Narrator
from proactive_gym.utils import calls


class LLMAgent(Agent):
    """Reads the text view, at the `level` "numbers" or "words", and answers with an option.

    `complete` is a `ChatModel`, a function of a prompt, or a name that `ChatModel`'s `options` may
    follow. An answer that picks no option plays a random one, and counts as `unparsable`.

    `style` is "plain", "reasoning" or "procot". With `speak`, it is also asked what to say, as it
    always is under "procot". Your own `prompt` holds {view}, and may hold {rules}. Its answers take
    any form, unless a `style` holds them to that one's.
    """

    env_kwargs = {"topic_ids": True}  # noqa: RUF012
    needs = ("candidate_ids",)
    calls_per_turn = 1
    reads_text = True

    def __init__(
        self,
        complete: Model | None = None,
        prompt: str | None = None,
        history: int | None = None,
        level: str = "numbers",
        style: str | None = None,
        speak: bool = False,
        **options: Any,
    ) -> None:
        super().__init__()
        self.prompt, self.history, self.level = Prompt(prompt, style, speak), history, level
        self.read_rules(None)
        self.model = as_model(complete, options)
        self.concurrency = self.model.concurrency
        self.training_data = f"{self.model.name}, told {level}"
        self.world: World | None = None

    def provenance(self) -> dict[str, Any]:
        """What a reader needs to repeat the run: the model, its options and the prompt."""
        own = {
            "prompt": self.prompt.template,
            "rules": self._rules,
            "style": self.prompt.style,
            "level": self.level,
            "history": self.history,
        }
        return self.model.provenance() | own

    def bind(self, world: World) -> None:
        self.world = world

    def read_rules(self, settings: Settings | None) -> None:
        self._rules = describe_rules(settings)
        self._narrate = Narrator(settings, self.history, self.level)

    def act(self, batch: Batch, deterministic: bool) -> np.ndarray:
        world = self.world
        if world is None:
            raise ValueError("LLMAgent needs the topics' names: call bind(env.unwrapped.world)")
        seeds = self.rng.integers(2**62, size=len(batch["action_mask"])).tolist()

        def choose(row: int) -> tuple[Answer, int | None, str]:
            seen: dict[str, Any] = {key: value[row] for key, value in batch.items()}
            names = self._narrate.names(world, seen)
            view = self._narrate(
                world, seen, seen.get("user_texts", ()), seen.get("agent_texts", ())
            )
            question = self.prompt.fill(self._rules, view)
            answer = self.model.ask(question, self.prompt.schema(len(names)), seeds[row])
            slot, utterance = parse_answer(answer.text, names)
            calls.count_answer("agent", answer.text, slot is not None)
            return answer, slot, utterance

        threads = min(self.concurrency, len(seeds))
        chosen = calls.side_by_side(choose, range(len(seeds)), threads)
        answers, slots, self.utterances = zip(*chosen, strict=True)
        self.answers = [each.text for each in answers]
        used = [diagnostics_of([each]) for each in answers]
        self.diagnostics = {
            "unparsable": np.array([slot is None for slot in slots], float),
            **{name: np.array([each[name] for each in used]) for name in used[0]},
        }
        # Slots are shuffled, so the first is a random one.
        return np.array([slot or 0 for slot in slots])
