"""How much sooner dialogues finish side by side, against a mock server in a process of its own.

python benchmarks/speed/language_models.py [EPISODES A TOLERANCE]
"""

import json
import multiprocessing
import os
import random
import re
import sys
import tempfile
import time
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from unittest import mock

import proactive_agents
import proactive_gym
from proactive_agents.llm import ChatModel, LLMAgent, LLMUser, cache

LATENCY, FAILURES = 0.05, 0.02


class Handler(BaseHTTPRequestHandler):
    """Heads for the goal as an agent, and has mixed feelings as a user."""

    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True
    rng = random.Random(0)

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        prompt = request["messages"][-1]["content"]
        hops = re.findall(r"^(\d+)\. .*\((?:the goal|(\d))", prompt, re.MULTILINE)
        answer = min(hops, key=lambda option: option[1], default="0")[0]
        if "How interesting" in prompt:
            answer = json.dumps({"rating": 3 + zlib.crc32(prompt.encode()) % 6, "reply": "Well."})
        choice = {"message": {"content": answer}, "finish_reason": "stop"}
        fails = self.rng.random() < FAILURES
        body = json.dumps({"error": {"message": "busy"}} if fails else {"choices": [choice]})
        time.sleep(LATENCY)
        # Without Retry-After, so that each failure costs the client's own back-off.
        self.send_response(429 if fails else 200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *arguments):
        pass


def serve(addresses):
    ThreadingHTTPServer.request_queue_size = 256
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    addresses.put(f"http://127.0.0.1:{server.server_port}/v1")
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
