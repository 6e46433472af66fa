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


class MockServer(ThreadingHTTPServer):
    """`answer(body)` gives the text, or a status. `failures` is the share of 429s and 500s."""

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
        self.answered, self.keys, self.rng = [], set(), random.Random(0)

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
        time.sleep(server.latency() if callable(server.latency) else server.latency)
        failed = server.rng.random() < server.failures
        answer = server.rng.choice([429, 500]) if failed else server.answer(body)
        status, reply = answer, {"error": {"message": f"refused {key}"}}
        if not isinstance(answer, int):
            server.answered.append(body)
            usage = {"prompt_tokens": 100, "completion_tokens": 2}
            status, reply = 200, {"choices": [{"message": {"content": answer}}], "usage": usage}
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
