"""An agent and a user, each played by any `complete(prompt) -> str` function."""

import copy
import functools
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from proactive_agents.agent import Agent, Batch
from proactive_gym import (
    Reply,
    Turn,
    World,
    candidate_names,
    describe_observation,
    parse_choice,
)

Complete = Callable[[str], str]

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"

AGENT_PROMPT = """\
Lead the conversation to the goal in few turns, through topics that the user likes. \
A bored user changes the subject or leaves.
{view}
Which option do you say next? Answer with its number only."""

RATING_PROMPT = """\
{persona}
Topic: {topic} (related to {related}).
How interesting is this topic to you, from 0 to 10? Answer with one number only."""

CHOICE_PROMPT = """\
{persona}
You are tired of {topic}. Options:
{options}
Which option would you rather talk about? Answer with its number only."""

_SCALE = re.compile(r"(from |between )?\b[01] ?(-|to|and) ?10\b|(/|out of) ?10\b")


@functools.cache
def _load(name: str) -> tuple[Any, Any]:
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    device = torch.accelerator.current_accelerator(check_available=True)
    model: Any = AutoModelForCausalLM.from_pretrained(
        name, use_safetensors=True, dtype="auto" if device else torch.float32
    )
    return AutoTokenizer.from_pretrained(name), model.to(device or "cpu").eval()


def local_model(name: str = DEFAULT_MODEL, max_new_tokens: int = 8) -> Complete:
    """Greedy completion by a Hugging Face causal model, by name or folder. Needs `text`."""
    tokenizer, model = _load(name)

    def complete(prompt: str) -> str:
        # The answer is begun for the model: left to itself, a small one restates the question.
        if tokenizer.chat_template:
            message = [{"role": "user", "content": prompt}]
            text = tokenizer.apply_chat_template(
                message, add_generation_prompt=True, tokenize=False
            )
        else:
            text = f"{prompt}\n"
        inputs = tokenizer(
            f"{text}Answer: ", add_special_tokens=not tokenizer.chat_template, return_tensors="pt"
        )
        tokens = model.generate(
            **inputs.to(model.device),
            max_new_tokens=max_new_tokens,
            do_sample=False,
            pad_token_id=tokenizer.eos_token_id,
        )
        return tokenizer.decode(tokens[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True)

    return complete


def _ask(complete: Complete, prompt: str) -> str:
    answer = complete(prompt)
    if not isinstance(answer, str):
        raise ValueError(f"complete(prompt) must return a string, not {type(answer).__name__}")
    return answer


def parse_rating(answer: str) -> float | None:
    """A rating from 0 to 10 as a preference. None unless the answer gives exactly one."""
    text = _SCALE.sub(" ", answer.lower())
    numbers = {float(n) for n in re.findall(r"(?<![a-z0-9])-?[0-9]+(?:\.[0-9]+)?", text)}
    return min(numbers) / 10 if len(numbers) == 1 and 0 <= min(numbers) <= 10 else None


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
            answer = _ask(self.complete, self.prompt.replace("{view}", view))
            slots.append(parse_choice(answer, candidate_names(self.world, observation)))
        self.diagnostics = {"unparsable": np.array([slot is None for slot in slots], float)}
        # Slots are shuffled, so the first is a random one.
        return np.array([slot or 0 for slot in slots])


class LLMUser:
    """A user whose likes are a model's, and whose patience is the paper's (Eq. 10).

    The model rates the agent's topic. If that leaves the user discontent, it picks a neighbour to
    talk about instead and rates that. An unreadable rating is neutral and an unreadable pick is no
    derailment; either makes the turn count in the diagnostic `unparsable`.
    """

    cooperation_threshold, quit_threshold = 0.5, 0.4
    max_options = 8

    def __init__(self, complete: Complete | str = DEFAULT_MODEL, persona: str = "") -> None:
        self.complete = local_model(complete) if isinstance(complete, str) else complete
        self.given_persona = persona

    def __deepcopy__(self, memo: dict) -> "LLMUser":
        # A batch's members share the model or API client behind `complete`.
        twin = memo[id(self)] = copy.copy(self)
        memo[id(self.complete)] = self.complete
        vars(twin).update(copy.deepcopy(vars(self), memo))
        return twin

    def reset(self, world: World, tolerance: float, rng: np.random.Generator) -> None:
        self.world, self.tolerance, self.rng = world, tolerance, rng
        # Ends of random edges: topics that are well connected, so likely to come up.
        drawn = world.targets[rng.integers(len(world.targets), size=6)]
        self.tastes = list(dict.fromkeys(drawn.tolist()))
        names = [world.names[topic] for topic in self.tastes]
        self.persona = self.given_persona or (
            f"You love {', '.join(names[::2])}. You dislike {', '.join(names[1::2]) or 'nothing'}."
        )

    def reply(self, turn: Turn) -> Reply:
        self.unparsable = False
        preferences = [self._rate(turn.topic)]
        topics: tuple[tuple[int, float], ...] = ()
        bored = turn.satisfaction_with(*preferences) <= self.cooperation_threshold / self.tolerance
        if bored and (topic := self._choose(turn.topic)) is not None:
            preferences.append(self._rate(topic))
            topics = ((topic, preferences[1]),)
        quits = turn.satisfaction_with(*preferences) <= self.quit_threshold / self.tolerance
        return Reply(preferences[0], topics, quits, {"unparsable": float(self.unparsable)})

    def _related(self, topic: int, count: int) -> list[int]:
        """Some of a topic's neighbours, those that the persona names first."""
        neighbours = self.rng.permutation(self.world.neighbours(topic))
        order = np.argsort(~np.isin(neighbours, self.tastes), kind="stable")
        return neighbours[order[:count]].tolist()

    def _rate(self, topic: int) -> float:
        names = self.world.names
        related = ", ".join(names[other] for other in self._related(topic, 4))
        prompt = RATING_PROMPT.format(persona=self.persona, topic=names[topic], related=related)
        # Digits in the topic's name are no rating.
        answer = _ask(self.complete, prompt)
        rating = parse_rating(answer)
        if rating is None:
            rating = parse_rating(answer.replace(names[topic], " "))
        self.unparsable |= rating is None
        return 0.5 if rating is None else rating

    def _choose(self, topic: int) -> int | None:
        # Shuffled, so that a model which always takes the first option shows no taste.
        options = self.rng.permutation(self._related(topic, self.max_options)).tolist()
        names = [self.world.names[option] for option in options]
        prompt = CHOICE_PROMPT.format(
            persona=self.persona,
            topic=self.world.names[topic],
            options="\n".join(f"{index}. {name}" for index, name in enumerate(names)),
        )
        index = parse_choice(_ask(self.complete, prompt), names)
        self.unparsable |= index is None
        return None if index is None else options[index]
