"""The web application. Every screen has one address, and a secret cookie says whose it is."""

import asyncio
import re
import secrets
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import python_multipart  # noqa: F401 (Starlette would miss it only at the first form.)
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from proactive_bench.study.flow import Flow, Screen
from proactive_bench.study.moves import Moves
from proactive_bench.study.pages import Pages
from proactive_bench.study.store import Store

MAX_BODY_BYTES = 256 * 1024
REQUESTS_A_MINUTE = 600  # Of one participant.
CONSENTS_A_MINUTE = 300  # Of everybody together.
PATIENCE_SECONDS = 0.5  # A move that takes longer gets the page that says so.
_POLL_SECONDS = 2  # Short, as Ctrl-C waits for it.
_COOKIE_SECONDS = 30 * 24 * 3600
_KEY = re.compile(r"[0-9a-f]{48}")
# Not a placeholder that was left unfilled, which would make everybody a repeat of the first.
_ID = re.compile(r"[\w.@+-]{1,100}")
_ID_PARAMETERS = ("prolific_pid", "workerid", "participantid", "id")
_MESSAGES = {404: "not_found", 405: "not_found", 413: "too_large", 429: "too_fast"}


class RefusalError(Exception):
    """A status, and the key of its message in the wording."""


class _Flusher:
    """One flush to the disk serves all who are waiting, and the server goes on meanwhile."""

    def __init__(self, store: Store) -> None:
        self._store, self._flushed = store, 0
        self._task: asyncio.Task[None] | None = None

    async def wait(self) -> None:
        wanted = self._store.database.total_changes
        while self._flushed < wanted:
            self._task = self._task or asyncio.create_task(self._flush())
            await asyncio.shield(self._task)

    async def _flush(self) -> None:
        changes = self._store.database.total_changes
        try:
            await asyncio.to_thread(self._store.flush)
            self._flushed = changes
        finally:
            self._task = None


class _Site:
    def __init__(self, flow: Flow) -> None:
        self.flow, self.pages, self.moves = flow, Pages(flow), Moves(flow)
        self.cookie, self.flusher = flow.store.fact("cookie"), _Flusher(flow.store)
        self.minute_ends, self.counts = 0.0, Counter[str]()
        self.headers = {
            "Cache-Control": "no-store",
            "Content-Security-Policy": self.pages.security_policy,
            "Referrer-Policy": "no-referrer",
            "X-Content-Type-Options": "nosniff",
            "X-Robots-Tag": "noindex",
        }

    def respond(self, page: str = "", status: int = 200, **headers: str) -> Response:
        return HTMLResponse(page, status, self.headers | headers)

    def count(self, name: str, limit: int) -> None:
        if time.monotonic() > self.minute_ends:
            self.minute_ends, self.counts = time.monotonic() + 60, Counter()
        self.counts[name] += 1
        if self.counts[name] > limit:
            raise HTTPException(429)

    def identify(self, request: Request) -> tuple[str, Screen | None]:
        """Their secret, which is empty if they have none, and their screen once they consent."""
        key = request.cookies.get(self.cookie, "")
        if not _KEY.fullmatch(key):
            return "", None
        screen = self.flow.screen(key)
        if screen:
            self.count(screen.person["code"], REQUESTS_A_MINUTE)
        return key, screen

    def recruiting_id(self, request: Request, required: bool) -> str | None:
        named = self.flow.materials.file.id_parameter
        given = {name.lower(): value.strip() for name, value in request.query_params.items()}
        names = [named.lower()] if named else _ID_PARAMETERS
        found = next((given[name] for name in names if given.get(name)), None)
        if (found and not _ID.fullmatch(found)) or (named and required and not found):
            raise RefusalError(400, "bad_link")
        return found

    async def show(self, request: Request) -> Response:
        key, screen = self.identify(request)
        linked = self.recruiting_id(request, required=screen is None and not self.is_preview)
        if screen and linked and linked.lower() != (screen.person["recruiting_id"] or "").lower():
            raise RefusalError(409, "other_link")
        if screen := await self.after_the_move(key, screen, PATIENCE_SECONDS):
            return self.respond(self.pages.screen(screen))
        if self.flow.is_full():
            raise RefusalError(403, "full")
        # The secret comes before the consent, so that two clicks on it make one participant.
        response = self.respond(self.pages.consent())
        response.set_cookie(
            self.cookie,
            key or secrets.token_hex(24),
            max_age=_COOKIE_SECONDS,
            path=None,  # The folder of the address that the browser sees, behind any proxy.
            secure=request.headers.get("X-Forwarded-Proto", "").startswith("https"),
            httponly=True,
        )
        return response

    @property
    def is_preview(self) -> bool:
        return self.flow.store.path is None

    async def after_the_move(self, key: str, screen: Screen | None, patience: float) -> Any:
        if screen and screen.stage == "waiting":
            await asyncio.wait([self.moves.request(screen)], timeout=patience)
            return self.flow.screen(key)
        if screen and screen.stage == "questions":
            self.moves.forget(screen)
        return screen

    async def submit(self, request: Request) -> Response:
        if request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site"):
            raise HTTPException(403)
        key, screen = self.identify(request)
        if not key:
            raise RefusalError(400, "no_cookie")
        fields = await request.form(max_files=0, max_fields=50, max_part_size=MAX_BODY_BYTES)
        form = {name: str(value) for name, value in fields.items()}
        response = self.respond(status=303, Location="./")
        if form.get("action") == "restart" and self.is_preview:
            response.delete_cookie(self.cookie, path=None)  # type: ignore[arg-type]
        elif form.get("action") != "consent":
            self.flow.submit(key, form)
            if (screen := self.flow.screen(key)) and screen.stage == "waiting":
                self.moves.request(screen)  # It is made while the answer goes to the disk.
        elif screen is None:
            recruiting_id = self.recruiting_id(request, required=not self.is_preview)
            self.count("consents", CONSENTS_A_MINUTE)
            self.flow.enrol(key, recruiting_id)
        await self.flusher.wait()
        return response

    async def wait(self, request: Request) -> Response:
        """200 once there is something new to show, or 204 to ask again."""
        screen = await self.after_the_move(*self.identify(request), _POLL_SECONDS)
        return self.respond(status=204 if screen and screen.stage == "waiting" else 200)

    async def search(self, request: Request) -> Response:
        if self.identify(request)[1] is None:
            raise HTTPException(403)
        return self.respond(self.pages.results(request.query_params.get("query", "")))

    @asynccontextmanager
    async def lifespan(self, app: Starlette) -> AsyncIterator[None]:
        yield
        self.moves.close()

    async def refuse(self, request: Request, error: Exception) -> Response:
        """No error's own words reach a page."""
        if isinstance(error, RefusalError):
            status, message = error.args
        else:
            status = error.status_code if isinstance(error, HTTPException) else 500
            message = _MESSAGES.get(status, "failed")
        return self.respond(self.pages.message(message), status)


def create_app(flow: Flow) -> Starlette:
    site = _Site(flow)
    routes = [
        Route("/", site.show),
        Route("/", site.submit, methods=["POST"]),
        Route("/wait", site.wait),
        Route("/search", site.search),
    ]
    errors = (RefusalError, HTTPException, ClientDisconnect, Exception)
    app = Starlette(
        routes=routes,
        exception_handlers=dict.fromkeys(errors, site.refuse),
        lifespan=site.lifespan,
        max_body_size=MAX_BODY_BYTES,
    )
    app.router.redirect_slashes = False  # It would name the address behind the proxy.
    return app
