"""Compiles the rules on another core while a world's embeddings are learned."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from proactive_gym.envs.vector import ProactiveVectorEnv

# On fewer topics, learning ends too soon to hide the compiling of more than the defaults.
_TIME_FOR_ALL = 3000


def play_a_turn(n_topics: int) -> None:
    """In a tiny world, kept out of the user's cache."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        os.environ["PROACTIVE_GYM_CACHE"] = folder
        ring, vectors = [(n, (n + 1) % 8) for n in range(8)], [[n, n * n] for n in range(8)]
        more: dict[str, Any] = dict.fromkeys(("topic_ids", "lookahead", "inference"), True)
        for settings in [{}, more] if n_topics >= _TIME_FOR_ALL else [{}]:
            envs = ProactiveVectorEnv(
                "ProactiveGraph-v0", triples=ring, embeddings=vectors, **settings
            )
            envs.reset()
            envs.step([0])


@contextmanager
def compiling_meanwhile(n_topics: int) -> Iterator[None]:
    """A process plays a turn, which fills numba's cache. If it fails, no matter."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    if cores == 1 or not sys.executable or getattr(sys, "frozen", False):
        yield
        return
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
    quiet = subprocess.DEVNULL
    program = f"from {__name__} import play_a_turn; play_a_turn({n_topics})"
    command = [sys.executable, "-P", "-c", program]
    with subprocess.Popen(command, env=variables, stdin=quiet, stdout=quiet, stderr=quiet) as child:
        try:
            yield
        except BaseException:
            child.kill()
            raise
