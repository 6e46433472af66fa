import threading
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from bench.study.helpers import write_study
from proactive_bench.study import app, folder, server
from proactive_bench.study.flow import Flow
from proactive_bench.study.materials import load_materials
from proactive_bench.study.simulation import store_predictions


@pytest.fixture
def serve(workdir, monkeypatch):
    """Starts the study with these keys on a thread, and gives its `url`, `store` and `flow`."""

    def start(out="out", **keys):
        materials = load_materials(write_study(**keys))
        store = stack.enter_context(folder.running(materials, out and workdir / out))
        store_predictions(materials, store)
        listener, flow = stack.enter_context(server.listen("127.0.0.1", 0)), Flow(materials, store)
        url, web = server.address_of(listener), server.create_server(flow)
        thread = threading.Thread(target=web.run, args=([listener],))
        thread.start()
        stack.callback(thread.join)
        stack.callback(setattr, web, "should_exit", True)
        return SimpleNamespace(url=url, flow=flow, store=store, world=materials.world)

    monkeypatch.setattr(app, "PATIENCE_SECONDS", 60)  # So that a busy machine changes no page.
    with ExitStack() as stack:
        yield start
