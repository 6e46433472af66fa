"""`proactive chat`: a person types, and an agent steers toward its goal."""

import argparse
import importlib.util
from dataclasses import replace
from typing import Any

import proactive_gym
from proactive_bench.commands import dialogue_options as shared
from proactive_gym.text.templates import templates_of
from proactive_gym.utils.terminal import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--agent",
        default="ipro",
        help="a zoo agent, a saved run or module:Class (default: %(default)s)",
    )
    parser.add_argument(
        "--explain", action="store_true", help="show liking, satisfaction, distance and goal weight"
    )
    parser.add_argument(
        "--detector",
        default="auto",
        help="a shift detector of `proactive tiage`, none, or auto (the default), which "
        "is the best one at hand if the text extra is installed and the world is not Chinese",
    )
    parser.add_argument("--model", help="a language model to word the agent's lines and read yours")
    parser.add_argument("--base-url", metavar="URL", help="its server (default: run it here)")
    parser.add_argument("--key-variable", metavar="NAME", help="holds that server's key")
    shared.add_dialogue_options(parser)


def run(args: argparse.Namespace) -> int:
    from proactive_agents.chat import Chat
    from proactive_agents.llm import ChatModel

    if args.base_url and not args.model:
        raise ValueError("--base-url needs the model's name too: add --model NAME")
    options = {"cache": False, "key_variable": args.key_variable}
    model = ChatModel(args.model, args.base_url, **options) if args.model else None
    shared.enable_line_editing()
    with shared.saving(args.save) as transcripts:
        agent, seed = shared.obtain_agent(args), shared.choose_seed(args)
        settings = shared.env_settings(args, agent)
        choice = "none" if model and args.detector == "auto" else args.detector
        detector = _detector(choice, proactive_gym.load_world(args.env, **settings))
        chat = Chat(
            agent,
            args.env,
            read=_read,
            detector=detector,
            model=model,
            explain=args.explain,
            **settings,
        )
        method = f"the {detector.name} shift detector" if detector else "name matching"
        print(printable(f"Seed {seed}, listening with {args.model or method}. Ctrl-D leaves."))
        try:
            chat.run(seed, shared.reset_options(args))
        finally:
            if chat.has_begun:
                transcripts.append(replace(chat.transcript(), agent=args.agent))
        print(printable(chat.ending()))
    return 0


def _read() -> str:
    try:
        return input("you> ")
    except EOFError:
        print()
        raise


def _detector(choice: str, world: proactive_gym.World) -> Any:
    if choice.lower() == "none":
        return None
    if templates_of(world).chinese:
        if choice != "auto":
            raise ValueError("the shift detectors know English only, and this world is Chinese")
        return None
    if choice == "auto" and not importlib.util.find_spec("transformers"):
        return None

    from proactive_agents.tiage import load_detector

    try:
        return load_detector() if choice == "auto" else load_detector(choice)
    except OSError as error:
        raise OSError(f"{error}\nTo chat without a shift detector: --detector none") from error
