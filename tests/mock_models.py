"""An OpenAI-compatible server on loopback, whose answers depend on the prompt alone."""

import json
import random
import re
import threading
import time
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def nearest(prompt):
    options = re.findall(r"^(\d+)\. .*\((the goal|\d)", prompt, re.MULTILINE)
    return min(options, key=lambda option: option[1].replace("the goal", "0"))[0]


def play(body):
    """Heads for the goal as an agent, and has mixed feelings as a user."""
    prompt = body["messages"][-1]["content"]
    if "How interesting" in prompt:
        return json.dumps({"rating": 3 + zlib.crc32(prompt.encode()) % 6, "reply": "Well, well."})
    return nearest(prompt) if " away." in prompt else "0"


def completion(content, finish_reason="stop", **fields):
    choice = {"message": {"content": content, **fields}, "finish_reason": finish_reason}
    return {"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 2}}


def is_probe(body):
    return "Current topic: Jazz. Goal: Lisbon" in body["messages"][-1]["content"]


class MockServer(ThreadingHTTPServer):
    """`answer(body)` gives the text, a whole reply, a status, or a status and an error's message.

    `failures` is the share of 429s and 500s. `answered` leaves out failures and probes, and
    `requests` nothing.
    """

    request_queue_size = 256

    def __init__(self, answer=play, latency=0.0, failures=0.0, retry_after="0.001"):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer, self.latency, self.failures, self.retry_after = (
            answer,
            latency,
            failures,
            retry_after,
        )
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.answered, self.requests, self.keys, self.rng = [], [], set(), random.Random(0)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        pass  # A client that was killed.


class _Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def do_POST(self):
        server, key = self.server, self.headers["Authorization"]
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.keys.add(key)
        server.requests.append({"path": self.path, "headers": self.headers, "body": body})
        time.sleep(server.latency() if callable(server.latency) else server.latency)
        failed = server.rng.random() < server.failures
        answer = server.rng.choice([429, 500]) if failed else server.answer(body)
        answer = (answer, f"refused {key}") if isinstance(answer, int) else answer
        if isinstance(answer, tuple):
            status, reply = answer[0], {"error": {"message": answer[1]}}
        else:
            status, reply = 200, completion(answer) if isinstance(answer, str) else answer
            if not is_probe(body):
                server.answered.append(body)
        content = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        if server.retry_after:
            self.send_header("Retry-After", server.retry_after)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments):
        pass
