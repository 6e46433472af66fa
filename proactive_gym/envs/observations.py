"""The observation: its space, and its arrays for a batch."""

import numpy as np
from gymnasium import spaces

from proactive_gym.backend.threads import run_together
from proactive_gym.envs.dialogues import Dialogues
from proactive_gym.rules.constants import CANDIDATE_COLUMNS, DIALOGUE_COLUMNS
from proactive_gym.rules.state import Output

Observation = dict[str, np.ndarray]
_LOWEST = {"progress": -1.0}
_HIGHEST = {"log_degree": 2.0}
_MANY_SLOTS = 1000  # With fewer, copying the empty ones too is quicker than a loop.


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
    for setting in batch.observed:
        for name, key in batch.keys_of(setting).items():
            boxes[name] = spaces.Box(key.low, key.high, key.full_shape(slots), key.dtype)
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
    optional, writers = batch.prepare(batch.observed, skipped) if batch.observed else ({}, None)
    if commands is not None:
        batch.advance(commands, out, writers)
    elif writers:
        run_together(writers)
    mask, candidates, dialogue, _, _ = out
    return {
        "action_mask": mask,
        "candidates": candidates,
        "dialogue": dialogue,
        "derailed": batch.state.derailed.copy(),
        **optional,
    }


def observe_some(batch: Dialogues, out: Output, members: np.ndarray) -> Observation:
    """A copy of these members' observations."""
    skipped = np.ones(batch.size, np.bool_)
    skipped[members] = False
    return {
        key: _copy_filled(batch, rows, members)
        if key == "candidates" and batch.n_slots > _MANY_SLOTS
        else rows.take(members, axis=0)
        for key, rows in observe(batch, out, skipped).items()
    }


def _copy_filled(batch: Dialogues, rows: np.ndarray, members: np.ndarray) -> np.ndarray:
    """Where there are slots for the largest hub, most are empty."""
    copies = np.zeros((len(members), *rows.shape[1:]), rows.dtype)
    counts = batch.state.dialogues["n_slots"].tolist()
    for place, i in enumerate(members.tolist()):
        copies[place, : counts[i]] = rows[i, : counts[i]]
    return copies


def action_masks(batch: Dialogues) -> np.ndarray:
    return np.arange(batch.n_slots) < batch.state.dialogues["n_slots"][:, None]


def raw_state(batch: Dialogues) -> Observation:
    """What `topic_ids=True` adds: all that has been said, and nothing hidden."""
    arrays, writers = batch.prepare(["topic_ids"])
    run_together(writers)
    return arrays
