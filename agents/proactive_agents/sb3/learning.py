"""Running a Stable-Baselines3 algorithm under a `Training`."""

from collections.abc import Callable
from typing import Any

from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import KVWriter, Logger
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.vec_env import VecEnv, VecMonitor

from proactive_agents.lifecycle.training import Training
from proactive_agents.sb3.vec_env import SB3VecEnv


def training_env(training: Training, num_envs: int) -> VecEnv:
    return VecMonitor(
        SB3VecEnv(training.env_id, max(num_envs, len(training.worlds)), **training.env_kwargs)
    )


def fit(
    model: BaseAlgorithm, training: Training, on_step: Callable[[], None] | None = None
) -> None:
    """Spend the budget on `model`, with its statistics going to the run's TensorBoard log."""
    model.set_logger(Logger(None, [_Statistics(training)]))
    # Off-policy algorithms count the interval in episodes, the others in rollouts.
    interval = 100 if isinstance(model, OffPolicyAlgorithm) else 1
    if isinstance(model, OffPolicyAlgorithm):
        model.learning_starts += training.step  # Its memory is empty again.
    # A resumed run takes up its schedules where it left them.
    model.num_timesteps = training.step
    model.learn(
        training.steps - training.step,
        callback=_Progress(training, on_step),
        log_interval=interval,
        reset_num_timesteps=not training.step,
    )
    assert model.env is not None
    model.env.close()


class _Progress(BaseCallback):
    def __init__(self, training: Training, hook: Callable[[], None] | None) -> None:
        super().__init__()
        self.training = training
        self.hook = hook

    def _on_step(self) -> bool:
        self.training.advance(self.model.n_envs)
        if self.hook:
            self.hook()
        return True


class _Statistics(KVWriter):
    def __init__(self, training: Training) -> None:
        self.training = training

    def write(self, key_values: dict[str, Any], key_excluded: Any, step: int = 0) -> None:
        self.training.log(**{key.split("/")[-1]: value for key, value in key_values.items()})

    def close(self) -> None:
        pass
