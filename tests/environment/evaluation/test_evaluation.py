import math

import numpy as np
import pytest

from playing import closest
from proactive_gym import Player, balance, evaluate, run_seed
from proactive_gym.evaluation import playing
from proactive_gym.metrics import mean_interval


class Batched:
    def __init__(self, choose):
        self.choose = choose

    def predict(self, observation, deterministic=False, action_masks=None):
        assert deterministic and action_masks.dtype == bool
        return self.choose(observation, action_masks), None


DASH = Batched(lambda seen, masks: np.where(masks, seen["candidates"][..., 0], 9).argmin(axis=1))
FIRST = Batched(lambda seen, masks: np.zeros(len(masks), int))


def test_metrics_are_those_of_playing_the_test_split_by_hand(make, world):
    report = evaluate(DASH, "ProactiveSynthetic-v0", world=world, episodes=40, seed=5)
    for place, (tolerance, part) in enumerate(report.by_tolerance.items()):
        env, finals = make(split="test", tolerance=tolerance), []
        for episode in range(120):
            observation, _ = env.reset(seed=None if episode else 5)
            if episode % 3 != place:
                continue
            ended = False
            while not ended:
                observation, _, ended, _, info = env.step(closest(observation))
            finals.append((info, env.unwrapped.transcript()))
        assert part.gcr == pytest.approx(100 * np.mean([i["goal_completion"] for i, _ in finals]))
        assert part.us == pytest.approx(100 * np.mean([i["satisfaction"] for i, _ in finals]))
        assert part.success_rate == pytest.approx(
            100 * np.mean([i["is_success"] for i, _ in finals])
        )
        assert part.quit_rate == pytest.approx(100 * np.mean([i["user_quit"] for i, _ in finals]))
        assert part.turns == np.mean([len(told.turns) for _, told in finals])
    assert report.gcr == pytest.approx(np.mean([part.gcr for part in report.by_tolerance.values()]))
    assert set(report.episodes["goal"]) <= set(world.tasks["test"][:, 1])


def test_neither_batch_size_nor_the_kind_of_policy_matters(world, monkeypatch):
    whole = evaluate(DASH, world=world, episodes=30).episodes
    np.testing.assert_equal(evaluate(closest, world=world, episodes=30).episodes, whole)
    monkeypatch.setattr(playing, "_BATCH", 7)
    np.testing.assert_equal(evaluate(DASH, world=world, episodes=30).episodes, whole)


def test_every_agent_and_tolerance_meets_the_same_users(world):
    seen = {}
    for policy, slots in ((DASH, None), (FIRST, 4)):
        report = evaluate(
            policy,
            "ProactiveSynthetic-v0",
            world=world,
            episodes=15,
            transcripts=15,
            max_candidates=slots,
        )
        for told in report.transcripts:
            assert seen.setdefault(told.episode, (told.start, told.goal)) == (told.start, told.goal)
            for turn in told.turns:
                assert (
                    seen.setdefault((told.episode, turn.topic), turn.preference) == turn.preference
                )
    assert len(report.transcripts) == 45


def test_splits_have_users_of_their_own(make, world):
    def liking(split):
        env = make(split=split, true_preferences=True)
        return env.reset(seed=0, options={"goal": world.names[0]})[0]["dialogue"][3]

    assert len({liking(split) for split in ("train", "valid", "test")}) == 3


@pytest.mark.slow
def test_a_constant_action_scores_like_random_play(world):
    rng = np.random.default_rng(0)
    anything = Batched(lambda seen, masks: rng.integers(masks.sum(axis=1)))
    constant, random = (
        evaluate(policy, "ProactiveSynthetic-v0", world=world) for policy in (FIRST, anything)
    )
    assert constant.gcr == pytest.approx(random.gcr, abs=1.5)
    assert constant.us == pytest.approx(random.us, abs=0.4)
    assert constant.gcr < evaluate(DASH, "ProactiveSynthetic-v0", world=world, episodes=300).gcr / 4


def test_rates_of_repeats_and_invalid_actions(world):
    last = Batched(lambda seen, masks: np.full(len(masks), 99))
    report = evaluate(last, world=world, episodes=20, transcripts=20, max_candidates=100)
    repeats = 0
    for told in report.transcripts:
        said = {told.start}
        for turn in told.turns:
            repeats += turn.topic in said
            said |= {turn.topic, *turn.user_topics}
    assert report.invalid_action_rate == 100
    assert report.repeat_rate == pytest.approx(100 * repeats / report.episodes["turns"].sum())


class Counting:
    """Counts turns, in the state that it hands back or else on itself."""

    def __init__(self, returns_state):
        self.returns_state, self.count = returns_state, 0

    def predict(self, observation, state=None, episode_start=None, deterministic=False):
        count = state if self.returns_state and state is not None else self.count
        self.count = np.zeros(len(episode_start)) if episode_start.all() else count + 1
        np.testing.assert_array_less(observation["dialogue"][:, 0] * 6, self.count + 0.01)
        self.diagnostics = {"count": self.count}
        return np.zeros(len(self.count), int), self.count if self.returns_state else None


@pytest.mark.parametrize("returns_state", [True, False])
def test_recurrent_state_and_diagnostics(world, returns_state):
    report = evaluate(Counting(returns_state), world=world, episodes=30, transcripts=1, max_turns=6)
    played = np.arange(6) < report.episodes["turns"][:, None]
    np.testing.assert_equal(
        report.turn_diagnostics["count"], np.where(played, np.arange(6), np.nan)
    )
    assert report.transcripts[0].turns[0].diagnostics == {"count": 0}


def test_a_player_seats_any_policy_in_a_single_environment(make, world):
    observation, _ = make().reset(seed=0)
    assert Player(DASH, world).act(observation) == Player(closest, world).act(observation)
    player = Player(Counting(True), world)
    player.act(observation), player.act(observation)
    assert player.diagnostics == {"count": 1}


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        (3, "A policy is"),
        (Batched, "A policy is"),
        (lambda _: 16, "outside"),
        (Batched(lambda *_: 0), "integer actions"),
    ],
)
def test_a_bad_policy_is_told_what_is_wrong(world, policy, message):
    with pytest.raises(ValueError, match=message):
        evaluate(policy, world=world, episodes=2)


def test_intervals_cover_about_95_percent_when_goals_differ():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(600):
        goals = rng.integers(30, size=400)
        _, low, high = mean_interval(
            50 + rng.normal(0, 5, 30)[goals] + rng.normal(0, 8, 400), goals
        )
        covered += low <= 50 <= high
    assert covered / 600 == pytest.approx(0.95, abs=0.025)


def test_balance_of_the_papers_table():
    assert balance(29.74, 59.28, (57.00, 53.52), (1.16, 62.14)) == pytest.approx(0.52, abs=0.005)
    assert math.isnan(balance(1, 50, (0, 50), (0, 60)))


def test_neighbouring_run_seeds_are_far_apart():
    assert np.diff(sorted(run_seed(seed) for seed in range(20))).min() > 10_000


@pytest.mark.slow
def test_the_heuristics_on_travel_keep_their_figures(real_data):
    pleasing = Batched(
        lambda seen, masks: np.where(masks, seen["candidates"][..., 2], -1).argmax(1)
    )
    for policy, gcr, us in ((FIRST, 1.2, 54.3), (DASH, 71.6, 52.0), (pleasing, 0.4, 63.6)):
        report = evaluate(policy, "ProactiveKdConv-v0", domain="travel", max_candidates=None)
        assert report.gcr == pytest.approx(gcr, abs=5) and report.us == pytest.approx(us, abs=2)
