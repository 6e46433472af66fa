"""Worlds: a graph of topics, their embeddings, and start-goal tasks.

One of the `sources` collects triples, `build` turns them into arrays, and
`cache` keeps those in a file that `World` maps. Heavy libraries are imported inside the functions
that build, so opening a cached world needs NumPy alone.
"""

from proactive_gym.worlds.distances import MAX_DISTANCE
from proactive_gym.worlds.sources.conceptnet import conceptnet_world
from proactive_gym.worlds.sources.custom import graph_world
from proactive_gym.worlds.sources.kdconv import kdconv_world
from proactive_gym.worlds.sources.mindreader import mindreader_world
from proactive_gym.worlds.sources.synthetic import synthetic_world
from proactive_gym.worlds.world import World

__all__ = [
    "MAX_DISTANCE",
    "World",
    "conceptnet_world",
    "graph_world",
    "kdconv_world",
    "mindreader_world",
    "synthetic_world",
]
