"""Streams a policy's dialogues into a Minari dataset."""

import os
import shutil
import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import gymnasium as gym
import numpy as np
from tqdm import tqdm

from proactive_gym.configuration import configure
from proactive_gym.envs.dialogues import Dialogues
from proactive_gym.envs.objectives import vector_rewards
from proactive_gym.envs.observations import observe
from proactive_gym.evaluation.playing import Played, check_episodes, play_batches
from proactive_gym.evaluation.trained import settings_for
from proactive_gym.registry import DEFAULT_ENV
from proactive_gym.rules.constants import REWARD
from proactive_gym.rules.state import Output
from proactive_gym.utils.extras import naming_the_extra
from proactive_gym.utils.folders import claim_cached

_UNFINISHED = ".unfinished"


class _Tape:
    """One batch's observations and rewards, turn by turn."""

    def __init__(self) -> None:
        self.frames: list[tuple[dict[str, np.ndarray], np.ndarray]] = []

    def __call__(self, batch: Dialogues, out: Output) -> None:
        paid = vector_rewards(out) if batch.settings.vector_reward else out.values[REWARD].copy()
        self.frames.append(({k: rows.copy() for k, rows in observe(batch, out).items()}, paid))

    def episodes(self, played: Played) -> Iterator[dict[str, Any]]:
        seen, paid = zip(*self.frames, strict=True)
        self.frames = []
        observations = {key: np.stack([each[key] for each in seen], axis=1) for key in seen[0]}
        rewards, actions = np.stack(paid, axis=1), played.batch.state.turns["action"]
        for i, turns in enumerate(played.table["turns"].tolist()):
            yield {
                "observations": {key: rows[i, : turns + 1] for key, rows in observations.items()},
                "actions": actions[i, :turns].astype(np.int64),
                "rewards": rewards[i, 1 : turns + 1],
                "terminations": np.arange(turns) == turns - 1,
                "truncations": np.zeros(turns, np.bool_),
            }


@naming_the_extra()
def record_dataset(
    policy: Any,
    dataset_id: str,
    env_id: str = DEFAULT_ENV,
    *,
    episodes: int | str = 1000,
    seed: int = 0,
    progress: bool = True,
    **env_kwargs: Any,
) -> Any:
    """Record `episodes` dialogues, by default of the train split, and return the `MinariDataset`.

    It goes under MINARI_DATASETS_PATH as `dataset_id`, such as "proactive/navigator-v0". One batch
    is in memory at a time. Tolerances are drawn, as in training.
    """
    import minari
    from minari.data_collector import EpisodeBuffer
    from minari.storage import get_dataset_path

    count, wanted = check_episodes(episodes), settings_for(policy, env_id, env_kwargs)
    setup, tape, env = configure(env_id, wanted), _Tape(), gym.make(env_id, **wanted)
    minari.dataset.minari_dataset.parse_dataset_id(dataset_id)  # It refuses what isn't an id.
    target = get_dataset_path(dataset_id)
    with claim_cached(target), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "`(code_permalink|author|author_email|eval_env)`")
        if (target / _UNFINISHED).exists():
            shutil.rmtree(target)
        if target.exists():
            raise FileExistsError(f"The dataset {dataset_id} is in {target}: choose another id")
        name = getattr(policy, "name", None) or getattr(policy, "__name__", type(policy).__name__)
        dataset = minari.create_dataset_from_buffers(
            dataset_id,
            [],
            env=_recoverable(env),
            observation_space=env.observation_space,
            action_space=env.action_space,
            algorithm_name=str(name),
            description=f"{name} on {env_id}, {setup.settings.split} split, seed {seed}",
        )
        (target / _UNFINISHED).touch()
        total = count if isinstance(count, int) else None
        try:
            with tqdm(total=total, unit=" dialogues", disable=not progress) as bar:
                for played in play_batches(policy, setup, count, seed, (), tape):
                    buffers = [EpisodeBuffer(**each) for each in tape.episodes(played)]
                    dataset.storage.update_episodes(buffers)
                    bar.update(len(buffers))
        except BaseException:
            shutil.rmtree(target)  # Part of a dataset would pass for the whole.
            raise
        (target / _UNFINISHED).unlink()
    return minari.load_dataset(dataset_id)


def _recoverable(env: gym.Env) -> Any:
    """What lets Minari make the environment again, unless it was given objects in memory."""
    assert env.spec is not None
    kwargs = {
        k: os.fspath(v) if isinstance(v, os.PathLike) else v for k, v in env.spec.kwargs.items()
    }
    spec = replace(env.spec, kwargs=kwargs)
    try:
        spec.to_json()
    except (TypeError, ValueError):
        return None
    return spec
