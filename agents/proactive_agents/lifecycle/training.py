"""What a learner is handed: its environment, its budget, and validation as it goes."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

import proactive_gym
from proactive_agents.agent import Learner
from proactive_agents.lifecycle import checkpoints
from proactive_gym.configuration import world_options
from proactive_gym.utils.files import write_text
from proactive_gym.utils.interfaces import with_defaults
from proactive_gym.utils.progress import progress_bar
from proactive_gym.utils.terminal import say

CURVE, TENSORBOARD = "curve.csv", "tensorboard"
VALIDATIONS = 10
VALIDATION_EPISODES = 400


def validation_episodes(steps: int) -> int:
    """At each tolerance. A short run doesn't spend longer validating than learning."""
    return min(VALIDATION_EPISODES, max(20, steps // 250))


class Point(NamedTuple):
    """One validation, and one row of the learning curve."""

    step: int
    gcr: float
    us: float
    score: float


class Training:
    """The argument of a learner's `learn`.

    The learner steps environments from `make_env` or `make_vec`, and calls `advance` until
    `finished`. At even intervals `advance` evaluates it on the `valid` split and keeps its best
    weights. A learner may define `validation_score(report)` to say what best means.
    """

    def __init__(
        self,
        agent: Any,
        env_id: str,
        env_kwargs: Mapping[str, Any],
        folder: Path,
        *,
        seed: int,
        steps: int,
        progress: str | None,
        identity: str = "",
    ) -> None:
        from torch.utils.tensorboard import SummaryWriter

        self._agent, self._learner = agent, with_defaults(agent, Learner)
        self.env_id = env_id
        self.env_kwargs: dict[str, Any] = {**env_kwargs, "split": "train"}
        #: `make_vec` spreads its members over these. `world` is the first.
        self.worlds = proactive_gym.load_worlds(env_id, **env_kwargs)
        self.world = self.worlds[0]
        #: Any that the learner generates to train on, so that the saved run names them too.
        self.generated_worlds: list[proactive_gym.World] = []
        if len(self.worlds) > 1 and self._learner.tied_to_world:
            raise ValueError(f"{type(agent).__name__} learns one world's topics, and no more")
        #: Hashed, because vector environments seed member i with seed + i.
        self.seed = proactive_gym.run_seed(seed)
        self.rng = np.random.default_rng([self.seed, 1])
        self.steps = steps
        self.step = 0
        self.validation_episodes = validation_episodes(steps)
        self.curve: list[Point] = []
        self.best: Point | None = None
        self.best_weights: dict[str, np.ndarray] = {}
        #: A resumable learner's own arrays, such as its optimiser's, to put in each checkpoint.
        self.extra_state: Callable[[], Mapping[str, np.ndarray]] = dict
        #: Those arrays, if this run goes on from a checkpoint.
        self.resumed: Mapping[str, np.ndarray] = {}
        #: The steps at which it did.
        self.resumed_at: list[int] = []
        self._identity = identity if self._learner.resumable else ""
        self._folder = folder
        self._resume()
        if not self.step:
            for interrupted in (folder / TENSORBOARD).glob("events.out.tfevents.*"):
                interrupted.unlink()
        self._writer = SummaryWriter(
            str(folder / TENSORBOARD), purge_step=self.step + 1 if self.step else None
        )
        self._bar = progress_bar(
            total=steps, initial=self.step, desc=progress, unit="step", show=progress is not None
        )

    def _resume(self) -> None:
        if not (self._folder / checkpoints.FILE).exists():
            return
        found = checkpoints.load(self._folder, self._identity)
        if isinstance(found, str):
            say(f"Starting the training in {self._folder} again: {found}.")
            return
        self.curve = [Point(*row) for row in found.progress["curve"]]
        self.best, self.best_weights = Point(*found.progress["best"]), dict(found.best_weights)
        self.step, self.resumed = self.curve[-1].step, found.extra
        self.resumed_at = [*found.progress["resumed_at"], self.step]
        self.rng = np.random.default_rng([self.seed, 1, self.step])
        self.seed = int(self.rng.integers(2**31))  # so that it meets new users
        self._restored = found.weights
        say(f"Resuming the training in {self._folder} from step {self.step:,}.")

    _restored: Mapping[str, np.ndarray] = {}

    def restore_weights(self) -> None:
        """Give the agent those of the checkpoint, if there is one."""
        if self._restored:
            self._agent.set_weights(self._restored)

    def _save_checkpoint(self) -> None:
        progress = {"curve": self.curve, "best": self.best, "resumed_at": self.resumed_at}
        state = (self._agent.get_weights(), self.best_weights, self.extra_state())
        checkpoints.save(self._folder, self._identity, checkpoints.Checkpoint(progress, *state))

    @property
    def finished(self) -> bool:
        return self.step >= self.steps

    @property
    def fraction(self) -> float:
        """How much of the budget is spent, from 0 to 1."""
        return min(self.step / self.steps, 1.0)

    def make_env(self, **changes: Any) -> gym.Env:
        """One training environment. Start it with `reset(seed=training.seed)`."""
        return gym.make(self.env_id, **(self.env_kwargs | changes))

    def make_vec(self, num_envs: int, **changes: Any) -> gym.vector.VectorEnv:
        """The batched training environment, in which an ended dialogue restarts in that step."""
        changes.setdefault("autoreset_mode", gym.vector.AutoresetMode.SAME_STEP)
        return gym.make_vec(self.env_id, num_envs, **(self.env_kwargs | changes))

    def settings_in(self, world: proactive_gym.World) -> dict[str, Any]:
        """`env_kwargs`, for `world` alone."""
        options = world_options(self.env_id)
        return {k: v for k, v in self.env_kwargs.items() if k not in options} | {"world": world}

    def advance(self, steps: int, **scalars: float) -> None:
        """Count environment steps, log `scalars` to TensorBoard, and validate if it is due."""
        before = self.step * VALIDATIONS // self.steps
        self._bar.update(max(0, min(steps, self.steps - self.step)))
        self.step += steps
        self.log(**scalars)
        # The last validation comes after `learn` returns, so that it sees the last update.
        if before < self.step * VALIDATIONS // self.steps and not self.finished:
            self.validate()
            if self._identity:
                self._save_checkpoint()

    def log(self, **scalars: float) -> None:
        for name, value in scalars.items():
            self._writer.add_scalar(f"train/{name}", value, self.step)

    def validate(self) -> Point:
        """Evaluate on `valid`, extend the learning curve, and keep the weights if they are best."""
        episodes, found = -(-self.validation_episodes // len(self.worlds)), []
        for world in reversed(self.worlds):  # which leaves the agent bound to the first
            settings = self.settings_in(world)
            settings.update(split="valid", episodes=episodes)
            report = proactive_gym.evaluate(self._agent, self.env_id, **settings)
            found.append((report.gcr, report.us, self._learner.validation_score(report)))
        point = Point(self.step, *np.mean(found, axis=0).tolist())
        self.curve.append(point)
        # Any score beats NaN.
        beaten = self.best is None or point.score >= self.best.score or np.isnan(self.best.score)
        if beaten or self._learner.keeps_last_checkpoint:
            self.best = point
            self.best_weights = {k: np.array(v) for k, v in self._agent.get_weights().items()}
        self._writer.add_scalar("valid/gcr", point.gcr, self.step)
        self._writer.add_scalar("valid/us", point.us, self.step)
        self._bar.set_postfix_str(f"valid GCR {point.gcr:.1f}, US {point.us:.1f}")
        rows = [f"{p.step},{p.gcr:.4f},{p.us:.4f}\n" for p in self.curve]
        write_text(self._folder / CURVE, "".join(["step,gcr,us\n", *rows]))
        return point

    def close(self) -> None:
        self._bar.close()
        self._writer.close()
