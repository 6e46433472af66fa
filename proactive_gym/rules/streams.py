"""Random numbers: SplitMix64 streams, each a function of (seed, episode, purpose) alone."""

import math

import numpy as np

from proactive_gym.rules.compiler import rule

# Separate streams, so that nothing an agent does can move the task or the user.
USER, REPLIES, SHUFFLES, TRAITS = range(4)
N_STREAMS = 4
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@rule
def mix(bits: np.uint64) -> np.uint64:
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@rule
def seed_streams(streams: np.ndarray, seed: np.uint64, episode: np.uint64) -> None:
    key = mix(mix(seed + _GOLDEN) + episode * _GOLDEN)
    for purpose in range(N_STREAMS):
        key += _GOLDEN
        streams[purpose] = mix(key)


@rule
def draw_bits(streams: np.ndarray, purpose: int) -> np.uint64:
    streams[purpose] += _GOLDEN
    return mix(streams[purpose])


@rule
def uniform(streams: np.ndarray, purpose: int) -> float:
    """A number in [0, 1)."""
    return float(np.int64(draw_bits(streams, purpose) >> np.uint64(11))) * 2.0**-53


@rule
def below(streams: np.ndarray, purpose: int, bound: int) -> np.int64:
    """An integer in [0, bound)."""
    high = draw_bits(streams, purpose) >> np.uint64(32)
    return np.int64((high * np.uint64(bound)) >> np.uint64(32))


@rule
def scramble(salt: np.uint64, number: int) -> np.uint32:
    """A random-looking function of `number`, in 32-bit steps that a loop can vectorise."""
    bits = np.uint32(np.uint32(number) * np.uint32(0x9E3779B1) + np.uint32(salt))
    bits = np.uint32(np.uint32(bits ^ bits >> np.uint32(16)) * np.uint32(0x85EBCA6B))
    return np.uint32(np.uint32(bits ^ bits >> np.uint32(13)) * np.uint32(0xC2B2AE35))


@rule
def normal_pair(streams: np.ndarray, purpose: int) -> tuple[float, float]:
    """Two standard Gaussians, by Marsaglia's polar method."""
    while True:
        x = 2.0 * uniform(streams, purpose) - 1.0
        y = 2.0 * uniform(streams, purpose) - 1.0
        square = x * x + y * y
        if 0.0 < square < 1.0:
            scale = math.sqrt(-2.0 * math.log(square) / square)
            return x * scale, y * scale


def generator(dialogue: np.void, purpose: int) -> np.random.Generator:
    """Random numbers for Python code, tied to one member's seed and episode."""
    return np.random.default_rng([purpose, int(dialogue["episode"]), int(dialogue["seed"])])
