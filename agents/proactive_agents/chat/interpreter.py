"""A language model that reads the person's lines."""

import secrets
from collections.abc import Sequence

from proactive_agents.chat.listening import MAX_TOPICS, REPEATED, Heard, Listener
from proactive_agents.llm import ChatModel
from proactive_agents.llm.completions import UnfinishedReplyError
from proactive_agents.llm.questions import schema_of
from proactive_agents.llm.speaker import as_script
from proactive_agents.llm.user import parse_opinion
from proactive_gym.text.choices import fields_of
from proactive_gym.text.speakers import Line

READING_PROMPT = """\
{conversation}
Read the person's last line. Answer with a JSON object that has:
"opinion": whether they give any opinion of {topic};
"rating": how much they like {topic}, from 0 to 10;
"wants": the name of another topic that they ask to talk about, or "";
"asks": whether they ask to be told who or what {topic} is;
"leaves": whether they are ending the conversation."""
_SCHEMA = schema_of(opinion=bool, rating=range(11), wants=str, asks=bool, leaves=bool)


class Interpreter:
    def __init__(self, model: ChatModel, listener: Listener) -> None:
        self.model, self.listener = model, listener
        self.answers: list[str] = []

    def hear(self, text: str, topic: int, previous: int, lines: Sequence[Line]) -> Heard:
        """`lines` end with `text`. What the model leaves unsaid is read as without one."""
        listener, name = self.listener, self.listener.finder.names[topic]
        plain = listener.hear(text, topic, previous, [said for _, said in lines[:-1]])
        prompt = READING_PROMPT.format(conversation=as_script(lines), topic=name)
        try:
            answer = self.model.ask(prompt, _SCHEMA, secrets.randbits(62)).text
        except UnfinishedReplyError:
            return plain
        self.answers.append(answer)
        rating, fields = parse_opinion(answer, name)[0], fields_of(answer)
        if rating is None:
            return plain
        if plain.leaves or fields.get("leaves") is True:
            return Heard(leaves=True)
        heard = plain._replace(liking=rating, is_guess=True)
        if plain.repeated:
            heard = heard._replace(liking=min(rating, REPEATED))
        elif fields.get("opinion") is False:
            heard = heard._replace(liking=None, is_guess=False)
        if isinstance(wants := fields.get("wants"), str):
            named = [each.topic for each in listener.finder.find(wants) if each.topic != topic]
            raised = tuple(dict.fromkeys(named))[-MAX_TOPICS:]
            heard = heard._replace(topics=raised, unknown="" if raised else plain.unknown)
        if fields.get("asks") is True and plain.asks is None and text.endswith(("?", "？")):
            heard = heard._replace(asks=topic)
        return heard
