import hashlib
import hmac
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import gymnasium as gym
import numpy as np
import pytest

import proactive_gym
from proactive_gym import CANDIDATE_COLUMNS, Conversation, Player, Reply, UnknownTopicError
from proactive_gym.text.speakers import Utterance

CORE, PERSUASION = "ProactiveSuite/Synthetic-v0", "ProactivePersuasion/Synthetic-v0"
DISTANCE, PREFERENCE = map(CANDIDATE_COLUMNS.index, ("distance", "preference"))
EVERYTHING = dict.fromkeys(
    ("topic_ids", "lookahead", "taste_estimate", "goal_effects", "inference"), True
)


def dash(seen):
    return np.where(seen["action_mask"], seen["candidates"][:, DISTANCE], 9).argmin()


def wander(seen):
    return np.where(seen["action_mask"], seen["candidates"][:, DISTANCE], -1).argmax()


class Recurrent:
    """Its move depends on every estimate that it has seen."""

    def predict(self, seen, state=None):
        liking = seen["candidates"][..., PREFERENCE]
        state = liking.sum(axis=1) + (0 if state is None else state)
        return (1000 * state).astype(int) % seen["action_mask"].sum(axis=1), state


class Watching:
    def __init__(self, **env_kwargs):
        self.env_kwargs, self.seen = env_kwargs, []

    def __call__(self, seen):
        self.seen.append(seen)
        return wander(seen)


def reply_as_revealed(talk, seen, info):
    """What the simulated user revealed on their last turn."""
    ids, likings = (
        seen[key].reshape(-1, 4)[talk.turn].tolist()
        for key in ("history_ids", "history_preferences")
    )
    raised = [(talk.world.names[i], p) for i, p in zip(ids[1:], likings[1:], strict=True) if i >= 0]
    talk.observe(
        None if raised else likings[0],
        topics=raised,
        accepted=info["is_success"],
        leaves=info["user_quit"],
    )


def held(policy=wander, turns=5, **arguments):
    talk = Conversation(policy, **{"seed": 1, **arguments})
    for turn in range(turns):
        talk.next_line()
        talk.observe(0.1 + 0.04 * turn, text=f"line {turn}")
    return talk


@pytest.mark.slow
@pytest.mark.parametrize(
    ("env_id", "traits"),
    [(CORE, {}), (PERSUASION, {}), ("ProactiveSynthetic-v0", {"noise": 0.1, "initiative": 0.3})],
)
def test_a_simulated_dialogues_replies_give_its_observations_and_its_ending(env_id, traits):
    env, derailed = gym.make(env_id, split="test", **EVERYTHING, **traits), 0
    for seed in range(15):
        policy = Watching(**EVERYTHING)
        talk, (seen, info) = Conversation(policy, env_id, seed=seed, **traits), env.reset(seed=seed)
        while not talk.ended:
            talk.next_topic()
            np.testing.assert_equal(policy.seen[-1], seen)
            seen, _, _, _, info = env.step(wander(seen))
            reply_as_revealed(talk, seen, info)
            derailed += info["user_derailed"]
        assert talk.outcome == env.unwrapped.transcript().outcome
    assert derailed


@pytest.mark.parametrize("restored", [False, True])
def test_a_recurrent_policy_moves_as_it_did_in_an_evaluation(restored):
    policy = Recurrent()
    for played in proactive_gym.evaluate(policy, episodes=2, transcripts=2).transcripts:
        task = {key: getattr(played, key) for key in ("start", "goal", "seed", "episode")}
        talk = Conversation(policy, **task)
        for turn in played.turns:
            assert talk.next_topic() == turn.topic
            raised = [*zip(turn.user_topics, turn.user_preferences, strict=True)]
            talk.observe(None if raised else turn.preference, topics=raised, accepted=True)
            talk = Conversation.from_json(policy, talk.to_json()) if restored else talk


def test_an_unknown_liking_teaches_nothing():
    policy = Watching(**EVERYTHING | {"inference": False})
    talk = held(policy, 2)
    talk.next_topic()
    talk.observe(None)
    talk.next_topic()
    before, after = policy.seen[-2:]
    np.testing.assert_equal(before["taste_estimate"], after["taste_estimate"])
    assert before["dialogue"][2] == pytest.approx(after["dialogue"][2])
    second, third = talk.transcript().turns[1:]
    assert third.preference is None and third.satisfaction == pytest.approx(second.satisfaction)


def test_a_liking_beside_a_change_of_subject_is_used_and_the_change_may_go_anywhere():
    estimates = []
    for liking in (0.1, 0.9):
        policy = Watching(**EVERYTHING)
        talk = Conversation(policy, seed=1)
        far = talk.world.distances_to(talk.world.topic_id(talk.next_topic())).argmax()
        talk.observe(liking, topics=[(talk.world.names[far], 0.8)])
        talk.next_topic()
        assert policy.seen[-1]["current_id"] == far
        estimates.append(policy.seen[-1]["taste_estimate"])
    assert not np.allclose(*estimates)


