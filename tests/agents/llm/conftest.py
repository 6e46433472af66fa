import pytest

from proactive_agents.llm import cache, models


@pytest.fixture(autouse=True)
def no_earlier_answers(monkeypatch, tmp_path):
    monkeypatch.setattr(cache, "cache_dir", lambda: tmp_path)
    monkeypatch.setattr(models, "_FIRST_WAIT", 0.001)
    monkeypatch.chdir(tmp_path)
