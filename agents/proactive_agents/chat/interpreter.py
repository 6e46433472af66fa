"""A language model that words the agent's lines and reads the person's. The agent still steers."""

import secrets
from collections.abc import Sequence

from proactive_agents.chat.listening import DROPPED, MAX_TOPICS, RAISED, Heard, Listener
from proactive_agents.llm import ChatModel
from proactive_agents.llm.completions import UnfinishedReplyError
from proactive_agents.llm.questions import fields_of, schema_of
from proactive_agents.llm.user import parse_opinion
from proactive_gym.text.choices import without_reasoning

WORDING_PROMPT = """\
{conversation}
You are the assistant. Say this next, in your own natural words and in the same language. \
Keep every name as it is, and add no fact:
{line}
Answer with your line only."""

READING_PROMPT = """\
{conversation}
Read the person's last line. Answer with a JSON object that has:
"rating": how much they like {topic}, from 0 to 10, or 5 if they don't say;
"wants": the name of another topic that they ask to talk about, or "";
"asks": whether they ask to be told who or what {topic} is;
"leaves": whether they are ending the conversation."""

_CONTEXT = 8  # lines
_MAX_LINE = 600


class Interpreter:
    def __init__(self, model: ChatModel, listener: Listener) -> None:
        self.model, self.listener = model, listener
        self.answers: list[str] = []

    def _ask(self, prompt: str, schema: dict | None = None) -> str:
        try:
            self.answers.append(self.model.ask(prompt, schema, secrets.randbits(62)).text)
        except UnfinishedReplyError:  # The chat goes on, with this line done as without a model.
            return ""
        return self.answers[-1]

    def word(self, line: str, topic: int, lines: Sequence[str]) -> str:
        """The model's version of `line`, unless that leaves out `topic`."""
        answer = self._ask(WORDING_PROMPT.format(conversation=_script(lines), line=line))
        worded = " ".join(without_reasoning(answer).split()).strip('"“”')
        named = {each.topic for each in self.listener.finder.find(worded, [topic])}
        return worded if topic in named and len(worded) <= _MAX_LINE else line

    def hear(self, text: str, topic: int, previous: int, lines: Sequence[str]) -> Heard:
        """What the model leaves unsaid is read from the words, as without one."""
        listener, name = self.listener, self.listener.world.names[topic]
        plain = listener.hear(text, topic, previous, lines)
        prompt = READING_PROMPT.format(conversation=_script([*lines, text]), topic=name)
        answer = self._ask(prompt, schema_of(rating=range(11), wants=str, asks=bool, leaves=bool))
        rating, fields = parse_opinion(answer, name)[0], fields_of(answer)
        if rating is None:
            return plain
        heard = plain._replace(liking=min(rating, DROPPED) if plain.repeated else rating)
        if isinstance(wants := fields.get("wants"), str):
            named = [each.topic for each in listener.finder.find(wants) if each.topic != topic]
            raised = {each: dict(plain.topics).get(each, RAISED) for each in named[-MAX_TOPICS:]}
            heard = heard._replace(
                topics=tuple(raised.items()), unknown="" if raised else plain.unknown
            )
        if fields.get("asks") is True and plain.asks is None and text.endswith(("?", "？")):
            heard = heard._replace(asks=topic)
        return heard._replace(leaves=plain.leaves or fields.get("leaves") is True)


def _script(lines: Sequence[str]) -> str:
    said = [f"{('Assistant', 'Person')[n % 2]}: {line}" for n, line in enumerate(lines)]
    return "\n".join(said[-_CONTEXT:])
