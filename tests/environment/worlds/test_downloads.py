import hashlib
import json
import ssl
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import gymnasium as gym
import pytest
import trustme

from proactive_gym import DataError
from proactive_gym.utils import transfers
from proactive_gym.utils.downloads import Upstream, fetch
from proactive_gym.worlds import kdconv_world
from proactive_gym.worlds.sources import kdconv

UPSTREAM = Upstream("corpus", "owner/repository", "c0ffee", "data")
BODY = json.dumps({f"t{i}": [[f"t{i}", "next", f"t{i + 1}"]] for i in range(12)}).encode()
BLOB_ID = hashlib.sha1(b"blob %d\0" % len(BODY) + BODY).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        fault = self.server.passing.pop(0) if self.server.passing else self.server.fault
        self.server.requests.append(self.path)
        if fault == "missing":
            return self.send_error(404)
        self.send_response(fault if isinstance(fault, int) else 200)
        self.send_header("Retry-After", "7")
        self.send_header("Content-Length", str(len(BODY)))
        self.end_headers()
        self.wfile.write({"": BODY, "corrupt": BODY[::-1]}.get(fault, BODY[:20]))
        if fault == "stall":
            self.server.finished.wait(10)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def mirror(fresh_cache, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.fault, server.requests, server.finished = "", [], threading.Event()
        server.passing, server.waits = [], []
        monkeypatch.setattr("urllib3.util.retry.time", SimpleNamespace(sleep=server.waits.append))
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("PROACTIVE_GYM_MIRROR", f"http://127.0.0.1:{server.server_port}/base/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("PROACTIVE_GYM_DATA")
        yield server
        server.finished.set()
        server.shutdown()


def get():
    return fetch(UPSTREAM, "a/file.json", BLOB_ID)


def kept(cache):
    return [path for path in cache.rglob("*") if path.is_file() and path.suffix != ".lock"]


def test_downloads_once_with_a_progress_bar(mirror, capsys):
    with ThreadPoolExecutor(4) as pool:
        paths = [pool.submit(get) for _ in range(4)]
    assert {path.result().read_bytes() for path in paths} == {BODY}
    assert mirror.requests == ["/base/corpus/a/file.json"]
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("missing", "404"),
        ("corrupt", "blob id"),
        ("cut", "20 bytes read"),
        ("stall", "timed out"),
        (503, "503"),
    ],
)
def test_a_failed_download_leaves_nothing(mirror, fresh_cache, monkeypatch, fault, cause):
    mirror.fault = fault
    with monkeypatch.context() as patch, pytest.raises(DataError, match=cause) as raised:
        patch.setattr(transfers, "TIMEOUT_SECONDS", 0.1 if fault == "stall" else 30)
        get()
    for part in ("a/file.json", "127.0.0.1", "_DATA", "_MIRROR", "ProactiveSynthetic-v0"):
        assert part in str(raised.value)
    assert kept(fresh_cache) == []
    mirror.fault = ""
    assert get().read_bytes() == BODY


@pytest.mark.parametrize(
    ("limit", "cause"), [("MAX_BYTES", "bytes"), ("DEADLINE_SECONDS", "timed")]
)
def test_an_endless_download_is_cut_off(mirror, fresh_cache, monkeypatch, limit, cause):
    monkeypatch.setattr(transfers, limit, -1)
    with pytest.raises(DataError, match=cause):
        get()
    assert kept(fresh_cache) == []


def test_an_interrupted_download_leaves_nothing(mirror, fresh_cache, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr("tqdm.tqdm.update", interrupt)
    with pytest.raises(KeyboardInterrupt):
        get()
    assert kept(fresh_cache) == []


def test_a_damaged_download_is_replaced(mirror):
    get().write_bytes(BODY[:-1] + b" ")
    assert get().read_bytes() == BODY


def test_nothing_is_downloaded_with_a_data_folder(mirror, save, tmp_path, monkeypatch):
    monkeypatch.setenv("PROACTIVE_GYM_DATA", str(tmp_path))
    with pytest.raises(DataError, match=r"owner/repository/c0ffee/data/a/file\.json"):
        get()
    local = save("corpus/a/file.json", BODY)
    assert get() == local
    local.write_text("{}")
    with pytest.warns(UserWarning, match="differs from"):
        assert get() == local
    assert mirror.requests == []


def test_kdconv_downloads_on_first_use_only(mirror, builds, fresh_cache, monkeypatch):
    monkeypatch.setitem(kdconv.BLOB_IDS, "film/kb_film.json", BLOB_ID)
    world = kdconv_world()
    assert (world.label, world.n_topics) == ("kdconv-film", 12)
    (fresh_cache / "downloads/kdconv/film/kb_film.json").unlink()
    assert kdconv_world() is world
    assert mirror.requests == ["/base/kdconv/film/kb_film.json"]


def test_a_failed_download_of_film_says_what_to_do_and_that_works(
    mirror, builds, fresh_cache, monkeypatch
):
    mirror.fault, folder = "missing", fresh_cache / "downloads" / "kdconv" / "film"
    monkeypatch.setitem(kdconv.BLOB_IDS, "film/kb_film.json", BLOB_ID)
    with pytest.raises(DataError) as raised:
        gym.make("ProactiveKdConv-v0")
    address = kdconv.UPSTREAM.address("film/kb_film.json")
    assert f"Save {address} as kb_film.json in the folder {folder}," in str(raised.value)
    assert 'domain="travel"' in str(raised.value)

    (folder / "kb_film.json").write_text("<!DOCTYPE html>")
    with pytest.raises(DataError, match="not the published file"):
        kdconv_world()
    (folder / "kb_film.json").write_bytes(BODY)
    assert kdconv_world().label == "kdconv-film"


@pytest.mark.parametrize(("faults", "waits"), [([429], [7]), ([503], [7]), (["cut"] * 3, [1, 2])])
def test_a_passing_fault_is_waited_out(mirror, faults, waits):
    mirror.passing = list(faults)
    assert get().read_bytes() == BODY
    assert (len(mirror.requests), mirror.waits) == (len(faults) + 1, waits)


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the store isn't a file")
def test_certificates_are_checked_against_the_systems_store(mirror, monkeypatch, tmp_path):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    mirror.socket = context.wrap_socket(mirror.socket, server_side=True)
    monkeypatch.setenv("PROACTIVE_GYM_MIRROR", f"https://127.0.0.1:{mirror.server_port}")
    with pytest.raises(DataError, match="CERTIFICATE_VERIFY_FAILED"):
        get()
    authority.cert_pem.write_to_path(tmp_path / "store.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "store.pem"))
    assert get().read_bytes() == BODY


def test_a_mirror_may_be_a_folder(fresh_cache, save, tmp_path, monkeypatch):
    save("corpus/a/file.json", BODY)
    monkeypatch.delenv("PROACTIVE_GYM_DATA")
    monkeypatch.setenv("PROACTIVE_GYM_MIRROR", tmp_path.as_uri())
    assert get().read_bytes() == BODY
