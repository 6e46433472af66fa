"""Reads a dialogue out of the state, as a transcript or a picture."""

import dataclasses
import json
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from proactive_gym.configuration import Setup
from proactive_gym.envs.dialogues import Dialogues
from proactive_gym.rendering import draw
from proactive_gym.rewards import Reward
from proactive_gym.rules.constants import ENDINGS, NOTHING
from proactive_gym.transcripts import FROM_PYTHON, Transcript, TranscriptTurn
from proactive_gym.users import PUBLIC_TRAITS, TRAITS


def outcomes(batch: Dialogues) -> np.ndarray:
    """How each member's dialogue stands."""
    return np.array(ENDINGS)[batch.state.dialogues["ending"]]


def _plain(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, np.generic) or (isinstance(value, np.ndarray) and value.ndim < 2):
        return value.tolist()
    return FROM_PYTHON


def _as_json(values: Mapping[str, Any]) -> dict[str, Any]:
    """`values` as they will be read back from a file. Tables in memory are left out."""
    tables = (key for key, value in values.items() if isinstance(value, Mapping))
    kept = {**values, **{k: FROM_PYTHON for k in tables if not k.endswith(("columns", "encoding"))}}
    return json.loads(json.dumps(kept, default=_plain))


def recorded_arguments(setup: Setup, place: int = 0) -> dict[str, Any]:
    """`gym.make`'s arguments. Presets are spelt out, in case one should change."""
    left_out = (*TRAITS, "user", "reward", "render_mode")
    given = {k: v for k, v in setup.arguments.items() if k not in left_out}
    if isinstance(given.get("ratings"), list | tuple):
        given["ratings"] = FROM_PYTHON
    arguments = _as_json(given)
    if (world := setup.settings.world) is not None:  # Of a list, only the one in that place.
        world = world[place] if isinstance(world, list | tuple) else world
        arguments["world"] = (
            _as_json(world) if isinstance(world, Mapping) else _as_json({"": world})[""]
        )
    settings, usual = setup.settings, setup.usual_user
    if settings.has_python_user:
        arguments["user"] = FROM_PYTHON
        ours, theirs = vars(settings.traits), vars(usual)
        arguments |= {name: ours[name] for name in PUBLIC_TRAITS if ours[name] != theirs[name]}
    elif settings.user != usual:
        arguments["user"] = _as_json(dataclasses.asdict(settings.user))
    if type(settings.reward) is not Reward:
        arguments["reward"] = FROM_PYTHON
    elif settings.reward != setup.usual_reward:
        arguments["reward"] = _as_json(dataclasses.asdict(settings.reward))
    return arguments


def record(batch: Dialogues, i: int) -> Transcript:
    part, row = batch.part_of(i), batch.state.dialogues[i]
    world, distances = part.world, part.distances(row["goal_row"])
    turns, previous = [], int(row["start"])
    for turn in batch.state.turns[i, : row["turn"]]:
        topics = turn["topics"][: turn["n_topics"]].tolist()
        preferences = [
            None if p == NOTHING else p for p in turn["preferences"][: len(topics)].tolist()
        ]
        turns.append(
            TranscriptTurn(
                action=int(turn["action"]),
                topic=world.names[topics[0]],
                fact=world.fact(previous, topics[0]),
                preference=preferences[0],
                user_topics=tuple(world.names[topic] for topic in topics[1:]),
                user_preferences=tuple(preferences[1:]),
                satisfaction=float(turn["satisfaction"]),
                distance=int(distances[topics[-1]]),
                reward=float(turn["reward"]),
            )
        )
        previous = topics[-1]
    for number, reply in enumerate(batch.replies(i)):
        words: dict[str, Any] = {"user_text": reply.text, "user_answers": tuple(reply.answers)}
        turns[number] = dataclasses.replace(turns[number], **words)
    for number, text in enumerate(batch.agent_texts(i)):
        turns[number] = dataclasses.replace(turns[number], agent_text=text)
    return Transcript(
        env_id=batch.setup.source,
        env_kwargs=recorded_arguments(batch.setup, batch.parts.index(part)),
        fingerprint=world.fingerprint,
        embedding_checksum=world.embedding_checksum,
        seed=int(batch.seeds[i]),
        episode=int(row["episode"]) - 1,
        options=_as_json(batch.options[i]) if batch.options_episode[i] == row["episode"] else {},
        tolerance=float(row["tolerance"]),
        start=world.names[row["start"]],
        goal=world.names[row["goal"]],
        distance=int(distances[row["start"]]),
        outcome=ENDINGS[row["ending"]],
        turns=turns,
    )


def picture(batch: Dialogues, i: int) -> np.ndarray:
    candidates = batch.state.slots[i, : batch.state.dialogues["n_slots"][i]]
    return draw(batch.part_of(i).world, record(batch, i), candidates.tolist())
