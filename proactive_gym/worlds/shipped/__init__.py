"""The embeddings of the tracks' worlds, as `learn_embeddings` gave them. NOTICE.md has their terms.

With these a track's first use learns nothing, and every CPU plays the same numbers.
"""

from pathlib import Path

import numpy as np

# Each is known by a digest of all that its learning reads: the edges, the walks and the seed.
NAMES = {
    "446d4081f1dd1fbe": "synthetic",
    "dd36db4247d7078b": "travel",
    "a83b26e4144762de": "concepts",
    "0115181ec9aa9f11": "people",
}


def shipped_embeddings(inputs: str) -> np.ndarray | None:
    """What would be learned from the `inputs` with this digest, if that is one of ours."""
    if inputs not in NAMES:
        return None
    return np.load(Path(__file__).with_name(f"{NAMES[inputs]}.npy"), allow_pickle=False)
