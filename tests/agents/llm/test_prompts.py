"""What an agent's prompt states, and the room that its answer is given."""

import json

import gymnasium as gym
import pytest

from mock_models import MockServer, is_probe
from proactive_agents.llm import LLMAgent, LLMUser
from proactive_gym import describe_rules, evaluate

ENV = "ProactiveSuite/Synthetic-v0"
ONE = {"episodes": 1, "tolerance": 1.0, "max_turns": 1, "transcripts": 1}


def first_prompt(env, **settings):
    prompts = []
    agent = LLMAgent(lambda prompt: prompts.append(prompt) or "0")
    report = evaluate(agent, env, episodes=1, **settings)
    assert prompts[0].startswith(report.provenance["agent"]["rules"])
    return prompts[0]


@pytest.mark.parametrize(
    ("env", "settings", "stated", "unstated"),
    [
        (
            ENV,
            {},
            ["20 turns", "above 0.5", "2%", "0.42 and 0.62", "0.33 and 0.50", "less each"],
            ["accept"],
        ),
        (ENV, {"max_turns": 8, "tolerance": 2.0}, ["8 turns", "to 0.25", "to 0.20"], ["between"]),
        (ENV, {"initiative": 0.28, "noise": 0.1, "quitting": False}, ["28%", "inexact"], ["leave"]),
        (ENV, {"repeats": "free"}, ["liked as before"], ["less each"]),
        (ENV, {"user": LLMUser(lambda prompt: "7")}, ["A bored user"], ["falls to"]),
        (
            "ProactivePersuasion/Synthetic-v0",
            {},
            ["user accepts the goal", "0.65 or more", "may leave", "warms"],
            ["above 0.5", "failure"],
        ),
    ],
)
def test_the_prompt_states_the_rules_and_the_score_in_force(env, settings, stated, unstated):
    prompt = first_prompt(env, **settings)
    assert [each for each in stated + unstated if each in prompt] == stated


def test_the_rules_are_public_for_other_prompts():
    rules = describe_rules(gym.make(ENV).unwrapped.settings)
    assert first_prompt(ENV).startswith(rules) and "turns" not in describe_rules(None)


def fill_in(body):
    schema = body.get("response_format", {}).get("json_schema", {}).get("schema")
    if is_probe(body) or not schema:
        return "Option 0 is far, and so is 2.\nChoice: 1"
    return json.dumps({name: 1 if name == "choice" else "Not 0!" for name in schema["properties"]})


@pytest.mark.parametrize(
    ("options", "fields"),
    [
        ({}, ["choice"]),
        ({"speak": True}, ["choice", "response"]),
        ({"style": "reasoning"}, ["reasoning", "choice"]),
        ({"style": "procot", "speak": True}, ["current_topics", "choice", "response"]),
        ({"prompt": "{view} Think first."}, []),
        ({"prompt": "{rules} {view}", "style": "plain"}, ["choice"]),
    ],
    ids=str,
)
def test_the_schema_has_room_for_what_the_prompt_asks(options, fields):
    with MockServer(fill_in) as server:
        report = evaluate(LLMAgent("m", base_url=server.url, **options), ENV, **ONE)
    (body,), (turn,) = server.answered, report.transcripts[0].turns
    sent = body.get("response_format", {}).get("json_schema", {}).get("schema", {})
    assert list(sent.get("properties", ())) == fields
    assert (turn.action, turn.agent_text) == (1, "Not 0!" * ("response" in fields))
    prompt = body["messages"][0]["content"].lower()
    asked = [name for name in fields if f"under {name.replace('_', ' ')}," in prompt]
    assert "{" not in prompt and asked == fields * (len(fields) > 1)


@pytest.mark.parametrize(
    "options", [{"style": "terse"}, {"prompt": "Choose."}, {"prompt": "{view}", "speak": True}]
)
def test_a_wrong_style_or_prompt_is_refused(options):
    with pytest.raises(ValueError, match=r"style|prompt"):
        LLMAgent(str, **options)
