"""`proactive play`: take the agent's seat, watch an agent, or replay saved transcripts."""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import Any

import gymnasium as gym

import proactive_gym
from proactive_bench.commands import dialogue_options as shared
from proactive_gym import Player, Transcript, World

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
    shared.add_dialogue_options(parser)


def run(args: argparse.Namespace) -> int:
    if args.options and not args.agent:
        raise ValueError("--option is for the agent that --agent names")
    if args.replay:
        return _replay(args)
    with shared.saving(args.save) as transcripts:
        agent = shared.obtain_agent(args) if args.agent else None
        settings = shared.env_settings(args, agent)
        if agent is None:
            settings["topic_ids"] = True
            shared.enable_line_editing()
        if args.window:
            settings["render_mode"] = "human"
        with gym.make(args.env, **settings) as env:
            _play(env, agent, args, transcripts)
    return 0


def _play(env: gym.Env, agent: Any, args: argparse.Namespace, kept: list[Transcript]) -> None:
    seed, world = shared.choose_seed(args), env.get_wrapper_attr("world")
    observation, info = env.reset(seed=seed, options=shared.reset_options(args))
    player = None if agent is None else Player(agent, world, seed, env.get_wrapper_attr("settings"))
    so_far = env.get_wrapper_attr("transcript")
    transcript = replace(so_far(), agent=args.agent or PERSON)
    kept.append(transcript)
    print(f"Seed {seed}.")
    if player:
        print(proactive_gym.format_heading(transcript))
    else:
        print("Reach the goal soon, and keep the user content. Likings are estimates.")

    ended = False
    while not ended:
        action = player.act(observation) if player else _ask(world, observation)
        if action is None:
            break
        observation, _, ended, _, info = env.step(action)
        now = so_far()
        turn = now.turns[-1]
        if player:
            found = {**turn.diagnostics, **player.diagnostics}
            turn = replace(turn, diagnostics=found, agent_answer=player.answer)
            print(proactive_gym.format_turn(len(now.turns), turn), flush=True)
        transcript = replace(now, agent=transcript.agent, turns=[*transcript.turns, turn])
        kept[-1] = transcript

    # A person learns what the user hid, such as their tolerance, only at the end.
    if player:
        print(proactive_gym.format_ending(transcript))
    else:
        print(f"\n{proactive_gym.format_transcript(transcript)}")
    if ended:
        print(f"GCR {100 * info['goal_completion']:.1f}, US {100 * info['satisfaction']:.1f}")


def _ask(world: World, observation: dict[str, Any]) -> int | None:
    """The slot that the person picks, or None if they leave."""
    names = proactive_gym.candidate_names(world, observation)
    print(f"\n{proactive_gym.describe_observation(world, observation, history=1)}")
    while True:
        try:
            answer = input("number or name, q to stop> ")
        except EOFError:
            print()
            return None
        if answer.strip().lower() in ("q", "quit", "exit"):
            return None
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
