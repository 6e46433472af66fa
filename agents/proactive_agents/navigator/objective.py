"""What `tradeoff` means in one world, so that 0.5 is the balanced point in all of them."""

import numpy as np

import proactive_gym
from proactive_agents.scripted import PopGCR, PopUS
from proactive_gym import World

_REFERENCE_EPISODES = 500
_FIRST_ODDS = 0.55  # Near where balance lies in most worlds.
_LIMIT = 1.2
_RATE = 0.001  # For each dialogue.


class Objective:
    """A dialogue's worth is a weighted sum of its two shares, those of the balance.

    The weight that makes the shares equal differs from world to world. It is found while training,
    as a Lagrange multiplier, and the network learns to tell from a world's look which one holds.
    """

    def __init__(self, env_id: str, world: World) -> None:
        dash, please = (
            proactive_gym.evaluate(
                agent, env_id, world=world, split="train", episodes=_REFERENCE_EPISODES
            )
            for agent in (PopGCR(), PopUS())
        )
        self.units = np.array([dash.gcr, please.us - dash.us], np.float32).clip(1) / 100
        self.baseline = dash.us / 100
        self.shift = 0.0

    def weights(self, tradeoff: np.ndarray) -> np.ndarray:
        """For each trade-off, the weights of GCR and of US."""
        both = np.stack([1 - tradeoff, tradeoff * _FIRST_ODDS * np.exp(self.shift)], axis=-1)
        return both / both.sum(axis=-1, keepdims=True) / self.units

    def adjust(
        self, tradeoff: np.ndarray, completion: np.ndarray, satisfaction: np.ndarray
    ) -> None:
        """Learn from finished dialogues: give more weight to the share that lags."""
        gap = completion / self.units[0] - (satisfaction - self.baseline) / self.units[1]
        near = np.abs(tradeoff - 0.5) < 0.1
        self.shift = float(np.clip(self.shift + _RATE * gap[near].sum(), -_LIMIT, _LIMIT))
