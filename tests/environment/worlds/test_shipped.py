"""The tracks' embeddings come with the package, and go to no other world."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from proactive_gym import TRACKS, graph_world, kdconv_world, load_world, synthetic_world
from proactive_gym.worlds import shipped
from proactive_gym.worlds.embeddings import Walks, centre, learn_embeddings
from proactive_gym.worlds.graph import Graph

FOLDER = Path(shipped.__file__).parent


@pytest.mark.slow
@pytest.mark.parametrize("track", shipped.NAMES.values())
def test_learning_afresh_agrees_within_rounding(track, request):
    if track != "synthetic":
        request.getfixturevalue("real_data")
    world = load_world(TRACKS[track])
    assert np.array_equal(world.padded_embeddings, centre(np.load(FOLDER / f"{track}.npy"))[0])

    graph = Graph(list(world.names), [], [], world.offsets, world.targets, np.empty(0))
    learned, _ = centre(learn_embeddings(graph, Walks("deepwalk", 1.0, 1.0), 0))
    errors = np.abs(learned - world.padded_embeddings) / world.embeddings.std()
    # With the oldest BLAS kernels for x86, these reach 0.0001 and 0.03.
    assert errors.mean() < 0.001 and errors.max() < 0.2


def test_a_track_learns_nothing_and_other_options_do(builds):
    track = synthetic_world()
    assert track.same_on_every_cpu and not builds
    for count, options in enumerate([{"embedding": "projection"}, {"mixing": 0.11}], 1):
        assert not synthetic_world(**options).same_on_every_cpu and len(builds) == count


@pytest.mark.parametrize("change", ["nothing", "an edge", "the order of names", "the seed"])
def test_only_the_very_same_graph_and_seed_get_them(builds, change):
    track = synthetic_world()
    names = [*track.names]
    edges = [(a, b) for a in range(track.n_topics) for b in track.neighbours(a) if a < b]
    if change == "an edge":
        edges.append(track.tasks["test"][0])
    if change == "the order of names":
        names[:2] = names[1], names[0]
    seed = int(change == "the seed")
    world = graph_world([(names[a], names[b]) for a, b in edges], world_seed=seed)
    assert (world.embedding_checksum == track.embedding_checksum) == (change == "nothing")


def test_an_edited_data_file_learns_its_own(real_data, builds, tmp_path, monkeypatch):
    track, data = kdconv_world("travel"), tmp_path / "data"
    file = shutil.copytree(real_data / "kdconv/travel", data / "kdconv/travel") / "kb_travel.json"
    knowledge = json.loads(file.read_bytes())
    start, goal = (track.names[topic] for topic in track.tasks["test"][0])
    knowledge[start].append([start, "near", goal])
    file.unlink()
    file.write_text(json.dumps(knowledge))
    monkeypatch.setenv("PROACTIVE_GYM_DATA", str(data))
    with pytest.warns(UserWarning, match="differs"):
        edited = kdconv_world("travel")
    assert edited.n_topics == track.n_topics and [len(graph.names) for graph in builds] == [640]


def test_without_gensim_only_a_world_that_needs_it_is_refused(fresh_cache, monkeypatch):
    monkeypatch.setitem(sys.modules, "gensim", None)
    with pytest.raises(OSError, match=r'has none.*conda-forge.*embedding="projection"'):
        synthetic_world(n_topics=30)
    assert not list(fresh_cache.rglob("*.world"))
    ring, vectors = [(n, (n + 1) % 9) for n in range(9)], [[n, n * n] for n in range(9)]
    assert graph_world(ring, embeddings=vectors).same_on_every_cpu
    assert synthetic_world(n_topics=30, embedding="projection").n_topics == 30
    assert load_world(TRACKS["synthetic"]).embedding_checksum == "e58e4e6657b2792f"


def test_the_notice_names_every_file():
    notice = (FOLDER / "NOTICE.md").read_text("utf-8")
    assert {file.stem for file in FOLDER.glob("*.npy")} == set(shipped.NAMES.values())
    assert all(f"| `{name}.npy` |" in notice for name in shipped.NAMES.values())
