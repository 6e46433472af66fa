"""The loops that are timed. Each plays for a moment, and says how much it did."""

import functools
import random
import tempfile
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

import proactive_agents
import proactive_gym

Loop = Callable[[], int]
CARTPOLE = "CartPole-v1"


def single(id: Any, **settings: Any) -> Loop:
    env, draw, masked = gym.make(id, **settings), random.Random(0).random, id != CARTPOLE

    def play() -> int:
        observation, _ = env.reset()
        for _ in range(2000):
            legal = observation["action_mask"].tobytes().count(1) if masked else 2
            observation, _, terminated, truncated, _ = env.step(int(draw() * legal))
            if terminated or truncated:
                observation, _ = env.reset()
        return 2000

    env.reset(seed=0)
    return play


def _legal(draws: np.ndarray, observation: Any) -> np.ndarray:
    counts = np.einsum("ij->i", observation["action_mask"]) if isinstance(observation, dict) else 2
    return (draws * counts).astype(np.int64)


def batched(members: int, id: str, **settings: Any) -> Loop:
    """A step that only resets a member takes its time, but isn't counted as a step."""
    env, rng = gym.make_vec(id, members, **settings), np.random.default_rng(0)
    observation, _ = env.reset(seed=0)

    def play() -> int:
        nonlocal observation
        ended = []
        for draws in rng.random((max(20, 2000 // members), members)):
            observation, _, terminated, truncated, _ = env.step(_legal(draws, observation))
            ended += terminated, truncated
        return members * len(ended) // 2 - np.count_nonzero(ended)

    return play


def blind(members: int | None, id: str, **settings: Any) -> Loop:
    """With actions drawn beforehand, so that only the environment is timed. Empty slots wrap."""
    env: Any = gym.make_vec(id, members, **settings) if members else gym.make(id, **settings)
    rng, _ = np.random.default_rng(0), env.reset(seed=0)

    def alone() -> int:
        for action in rng.integers(16, size=2000).tolist():
            if env.step(action)[2]:
                env.reset()
        return 2000

    def together() -> int:
        ended = [env.step(actions)[2] for actions in rng.integers(16, size=(250, env.num_envs))]
        return np.size(ended) - np.count_nonzero(ended)

    return together if members else alone


def sb3(members: int, id: str, **settings: Any) -> Loop:
    env, rng = proactive_agents.SB3VecEnv(id, members, **settings), np.random.default_rng(0)
    observation = env.reset()

    def play() -> int:
        nonlocal observation
        for draws in rng.random((100, members)):
            observation, *_ = env.step(_legal(draws, observation))
        return 100 * members

    return play


def text(level: str, id: str, **settings: Any) -> Loop:
    env = proactive_gym.TextView(gym.make(id, topic_ids=True, **settings), level=level)

    def play() -> int:
        env.reset()
        for _ in range(200):
            if env.step("0")[2]:
                env.reset()
        return 200

    env.reset(seed=0)
    return play


def text_groups(id: str, **settings: Any) -> Loop:
    env = proactive_gym.TextGroups(id, 8, 8, **settings)

    def play() -> int:
        env.reset()
        while not env.step(["0", "1"] * 32)[2].all():
            pass
        return sum(map(len, env.answers))

    env.reset(seed=0)
    return play


def evaluation(name: str, id: str, episodes: int = 1000, **settings: Any) -> Loop:
    run = functools.partial(proactive_gym.evaluate, proactive_agents.load(name), id, **settings)
    return lambda: int(run(episodes=episodes).episodes["turns"].sum())


def prediction(name: str, id: str, **settings: Any) -> Loop:
    """One observation at a time, from the agent's own dialogues."""
    if name == "stock PPO":
        from stable_baselines3 import PPO

        agent: Any = PPO("MultiInputPolicy", gym.make(id, **settings), device="cpu", seed=0)
    else:
        agent = proactive_agents.load(name)
    env, seen = gym.make(id, **getattr(agent, "env_kwargs", {}), **settings), []
    observation, _ = env.reset(seed=0)
    for _ in range(300):
        seen.append(observation)
        observation, _, ended, _, _ = env.step(agent.predict(observation, deterministic=True)[0])
        observation = env.reset()[0] if ended else observation
    return lambda: len([agent.predict(each, deterministic=True) for each in seen])


def _go_on(talk: Any, turns: int) -> Any:
    """The person keeps going back to the start, so that it lasts."""
    for turn in range(turns):
        talk.next_topic()
        talk.observe(0.2 + turn % 4 / 5, topics=[(talk.start, 0.5)] * (turn % 2))
    return talk


def conversation_of(agent: Any, turns: int, id: str, **settings: Any) -> Any:
    return _go_on(proactive_gym.Conversation(agent, id, **settings), turns)


def starting(id: str, **settings: Any) -> Loop:
    start = functools.partial(proactive_gym.Conversation, proactive_agents.load("navigator"), id)
    return lambda: len([start(seed=seed, **settings) for seed in range(20)])


def conversation(name: str, id: str, **settings: Any) -> Loop:
    """Turns alone: the conversations are started beforehand, and each lasts for 20."""
    agent, world = proactive_agents.load(name), proactive_gym.load_world(id, **settings)
    waiting = [proactive_gym.Conversation(agent, id, world=world, seed=n) for n in range(1000)]
    return lambda: sum(_go_on(waiting.pop(), 20).turn for _ in range(10))


def restoring(id: str, **settings: Any) -> Loop:
    agent = proactive_agents.load("navigator")
    states = [conversation_of(agent, 20, id, seed=seed, **settings).to_json() for seed in range(10)]
    return lambda: len([proactive_gym.Conversation.from_json(agent, each) for each in states])


def forks(count: int | None, id: str, **settings: Any) -> Loop:
    """Of dialogues that are 5 turns old."""
    envs = []
    for seed in range(100):
        env = gym.make(id, **settings).unwrapped
        env.reset(seed=seed)
        if not any(env.step(0)[2] for _ in range(5)):
            envs.append(env)
        if len(envs) == 10:
            break
    return lambda: sum(bool(e.fork_many(count, seed=0) if count else e.fork(seed=0)) for e in envs)


def training(name: str, steps: int, id: str, **settings: Any) -> Loop:
    def play() -> int:
        with tempfile.TemporaryDirectory() as folder:
            proactive_agents.train(name, id, settings, folder, steps=steps, progress=False)
        return steps

    return play


class _Idle(gym.Env):
    """Has no rules, and only hands out new arrays of the usual shapes."""

    def __init__(self, real: gym.Env) -> None:
        self.observation_space, self.action_space = real.observation_space, real.action_space
        self.seen, self.info = real.reset(seed=0)

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        super().reset(seed=seed)
        return {key: value.copy() for key, value in self.seen.items()}, dict(self.info)

    def step(self, action: Any) -> Any:
        seen, info = self.reset()
        return seen, 0.0, False, False, info


def idle(id: str, **settings: Any) -> Loop:
    real = gym.make(id, **settings)
    return single(
        gym.envs.registration.EnvSpec("Idle-v0", lambda: _Idle(real), disable_env_checker=True)
    )


def products(id: str, **settings: Any) -> Loop:
    """The one thing that a step can't skip: a dot product for each neighbour. Here BLAS does it."""
    env, rng = gym.make_vec(id, 256, topic_ids=True, **settings), np.random.default_rng(0)
    observation, degrees, scored = env.reset(seed=0)[0], np.diff(env.world.offsets), []
    for draws in rng.random((100, 256)):
        observation = env.step(_legal(draws, observation))[0]
        scored.append(degrees[observation["current_id"]].mean())
    rows = np.array(env.world.padded_embeddings[:640])  # So few stay in the CPU's cache.
    return lambda: len([rows @ rows[0] for _ in range(1000)]) * len(rows) / np.mean(scored)


def small_network(id: str, **settings: Any) -> Loop:
    """PyTorch's cost for three small layers, from NumPy and back."""
    import torch

    layers = [torch.nn.Linear(24, 24), torch.nn.ReLU(), torch.nn.Linear(24, 24), torch.nn.ReLU()]
    network = torch.nn.Sequential(*layers, torch.nn.Linear(24, 1))
    slots = np.zeros((1, 16, 24), np.float32)
    play = torch.inference_mode()(lambda: network(torch.from_numpy(slots)).numpy().argmax())
    return lambda: len([play() for _ in range(300)])
