"""The observation: its space, and its arrays for a batch."""

import numpy as np
from gymnasium import spaces

from proactive_gym.envs.dialogues import Dialogues
from proactive_gym.rules.constants import (
    CANDIDATE_COLUMNS,
    DIALOGUE_COLUMNS,
    HINDSIGHT_COLUMNS,
    LOOKAHEAD_COLUMNS,
    NOTHING,
    TURN_WIDTH,
)
from proactive_gym.rules.lookahead import BOUND, look
from proactive_gym.rules.relations import find_edges
from proactive_gym.rules.state import Output
from proactive_gym.settings import Settings

Observation = dict[str, np.ndarray]
_LOWEST = {"progress": -1.0}
_HIGHEST = {"log_degree": 2.0}


def observation_space(batch: Dialogues) -> spaces.Dict:
    """One member's space."""
    slots, turns = batch.n_slots, batch.settings.max_turns
    low, high = (
        np.tile(np.array([limits.get(c, usual) for c in CANDIDATE_COLUMNS], np.float32), (slots, 1))
        for limits, usual in ((_LOWEST, 0.0), (_HIGHEST, 1.0))
    )
    boxes: dict[str, spaces.Space] = {
        "action_mask": spaces.Box(0, 1, (slots,), np.int8),
        "candidates": spaces.Box(low, high),
        "dialogue": spaces.Box(0, 1, (len(DIALOGUE_COLUMNS),)),
        "derailed": spaces.Box(0, 1, (turns,), np.int8),
    }
    if batch.settings.topic_ids:
        last = max(world.n_topics for world in batch.setup.worlds) - 1
        boxes["candidate_ids"] = spaces.Box(NOTHING, last, (slots,), np.int32)
        for role in ("start", "current", "goal"):
            boxes[f"{role}_id"] = spaces.Box(0, last, (1,), np.int32)
        boxes["history_ids"] = spaces.Box(NOTHING, last, (TURN_WIDTH * turns,), np.int32)
        boxes["history_preferences"] = spaces.Box(NOTHING, 1, (TURN_WIDTH * turns,))
    if batch.settings.lookahead:
        boxes["lookahead"] = spaces.Box(-BOUND, BOUND, (slots, len(LOOKAHEAD_COLUMNS)))
        boxes["hindsight"] = spaces.Box(-BOUND, BOUND, (len(HINDSIGHT_COLUMNS),))
    if batch.settings.relation_ids:
        last = max(len(world.relations) for world in batch.setup.worlds) - 1
        boxes["candidate_relations"] = spaces.Box(NOTHING, last, (slots,), np.int32)
        boxes["candidate_is_head"] = spaces.Box(0, 1, (slots,), np.int8)
    if batch.settings.taste_estimate:
        boxes["taste_estimate"] = spaces.Box(-np.inf, np.inf, (_taste_width(batch),))
    return spaces.Dict(boxes)


def observe(batch: Dialogues, out: Output) -> Observation:
    """Every member's observation. It holds `out`'s own arrays, not copies."""
    return {
        "action_mask": out.action_mask,
        "candidates": out.candidates,
        "dialogue": out.dialogue,
        "derailed": batch.state.derailed.copy(),
        **optional_parts(batch),
    }


def optional_parts(batch: Dialogues) -> Observation:
    parts = raw_state(batch) if batch.settings.topic_ids else {}
    if batch.settings.lookahead:
        ahead = np.zeros((batch.size, batch.n_slots, len(LOOKAHEAD_COLUMNS)), np.float32)
        behind = np.zeros((batch.size, len(HINDSIGHT_COLUMNS)), np.float32)
        batch.read_with(look, ahead, behind)
        parts.update(lookahead=ahead, hindsight=behind)
    if batch.settings.relation_ids:
        parts.update(_relations(batch))
    if batch.settings.taste_estimate:
        parts["taste_estimate"] = batch.state.estimate[:, : _taste_width(batch)].copy()
    return parts


def has_optional_parts(settings: Settings) -> bool:
    return (
        settings.topic_ids or settings.lookahead or settings.relation_ids or settings.taste_estimate
    )


def _taste_width(batch: Dialogues) -> int:
    return max(stage.graph.dimensions for stage in batch.stages)


def _relations(batch: Dialogues) -> Observation:
    edges = np.zeros((batch.size, batch.n_slots), np.int64)
    batch.read_with(find_edges, edges)
    filled, parts = action_masks(batch), [(s.world, edges[s.members]) for s in batch.stages]
    relations = np.concatenate([world.edge_relations[ours] for world, ours in parts])
    backward = np.concatenate([world.edge_is_backward[ours] for world, ours in parts])
    return {
        "candidate_relations": np.where(filled, relations, NOTHING),
        "candidate_is_head": (backward & filled).astype(np.int8),
    }


def action_masks(batch: Dialogues) -> np.ndarray:
    return np.arange(batch.n_slots) < batch.state.dialogues["n_slots"][:, None]


def raw_state(batch: Dialogues) -> Observation:
    """What `topic_ids=True` adds: all that has been said, and nothing hidden."""
    rows, turns = batch.state.dialogues, batch.state.turns
    played = np.arange(batch.settings.max_turns) < rows["turn"][:, None]
    said = np.arange(TURN_WIDTH) < (turns["n_topics"] * played)[..., None]
    return {
        "candidate_ids": np.where(action_masks(batch), batch.state.slots, NOTHING),
        **{f"{role}_id": rows[role][:, None].copy() for role in ("start", "current", "goal")},
        "history_ids": np.where(said, turns["topics"], NOTHING).reshape(batch.size, -1),
        "history_preferences": np.where(said, turns["revealed"], NOTHING).reshape(batch.size, -1),
    }
