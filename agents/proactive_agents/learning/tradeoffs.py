"""What a trade-off means, and which ones are trained for."""

import numpy as np

# At the best single point of most worlds' frontiers, a point of US is worth about this much GCR.
EXCHANGE = 6.0
# Brings a dialogue's GCR, and its US less 0.5, to like sizes.
RETURN_SCALE = np.array([1.3, 1.3 * EXCHANGE], np.float32)


def weights(tradeoff: np.ndarray) -> np.ndarray:
    """Of the two scaled returns, with a length of 1: 0 is GCR alone, and 1 is US alone."""
    both = np.stack([1 - tradeoff, tradeoff], axis=-1)
    return both / np.linalg.norm(both, axis=-1, keepdims=True)


def draw(rng: np.random.Generator, count: int) -> np.ndarray:
    """Mostly where the frontier bends, and now and then at either end."""
    middle, anywhere = rng.beta(3, 3, count), rng.uniform(-0.05, 1.05, count).clip(0, 1)
    return np.where(rng.random(count) < 0.6, middle, anywhere).astype(np.float32)
