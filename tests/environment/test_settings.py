import inspect
import subprocess
import sys

import pytest

from proactive_gym import Settings, check_settings, synthetic_world


@pytest.mark.parametrize(
    ("env_id", "options", "cause"),
    [
        ("ProactiveKdConv-v0", {"domain": "trvel"}, "Did you mean 'travel'"),
        ("ProactiveSynthetic-v0", {"n_topics": -5}, "n_topics"),
        ("ProactiveSynthetic-v0", {"p": 2}, "node2vec"),
        ("ProactiveGraph-v0", {"triples": [("a", "b")], "world_seed": "x"}, "world_seed"),
    ],
)
def test_a_worlds_options_are_checked_and_nothing_is_built(
    env_id, options, cause, tmp_path, monkeypatch
):
    monkeypatch.setenv("PROACTIVE_GYM_CACHE", str(tmp_path))
    with pytest.raises(ValueError, match=cause):
        check_settings(env_id, **options)
    check_settings("ProactiveKdConv-v0", domain="film")
    assert not list(tmp_path.iterdir())


def test_help_shows_every_argument(make, make_vec):
    for env in (make().unwrapped, make_vec(1)):
        shown = inspect.signature(type(env)).parameters
        assert shown["max_turns"].default == 20 and shown["fatigue"].default == 0
    assert all(f"{name}:" in Settings.__doc__ for name in inspect.signature(Settings).parameters)


def test_a_gensim_that_gives_another_world_is_refused(monkeypatch):
    monkeypatch.setattr(pytest.importorskip("gensim"), "__version__", "4.3.3")
    with pytest.raises(OSError, match=r"gensim==4\.4"):
        synthetic_world(n_topics=11)


@pytest.mark.slow
def test_without_the_render_extra_only_a_frame_fails():
    program = (
        "import sys; sys.modules.update(dict.fromkeys(['PIL', 'pygame', 'pylopdf_fonts_zh_cn']));"
        "import gymnasium as gym, proactive_gym;"
        "env = gym.make('ProactiveSynthetic-v0', n_topics=200, render_mode='rgb_array');"
        "env.reset(); env.step(0); print('stepped'); env.render()"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == "stepped\n" and 'pip install ".[render]"' in done.stderr
