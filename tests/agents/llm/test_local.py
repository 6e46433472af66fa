"""A Hugging Face model in this process."""

import json
import shutil

import pytest
import torch

from proactive_agents.llm import ChatModel, LLMAgent, constraints, local_model
from proactive_agents.llm.questions import schema_of
from proactive_gym import ModelError, evaluate

pytestmark = pytest.mark.slow

transformers = pytest.importorskip("transformers")

WORDS = ["?", "end", "0", "1", "<think>", "</think>", "hmm", "go", "."]
CHOICE = schema_of(choice=range(2))
# The likeliest words after each. It says 0 at once, and 1 after a thought.
THINKER = {"go": "0", "<think>": "hmm", "hmm": "</think>", "</think>": "? 1", "0": "end"}


def save(folder, successors, template="{{ messages[0].content }} go"):
    """A model whose next word depends on the last alone."""
    from tokenizers import Tokenizer, models, pre_tokenizers

    words = Tokenizer(models.WordLevel({word: n for n, word in enumerate(WORDS)}, unk_token="?"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=words, eos_token="end")
    tokenizer.add_tokens(["<think>", "</think>"], special_tokens=True)
    tokenizer.chat_template = template
    tokenizer.save_pretrained(folder)
    shape = {"hidden_size": 10, "intermediate_size": 4, "num_attention_heads": 1}
    config = transformers.LlamaConfig(vocab_size=9, num_hidden_layers=1, eos_token_id=1, **shape)
    model = transformers.LlamaForCausalLM(config).requires_grad_(False)
    for weights in (*model.model.layers.parameters(), model.lm_head.weight):
        weights.zero_()
    model.model.embed_tokens.weight.copy_(torch.eye(9, 10))
    for last, following in successors.items():
        for rank, word in enumerate(following.split()):
            model.lm_head.weight[WORDS.index(word), WORDS.index(last)] = 9 - rank
    model.save_pretrained(folder)
    return str(folder)


def test_a_model_in_a_folder_is_held_to_the_options(tmp_path):
    folder = save(tmp_path / "model", {})
    assert local_model(folder, max_new_tokens=2)("a prompt") == "? ?"
    agent = LLMAgent(ChatModel(folder, concurrency=4))
    report = evaluate(agent, "ProactiveSynthetic-v0", n_topics=200, max_candidates=2, episodes=1)
    assert report.usage["calls"] == agent.model.new_calls == report.episodes["turns"].sum()
    assert report.diagnostics["unparsable"] == 0


def test_a_template_that_opens_a_thought_lets_the_model_think_and_takes_extra(tmp_path):
    template = "{{ messages[0].content }} {{ 'go' if enable_thinking is false else '<think>' }}"
    folder = save(tmp_path / "model", THINKER, template)
    assert ChatModel(folder).ask("?", CHOICE).text == "<think>hmm </think>1"
    extra = {"chat_template_kwargs": {"enable_thinking": False}}
    assert ChatModel(folder, extra=extra).ask("?", CHOICE).text == "0"
    with pytest.raises(ModelError, match="Raise max_tokens"):
        ChatModel(folder, max_tokens=1).ask("?", CHOICE)


def test_a_model_may_open_a_thought_itself(tmp_path):
    folder = save(tmp_path / "model", THINKER | {"go": "<think> 0"})
    assert ChatModel(folder).ask("?", CHOICE).text == "<think> hmm </think>1"


def test_a_rating_ends_with_its_sentence(tmp_path):
    folder = save(tmp_path / "model", {"go": "1", ".": "hmm", "hmm": "."})
    assert ChatModel(folder).ask("?", schema_of(rating=range(2), reply=str)).text == "1 . hmm ."


def test_a_folder_that_is_trained_further_is_asked_again(tmp_path):
    model = LLMAgent(save(tmp_path / "model", {"go": "0"}))
    small = {"n_topics": 200, "max_candidates": 2, "episodes": 1, "max_turns": 1, "transcripts": 1}
    for answer in "01":
        save(tmp_path / "model", {"go": answer})
        report = evaluate(model, "ProactiveSynthetic-v0", **small)
        assert report.transcripts[0].turns[0].agent_answer == answer


def test_a_new_commit_on_the_hub_is_asked_again(tmp_path, monkeypatch):
    from huggingface_hub import constants

    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    repository = tmp_path / "hub/models--someone--tiny"
    (repository / "refs").mkdir(parents=True)
    for answer in "01":
        commit = answer * 40
        shutil.move(save(tmp_path / "model", {"go": answer}), repository / "snapshots" / commit)
        (repository / "refs/main").write_text(commit)
        model = ChatModel("someone/tiny")
        assert model.ask("?", CHOICE).text == answer
        assert model.provenance()["revision"] == commit


@pytest.mark.parametrize(
    ("successors", "filled"),
    [
        ({"?": "hmm 1", "hmm": "end", "1": "?"}, ["hmm", 1, "hmm"]),
        ({"?": "go 0", "go": "go", "0": "?"}, ["go go go", 0, "go go go"]),
    ],
    ids=["it stops", "it runs on"],
)
def test_a_form_gives_room_before_and_after_the_choice(tmp_path, monkeypatch, successors, filled):
    """The labels are unknown words, each of which is read as two "?"."""
    monkeypatch.setattr(constraints, "MAX_TOKENS", 5)
    model = ChatModel(save(tmp_path / "model", successors), max_tokens=30)
    answer = model.ask("?", schema_of(reasoning=str, choice=range(2), response=str))
    assert list(json.loads(answer.text).values()) == filled
