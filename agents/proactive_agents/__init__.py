"""Agents for Proactive Gym: the zoo, plug-ins, training and saved runs."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from proactive_agents.agent import DEFAULT_STEPS, Agent, Learner
from proactive_agents.lifecycle.cache import obtain
from proactive_agents.lifecycle.loading import check, find, load, needs_training, trainable
from proactive_agents.lifecycle.runs import train
from proactive_agents.lifecycle.training import Training
from proactive_agents.zoo import MODEL_SPEAKER, MODEL_USER, ZOO
from proactive_gym.utils import plugins

if TYPE_CHECKING:
    from proactive_agents.ipro import IProPolicy
    from proactive_agents.learning.neural import NeuralAgent
    from proactive_agents.learning.tradeoff_agent import TradeoffAgent
    from proactive_agents.sb3.masked_dqn import MaskedDQN
    from proactive_agents.sb3.vec_env import SB3VecEnv

__all__ = [
    "DEFAULT_STEPS",
    "ZOO",
    "Agent",
    "IProPolicy",
    "Learner",
    "MaskedDQN",
    "NeuralAgent",
    "SB3VecEnv",
    "TradeoffAgent",
    "Training",
    "check",
    "find",
    "load",
    "needs_training",
    "obtain",
    "train",
    "trainable",
]

# These import torch, which takes seconds and which the scripted agents don't need.
_LAZY = {
    "IProPolicy": "ipro",
    "MaskedDQN": "sb3.masked_dqn",
    "NeuralAgent": "learning.neural",
    "TradeoffAgent": "learning.tradeoff_agent",
    "SB3VecEnv": "sb3.vec_env",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_LAZY[name]}"), name)


plugins.provide("user", MODEL_USER)
plugins.provide("speaker", MODEL_SPEAKER)
