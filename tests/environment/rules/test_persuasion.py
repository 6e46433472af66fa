"""Influence, acceptance and leaving. `test_rules.py` also compares them with the plain rules."""

import gymnasium as gym
import numpy as np
import pytest

import proactive_agents
import proactive_gym
from proactive_gym import SUITES, Reply, TextView, evaluate, replay

ENV, SMALL = SUITES["persuasion"]["synthetic"], {"n_topics": 200}
CHANCE, MARGIN, DEVIATION = range(3)


def dash(observation):
    return np.where(observation["action_mask"], observation["candidates"][:, 0], 9).argmin()


@pytest.fixture(scope="module")
def report():
    return evaluate(proactive_agents.load("ipg"), ENV, episodes=400, transcripts=400, **SMALL)


def test_the_suites_are_apart_and_the_default_stays():
    assert SUITES["core"] == proactive_gym.TRACKS
    assert list(SUITES["persuasion"]) == ["synthetic", "travel", "concepts", "people"]
    assert "goal_refused" not in gym.make(proactive_gym.DEFAULT_ENV, **SMALL).reset(seed=0)[1]


@pytest.mark.slow
def test_the_goal_is_accepted_if_it_is_liked_enough_whoever_names_it(report):
    seen = set()
    for dialogue in report.transcripts:
        last = dialogue.turns[-1]
        if last.distance == 0:
            liking = (last.preference, *last.user_preferences)[-1]
            assert dialogue.outcome == ("success" if liking >= 0.65 else "refused")
            seen.add((dialogue.outcome, bool(last.user_topics)))
    assert len(seen) == 4


def test_the_score_is_the_percentage_accepted_and_some_are_won_over(report):
    assert report.score == pytest.approx(report.success_rate)
    assert report.score_interval[0] < report.score < report.score_interval[1]
    assert 0 < report.won_over_rate < report.score and "won over" in repr(report)
    unmoved = evaluate(proactive_agents.load("ipg"), ENV, episodes=200, influence=0, **SMALL)
    assert unmoved.won_over_rate == 0 < unmoved.score


def test_users_leave_sooner_after_a_dislike_and_never_on_the_last_turn():
    found = evaluate(
        proactive_agents.load("random"),
        ENV,
        leaving=0.3,
        max_turns=3,
        episodes=1000,
        transcripts=1000,
        **SMALL,
    )
    firsts = [each for each in found.transcripts if each.turns[0].distance]
    for disliked, chance in ((True, 0.36), (False, 0.24)):
        left = [len(d.turns) == 1 for d in firsts if (d.turns[0].preference < 0.5) == disliked]
        assert np.mean(left) == pytest.approx(chance, abs=0.035)
    assert max(len(each.turns) for each in found.transcripts if each.outcome == "quit") == 2


def test_returns_differ_between_agents_exactly_as_acceptance_does(report):
    other = evaluate(dash, ENV, episodes=40, transcripts=40, **SMALL)
    ours = {each.episode: each for each in report.transcripts}

    def surplus(dialogue):
        return sum(turn.reward for turn in dialogue.turns) - (dialogue.outcome == "success")

    for dialogue in other.transcripts:
        assert surplus(dialogue) == pytest.approx(surplus(ours[dialogue.episode]))


def test_transcripts_replay_and_say_that_the_goal_was_refused(report):
    refused = next(each for each in report.transcripts if each.outcome == "refused")
    assert replay(refused) and "refused the goal" in proactive_gym.format_transcript(refused)
    paid = evaluate(dash, ENV, episodes=1, transcripts=1, reward=proactive_gym.Reward(), **SMALL)
    assert replay(paid.transcripts[0])


