"""Tiny models and a toy corpus, built on the spot."""

import json
import random

import pytest

TOPICS = [
    ["cats", "dogs", "pets"],
    ["pizza", "pasta", "food"],
    ["jazz", "rock", "music"],
    ["tennis", "golf", "sport"],
]
WORDS = "i like love do you too anyway yes no context response am . , ? ! : |"


def toy_dialogues(count, seed):
    """A shift opens with "anyway", and always follows a turn that ends in "too"."""
    from proactive_agents.tiage import Dialogue

    rng, dialogues = random.Random(seed), []
    for _ in range(count):
        segments = []
        for topic in rng.sample(TOPICS, 3):
            opening = "anyway , do you like {} ?" if segments else "i love {} ."
            forms = [opening, *["i love {} ."] * rng.randint(0, 2), "i like {} too ."]
            segments.append([form.format(rng.choice(topic)) for form in forms])
        dialogues.append(Dialogue.from_segments(segments))
    return dialogues


@pytest.fixture(autouse=True)
def short_replies(monkeypatch):
    """The toy corpus's turns are shorter than the least that a real reply may be."""
    monkeypatch.setattr("proactive_agents.tiage.generators.MIN_REPLY_TOKENS", 2)


@pytest.fixture(scope="session")
def toy():
    return {"train": toy_dialogues(24, 0), "dev": toy_dialogues(8, 1), "test": toy_dialogues(8, 2)}


@pytest.fixture(scope="session")
def toy_files(toy, tmp_path_factory):
    folder = tmp_path_factory.mktemp("toy")
    for split, dialogues in toy.items():
        content = [list(zip(d.turns, d.labels, strict=True)) for d in dialogues]
        (folder / f"{split}.json").write_text(json.dumps(content))
    return {split: str(folder / f"{split}.json") for split in toy}


@pytest.fixture(scope="session")
def bases(tmp_path_factory):
    import tokenizers
    import torch
    import transformers

    words = ["<pad>", "</s>", "<unk>", "<s>", *WORDS.split(), *(w for t in TOPICS for w in t)]
    core = tokenizers.Tokenizer(
        tokenizers.models.WordLevel({word: i for i, word in enumerate(words)}, unk_token="<unk>")
    )
    core.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    core.post_processor = tokenizers.processors.TemplateProcessing(
        single="$A </s>", special_tokens=[("</s>", 1)]
    )
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=core,
        pad_token="<pad>",
        eos_token="</s>",
        sep_token="</s>",
        cls_token="<s>",
        unk_token="<unk>",
    )
    common = {"vocab_size": len(words), "pad_token_id": 0, "eos_token_id": 1, "bos_token_id": 3}
    bert = transformers.BertConfig(
        hidden_size=32, num_hidden_layers=2, num_attention_heads=2, intermediate_size=32, **common
    )
    t5 = transformers.T5Config(
        d_model=32,
        d_kv=16,
        d_ff=32,
        num_layers=1,
        num_heads=2,
        dropout_rate=0.0,
        decoder_start_token_id=0,
        **common,
    )
    gpt = transformers.GPT2Config(n_embd=32, n_layer=1, n_head=2, initializer_range=0.2, **common)
    root = tmp_path_factory.mktemp("bases")
    with torch.random.fork_rng():
        torch.manual_seed(0)
        networks = {
            "bert": transformers.BertModel(bert),
            "t5": transformers.T5ForConditionalGeneration(t5),
            "gpt": transformers.GPT2LMHeadModel(gpt),
        }
    for name, network in networks.items():
        network.save_pretrained(root / name)
        tokenizer.save_pretrained(root / name)
    return {name: str(root / name) for name in networks}


@pytest.fixture(scope="session")
def folder(bases, toy, tmp_path_factory):
    """A folder with every model trained on the toy corpus."""
    from proactive_agents import tiage

    root = tmp_path_factory.mktemp("models")
    quick = {"learning_rate": 1e-2, "frozen_layers": 0, "epochs": 4}
    recipes = {
        "cosine": {"base": bases["bert"]},
        "light": {"base": bases["bert"]},
        "encoder": {**quick, "base": bases["bert"], "learning_rate": 3e-3, "epochs": 3},
        "cross-encoder": {**quick, "base": bases["bert"], "learning_rate": 3e-3},
        "ensemble": {},
        "retrots-t5": {**quick, "base": bases["t5"], "learning_rate": 4e-3, "epochs": 6},
        "tsmanager": {**quick, "base": bases["t5"]},
        "t5-nlg": {**quick, "base": bases["t5"]},
        "t5-nlg-ts": {**quick, "epochs": 15},
        "t5-nlg-nts": quick,
        "dialogpt": {**quick, "base": bases["gpt"], "epochs": 6},
        "tadial": {},
    }
    assert list(recipes) == list(tiage.MODELS)
    for name, options in recipes.items():
        model, data = tiage.MODELS[name], {}
        if model.detects or model.parts:
            data["data"] = toy["train"]
        if model.detects or name == "tadial":
            data["dev"] = toy["dev"]
        if not model.detects:
            data["weak"] = toy["train"]
        # In float32 on every CPU, so that they learn the same everywhere.
        with pytest.MonkeyPatch.context() as patch:
            for module in ("fitting", "training"):
                patch.setattr(f"proactive_agents.tiage.{module}.trains_in_bfloat16", lambda: False)
            tiage.train(name, root, progress=False, **data, **options)
    return root
