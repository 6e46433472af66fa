import sys

import pytest

from bench.helpers import write_plugins


@pytest.fixture
def workdir(tmp_path, monkeypatch):
    """A user's project folder, with plug-ins that no other test has imported."""
    folder = tmp_path / "project"
    folder.mkdir()
    write_plugins(folder)
    monkeypatch.chdir(folder)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield folder
    for name, module in list(sys.modules.items()):
        if str(getattr(module, "__dict__", {}).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]
