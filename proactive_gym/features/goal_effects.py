"""`goal_effects=True`: what each candidate would do for the goal, and how the goal stands.

All of it comes from the estimate. docs/reference/observations.md defines each column.
"""

import math

import numpy as np

from proactive_gym.backend import Kernel, axpby, dot
from proactive_gym.features import Key, OptionalObservation, Sizes
from proactive_gym.rules.constants import SPREAD, column_indices
from proactive_gym.rules.dialogue import Dialogue, candidates, mention_of, open_dialogue
from proactive_gym.rules.estimate import estimated_preference, estimated_preferences
from proactive_gym.rules.persuasion import influence_of
from proactive_gym.rules.state import Shard

GOAL_EFFECT_COLUMNS = ("effect", "similarity", "covariance")
ACCEPTANCE_COLUMNS = ("chance", "margin", "deviation")
EFFECT, GOAL = column_indices(GOAL_EFFECT_COLUMNS), column_indices(ACCEPTANCE_COLUMNS)
_BOUND = 4.0
_LEAST_DEVIATION = 1e-4


def keys(sizes: Sizes) -> dict[str, Key]:
    return {
        "goal_effects": Key(-_BOUND, _BOUND, (len(GOAL_EFFECT_COLUMNS),), per_slot=True),
        "acceptance": Key(-1, 1, (len(ACCEPTANCE_COLUMNS),)),
    }


@Kernel
def write(
    shard: Shard, workspace: None, skipped: np.ndarray, effects: np.ndarray, acceptance: np.ndarray
) -> None:
    for i in range(shard.first, shard.last):
        if not skipped[i]:
            _describe(open_dialogue(shard, i), effects[i], acceptance[i])


def _describe(d: Dialogue, rows: np.ndarray, overall: np.ndarray) -> None:
    embeddings, directions, goal = d.world.embeddings, d.world.directions, d.now.goal
    # A topic's dot product with this is the covariance of its preference with the goal's.
    covariances = d.scratch.vector
    axpby(1.0, embeddings[goal], 0.0, covariances)
    for k in range(d.now.n_basis):
        axpby(-dot(d.basis[k], embeddings[goal]), d.basis[k], 1.0, covariances)
    unknown = 0.0 if d.rules.true_preferences else d.world.taste_variance
    axpby(0.0, covariances, unknown, covariances)

    topics = candidates(d)
    preferences = estimated_preferences(d, topics, d.scratch.products)
    rows[len(topics) :] = 0
    for slot in range(len(topics)):
        topic, row = topics[slot], rows[slot]
        has_effect = mention_of(d, topic).count == 0 and topic != goal
        similarity = dot(directions[topic], directions[goal])
        row[EFFECT.effect] = influence_of(d.traits, preferences[slot]) * similarity * has_effect
        row[EFFECT.similarity] = similarity
        covariance = dot(embeddings[topic], covariances) / SPREAD**2
        row[EFFECT.covariance] = min(max(covariance, -_BOUND), _BOUND)

    variance = np.float64(dot(embeddings[goal], covariances))
    deviation = min(math.sqrt(max(variance, _LEAST_DEVIATION**2)), 1.0)
    margin = estimated_preference(d, goal) - d.traits.acceptance
    chance = 0.5 * math.erfc(-margin / deviation / math.sqrt(2.0))
    overall[GOAL.chance] = chance if d.traits.acceptance else 1.0
    overall[GOAL.margin], overall[GOAL.deviation] = margin, deviation


OBSERVATION = OptionalObservation("goal effects", keys, write, cost=1)
