"""The environment ids, and the world that each one builds."""

import gymnasium as gym

ENTRY_POINT = "proactive_gym.envs.single:ProactiveEnv"
DEFAULT_ENV = "ProactiveSynthetic-v0"
WORLD_BUILDERS = {
    "ProactiveKdConv-v0": "kdconv_world",
    "ProactiveSynthetic-v0": "synthetic_world",
    "ProactiveGraph-v0": "graph_world",
}


def register_environments() -> None:
    for env_id in WORLD_BUILDERS:
        gym.register(
            env_id,
            entry_point=ENTRY_POINT,
            vector_entry_point="proactive_gym.envs.vector:ProactiveVectorEnv",
            kwargs={"source": env_id},
            # The environment checks the order of calls itself, so these would only slow it.
            order_enforce=False,
            disable_env_checker=True,
        )
