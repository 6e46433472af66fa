"""Which extra installs each optional library."""

from collections.abc import Iterator
from contextlib import contextmanager

_EXTRAS = {
    "render": "PIL pygame pylopdf_fonts_zh_cn",
    "agents": (
        "fontTools jinja2 matplotlib openai pandas pydantic safetensors sb3_contrib "
        "stable_baselines3 tensorboard torch vaderSentiment"
    ),
    "text": "sklearn transformers",
    "text-metrics": "pycocoevalcap",
    "formats": "networkx openpyxl pyoxigraph",
    "minari": "h5py minari",
    "cluster": "dask distributed",
    "openenv": "openenv uvicorn",
    "node2vec": "node2vec",
    "study": "markdown_it python_multipart starlette",
}


class MissingExtraError(ModuleNotFoundError):
    """An optional library isn't installed."""


@contextmanager
def naming_the_extra() -> Iterator[None]:
    """As a context or a decorator: a failed import of an optional library says what to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        library = (error.name or "").partition(".")[0]
        extra = next((name for name, owned in _EXTRAS.items() if library in owned.split()), None)
        if extra is None:
            raise
        raise MissingExtraError(
            f"This needs {library}, which comes with the {extra} extra: "
            f'run pip install ".[{extra}]" in a checkout of Proactive Gym',
            name=error.name,
        ) from error
