"""The API page, as plain Markdown from the signatures and docstrings."""

import inspect
import pkgutil
import re
import textwrap
from functools import cached_property

GYM, AGENTS, LLM = "proactive_gym", "proactive_agents", "proactive_agents.llm"
SECTIONS = {
    "Environments and evaluation": {
        GYM: "Settings check_settings run_seed evaluate Policy Report Player hypervolume balance "
        "record_dataset"
    },
    "Worlds": {
        GYM: "World load_world synthetic_world kdconv_world conceptnet_world mindreader_world "
        "graph_world DataError"
    },
    "Users and rewards": {GYM: "SimulatedUser User Turn Reply Reward Outcome over_arrays"},
    "Transcripts": {
        GYM: "Transcript TranscriptTurn save_transcripts load_transcripts replay format_transcript"
    },
    "Conversations": {GYM: "Conversation UnknownTopicError", f"{AGENTS}.chat": "Chat"},
    "Adapters": {
        GYM: "FlatAdapter TianshouAdapter TorchRLAdapter RLlibAdapter flatten_observation",
        AGENTS: "SB3VecEnv",
    },
    "Agents": {
        AGENTS: "load obtain train Agent Learner NeuralAgent TradeoffAgent Training MaskedDQN "
        "IProPolicy"
    },
    "Language models": {
        LLM: "ChatModel LLMAgent LLMUser LLMSpeaker chat_examples local_model",
        GYM: "Speaker Utterance TextView TextGroups describe_rules describe_observation "
        "candidate_names parse_choice chat_messages ModelError",
    },
}
_ATTRIBUTE = re.compile(r"((?:^    #: .*\n)+)    (\w+)", re.MULTILINE)


class _Written(str):
    __repr__ = str.__str__


def _parameters(function):
    """Names and defaults. Types would make most signatures several lines long."""
    shown = []
    for each in inspect.signature(function).parameters.values():
        default = each.default
        if default is not each.empty and not re.fullmatch(r"[^<\n]{1,40}", repr(default)):
            default = _Written("...")
        if each.name != "self" and not each.name.startswith("_"):
            shown.append(each.replace(annotation=each.empty, default=default))
    return str(inspect.Signature(shown))


def _prose(documented):
    """Its own docstring, with "Args:" and the like as lists."""
    text = inspect.cleandoc(documented.__doc__ or "")
    text = re.sub(r"\n {8}", " ", re.sub(r"^(Args|Attributes):\n", "", text, flags=re.MULTILINE))
    text = re.sub(r"^    (\w+): ", r"- `\1`: ", text, flags=re.MULTILINE)
    return re.sub(r"(?<!\n)\n(?![\n-])", " ", text)


def _members(kind):
    for comment, name in _ATTRIBUTE.findall(inspect.getsource(kind)):
        yield f"`.{name}`", " ".join(comment.replace("#:", "").split())
    for name, member in vars(kind).items():
        if name.startswith("_"):
            continue
        if isinstance(member, property | cached_property):
            yield f"`.{name}`", _prose(member)
        elif inspect.isfunction(member) or isinstance(member, classmethod):
            method = getattr(kind, name)
            if method.__doc__ or not any(hasattr(base, name) for base in kind.__bases__):
                yield f"`.{name}{_parameters(method)}`", _prose(method)


def _as_item(text):
    """Its paragraphs run on, and its list is nested."""
    return re.sub(r"\n+(- )?", lambda gap: "\n    - " if gap[1] else " ", text)


def _entry(module, name):
    found = pkgutil.resolve_name(f"{module}:{name}")
    is_class = isinstance(found, type)
    is_made_by_users = not is_class or not (
        issubclass(found, Exception) or vars(found).get("_is_protocol") or name == "World"
    )
    call = f"{module}.{name}{_parameters(found) if is_made_by_users else ''}"
    parts = [f"### {name}", f"```text\n{textwrap.fill(call, 100, subsequent_indent='    ')}\n```"]
    parts.append(_prose(found))
    members = [": ".join(filter(None, each)) for each in _members(found)] if is_class else []
    parts.append("\n".join(f"- {_as_item(each)}" for each in members))
    return "\n\n".join(filter(None, parts))


def api():
    parts = []
    for title, modules in SECTIONS.items():
        parts.append(f"## {title}")
        parts += [_entry(module, n) for module, names in modules.items() for n in names.split()]
    return "\n\n".join(parts) + "\n"
