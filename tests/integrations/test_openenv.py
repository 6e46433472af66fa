"""The server, through OpenEnv's own client."""

import socket
import subprocess
import sys
import time

import gymnasium as gym
import httpx
import pytest
from openenv.core import generic_client as generic

from mock_models import nearest
from proactive_gym import DEFAULT_ENV, SUITES, TextView


@pytest.fixture(scope="module", params=[DEFAULT_ENV, SUITES["persuasion"]["synthetic"]])
def env_id(request):
    return request.param


@pytest.fixture(scope="module")
def url(env_id):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "proactive_bench", "serve", "--env", env_id]
    command += ["--port", str(port), "--sessions", "2"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert any(f"http://127.0.0.1:{port}" in line for line in server.stderr)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


def test_sessions_are_kept_apart_and_equal_the_local_environment(url, env_id):
    from proactive_gym.openenv import TextAction, TextClient

    local = [TextView(gym.make(env_id, topic_ids=True)) for _ in range(2)]
    with TextClient(url).sync() as ours, generic.GenericEnvClient(url).sync() as theirs:
        one, two = local[0].reset(seed=1)[0], local[1].reset(seed=2, options={"tolerance": 9})[0]
        assert ours.reset(seed=1).observation.text == one
        assert theirs.reset(seed=2, tolerance=9).observation["text"] == two
        ended = other_ended = False
        while not ended:
            if not other_ended:
                two, _, other_ended, _, _ = local[1].step("0")
                assert theirs.step({"message": "0"}).observation["text"] == two
            result = ours.step(TextAction(message=nearest(one)))
            one, reward, ended, _, info = local[0].step(nearest(one))
            assert (result.observation.text, result.reward, result.done) == (one, reward, ended)
            assert result.observation.us == (100 * info["satisfaction"] if ended else None)
        transcript = local[0].unwrapped.transcript()
        assert ours.state().step_count == len(transcript.turns)
        assert result.observation.outcome == transcript.outcome


def test_a_mistake_is_named_and_the_session_goes_on(url):
    time.sleep(0.5)  # for the earlier sessions to close
    with generic.GenericEnvClient(url).sync() as client:
        with pytest.raises(RuntimeError, match="reset"):
            client.step({"message": "0"})
        with pytest.raises(RuntimeError, match="reset option"):
            client.reset(triples="graph.csv")
        client.reset()
        assert client.step({"message": "?"}).observation["unparsable"]


def test_a_step_over_http_is_sent_to_the_websocket_client(url):
    assert httpx.post(f"{url}/reset", json={}).status_code == 200
    reply = httpx.post(f"{url}/step", json={"action": {"message": "0"}})
    assert reply.status_code == 400 and "WebSocket" in reply.json()["detail"]
