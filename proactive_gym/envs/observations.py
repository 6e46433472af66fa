"""The observation: its space, and its arrays for a batch."""

from collections.abc import Callable
from functools import partial

import numpy as np
from gymnasium import spaces

from proactive_gym.envs.dialogues import Dialogues
from proactive_gym.envs.threads import Job
from proactive_gym.rules.constants import (
    CANDIDATE_COLUMNS,
    DIALOGUE_COLUMNS,
    HINDSIGHT_COLUMNS,
    LOOKAHEAD_COLUMNS,
    NOTHING,
    TURN_WIDTH,
)
from proactive_gym.rules.history import recount
from proactive_gym.rules.lookahead import BOUND, look
from proactive_gym.rules.relations import find_edges
from proactive_gym.rules.state import Output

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


def observe(
    batch: Dialogues,
    out: Output,
    skipped: np.ndarray | None = None,
    commands: np.ndarray | None = None,
) -> Observation:
    """Every member's observation, after its command if given. It holds `out`'s arrays, not copies.

    The rows of members that are `skipped` may hold anything.
    """
    parts = OptionalParts(batch, skipped) if batch.has_optional_parts else None
    if commands is not None:
        batch.advance(commands, out, parts.jobs if parts else ())
    mask, candidates, dialogue, _, _ = out
    seen = {
        "action_mask": mask,
        "candidates": candidates,
        "dialogue": dialogue,
        "derailed": batch.state.derailed.copy(),
    }
    if parts:
        parts.fill(jobs_are_done=commands is not None)
        seen |= parts.arrays
    return seen


class OptionalParts:
    """Room for the keys that settings add. A single environment fills the same room every turn."""

    def __init__(
        self, batch: Dialogues, skipped: np.ndarray | None = None, only_ids: bool = False
    ) -> None:
        settings, size, slots = batch.settings, batch.size, batch.n_slots
        self.arrays: Observation = {}
        self.jobs: list[Job] = []
        self._read = batch.read
        self._calls: list[Callable[[], None]] = []
        if settings.topic_ids or only_ids:
            history = (size, TURN_WIDTH * settings.max_turns)
            ids, ends = np.empty((size, slots), np.int32), np.empty((3, size, 1), np.int32)
            said, revealed = np.empty(history, np.int32), np.empty(history, np.float32)
            self.arrays.update(
                candidate_ids=ids, start_id=ends[0], current_id=ends[1], goal_id=ends[2]
            )
            self.arrays.update(history_ids=said, history_preferences=revealed)
            self.jobs.append((recount, (ids, ends, said, revealed)))
        if only_ids:
            return
        if settings.lookahead:
            ahead = np.empty((size, slots, len(LOOKAHEAD_COLUMNS)), np.float32)
            behind = np.empty((size, len(HINDSIGHT_COLUMNS)), np.float32)
            self.arrays.update(lookahead=ahead, hindsight=behind)
            skipped = np.zeros(size, np.bool_) if skipped is None else skipped
            self.jobs.append((look, (ahead, behind, skipped)))
        if settings.relation_ids:
            relations, heads = np.empty((size, slots), np.int32), np.empty((size, slots), np.int8)
            self.arrays.update(candidate_relations=relations, candidate_is_head=heads)
            self._calls.append(partial(_relate, batch, relations, heads))
        if settings.taste_estimate:
            estimate = batch.state.estimate[:, : _taste_width(batch)]
            self.arrays["taste_estimate"] = np.empty_like(estimate, order="C")
            self._calls.append(partial(np.copyto, self.arrays["taste_estimate"], estimate))

    def fill(self, jobs_are_done: bool = False) -> None:
        if not jobs_are_done:
            self._read(self.jobs)
        for call in self._calls:
            call()


def _taste_width(batch: Dialogues) -> int:
    return max(stage.graph.dimensions for stage in batch.stages)


def _relate(batch: Dialogues, relations: np.ndarray, heads: np.ndarray) -> None:
    edges, filled = np.zeros((batch.size, batch.n_slots), np.int64), action_masks(batch)
    batch.read([(find_edges, (edges,))])
    for stage in batch.stages:
        ours = slice(stage.members.start, stage.members.stop)
        relations[ours] = np.where(filled[ours], stage.world.edge_relations[edges[ours]], NOTHING)
        heads[ours] = stage.world.edge_is_backward[edges[ours]] & filled[ours]


def action_masks(batch: Dialogues) -> np.ndarray:
    return np.arange(batch.n_slots) < batch.state.dialogues["n_slots"][:, None]


def raw_state(batch: Dialogues) -> Observation:
    """What `topic_ids=True` adds: all that has been said, and nothing hidden."""
    parts = OptionalParts(batch, only_ids=True)
    parts.fill()
    return parts.arrays
