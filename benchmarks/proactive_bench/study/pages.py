"""The participants' pages. A template is given what it shows, and so never an agent or a goal."""

import base64
import hashlib
import json
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import jinja2
from markdown_it import MarkdownIt
from markupsafe import Markup

from proactive_bench.study import asset
from proactive_bench.study.flow import MAX_QUERY, MAX_TEXT, Flow, Screen
from proactive_bench.study.search import TopicSearch
from proactive_bench.study.store import Row
from proactive_gym.text.templates import templates_of


def _allowed(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


class Pages:
    def __init__(self, flow: Flow) -> None:
        self._flow, self._materials = flow, flow.materials
        self._words, self._spoken = flow.materials.wording, flow.materials.spoken
        self._search = TopicSearch(flow.materials.world)
        design, style, script = flow.design, asset("study.css"), asset("study.js")
        self.security_policy = (
            f"default-src 'none'; style-src {_allowed(style)}; script-src {_allowed(script)}; "
            "connect-src 'self'; img-src data:; form-action 'self'; base-uri 'none'; "
            "frame-ancestors 'none'"
        )
        self._templates = jinja2.Environment(
            loader=jinja2.FunctionLoader(asset),
            autoescape=True,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        texts = {name: design[name] for name in ("consent", "instructions", "debriefing")}
        texts["contact"] = flow.materials.file.contact
        markdown = MarkdownIt("commonmark", {"html": False})
        self._templates.globals.update(
            {name: design[name] for name in ("language", "title", "dialogues", "questions")},
            texts={name: Markup(markdown.render(text)) for name, text in texts.items()},
            words=SimpleNamespace(**self._words),
            style=Markup(style),
            script=Markup(script),
            is_preview=flow.store.path is None,
            max_text=MAX_TEXT,
            max_query=MAX_QUERY,
        )

    def _render(self, name: str, **shown: Any) -> str:
        return self._templates.get_template(f"{name}.html").render(shown)

    def consent(self) -> str:
        return self._render("consent")

    def message(self, name: str) -> str:
        return self._render("message", heading=self._words[name][0], body=self._words[name][1])

    def results(self, query: str) -> str:
        return self._render("results", **self._found(query), draft={})

    def _found(self, query: str) -> dict[str, Any]:
        names, query = templates_of(self._materials.world).names, query[:MAX_QUERY].strip()
        return {"query": query, "found": [(str(t), names[t]) for t in self._search.find(query)]}

    def screen(self, screen: Screen) -> str:
        stage, person, dialogue, turns = screen
        draft = json.loads(person["draft"] or "{}")
        shown = {"stage": stage, "code": person["code"], "step": person["step"], "draft": draft}
        if stage == "finished":
            code = self._flow.store.fact("completion_code")
            return self._render("finished", completion_code=code, **shown)
        if stage == "instructions":
            return self._render("instructions", **shown)
        shown |= {"place": dialogue["place"], "lines": [*self._lines(turns)]}
        if stage == "questions":
            return self._render("questions", ran_out=dialogue["outcome"] == "timeout", **shown)
        if stage == "decision":
            goal = self._spoken(self._flow.goal(dialogue))
            shown["question"] = self._flow.design["goal_question"].replace("{topic}", goal)
        elif stage != "waiting":
            shown["topic"] = self._spoken(turns[-1]["raised" if stage == "raised" else "topic"])
            shown |= {"has_asked": bool(turns[-1]["about"]), **self._found(draft.get("query", ""))}
        return self._render("conversation", **shown)

    def _lines(self, turns: list[Row]) -> Iterator[tuple[str, str]]:
        words, spoken = self._words, self._spoken
        for turn in turns:
            yield "agent", turn["line"]
            if turn["about"]:
                yield "user", words["asked"].format(spoken(turn["topic"]))
                yield "agent", turn["about"]
            said = [turn["text"]] if turn["text"] else []
            if turn["rating"] is not None:
                said.insert(0, words["replies"][turn["rating"]])
            if turn["raised"]:
                said.append(words["raised"].format(spoken(turn["raised"])))
            if turn["raised_rating"] is not None:
                said.append(words["replies"][turn["raised_rating"]])
            if said:
                yield "user", "\n".join(said)
