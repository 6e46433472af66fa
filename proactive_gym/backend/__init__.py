"""How code is compiled and run fast. It knows nothing of dialogues.

Code elsewhere is plain Python. A `Kernel` compiles a function with all that it calls, and swaps
each of `operations` for a version in vector instructions. numba is imported only then.
"""

from proactive_gym.backend.compiler import Economies, Kernel, by_reference
from proactive_gym.backend.operations import (
    argmax_and_sum,
    axpby,
    dot,
    dot_rows,
    prefetch,
    prune,
    search_sorted,
    top_k,
)

__all__ = [
    "Economies",
    "Kernel",
    "argmax_and_sum",
    "axpby",
    "by_reference",
    "dot",
    "dot_rows",
    "prefetch",
    "prune",
    "search_sorted",
    "top_k",
]
