"""`proactive tiage train | eval | predict`."""

import argparse
import json
import math
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from proactive_bench.commands.options import at_least
from proactive_gym.utils.files import write_text
from proactive_gym.utils.terminal import printable

RESULTS_VERSION = 1

_MODELS = """\
detectors:
  cosine         embedding cosine, the paper's GenEnc (retrospective; works untrained)
  light          logistic regression on embeddings and cues (both settings)
  encoder        RoBERTa or the like, reading a dialogue in one pass (both settings)
  cross-encoder  the same, reading each turn anew: slower, and better (both settings)
  ensemble       light and cross-encoder together (both settings)
  retrots-t5     RetroTS-T5 (retrospective)
  tsmanager      TSManager (predictive)
generators:
  t5-nlg         T5, trained without shift labels
  t5-nlg-ts      t5-nlg, then trained on shift turns
  t5-nlg-nts     t5-nlg, then trained on on-topic turns
  dialogpt       the causal baseline
  tadial         tsmanager switching between t5-nlg-ts and t5-nlg-nts
"""
_RECIPE: dict[str, tuple[Callable[[str], Any], str]] = {
    "base": (str, "pretrained model: a Hugging Face name or folder"),
    "epochs": (float, "passes over the data; may be a fraction"),
    "learning_rate": (float, "peak learning rate"),
    "batch_size": (at_least(1), "turns a step (dialogues, for encoder)"),
    "context_turns": (at_least(1), "earlier turns that the model reads"),
    "frozen_layers": (at_least(0), "lowest layers left untrained"),
}
_LABELLED = "labelled JSON, text marked into segments, or a folder of either"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(
        required=True, metavar="ACTION", parser_class=argparse.ArgumentParser
    )

    def action(name: str, function: Any, summary: str) -> argparse.ArgumentParser:
        added = actions.add_parser(
            name, help=summary, epilog=_MODELS, formatter_class=argparse.RawDescriptionHelpFormatter
        )
        added.set_defaults(action=function)
        added.add_argument("--folder", type=Path, help="where models are kept (default: the cache)")
        return added

    train = action("train", _train, "train a model, and the models that it is made from")
    train.add_argument("model", type=str.lower, help="one of the models below")
    train.add_argument("--data", type=Path, help=f"instead of TIAGE's train split: {_LABELLED}")
    train.add_argument(
        "--dev", type=Path, help="instead of TIAGE's dev split, to choose thresholds"
    )
    train.add_argument(
        "--weak",
        default="dev",
        metavar="dev|train|FILE",
        help="dialogues for t5-nlg and dialogpt: a part of TIAGE's weak supervision, or your own "
        "(default: %(default)s)",
    )
    train.add_argument("--seed", type=at_least(0), default=0)
    train.add_argument("--overwrite", action="store_true", help="replace a model trained otherwise")
    for name, (kind, summary) in _RECIPE.items():
        train.add_argument(f"--{name.replace('_', '-')}", type=kind, help=summary)

    evaluate = action("eval", _evaluate, "score models beside the trivial floors")
    evaluate.add_argument("models", nargs="*", type=str.lower, help="default: all that are trained")
    source = evaluate.add_mutually_exclusive_group()
    source.add_argument("--split", choices=("train", "dev", "test"), help="default: test")
    source.add_argument("--data", type=Path, help=f"instead of TIAGE: {_LABELLED}")
    evaluate.add_argument(
        "--task",
        choices=("all", "shift", "on-topic"),
        default="all",
        help="the turns that generators write (default: %(default)s)",
    )
    evaluate.add_argument("--no-meteor", action="store_true", help="skip METEOR, which runs Java")
    evaluate.add_argument("--out", type=Path, help="also write the figures to this JSON file")

    predict = action("predict", _predict, "find the shifts in your dialogues, or continue them")
    predict.add_argument(
        "file", type=Path, help="JSON, or a turn a line with an empty line between dialogues"
    )
    predict.add_argument("--model", type=str.lower, help="default: the best trained detector")
    predict.add_argument("--json", action="store_true", help="print a JSON line for each dialogue")


def run(args: argparse.Namespace) -> int:
    args.action(args)
    return 0


def _train(args: argparse.Namespace) -> None:
    from proactive_agents import tiage

    options = {name: value for name in _RECIPE if (value := getattr(args, name)) is not None}
    model = tiage.train(
        args.model,
        args.folder,
        data=args.data,
        dev=args.dev,
        weak=args.weak,
        seed=args.seed,
        overwrite=args.overwrite,
        **options,
    )
    print(printable(f"{model.name}: {model.trained}"))
    if isinstance(model, tiage.Detector):
        for setting, threshold in model.thresholds.items():
            print(f"{setting} threshold, chosen on dev: {threshold:.3f}")
    print(printable(f"Saved in {tiage.models_folder(args.folder) / model.name}"))


def _evaluate(args: argparse.Namespace) -> None:
    from proactive_agents import tiage

    result = tiage.evaluate(
        args.models or tiage.trained_models(args.folder) or ["cosine"],
        args.folder,
        split=args.split or "test",
        data=args.data,
        task=args.task,
        meteor=not args.no_meteor,
    )
    print(tiage.format_evaluation(result))
    if args.out:
        content = {"version": RESULTS_VERSION, **asdict(result)}
        for row in content["rows"]:
            row["scores"] = {k: None if math.isnan(v) else v for k, v in row["scores"].items()}
        write_text(args.out, json.dumps(content, indent=2) + "\n")


def _answer(shift: bool | None, score: float | None) -> str:
    return "-" if score is None else f"{'SHIFT' if shift else 'stay ':5} {score:.2f}"


def _predict(args: argparse.Namespace) -> None:
    from proactive_agents import tiage

    dialogues = tiage.read_dialogues(args.file)
    model = (
        tiage.load(args.model, args.folder)
        if args.model
        else tiage.load_detector(None, args.folder)
    )
    if not args.json:
        print(printable(f"{model.name}: {model.trained}"))
    if isinstance(model, tiage.Responder):
        for number, reply in enumerate(model.predict(dialogues), 1):
            line = {"dialogue": number, "model": model.name, "reply": reply}
            print(json.dumps(line) if args.json else f"Dialogue {number}: {printable(reply)}")
        return
    for number, turns in enumerate(model.predict(dialogues), 1):
        if args.json:
            line = {"dialogue": number, "model": model.name, "turns": list(map(asdict, turns))}
            print(json.dumps(line))
            continue
        print(f"\nDialogue {number}\n{'This turn':12}{'Next turn':12}Text")
        for turn in turns:
            now, later = _answer(turn.shift, turn.score), _answer(turn.next_shift, turn.next_score)
            print(f"{now:12}{later:12}{printable(turn.text)}")
