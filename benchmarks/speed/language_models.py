"""How much sooner dialogues finish side by side, against a mock server in a process of its own.

python benchmarks/speed/language_models.py [EPISODES A TOLERANCE]
"""

import multiprocessing
import os
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import proactive_agents
import proactive_gym
from proactive_agents.llm import ChatModel, LLMAgent, LLMUser, cache

sys.path.append(str(Path(__file__).parents[2] / "tests"))
from mock_models import MockServer


def serve(addresses):
    # Without Retry-After, so that each failure costs the client's own back-off.
    server = MockServer(latency=0.05, failures=0.02, retry_after=None)
    addresses.put(server.url)
    server.serve_forever()


def run(seat, model, episodes):
    agent = LLMAgent(model) if seat == "agent" else proactive_agents.load("pop-gcr")
    user = LLMUser(model) if seat == "user" else None
    with (
        tempfile.TemporaryDirectory() as empty,
        mock.patch.object(cache, "cache_dir", lambda: Path(empty)),
    ):
        began = time.perf_counter()
        proactive_gym.evaluate(agent, episodes=episodes, user=user)
        return time.perf_counter() - began


if __name__ == "__main__":
    os.environ.pop("OPENAI_API_KEY", None)
    episodes, addresses = int(sys.argv[1]) if sys.argv[1:] else 100, multiprocessing.Queue()
    multiprocessing.Process(target=serve, args=(addresses,), daemon=True).start()
    url = addresses.get()
    run("agent", ChatModel("warm-up", url), 1)
    print("The model is the,Calls,Seconds one at a time,Seconds with 32,Times as fast")
    for seat in ("agent", "user"):
        models = [ChatModel("m", url, concurrency=n) for n in (32, 1)]
        fast, slow = (run(seat, model, episodes) for model in models)
        print(f"{seat},{models[0].new_calls},{slow:.1f},{fast:.1f},{slow / fast:.1f}")
