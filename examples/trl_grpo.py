"""Trains a language model to steer: a warm start on an agent's moves, then GRPO, both by TRL.

    pip install trl
    python examples/trl_grpo.py                    # a tiny model from scratch, on a CPU
    python examples/trl_grpo.py --model HuggingFaceTB/SmolLM2-135M-Instruct --learning-rate 1e-4

Each turn is a prompt of its own. A group's rollouts share a task and a user, so they reach the
same prompt by playing greedily up to some turn. There each samples its own answer, and is paid that
turn's reward. The return of a whole dialogue is too noisy for so small a budget.
"""

import argparse
import itertools
import time
from pathlib import Path

import numpy as np
import torch
import transformers
from datasets import Dataset
from tokenizers import Regex, Tokenizer, models, pre_tokenizers, trainers
from trl import GRPOConfig, GRPOTrainer, SFTConfig, SFTTrainer

import proactive_agents
import proactive_gym
from proactive_agents.llm import LLMAgent, chat_examples
from proactive_gym import TextGroups, metrics

ENV = "ProactiveSuite/Synthetic-v0"
# Short prompts, so that a CPU will do.
SETTINGS, HISTORY, PROMPT = {"max_candidates": 5}, 0, "{view}"
GROUP = 8
# A hop toward the goal earns 1, as does a tenth more satisfaction.
REWARD = {"distance": 1, "satisfaction": 10, "success": 1, "quit": -1, "timeout": 0}


def tiny_model(texts):
    """Two layers, and a vocabulary of the commonest words. The topics' names are unknown to it."""
    words = Tokenizer(models.WordLevel(unk_token="?"))
    words.pre_tokenizer = pre_tokenizers.Split(
        Regex(r"\d\.\d|\d|[^\W\d]+( [A-Z]\w+)*"), "removed", invert=True
    )
    words.train_from_iterator(
        texts, trainers.WordLevelTrainer(vocab_size=48, special_tokens=["?", "<pad>", "<end>"])
    )
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=words, pad_token="<pad>", eos_token="<end>"
    )
    tokenizer.chat_template = (
        "{% for m in messages %}{{ m.content }}"
        "{{ ' Options ' if m.role == 'user' else eos_token }}{% endfor %}"
    )
    shape = {
        "hidden_size": 64,
        "intermediate_size": 128,
        "num_attention_heads": 4,
        "num_hidden_layers": 2,
    }
    ids = {
        "eos_token_id": tokenizer.eos_token_id,
        "pad_token_id": tokenizer.pad_token_id,
        "bos_token_id": None,
    }
    config = transformers.LlamaConfig(
        vocab_size=len(tokenizer), initializer_range=0.1, **shape, **ids
    )
    return transformers.LlamaForCausalLM(config), tokenizer


@torch.no_grad()
def answer(trainer, texts):
    """Each text's token ids, and the log-probabilities of the one token that answers it."""
    tokenizer, distinct = trainer.processing_class, list(dict.fromkeys(texts))
    chats = [[{"role": "user", "content": PROMPT.replace("{view}", text)}] for text in distinct]
    ids = tokenizer.apply_chat_template(chats, add_generation_prompt=True, return_dict=False)
    padded = tokenizer.pad({"input_ids": ids}, padding_side="left", return_tensors="pt")
    logits = trainer.model(**padded.to(trainer.model.device), logits_to_keep=1).logits[:, -1]
    rows = [distinct.index(text) for text in texts]
    return [ids[row] for row in rows], logits.float().log_softmax(dim=1).cpu()[rows]


def rollout(prompts, trainer):
    """TRL's `rollout_func`. A prompt is only a seed here, repeated for each of a group."""
    seeds = [int(prompt) for prompt in prompts[::GROUP]]
    env = TextGroups(ENV, len(seeds), GROUP, history=HISTORY, reward=REWARD, **SETTINGS)
    texts, _ = env.reset(seed=seeds)
    branches = np.repeat([np.random.default_rng(seed).geometric(0.4) - 1 for seed in seeds], GROUP)
    # Should a dialogue end before its branch, the group keeps a turn with nothing to learn from.
    taken, paid, ended = {}, np.zeros(env.size), np.zeros(env.size, bool)
    for turn in itertools.count():
        playing, answers = np.flatnonzero(~ended & (turn <= branches)), ["0"] * env.size
        if not len(playing):
            break
        ids, log_probs = answer(trainer, [texts[i] for i in playing])
        sampled, greedy = log_probs.exp().multinomial(1)[:, 0], log_probs.argmax(dim=1)
        for row, i in enumerate(playing):
            token = int(sampled[row] if turn == branches[i] else greedy[row])
            answers[i] = trainer.processing_class.decode([token])
            taken[i] = ids[row], [token], [float(log_probs[row, token])]
        texts, rewards, ended, _, info = env.step(answers)
        paid[playing] = (rewards - info["unparsable"])[playing]
    columns = map(list, zip(*taken.values(), strict=True))
    return dict(
        zip(("prompt_ids", "completion_ids", "logprobs"), columns, strict=True), paid=paid.tolist()
    )


