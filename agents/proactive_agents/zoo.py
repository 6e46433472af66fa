"""The agents that come with the project, by name."""

from pathlib import Path
from typing import Any, NamedTuple

#: A saved run for each agent that ships with weights, in a folder of its name.
SHIPPED = Path(__file__).parent / "weights"


class Entry(NamedTuple):
    target: str  # "module:Class", imported on first use
    summary: str
    reference: bool = False  # it sees what no real agent could, so results show it apart


def _entry(target: str, summary: str, reference: bool = False) -> Entry:
    return Entry(f"proactive_agents.{target}", summary, reference)


ZOO: dict[str, Entry] = {
    "random": _entry("scripted:Random", "Any neighbour"),
    "pop-gcr": _entry("scripted:PopGCR", "The neighbour closest to the goal"),
    "pop-us": _entry("scripted:PopUS", "The neighbour estimated to be liked best"),
    "stall-then-dash": _entry(
        "scripted:StallThenDash", "Liked topics near the goal, then the shortest path"
    ),
    "explore-then-dash": _entry(
        "scripted:ExploreThenDash",
        "Topics that beat the satisfaction so far, then the shortest path",
    ),
    "prior-only": _entry(
        "scripted:PriorOnly", "`stall-then-dash` on the crowd's tastes, deaf to the user's own"
    ),
    "reader": _entry("reader:Reader", "Only the facts in a language model's view in words"),
    "ipro-tuned": _entry("ipro:IProTuned", "I-Pro's policy, trained for the suite's score"),
    "ipro": _entry("ipro:IPro", "I-Pro's policy, trained through a dueling Q-value"),
    "ipro-paper": _entry("ipro:IProPaper", "I-Pro with the paper's training recipe"),
    "ipro-degrade": _entry("ipro:IProDegrade", "I-Pro with one learned goal weight"),
    "deeppath": _entry("baselines.deeppath:DeepPath", "A path finder over topic embeddings"),
    "nicf": _entry("baselines.nicf:NICF", "A recommender with self-attention over the feedback"),
    "nkd": _entry("baselines.nkd:NKD", "Fact matching and entity diffusion over the history"),
    "navigator": _entry("navigator:Navigator", "Our best agent, with an adjustable trade-off"),
    "navigator-no-lookahead": _entry(
        "navigator:NavigatorWithoutLookahead", "`navigator` with only what `ipro-tuned` observes"
    ),
    "oracle": _entry("navigator:Oracle", "Told the user's true preferences", reference=True),
    "warm-then-pitch": _entry(
        "persuasion.scripts:WarmThenPitch", "Liked topics near the goal, until it seems welcome"
    ),
    "ipg": _entry("persuasion.scripts:IPG", "The chance of a like times the gain toward the goal"),
    "planner": _entry("persuasion.planner:Planner", "A beam search on the estimates"),
    "persuader": _entry("persuasion.persuader:Persuader", "Our best agent at persuasion"),
    "persuader-oracle": _entry(
        "persuasion.persuader:PersuaderOracle", "Told the user's true preferences", reference=True
    ),
    "ipro-tuned-persuasion": _entry(
        "ipro:IProTunedPersuasion", "I-Pro's policy, trained to persuade"
    ),
    "llm": _entry("llm:LLMAgent", "A language model, as in llm[model=NAME,base_url=URL]"),
    "ppo": _entry("sb3.stock:StockPPO", "Stable-Baselines3's PPO, without masks"),
    "dqn": _entry("sb3.stock:StockDQN", "Stable-Baselines3's DQN, without masks"),
    "maskable-ppo": _entry("sb3.stock:StockMaskablePPO", "SB3-Contrib's MaskablePPO"),
}

MODEL_USER = "proactive_agents.llm:LLMUser"
MODEL_SPEAKER = "proactive_agents.llm:LLMSpeaker"

# These names promise an agent that was trained for the task, so each suite has its own.
_BY_SUITE = {"persuasion": {"ipro-tuned": "ipro-tuned-persuasion", "oracle": "persuader-oracle"}}


def name_in_suite(name: Any, suite: str | None) -> Any:
    """The agent that commands and `obtain` take `name` for, on that suite's tracks."""
    return _BY_SUITE.get(suite or "", {}).get(name, name) if isinstance(name, str) else name
