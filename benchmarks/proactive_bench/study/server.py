"""Serves a study. No client's address is read, logged or stored."""

import socket

import uvicorn

from proactive_bench.study.app import create_app
from proactive_bench.study.flow import Flow

MAX_CONNECTIONS = 1000
MAX_HEADER_BYTES = 16 * 1024


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=MAX_CONNECTIONS)
    except (OSError, OverflowError) as error:
        raise OSError(f"Can't listen on {host}, port {port}: {error}") from None
    # Connections inherit it. Otherwise a page's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://{f'[{host}]' if ':' in host else host}:{port}/"


def create_server(flow: Flow) -> uvicorn.Server:
    """Call its `run` with a list of listeners."""
    config = uvicorn.Config(
        create_app(flow),
        http="h11",  # The other parser puts no limit on headers.
        h11_max_incomplete_event_size=MAX_HEADER_BYTES,
        ws="none",
        access_log=False,
        log_level="error",
        proxy_headers=False,
        server_header=False,
        limit_concurrency=MAX_CONNECTIONS,
        backlog=MAX_CONNECTIONS,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=5,
    )
    return uvicorn.Server(config)
