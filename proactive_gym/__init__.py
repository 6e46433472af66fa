"""Proactive Gym: steer a conversation across a knowledge graph to a goal topic.

Importing this package registers its environments with Gymnasium.
"""

from proactive_gym.configuration import check_settings, load_world, load_worlds
from proactive_gym.conversation import Conversation
from proactive_gym.envs.replay import replay
from proactive_gym.envs.warm_up import compiling_meanwhile
from proactive_gym.evaluation.datasets import record_dataset
from proactive_gym.evaluation.messages import chat_messages
from proactive_gym.evaluation.player import Player
from proactive_gym.evaluation.report import Report
from proactive_gym.evaluation.run import evaluate
from proactive_gym.evaluation.text_groups import TextGroups
from proactive_gym.features.goal_effects import ACCEPTANCE_COLUMNS, GOAL_EFFECT_COLUMNS
from proactive_gym.features.lookahead import HINDSIGHT_COLUMNS, LOOKAHEAD_COLUMNS
from proactive_gym.metrics import balance, hypervolume
from proactive_gym.policy import Policy
from proactive_gym.registry import DEFAULT_ENV, SUITES, TRACKS, register_environments
from proactive_gym.rendering import format_ending, format_heading, format_transcript, format_turn
from proactive_gym.rewards import Outcome, Reward, over_arrays
from proactive_gym.rules.constants import CANDIDATE_COLUMNS, DIALOGUE_COLUMNS, TIME_DECAY
from proactive_gym.settings import OBSERVATION_SETTINGS, Settings, run_seed
from proactive_gym.text.choices import parse_choice
from proactive_gym.text.instructions import describe_rules
from proactive_gym.text.speakers import Speaker, Utterance
from proactive_gym.text.views import LEVELS as TEXT_LEVELS
from proactive_gym.text.views import candidate_names, describe_history, describe_observation
from proactive_gym.transcripts import Transcript, TranscriptTurn, load_transcripts, save_transcripts
from proactive_gym.users import USER_PRESETS, Reply, SimulatedUser, Turn, User
from proactive_gym.utils.calls import ModelError
from proactive_gym.utils.downloads import DataError
from proactive_gym.worlds import (
    MAX_DISTANCE,
    World,
    conceptnet_world,
    embeddings,
    graph_world,
    kdconv_world,
    mindreader_world,
    synthetic_world,
)
from proactive_gym.worlds.world import UnknownTopicError
from proactive_gym.wrappers.adapters import (
    FlatAdapter,
    RLlibAdapter,
    TianshouAdapter,
    TorchRLAdapter,
    flatten_observation,
)
from proactive_gym.wrappers.text_view import TextView

__all__ = [
    "ACCEPTANCE_COLUMNS",
    "CANDIDATE_COLUMNS",
    "DEFAULT_ENV",
    "DIALOGUE_COLUMNS",
    "GOAL_EFFECT_COLUMNS",
    "HINDSIGHT_COLUMNS",
    "LOOKAHEAD_COLUMNS",
    "MAX_DISTANCE",
    "OBSERVATION_SETTINGS",
    "SUITES",
    "TEXT_LEVELS",
    "TIME_DECAY",
    "TRACKS",
    "USER_PRESETS",
    "Conversation",
    "DataError",
    "FlatAdapter",
    "ModelError",
    "Outcome",
    "Player",
    "Policy",
    "RLlibAdapter",
    "Reply",
    "Report",
    "Reward",
    "Settings",
    "SimulatedUser",
    "Speaker",
    "TextGroups",
    "TextView",
    "TianshouAdapter",
    "TorchRLAdapter",
    "Transcript",
    "TranscriptTurn",
    "Turn",
    "UnknownTopicError",
    "User",
    "Utterance",
    "World",
    "balance",
    "candidate_names",
    "chat_messages",
    "check_settings",
    "conceptnet_world",
    "describe_history",
    "describe_observation",
    "describe_rules",
    "evaluate",
    "flatten_observation",
    "format_ending",
    "format_heading",
    "format_transcript",
    "format_turn",
    "graph_world",
    "hypervolume",
    "kdconv_world",
    "load_transcripts",
    "load_world",
    "load_worlds",
    "mindreader_world",
    "over_arrays",
    "parse_choice",
    "record_dataset",
    "replay",
    "run_seed",
    "save_transcripts",
    "synthetic_world",
]

register_environments()
embeddings.while_learning = compiling_meanwhile