def test_four_likings_on_every_turn_all_fit():
    talk = Conversation(Watching(**EVERYTHING), seed=1)
    names = (name for name in talk.world.names if name != talk.goal)
    while not talk.ended:
        topic = talk.next_topic()
        others = [(name, 0.7) for name in (next(names), next(names), next(names)) if name != topic]
        talk.observe(0.3, topics=others, accepted=False)
    assert talk.turn == 20
    assert proactive_gym.replay(talk.transcript())


@pytest.mark.parametrize("env_id", [CORE, PERSUASION])
@pytest.mark.parametrize(
    ("said", "outcome"),
    [({"accepted": True}, "success"), ({"accepted": False}, "refused"), ({"leaves": True}, "quit")],
)
def test_only_the_caller_says_whether_the_goal_is_accepted(env_id, said, outcome):
    talk = Conversation(dash, env_id, seed=1)
    while talk.next_topic() != talk.goal:
        talk.observe(0.0)
    with pytest.raises(ValueError, match="accepted=True"):
        talk.observe(1.0)
    talk.observe(0.0 if outcome == "success" else 1.0, **said)
    assert talk.ended and talk.outcome == outcome
    assert proactive_gym.replay(talk.transcript()).outcome == outcome
    assert Conversation.from_json(dash, talk.to_json()).outcome == outcome
    with pytest.raises(ValueError, match="has ended"):
        talk.next_topic()


def test_an_unknown_name_gives_near_ones_and_changes_nothing():
    talk = held()
    talk.next_topic()
    state, name = talk.to_json(), talk.world.names[7]
    with pytest.raises(UnknownTopicError, match="Did you mean") as raised:
        talk.observe(0.9, topics=[(name[:-1], 0.9)])
    assert name in raised.value.suggestions and talk.to_json() == state


@pytest.mark.parametrize(
    "reply",
    [
        {"liking": 4},
        {"liking": float("nan")},
        {"liking": "good"},
        {"topics": "Jaws"},
        {"topics": [3]},
        {"topics": ("Ada Bramholm", 0.9)},
        {"topics": ["Ada Bramholm"] * 2},
        {"leaves": "no"},
        {"text": None},
    ],
)
def test_a_bad_reply_changes_nothing(reply):
    talk = held()
    talk.next_topic()
    state = talk.to_json()
    with pytest.raises(ValueError):
        talk.observe(**reply)
    assert talk.to_json() == state


def test_a_reply_needs_a_move():
    with pytest.raises(ValueError, match="next_topic"):
        held().observe(0.5)


@pytest.mark.parametrize("setting", [{"true_preferences": True}, {"reward": lambda outcome: 0}])
def test_what_needs_a_simulated_user_is_refused(setting):
    with pytest.raises(ValueError, match=r"nobody knows|Python code"):
        Conversation(dash, **setting)


def test_every_line_is_kept_through_a_restore_and_a_file(tmp_path):
    talk = held(turns=1)
    line = talk.next_line()
    talk.add_aside("user", "Who is that?")
    talk = Conversation.from_json(wander, talk.to_json())
    assert talk.transcript().closing == (("agent", line), ("user", "Who is that?"))
    talk.observe(None, leaves=True, text="bye")
    talk.add_aside("agent", "Thanks!")
    transcript = Conversation.from_json(wander, talk.to_json()).transcript()
    assert transcript == talk.transcript()
    assert transcript.turns[1].asides == (("user", "Who is that?"),)
    assert transcript.closing == (("agent", "Thanks!"),)
    proactive_gym.save_transcripts(tmp_path / "talk.jsonl", [transcript])
    assert proactive_gym.load_transcripts(tmp_path / "talk.jsonl") == [transcript]
    shown = proactive_gym.format_transcript(transcript)
    assert all(part in shown for part in ("Who is that?", "preference unknown", "Thanks!"))


def test_a_policys_own_words_come_before_a_speakers_and_those_before_a_templates():
    class Shouting:
        def word(self, line, topic, conversation, seed=0):
            return Utterance(f"{line.upper()} {len(conversation)}", {"rejected": 0.0})

    def talking(seen):
        return wander(seen), "Hello"

    assert held(talking, speaker=Shouting()).next_line() == "Hello"
    worded = held(speaker=Shouting())
    assert worded.next_line() == f"{held().next_line().upper()} 10"
    assert worded.transcript().turns[0].diagnostics == {"speaker_rejected": 0.0}


class Reading:
    reads_text, answers = True, ("",)

    def __init__(self):
        self.read = []

    def predict(self, seen):
        self.read.append(seen["user_texts"][0].tolist())
        return np.zeros(1, int), None


def test_a_policy_that_reads_gets_the_persons_words_and_is_not_asked_twice():
    policy = Reading()
    Conversation.from_json(policy, held(policy, 3).to_json())
    assert policy.read == [[], ["line 0"], ["line 0", "line 1"]]


