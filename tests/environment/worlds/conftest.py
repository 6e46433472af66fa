import zlib

import numpy as np
import pytest

from proactive_gym.worlds import build


@pytest.fixture
def fresh_cache(tmp_path, monkeypatch):
    """An empty cache, so that a test sees its own builds alone."""
    monkeypatch.setenv("PROACTIVE_GYM_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def builds(fresh_cache, monkeypatch):
    """Replaces the slow DeepWalk with vectors hashed from names. Lists the graphs it was given."""
    graphs = []

    def hashed(graph, walks, seed):
        graphs.append(graph)
        codes = np.array([zlib.crc32(name.encode()) for name in graph.names], "<u4")
        return codes.view(np.uint8).reshape(-1, 4).astype(np.float32)

    monkeypatch.setattr(build, "learn_embeddings", hashed)
    return graphs


@pytest.fixture
def save(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write
