"""How a triple is said. The built-in worlds' relations have sentences of their own."""

import functools
import re

from proactive_gym.text.phrases import Phrases

_FILMS = {
    "directed by": "{head} was directed by {tail}.",
    "written by": "{head} was written by {tail}.",
    "produced by": "{head} was produced by {tail}.",
    "scored by": "The music of {head} is by {tail}.",
    "followed by": "{head} was followed by {tail}.",
    "has genre": "{head} belongs to the {tail} genre.",
}
# A concept is a bare word. Where it may as well be a verb as a noun, it is quoted.
_CONCEPTS = {
    "AtLocation": "The {tail} is one place to find the {head}.",
    "CapableOf": "The {head} can {tail}.",
    "Causes": 'From "{head}" can come "{tail}".',
    "CausesDesire": 'The thought of "{head}" can make you want to {tail}.',
    "CreatedBy": "The {head} comes from the {tail}.",
    "DefinedAs": 'One way to define "{head}" is "{tail}".',
    "DesireOf": 'The {head} has a wish for "{tail}".',
    "Desires": 'One thing that the {head} wants is "{tail}".',
    "HasA": "The {head} has its {tail}.",
    "HasFirstSubevent": "When you {head}, first you {tail}.",
    "HasLastSubevent": "When you {head}, in the end you {tail}.",
    "HasPainIntensity": 'The pain of "{head}" is {tail}.',
    "HasPrerequisite": 'For "{head}", you first need "{tail}".',
    "HasProperty": "The {head} can be {tail}.",
    "HasSubevent": 'One thing that can happen with "{head}" is "{tail}".',
    "InheritsFrom": "The {head} takes after the {tail}.",
    "InstanceOf": 'One example of "{tail}" is "{head}".',
    "IsA": "The {head} is a kind of {tail}.",
    "LocatedNear": "The {head} is near the {tail}.",
    "MadeOf": "The {head} is made of {tail}.",
    "MotivatedByGoal": 'One reason to {head} is "{tail}".',
    "NotCapableOf": "The {head} can't {tail}.",
    "NotDesires": 'One thing that the {head} doesn\'t want is "{tail}".',
    "NotHasA": "The {head} has no {tail}.",
    "NotHasProperty": "The {head} is not {tail}.",
    "NotIsA": "The {head} is no {tail}.",
    "NotMadeOf": "The {head} is not made of {tail}.",
    "PartOf": "The {head} is part of the {tail}.",
    "ReceivesAction": "You can {tail} the {head}.",
    "RelatedTo": 'The word "{head}" is related to "{tail}".',
    "SymbolOf": "The {head} is a symbol of {tail}.",
    "UsedFor": 'One use of the {head} is "{tail}".',
}
_SIGHTS = {
    "周边景点": "{head}附近有{tail}。",
    "门票": "{head}的门票说明里提到了{tail}。",
    "开放时间": "{head}的开放时间说明里提到了{tail}。",
}
SENTENCES = _FILMS | _CONCEPTS | _SIGHTS

# Other English relations that read as a sentence. The rest, such as "director", are labels.
_PASSIVE = re.compile(r"[a-z]+e[dn] by|(located|born|set) in|(part|member) of")
_VERB = re.compile(r"(is|was|has|stars|[a-z]{3,}ed)\b|[a-z]+s [a-z]")


@functools.lru_cache(2**12)
def _form(relation: str) -> str | None:
    if relation in SENTENCES:
        return SENTENCES[relation]
    if _PASSIVE.fullmatch(relation):
        return "{head} is {relation} {tail}."
    return "{head} {relation} {tail}." if _VERB.match(relation) else None


def sentence(head: str, relation: str, tail: str, phrases: Phrases) -> str:
    relation = relation.replace("_", " ")
    if relation == "has genre" and tail.endswith(" Film"):
        form = "{head} is an {tail}." if tail[0] in "AEIO" else "{head} is a {tail}."
    else:
        form = _form(relation) or (phrases.fact if relation else phrases.link)
    return one_stop(form.format(head=head, relation=relation, tail=tail))


def one_stop(text: str) -> str:
    """After a name such as "Warner Bros.", a sentence needs no full stop of its own."""
    return text[:-1] if text.endswith("..") else text