def reward(paid, **_):
    return paid


def measure(name, model, tokenizer, options, earlier=None):
    """Save the model, and score it on valid as any other agent would be."""
    model.save_pretrained(folder := options.out / name)
    tokenizer.save_pretrained(folder)
    agent = LLMAgent(str(folder), PROMPT, HISTORY, style="plain", concurrency=128, cache=False)
    report = proactive_gym.evaluate(
        agent, ENV, split="valid", episodes=options.episodes, **SETTINGS
    )
    print(f"{name}, after {time.process_time() / 60:.1f} CPU minutes: {report}")
    for metric in ("gcr", "us") if earlier else ():
        gains = metrics.by_user(report.episodes, metric) - metrics.by_user(earlier.episodes, metric)
        error = metrics.error([(1, gains[None])], metrics.clusters(report.episodes)).half_width()
        print(f"  gain in {metric.upper()}: {gains.mean():+.1f} ± {error:.1f}")
    return report


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", help="a Hugging Face name or folder (default: a tiny new one)")
    parser.add_argument("--teacher", default="pop-gcr")
    parser.add_argument("--dialogues", type=int, default=500, help="of the warm start")
    parser.add_argument("--steps", type=int, default=400, help="of GRPO")
    parser.add_argument("--groups", type=int, default=32, help="in each of those steps")
    parser.add_argument("--learning-rate", type=float, default=3e-3, help="GRPO takes a tenth")
    parser.add_argument("--episodes", type=int, default=300, help="of valid, at each tolerance")
    parser.add_argument("--out", type=Path, default=Path("runs/trl"))
    options = parser.parse_args()
    transformers.set_seed(0)

    teacher = proactive_agents.load(options.teacher)
    view = {"history": HISTORY, "prompt": PROMPT, **SETTINGS}
    chats = [
        each["messages"] for each in chat_examples(teacher, ENV, episodes=options.dialogues, **view)
    ]
    if options.model:
        model = transformers.AutoModelForCausalLM.from_pretrained(
            options.model, dtype=torch.float32
        )
        tokenizer = transformers.AutoTokenizer.from_pretrained(options.model)
    else:
        model, tokenizer = tiny_model(chat[0]["content"] for chat in chats)
    shared = {
        "output_dir": str(options.out),
        "use_cpu": not torch.accelerator.is_available(),
        "bf16": False,
        "gradient_checkpointing": False,
        "save_strategy": "no",
        "report_to": "none",
        "logging_steps": 100,
    }
    untrained = measure("untrained", model, tokenizer, options)

    pairs = Dataset.from_list([{"prompt": chat[:1], "completion": chat[1:]} for chat in chats])
    config = SFTConfig(
        learning_rate=options.learning_rate,
        per_device_train_batch_size=32,
        num_train_epochs=1,
        **shared,
    )
    SFTTrainer(model, config, train_dataset=pairs, processing_class=tokenizer).train()
    warm = measure("warm-start", model, tokenizer, options, untrained)

    seeds = Dataset.from_dict(
        {"prompt": [str(seed) for seed in range(options.steps * options.groups)]}
    )
    config = GRPOConfig(
        learning_rate=options.learning_rate / 10,
        per_device_train_batch_size=options.groups * GROUP,
        num_generations=GROUP,
        max_steps=options.steps,
        scale_rewards="batch",  # Scaling each group apart would hide how much its turn matters.
        **shared,
    )
    GRPOTrainer(
        model, reward, config, seeds, processing_class=tokenizer, rollout_func=rollout
    ).train()
    measure("grpo", model, tokenizer, options, warm)


if __name__ == "__main__":
    main()
