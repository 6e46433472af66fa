"""Random numbers: SplitMix64 streams, each a function of a seed, a counter and its own number.

A stream's state is an element of a uint64 array.
"""

import math

import numpy as np

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def _mix(bits: np.uint64) -> np.uint64:
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


def seed_streams(streams: np.ndarray, seed: np.uint64, counter: np.uint64) -> None:
    key = _mix(_mix(seed + _GOLDEN) + counter * _GOLDEN)
    for stream in range(len(streams)):
        key += _GOLDEN
        streams[stream] = _mix(key)


def skip_draw(streams: np.ndarray, stream: int) -> None:
    """Move on as one draw would, so that later draws stay the same."""
    streams[stream] += _GOLDEN


def draw_bits(streams: np.ndarray, stream: int) -> np.uint64:
    skip_draw(streams, stream)
    return _mix(streams[stream])


def uniform(streams: np.ndarray, stream: int) -> float:
    """A number in [0, 1)."""
    return float(np.int64(draw_bits(streams, stream) >> np.uint64(11))) * 2.0**-53


def integer_below(streams: np.ndarray, stream: int, bound: int) -> int:
    high = draw_bits(streams, stream) >> np.uint64(32)
    return int(np.int64((high * np.uint64(bound)) >> np.uint64(32)))


def normal_pair(streams: np.ndarray, stream: int) -> tuple[float, float]:
    """Two standard Gaussians, by Marsaglia's polar method."""
    while True:
        x = 2.0 * uniform(streams, stream) - 1.0
        y = 2.0 * uniform(streams, stream) - 1.0
        square = x * x + y * y
        if 0.0 < square < 1.0:
            scale = math.sqrt(-2.0 * math.log(square) / square)
            return x * scale, y * scale


def scramble(salt: np.uint64, number: int) -> np.uint32:
    """A random-looking function of `number`, in 32-bit steps that a loop can vectorise."""
    bits = np.uint32(np.uint32(number) * np.uint32(0x9E3779B1) + np.uint32(salt))
    bits = np.uint32(np.uint32(bits ^ bits >> np.uint32(16)) * np.uint32(0x85EBCA6B))
    return np.uint32(np.uint32(bits ^ bits >> np.uint32(13)) * np.uint32(0xC2B2AE35))
