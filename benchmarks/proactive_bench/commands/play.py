"""`proactive play`: take the agent's seat, watch an agent, or replay saved transcripts."""

import argparse
from contextlib import closing, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import proactive_gym
from proactive_bench.commands import dialogue_options as shared
from proactive_bench.commands.options import add_speaker
from proactive_gym import Transcript, World
from proactive_gym.configuration import configure
from proactive_gym.envs.dialogues import Dialogues
from proactive_gym.envs.recording import picture
from proactive_gym.evaluation.policies import Moves, PolicyRunner
from proactive_gym.evaluation.rollout import Rollout, moves_by
from proactive_gym.evaluation.speaking import worded_by
from proactive_gym.rendering import Window
from proactive_gym.text.speakers import resolve_speaker

PERSON = "person"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    seat = parser.add_mutually_exclusive_group()
    seat.add_argument("--agent", help="watch a zoo agent, a saved run or module:Class")
    seat.add_argument(
        "--replay",
        type=Path,
        metavar="FILE",
        help="play saved transcripts again, check that they come out the same, and print them",
    )
    parser.add_argument("--window", action="store_true", help="also draw each turn in a window")
    add_speaker(parser)
    shared.add_dialogue_options(parser)


def run(args: argparse.Namespace) -> int:
    if (args.options or args.speaker) and not args.agent:
        raise ValueError(
            f"{'--option' if args.options else '--speaker'} is for the agent that --agent names"
        )
    if args.replay:
        return _replay(args)
    with shared.saving(args.save) as transcripts:
        agent = shared.obtain_agent(args) if args.agent else None
        settings = shared.env_settings(args, agent)
        if agent is None:
            settings["topic_ids"] = True
            shared.enable_line_editing()
        setup = configure(args.env, settings)
        with closing(Window()) if args.window else nullcontext() as window:
            _play(Dialogues(setup), agent, args, transcripts, window)
    return 0


def _play(
    batch: Dialogues,
    agent: Any,
    args: argparse.Namespace,
    kept: list[Transcript],
    window: Window | None,
) -> None:
    seed, setup = shared.choose_seed(args), batch.setup
    rollout = Rollout.of_one(batch, seed, shared.reset_options(args))

    def show() -> Transcript:
        kept[:] = [replace(rollout.transcript(0), agent=args.agent or PERSON)]
        if window:
            window.show(picture(batch, 0))
        return kept[0]

    transcript = show()
    print(f"Seed {seed}.")
    if agent is None:
        print("Reach the goal soon, and keep the user content. Likings are estimates.")
        with suppress(EOFError):
            for _ in rollout.play(_person_moves):
                transcript = show()
        # A person learns what the user hid, such as their tolerance, only at the end.
        print(f"\n{proactive_gym.format_transcript(transcript)}")
    else:
        print(proactive_gym.format_heading(transcript))
        mover = moves_by(PolicyRunner(agent, setup.world, seed, setup.settings))
        for _ in rollout.play(worded_by(resolve_speaker(args.speaker or None), mover)):
            transcript = show()
            print(proactive_gym.format_turn(rollout.turn, transcript.turns[-1]), flush=True)
        print(proactive_gym.format_ending(transcript))
    if rollout.ended.all():
        row = rollout.table()
        print(f"GCR {row['gcr'][0]:.1f}, US {row['us'][0]:.1f}")


def _person_moves(rollout: Rollout) -> tuple[np.ndarray, Moves]:
    members = np.arange(1)
    seen = {key: rows[0] for key, rows in rollout.observe(members).items()}
    return members, Moves([_ask(rollout.batch.setup.world, seen)])


def _ask(world: World, observation: dict[str, Any]) -> int:
    """The slot that the person picks. Raises EOFError if they leave."""
    names = proactive_gym.candidate_names(world, observation)
    print(f"\n{proactive_gym.describe_observation(world, observation, history=1)}")
    while True:
        try:
            answer = input("number or name, q to stop> ")
        except EOFError:
            print()
            raise
        if answer.strip().lower() in ("q", "quit", "exit"):
            raise EOFError
        if (slot := proactive_gym.parse_choice(answer, names)) is not None:
            return slot
        print(f"Give one option's number, from 0 to {len(names) - 1}, or its whole name.")


def _replay(args: argparse.Namespace) -> int:
    if args.save or args.window or args.seed is not None or shared.reset_options(args):
        raise ValueError("--replay takes its task and seed from the file, and only --set beside it")
    transcripts = proactive_gym.load_transcripts(args.replay)
    if not transcripts:
        raise ValueError(f"{args.replay} holds no transcript")
    for number, transcript in enumerate(transcripts, 1):
        try:
            proactive_gym.replay(transcript, **args.settings)
        except ValueError as error:
            raise ValueError(f"{args.replay}, transcript {number}: {error}") from error
        print(f"{proactive_gym.format_transcript(transcript)}\n")
    print(f"Replayed exactly: {len(transcripts)} of {len(transcripts)}.")
    return 0
