import os
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import settings

# Tests run side by side, so each keeps to one thread.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("SDL_VIDEODRIVER", "dummy")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=25)
settings.load_profile("seeded")

_DATA = os.environ.get("PROACTIVE_GYM_DATA")


def pytest_collection_modifyitems(items):
    """pip has no gensim for Python 3.14. A test that comes to need it is then skipped.

    So are all slow tests, as many would come to need it in another process.
    """
    if not find_spec("gensim"):
        from proactive_gym.worlds import embeddings

        embeddings._require_gensim = lambda: pytest.skip("needs gensim")
        for item in items:
            if item.get_closest_marker("slow"):
                item.add_marker(pytest.mark.skip("may need gensim"))


@pytest.fixture(scope="session", autouse=True)
def isolated_folders(tmp_path_factory):
    """A cache of the run's own, and a data folder, so that nothing is ever downloaded."""
    root = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        root = root.parent
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PROACTIVE_GYM_CACHE", str(root / "cache"))
        data = Path(_DATA).resolve() if _DATA else tmp_path_factory.mktemp("no-data")
        patch.setenv("PROACTIVE_GYM_DATA", str(data))
        patch.delenv("PROACTIVE_GYM_MIRROR", raising=False)
        yield


@pytest.fixture(scope="session")
def real_data(isolated_folders):
    """The folder of KdConv, CoDEx and TIAGE files. Skips the test without one."""
    if not _DATA:
        pytest.skip("PROACTIVE_GYM_DATA is not set")
    return Path(os.environ["PROACTIVE_GYM_DATA"])