def test_a_batch_reports_refusals_as_single_environments_do():
    envs = gym.make_vec(ENV, 16, **SMALL)
    singles = [gym.make(ENV, **SMALL) for _ in range(16)]
    envs.reset(seed=0)
    seen, refused = [env.reset(seed=i)[0] for i, env in enumerate(singles)], 0
    for _ in range(40):
        actions = [0 if each is None else dash(each) for each in seen]
        _, rewards, _, _, infos = envs.step(np.array(actions))
        for i, env in enumerate(singles):
            if seen[i] is None:
                seen[i] = env.reset()[0]
                continue
            observation, reward, ended, _, info = env.step(actions[i])
            assert (reward, info["goal_refused"]) == (rewards[i], infos["goal_refused"][i])
            seen[i], refused = None if ended else observation, refused + info["goal_refused"]
    assert refused > 10


def test_a_python_user_refuses_by_their_preference_too():
    class Lukewarm:
        def reset(self, world, tolerance, rng):
            pass

        def reply(self, turn):
            return Reply(0.6)

    found = evaluate(dash, ENV, user=Lukewarm, episodes=3, transcripts=1, **SMALL)
    assert found.refusal_rate == 100 and np.isnan(found.won_over_rate)
    assert replay(found.transcripts[0])
    assert evaluate(dash, ENV, user=Lukewarm, episodes=3, acceptance=0.5, **SMALL).score == 100


@pytest.mark.slow
def test_with_true_preferences_the_expected_effect_is_the_effect():
    settings = {"goal_effects": True, "true_preferences": True, "cooperation_threshold": 0}
    env, effects = gym.make(ENV, **settings, **SMALL), []
    for seed in range(30):
        before, _ = env.reset(seed=seed)
        after, _, ended, _, _ = env.step(0)
        if not ended and 0 < after["dialogue"][3] < 1:
            effects.append(before["goal_effects"][0, 0])
            moved = after["acceptance"][MARGIN] - before["acceptance"][MARGIN]
            assert moved == pytest.approx(effects[-1], abs=1e-5)
            assert after in env.observation_space and after["acceptance"][CHANCE] in (0, 1)
    assert np.abs(effects).max() > 0.01


@pytest.mark.slow
@pytest.mark.parametrize("inference", [False, True])
def test_the_chance_of_acceptance_is_calibrated(inference):
    class Recording:
        env_kwargs = {"goal_effects": True, "inference": inference}  # noqa: RUF012
        agent, chances = proactive_agents.load("ipg", margin=-0.05), []

        def predict(self, seen):
            slots, _ = self.agent.predict(seen)
            names_goal = seen["candidates"][np.arange(len(slots)), slots, 4] == 1
            self.diagnostics = {"chance": np.where(names_goal, seen["acceptance"][:, 0], np.nan)}
            return slots, None

    found = evaluate(Recording(), ENV, episodes=1500)
    chances = np.nan_to_num(found.turn_diagnostics["chance"], nan=-1).max(axis=1)
    for low, high in ((0, 0.4), (0.4, 0.6), (0.6, 1.01)):
        rows = (chances >= low) & (chances < high)
        assert np.mean(found.episodes["outcome"][rows] == "success") == pytest.approx(
            chances[rows].mean(), abs=0.1
        )


@pytest.mark.slow
def test_forks_allow_for_influence():
    env = gym.make(ENV, topic_ids=True, goal_effects=True, leaving=0, cooperation_threshold=0)
    agent, errors, moves = proactive_agents.load("ipg", margin=1), [], []
    for seed in range(12):
        seen, _ = env.reset(seed=seed)
        for _ in range(8):
            seen, *_ = env.step(agent.predict(seen)[0])
        slot = int(agent.predict(seen)[0])
        forks = env.unwrapped.fork_many(200, seed=0)
        after = forks.step(np.full(200, slot))[0]["history_preferences"][:, 32]
        errors.append(after.mean() - seen["candidates"][slot, 2])
        moves.append(seen["candidates"][slot, 2] - 0.5)
    assert np.abs(errors).max() < 0.03 < np.abs(moves).mean() / 3


@pytest.mark.parametrize("level", proactive_gym.TEXT_LEVELS)
def test_both_text_levels_state_the_rules(level):
    text, _ = TextView(gym.make(ENV, topic_ids=True, **SMALL), level=level).reset(seed=0)
    assert all(word in text for word in ("warms them", "accepts it only if", "may leave"))
    assert ("0.65 or more" in text) == (level == "numbers")
