"""The text view behind OpenEnv's protocol, which several trainers of language models speak."""

import copy
import uuid
from typing import Any

import gymnasium as gym

from proactive_gym.registry import DEFAULT_ENV
from proactive_gym.utils import checks
from proactive_gym.utils.extras import naming_the_extra
from proactive_gym.wrappers.text_view import TextView

with naming_the_extra():
    from openenv.core.client_types import StepResult
    from openenv.core.env_client import EnvClient
    from openenv.core.env_server.http_server import create_fastapi_app
    from openenv.core.env_server.interfaces import Environment
    from openenv.core.env_server.types import Action, Observation, State
    from starlette.responses import JSONResponse

HOST, PORT = "127.0.0.1", 8000
_MAX_MESSAGE = 2**20


class TextAction(Action):
    """An answer in words: an option's number or name."""

    message: str


class TextObservation(Observation):
    """`outcome`, `gcr` and `us` come with the last one only."""

    text: str
    options: list[str]
    unparsable: bool = False
    outcome: str | None = None
    gcr: float | None = None
    us: float | None = None


class TextEnvironment(Environment):
    """One session's dialogues."""

    SUPPORTS_CONCURRENT_SESSIONS = True

    def __init__(self, view: TextView) -> None:
        super().__init__()
        self._view, self._state = view, State()

    def reset(
        self, seed: int | None = None, episode_id: str | None = None, **options: Any
    ) -> TextObservation:
        """`options` are a start, a goal and a tolerance. Equal seeds give equal tasks and users."""
        text, _ = self._view.reset(seed=seed, options=options)
        self._state = State(episode_id=episode_id or uuid.uuid4().hex)
        return TextObservation(text=text, options=self._view.options)

    def step(self, action: TextAction, timeout_s: float | None = None, **_: Any) -> TextObservation:
        text, reward, ended, _truncated, info = self._view.step(action.message)
        self._state.step_count += 1
        return TextObservation(
            text=text,
            options=[] if ended else self._view.options,
            unparsable=bool(info["unparsable"]),
            reward=reward,
            done=ended,
            outcome=self._view.get_wrapper_attr("transcript")().outcome if ended else None,
            gcr=100 * float(info["goal_completion"]) if ended else None,
            us=100 * float(info["satisfaction"]) if ended else None,
        )

    @property
    def state(self) -> State:
        return self._state


class TextClient(EnvClient):
    """OpenEnv's client, with our types. Its `GenericEnvClient` works too."""

    def _step_payload(self, action: TextAction | str) -> dict[str, Any]:
        return {"message": action} if isinstance(action, str) else action.model_dump()

    def _parse_result(self, payload: dict[str, Any]) -> StepResult:
        outcome = {"reward": payload["reward"], "done": payload["done"]}
        return StepResult(TextObservation(**payload["observation"], **outcome), **outcome)

    def _parse_state(self, payload: dict[str, Any]) -> State:
        return State(**payload)


def create_app(
    env_id: str = DEFAULT_ENV,
    *,
    level: str = "numbers",
    history: int | None = None,
    sessions: int = 256,
    **env_kwargs: Any,
) -> Any:
    """An ASGI application in which each WebSocket, up to `sessions`, has its own environment."""
    if env_kwargs.get("vector_reward"):
        raise ValueError("OpenEnv's reward is one number, so vector_reward can't be served")

    def make() -> TextEnvironment:
        env = gym.make(env_id, **{**copy.deepcopy(env_kwargs), "topic_ids": True})
        return TextEnvironment(TextView(env, history, level))

    make().reset()  # so that bad settings fail here, and no client waits for the world to be built
    limit = checks.integer("sessions", sessions, 1)
    app = create_fastapi_app(make, TextAction, TextObservation, limit, env_name="proactive_gym")
    app.add_exception_handler(gym.error.ResetNeeded, _refuse_an_http_step)
    return app


def _refuse_an_http_step(request: Any, error: Exception) -> JSONResponse:
    """OpenEnv gives each HTTP request a new environment, so no /step can follow a /reset."""
    detail = (
        "HTTP requests share no dialogue. Use the WebSocket at /ws, through "
        "proactive_gym.openenv.TextClient or OpenEnv's GenericEnvClient"
    )
    return JSONResponse({"detail": detail}, 400)


def serve(app: Any, host: str = HOST, port: int = PORT) -> None:
    """Run `app` until interrupted. It has no authentication, so by default it is local."""
    import uvicorn

    uvicorn.run(app, host=host, port=port, ws_max_size=_MAX_MESSAGE, access_log=False)
