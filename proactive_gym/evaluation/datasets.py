"""Streams a policy's dialogues into a Minari dataset."""

import os
import shutil
from dataclasses import replace
from typing import Any

import gymnasium as gym
import numpy as np

from proactive_gym.configuration import configure
from proactive_gym.evaluation.policies import name_of, settings_for
from proactive_gym.evaluation.protocol import drawn_schedule
from proactive_gym.evaluation.trajectories import trajectories
from proactive_gym.registry import DEFAULT_ENV
from proactive_gym.utils.extras import naming_the_extra
from proactive_gym.utils.folders import new_path
from proactive_gym.utils.progress import progress_bar

_UNFINISHED = ".unfinished"  # 0.2.0 left this in a dataset that was cut short.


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
    from minari.dataset.minari_storage import MinariStorage
    from minari.namespace import create_namespace, list_local_namespaces
    from minari.storage import get_dataset_path

    wanted = settings_for(policy, env_id, env_kwargs)
    setup, env = configure(env_id, wanted), gym.make(env_id, **wanted)
    schedule = drawn_schedule(setup, episodes, seed)
    namespace = minari.dataset.minari_dataset.parse_dataset_id(dataset_id)[0]
    if namespace and namespace not in list_local_namespaces():
        create_namespace(namespace)
    target, spec = get_dataset_path(dataset_id), _recoverable(env)
    if (target / _UNFINISHED).exists():
        shutil.rmtree(target)
    name = name_of(policy)
    # `create_dataset_from_buffers` writes in place, where part of a dataset passes for the whole.
    with (
        new_path(target) as scratch,
        progress_bar(total=len(schedule.numbers), unit=" dialogues", show=progress) as bar,
    ):
        scratch.mkdir()
        storage = MinariStorage.new(scratch / "data", env.observation_space, env.action_space, spec)
        storage.update_metadata(
            {
                "dataset_id": dataset_id,
                "minari_version": minari.__version__,
                "algorithm_name": name,
                "description": f"{name} on {env_id}, {setup.settings.split} split, seed {seed}",
            }
        )
        for batch in trajectories(policy, setup, schedule):
            storage.update_episodes(
                EpisodeBuffer(
                    observations=each.observations,
                    actions=each.actions,
                    rewards=each.rewards,  # type: ignore[arg-type]
                    terminations=np.arange(len(each.actions)) == len(each.actions) - 1,  # type: ignore[arg-type]
                    truncations=np.zeros(len(each.actions), np.bool_),  # type: ignore[arg-type]
                )
                for each in batch
            )
            bar.update(len(batch))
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
