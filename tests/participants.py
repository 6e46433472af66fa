"""Scripted participants of a study. They see its pages and nothing else, as a person does."""

import html
import http.client
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from urllib.parse import urlencode, urlsplit

_STAGES = {
    "consent": 'value="consent"',
    "waiting": 'class="agent working"',
    "decision": 'value="accept"',
    "reply": 'name="query"',
    "raised": 'name="rating"',
    "questions": 'autocomplete="off"',
    "instructions": 'value="next"',
    "finished": 'class="completion"',
}


class Visitor:
    """One browser. `seconds` has the time from each form's sending to the next form's arrival."""

    def __init__(self, url, link="", cookie=""):
        self.connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=60)
        self.address, self.cookie = f"/{link}", cookie
        self.page, self.received, self.seconds = "", [], []

    def request(self, address, form=None, **headers):
        headers = {"Cookie": self.cookie, "Content-Type": "application/x-www-form-urlencoded"} | {
            name.replace("_", "-"): value for name, value in headers.items()
        }
        body = None if form is None else urlencode(form).encode()
        self.connection.request("GET" if form is None else "POST", address, body, headers)
        reply = self.connection.getresponse()
        text = reply.read().decode()
        self.cookie = reply.getheader("Set-Cookie", self.cookie).partition(";")[0]
        self.received.append((reply.status, reply.getheaders(), text))
        return reply.status, text

    def load(self, patient=True):
        self.status, self.page = self.request(self.address)
        if patient and self.stage == "waiting":
            self.request("/wait")
            self.load()
        return self

    def form(self, action, **fields):
        return {"step": "".join(self.find('name="step" value="(.*?)"')), "action": action, **fields}

    def press(self, action, patient=True, **fields):
        began = time.perf_counter()
        self.status, self.page = self.request(self.address, self.form(action, **fields))
        if self.status == 303:
            self.address = "/"
            self.load(patient)
        self.seconds.append(time.perf_counter() - began)
        return self

    def begin(self, patient=True):
        return self.load().press("consent").press("next", patient)

    def find(self, pattern):
        return [html.unescape(each) for each in re.findall(pattern, self.page, re.DOTALL)]

    def search(self, query):
        """The results' names, with what to send for each."""
        found = self.request(f"/search?{urlencode({'query': query})}")[1]
        pairs = re.findall(r'value="(\d+)" ><bdi>(.*?)</bdi>', found)
        return {html.unescape(name): topic for topic, name in pairs}

    @property
    def stage(self):
        return next((stage for stage, mark in _STAGES.items() if mark in self.page), "message")

    @property
    def topic(self):
        return self.find("<legend>[^<]*<bdi>(.*?)</bdi>")[0]

    @property
    def code(self):
        return self.find("<b>([A-Z]{10})</b>")[0]

    def answer(self, rating=4, accepts=True, opinion=3, **fields):
        """Fill in whichever form is shown."""
        if self.stage == "questions":
            scales = dict.fromkeys(self.find(r'type="radio" name="(q\d+)"'), opinion)
            return self.press("next", **scales, **fields)
        if self.stage == "decision":
            return self.press("accept" if accepts else "refuse")
        if self.stage in ("reply", "raised"):
            return self.press("send", rating=rating, **fields)
        assert self.stage in ("consent", "instructions"), self.page
        return self.press("consent" if self.stage == "consent" else "next")

    def until(self, stage, **answers):
        while self.stage != stage:
            self.answer(**answers)
        return self


@contextmanager
def study_command(*arguments, **options):
    """`proactive study` in a process of its own, which is killed at the end, and its address."""
    command = [
        sys.executable,
        "-m",
        "proactive_bench",
        "study",
        *map(str, arguments),
        "--port",
        "0",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process, next(line.split()[1] for line in process.stdout if "http://" in line)
        finally:
            process.kill()
