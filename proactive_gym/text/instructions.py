"""The rules and the score in words, from the settings in force."""

from proactive_gym.rules.constants import TIME_DECAY
from proactive_gym.settings import Settings
from proactive_gym.users import SimulatedUser

_TASK = (
    "You lead a conversation to a goal topic{within}. On each turn you name one of the options, "
    "which are linked to the current topic. You don't know the user's tastes, so learn them from "
    "the replies."
)
_SATISFACTION = (
    "The user likes each topic from 0 to 1, and a typical one 0.5. Their satisfaction is the "
    "average over the turns so far."
)
_AREA = (
    "Your score is the share of dialogues that reach the goal, times how far the final "
    "satisfaction is above 0.5 on average. Each turn takes {decay:.0%} off a success. So arriving "
    "with a satisfaction of 0.5 scores nothing, and so does pleasing the user without arriving."
)
_ACCEPTED = "Your score is the share of dialogues in which the user accepts the goal."
_UNKNOWN_USER = "A bored user may change the subject or leave."
_STALE = {
    "numbers": "A topic that has come up before is liked less each time, as the likings show.\n",
    "words": "A topic that has come up before is liked less each time.\n",
}


def describe_rules(settings: Settings | None) -> str:
    """The task, its score and how the user behaves, to put before a text view.

    The view itself opens with the rules that change what a topic is worth, and those of persuasion.
    """
    if settings is None:
        return f"{_TASK.format(within='')}\n{_UNKNOWN_USER}"
    turns = settings.max_turns
    lines = [
        _TASK.format(within=f", within {turns} turn{'s' * (turns > 1)}"),
        _SATISFACTION,
        _ACCEPTED if settings.traits.acceptance else _AREA.format(decay=TIME_DECAY),
        _UNKNOWN_USER if settings.has_python_user else _behaviour(settings),
    ]
    return "\n".join(filter(None, lines))


def _behaviour(settings: Settings) -> str:
    user = settings.traits

    def at(threshold: float) -> str:
        low, high = (threshold / end(settings.tolerances) for end in (max, min))
        level = f"{low:.2f}" if low == high else f"a level between {low:.2f} and {high:.2f}"
        return f"If satisfaction falls to {level}, the user"

    rules = {
        f"{at(user.cooperation_threshold)} may change the subject, and you go on from their "
        "topic.": user.cooperation_threshold,
        f"{at(user.quit_threshold)} leaves, which is a failure.": user.quitting,
        f"They also change the subject on {user.initiative:.0%} of turns when content.": (
            user.initiative
        ),
        "What they say of their liking is inexact.": user.noise,
        "They tire of a topic each time that it comes up.": user.fatigue,
        "Their tastes drift as you talk.": user.drift,
        "A topic that comes up again is liked as before.": user.repeats == "free"
        and not (user.fatigue or user.drift or user.influence),
    }
    return " ".join(rule for rule, holds in rules.items() if holds)


def rules_in_view(user: SimulatedUser, level: str) -> str:
    """The rules that every text view opens with, a line each."""
    enough = (
        f"{user.acceptance:g} or more" if level == "numbers" else "clearly more than most topics"
    )
    rules = {
        _STALE[level]: user.repeats == "stale",
        "A new topic that the user likes warms them to similar ones, and one that they dislike "
        "cools them.\n": user.influence,
        "Naming the goal ends the dialogue, and the user accepts it only if they then like it "
        f"{enough}.\n": user.acceptance,
        "The user may leave after any turn, and sooner after a disliked topic.\n": user.leaving,
    }
    return "".join(rule for rule, holds in rules.items() if holds)
