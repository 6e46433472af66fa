"""`taste_estimate=True`: Eq. 2's estimate of the user's taste vector."""

import numpy as np

from proactive_gym.backend import Kernel
from proactive_gym.features import Key, OptionalObservation, Sizes
from proactive_gym.rules.dialogue import open_dialogue
from proactive_gym.rules.state import Shard


def keys(sizes: Sizes) -> dict[str, Key]:
    return {"taste_estimate": Key(-np.inf, np.inf, (sizes.dimensions,))}


@Kernel
def write(shard: Shard, workspace: None, skipped: np.ndarray, estimates: np.ndarray) -> None:
    for i in range(shard.first, shard.last):
        d = open_dialogue(shard, i)
        for j in range(estimates.shape[1]):
            estimates[i, j] = d.estimate[j]


OBSERVATION = OptionalObservation("taste estimate", keys, write)