def test_a_player_passes_on_a_python_users_words():
    class Talker:
        def reset(self, world, tolerance, rng):
            pass

        def reply(self, turn):
            return Reply(0.9, text="My own words")

    env, policy = gym.make(CORE, user=Talker()), Reading()
    player = Player(policy, env)
    player.act(env.step(player.act(env.reset(seed=0)[0]))[0])
    assert policy.read[-1] == ["My own words"]


@pytest.mark.slow
def test_another_process_goes_on_from_the_state():
    talk = held(turns=19, env_id="ProactiveSynthetic-v0", n_topics=200)
    state = talk.to_json(key="secret")
    code = (
        "import sys, proactive_gym;"
        "talk = proactive_gym.Conversation.from_json(lambda seen: 0, input(), key='secret');"
        "print(talk.turn, talk.current)"
    )
    done = subprocess.run([sys.executable, "-c", code], input=state, text=True, capture_output=True)
    assert done.stdout.strip() == f"19 {talk.current}", done.stderr
    assert len(state) < 6000


def signed_again(state):
    """As someone would who knows that there is no key."""
    del state["signature"]
    signature = hmac.new(b"", json.dumps(state, sort_keys=True).encode(), hashlib.sha256)
    return json.dumps({**state, "signature": signature.hexdigest()})


def test_an_altered_state_or_another_key_is_refused():
    state = held().to_json(key="secret")
    assert Conversation.from_json(wander, state, key=b"secret").turn == 5
    forged = [state.replace("0.1", "0.9"), signed_again(json.loads(state)), state[:-1], "[]"]
    for text in forged:
        with pytest.raises(ValueError, match="damaged"):
            Conversation.from_json(wander, text, key="secret")


@pytest.mark.parametrize(
    "forge",
    [
        lambda state: state["exchanges"][1].update(topic="The Amber Atlas"),
        lambda state: state["exchanges"][1].update(slot=10**6),
        lambda state: state["exchanges"][1].pop("reply"),
        lambda state: state["exchanges"][1]["reply"].update(leaves=True),
        lambda state: state["exchanges"][1]["reply"].update(liking=7),
        lambda state: state["env_kwargs"].update(user="os:abort"),
        lambda state: state["env_kwargs"].update(reward="os:abort"),
        lambda state: state["env_kwargs"].update(user={"model": "m"}),
        lambda state: state["world"].update(fingerprint="0"),
        lambda state: state.update(exchanges=3),
        lambda state: state.update(version=2),
        lambda state: state.pop("seed"),
    ],
)
def test_a_state_that_breaks_the_rules_is_refused_even_if_signed(forge):
    state = json.loads(held().to_json())
    forge(state)
    with pytest.raises(ValueError):
        Conversation.from_json(wander, signed_again(state))


def test_a_state_names_no_file_to_read_and_no_world_to_build():
    state = json.loads(held(env_id="ProactiveSynthetic-v0", n_topics=200).to_json())
    state["world"]["file"], state["env_kwargs"]["n_topics"] = "gone.world", 10**6
    text = signed_again(state)
    with pytest.raises(ValueError, match="give from_json n_topics"):
        Conversation.from_json(wander, text)
    assert Conversation.from_json(wander, text, n_topics=200).turn == 5
    with pytest.raises(ValueError, match="another world"):
        Conversation.from_json(wander, text, world=proactive_gym.load_world(CORE))


def test_interleaved_conversations_and_threads_change_no_move():
    policy, names = Recurrent(), proactive_gym.load_world(CORE).names

    def opened(number):
        return Conversation(policy, seed=number, goal=names[number], **EVERYTHING)

    def step(talk):
        if not talk.ended:
            talk.next_topic()
            talk.observe(talk.turn / 20, accepted=True)

    alone, together = ([opened(number) for number in range(12)] for _ in range(2))
    for talk in alone:
        for _ in range(20):
            step(talk)
    with ThreadPoolExecutor(4) as pool:
        for _ in range(20):
            list(pool.map(step, together))
    assert [talk.transcript() for talk in together] == [talk.transcript() for talk in alone]


@pytest.mark.filterwarnings("ignore:.*too few topics")
def test_films_of_one_name_are_said_without_their_ids():
    triples = [("Q1", "is one of the", "D"), ("Q1", "has genre", "G"), ("Q2", "has genre", "G")]
    names = {"Q1": "Up", "Q2": "Up", "D": "Movies of the 1990s", "G": "Action Film"}
    world = proactive_gym.graph_world(triples, names=names)
    lines = [
        Conversation(dash, world=world, start=start, goal="Action Film").next_line()
        for start in ("Up (Q1)", "Up (Q2)")
    ]
    assert lines[0].startswith("Let's start with Up (1990s). Up (1990s) is an Action Film.")
    assert lines[1].startswith("Let's start with Up. Up is an Action Film.")

    class Naming:
        def word(self, line, topic, conversation, seed=0):
            return Utterance(topic)

    talk = Conversation(dash, world=world, start="Action Film", goal="Up (Q1)", speaker=Naming())
    assert talk.next_line() == "Up (1990s)"
