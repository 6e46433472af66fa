import json
import runpy
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import pytest

import proactive_agents
from proactive_agents.llm import LLMAgent
from proactive_gym import DEFAULT_ENV, SUITES, Conversation, evaluate

PERSUASION = SUITES["persuasion"]["synthetic"]
EXAMPLE = Path(__file__).parents[2] / "examples" / "conversation_service.py"


def assert_same_moves(policy, env_id, played):
    """With a restore after every turn."""
    task = {key: getattr(played, key) for key in ("start", "goal", "seed", "episode")}
    talk = Conversation(policy, env_id, **task)
    for turn in played.turns:
        assert talk.next_topic() == turn.topic
        raised = [*zip(turn.user_topics, turn.user_preferences, strict=True)]
        talk.observe(None if raised else turn.preference, topics=raised, accepted=True)
        talk = Conversation.from_json(policy, talk.to_json())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "env_id"),
    [
        *((name, DEFAULT_ENV) for name in ("navigator", "ipro", "explore-then-dash")),
        *((name, PERSUASION) for name in ("planner", "persuader")),
    ],
)
def test_a_shared_agent_moves_as_in_its_evaluation(name, env_id):
    agent = proactive_agents.load(name)
    transcripts = evaluate(agent, env_id, episodes=2, transcripts=2).transcripts
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda played: assert_same_moves(agent, env_id, played), transcripts))


def test_a_policys_own_draws_are_those_of_an_evaluation_on_threads():
    agent = proactive_agents.load("random")
    agent.concurrency = 2
    for played in evaluate(agent, episodes=1, transcripts=1).transcripts:
        assert_same_moves(agent, DEFAULT_ENV, played)


@pytest.mark.parametrize("level", ["numbers", "words"])
def test_a_language_model_is_told_no_liking_where_none_is_known(level):
    prompts = []
    talk = Conversation(LLMAgent(lambda text: prompts.append(text) or "0", level=level), seed=1)
    talk.next_topic()
    talk.observe(None)
    talk.next_topic()
    assert "liking unknown" in prompts[1] or "I can't say much about" in prompts[1]


@pytest.mark.slow
def test_the_examples_two_services_hold_one_conversation_between_them(tmp_path):
    make_server, agent = (
        runpy.run_path(str(EXAMPLE))["make_server"],
        proactive_agents.load("pop-gcr"),
    )
    servers = [make_server(agent, DEFAULT_ENV, tmp_path / "states", 0) for _ in range(2)]

    def post(path, body):
        servers.reverse()
        address = f"http://127.0.0.1:{servers[0].server_port}/conversations{path}"
        try:
            with build_opener(ProxyHandler({})).open(address, json.dumps(body).encode()) as answer:
                return answer.status, json.load(answer)
        except HTTPError as error:
            return error.code, json.load(error)

    for server in servers:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    try:
        _, answer = post("", {"start": "The Amber Atlas", "goal": "Ada Bramholm"})
        path = f"/{answer['token']}"
        status, refusal = post(path, {"topics": ["The Amber Atlass"]})
        assert (status, refusal["suggestions"][0]) == (400, "The Amber Atlas")
        assert [post(path, {"likes": 1})[0], post("/nobody", {})[0]] == [400, 404]
        while not answer["is_goal"]:
            assert answer["topic"] in answer["line"]
            _, answer = post(path, {"liking": 0.7})
        assert post(path, {"liking": 0.3, "accepted": False})[1]["outcome"] == "refused"
    finally:
        for server in servers:
            server.shutdown()
            server.server_close()
