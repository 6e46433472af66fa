import copy
import multiprocessing
import os
import pickle
import random
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest

from proactive_gym.worlds import World, cache, graph_world, store, synthetic_world

RING = [(f"t{i}", f"t{(i + 1) % 12}") for i in range(12)]
VECTORS = {f"t{i}": [i, i % 3] for i in range(12)}


def python(code, **variables):
    environment = {**os.environ, **variables}
    command = [sys.executable, "-c", code]
    return subprocess.check_output(command, env=environment, text=True).split()


def ask_for_world(source, barrier, marks):
    def build(path):
        (marks / f"built-{os.getpid()}").touch()
        time.sleep(0.3)  # lets every other process find the world missing
        shutil.copy(source, path)

    barrier.wait()
    world = cache.cached_world(cache.Recipe(lambda: {"source": "test"}, build))
    (marks / f"opened-{os.getpid()}").write_text(world.fingerprint)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_eight_processes_build_a_new_world_once(fresh_cache, tmp_path):
    world = graph_world(RING, embeddings=VECTORS)
    fork = multiprocessing.get_context("fork")
    arguments = world.path, fork.Barrier(8), tmp_path
    processes = [fork.Process(target=ask_for_world, args=arguments) for _ in range(8)]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    assert len(list(tmp_path.glob("built-*"))) == 1
    assert [mark.read_text() for mark in tmp_path.glob("opened-*")] == [world.fingerprint] * 8


def flip(data, place):
    return data[:place] + bytes([data[place] ^ 1]) + data[place:][1:]


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data + b"\0",
        lambda data: None,
        *(lambda data, place=place: flip(data, place) for place in (0, 9, 13, 17, 40, 1400, -1)),
    ],
)
def test_a_damaged_world_is_rebuilt(builds, damage):
    first = graph_world(RING)
    whole = first.path.read_bytes()
    first.path.unlink()
    if (damaged := damage(whole)) is not None:
        first.path.write_bytes(damaged)
    assert graph_world(RING).path.read_bytes() == whole
    assert len(builds) == 2


def test_a_rebuild_leaves_the_mapped_file_alone(builds):
    old = graph_world(RING)
    targets, inode = old.targets.copy(), old.path.stat().st_ino
    with old.path.open("ab") as file:
        file.write(b"damage")
    assert graph_world(RING).path.stat().st_ino != inode
    assert (old.targets == targets).all()


def test_a_newer_format_is_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(store, "FORMAT_VERSION", store.FORMAT_VERSION + 1)
        store.write(tmp_path / "new.world", {}, {})
    with pytest.raises(ValueError, match="upgrade"):
        World(tmp_path / "new.world")


def test_content_decides_a_rebuild_and_place_does_not(builds, save, tmp_path):
    text = "".join(f"{a}\t{b}\n" for a, b in RING)
    world = graph_world(save("a.tsv", text))
    moved = (tmp_path / "a.tsv").rename(tmp_path / "b.txt")
    assert graph_world(moved) is world
    stamp = moved.stat().st_mtime_ns
    moved.write_text(text.replace("t7", "x7"))
    os.utime(moved, ns=(stamp, stamp))
    assert graph_world(moved).fingerprint != world.fingerprint
    assert len(builds) == 2


def test_a_world_is_shared_and_read_only(builds):
    world = graph_world(RING)
    assert copy.copy(world) is copy.deepcopy(world) is pickle.loads(pickle.dumps(world)) is world
    assert len(pickle.dumps(world)) < 500
    for array in (world.offsets, world.targets, world.padded_embeddings, world.tasks["test"]):
        assert type(array) is np.ndarray
        assert array.flags.c_contiguous and array.flags.aligned and not array.flags.writeable
    with pytest.raises(AttributeError):
        world.n_topics = 3


def test_a_pickle_finds_a_moved_cache_or_says_it_cannot(builds, fresh_cache, monkeypatch):
    world = graph_world(RING)
    pickled, moved = pickle.dumps(world), fresh_cache.rename(fresh_cache.with_name("moved"))
    with pytest.raises(FileNotFoundError, match="no longer cached"):
        pickle.loads(pickled)
    monkeypatch.setenv("PROACTIVE_GYM_CACHE", str(moved))
    assert pickle.loads(pickled).fingerprint == world.fingerprint


@pytest.mark.slow
def test_another_process_opens_a_world_without_heavy_imports(builds):
    world = synthetic_world(50)
    found = python(
        "import pickle, sys; from proactive_gym.worlds import synthetic_world\n"
        f"world = pickle.loads({pickle.dumps(world)!r}); assert synthetic_world(50) is world\n"
        "print(world.fingerprint, *{'gensim', 'igraph', 'scipy', 'pandas'} & set(sys.modules))"
    )
    assert found == [world.fingerprint]


@pytest.mark.slow
def test_a_build_repeats_and_leaves_global_random_state_alone(fresh_cache, tmp_path):
    before = pickle.dumps((random.getstate(), np.random.get_state()))
    world = synthetic_world(40)
    assert pickle.dumps((random.getstate(), np.random.get_state())) == before
    assert python(
        "from proactive_gym.worlds import synthetic_world\n"
        "world = synthetic_world(40); print(world.fingerprint, world.embedding_checksum)",
        PYTHONHASHSEED="123",
        PROACTIVE_GYM_CACHE=str(tmp_path / "other"),
    ) == [world.fingerprint, world.embedding_checksum]


def test_a_cache_that_cannot_be_made_names_the_variable(save, monkeypatch):
    monkeypatch.setenv("PROACTIVE_GYM_CACHE", str(save("a-file", "")))
    with pytest.raises(OSError, match="PROACTIVE_GYM_CACHE"):
        graph_world(RING)
