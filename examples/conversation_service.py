"""A policy behind a small HTTP service. It keeps nothing in memory, so several may share one file.

python examples/conversation_service.py [--agent navigator] [--env ID] [--port 8000]

POST /conversations          {"start": NAME, "goal": NAME}, both optional
POST /conversations/TOKEN    the arguments of `observe`, such as {"liking": 0.7}

The client is your own application: answers tell when the topic is the goal, so that it can ask
whether the person accepts it. This listens on loopback only, and has no log-in or limit on rates.
"""

import argparse
import json
import secrets
import sqlite3
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import proactive_agents
from proactive_gym import DEFAULT_ENV, Conversation

MAX_BODY = 10_000


def respond(policy, env_id, database, token, body):
    """The status and the answer."""
    if token:
        row = database.execute("SELECT state FROM states WHERE token = ?", [token]).fetchone()
        if row is None:
            return 404, {"error": "No such conversation"}
        talk = Conversation.from_json(policy, row[0])
        talk.observe(**body)
    else:
        talk = Conversation(policy, env_id, start=body.get("start"), goal=body.get("goal"))
    answer = {"token": token or secrets.token_urlsafe(), "outcome": talk.outcome}
    if not talk.ended:
        topic = talk.next_topic()
        answer |= {"topic": topic, "line": talk.next_line(), "is_goal": topic == talk.goal}
    with database:
        if not token:
            database.execute("INSERT INTO states VALUES (?, ?)", [answer["token"], talk.to_json()])
        elif not database.execute(
            "UPDATE states SET state = ? WHERE token = ? AND state = ?",
            [talk.to_json(), token, row[0]],
        ).rowcount:
            return 409, {"error": "Another reply to this turn came first"}
    return 200, answer


def make_server(policy, env_id, file, port):
    with closing(sqlite3.connect(file)) as database:
        database.execute("CREATE TABLE IF NOT EXISTS states (token TEXT PRIMARY KEY, state TEXT)")

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            try:
                status, answer = self.answer()
            except (ValueError, TypeError) as error:
                near = getattr(error, "suggestions", ())
                status, answer = 400, {"error": str(error), "suggestions": near}
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

        def answer(self):
            resource, _, token = self.path.strip("/").partition("/")
            size = int(self.headers.get("Content-Length", 0))
            if not 0 <= size <= MAX_BODY:
                return 413, {"error": f"Send at most {MAX_BODY} bytes"}
            body = dict(json.loads(self.rfile.read(size) or "{}"))
            if resource != "conversations":
                return 404, {"error": "POST to /conversations"}
            with closing(sqlite3.connect(file)) as database:
                return respond(policy, env_id, database, token, body)

    return ThreadingHTTPServer(("127.0.0.1", port), Handler)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--agent", default="navigator")
    parser.add_argument("--env", default=DEFAULT_ENV)
    parser.add_argument("--file", default="conversations.sqlite")
    parser.add_argument("--port", type=int, default=8000)
    args = parser.parse_args()
    server = make_server(proactive_agents.load(args.agent), args.env, args.file, args.port)
    print(f"Listening on http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
