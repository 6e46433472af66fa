"""One download. urllib3 retries, and certificates are checked against the system's own store."""

import shutil
import ssl
import time
from pathlib import Path
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies, proxy_bypass, url2pathname

import truststore
import urllib3
from urllib3.exceptions import HTTPError, ProtocolError, ReadTimeoutError

from proactive_gym.utils.progress import progress_bar

TIMEOUT_SECONDS = 30.0  # of silence
DEADLINE_SECONDS = 1800.0  # for a whole file, so that a trickle ends too
MAX_BYTES = 256 * 2**20  # the largest pinned file has 13 MB
RETRIES = urllib3.Retry(
    total=None,
    connect=2,
    read=4,
    status=5,
    other=0,
    redirect=5,
    backoff_factor=0.5,
    status_forcelist=(408, 429, 500, 502, 503, 504),
    retry_after_max=120,
)


def download(name: str, address: str, target: Path) -> None:
    """Raises OSError."""
    parts = urlsplit(address)
    if parts.scheme == "file":
        shutil.copyfile(url2pathname(parts.path), target)
        return
    trust = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    proxy = None if proxy_bypass(parts.netloc) else getproxies().get(parts.scheme)
    if proxy:
        url = urllib3.util.parse_url(proxy if "://" in proxy else f"http://{proxy}")
        login = urllib3.make_headers(proxy_basic_auth=url.auth and unquote(url.auth))
        pool: urllib3.PoolManager = urllib3.ProxyManager(
            url.url, proxy_headers=login, ssl_context=trust
        )
    else:
        pool = urllib3.PoolManager(ssl_context=trust)
    retries, deadline = RETRIES, time.monotonic() + DEADLINE_SECONDS
    try:
        while True:
            response = pool.request(
                "GET", address, preload_content=False, retries=retries, timeout=TIMEOUT_SECONDS
            )
            try:
                return _save(name, response, target, deadline)
            except (ProtocolError, ReadTimeoutError) as error:  # It leaves a streamed body to us.
                retries = retries.increment("GET", address, error=error)
                retries.sleep()
            finally:
                response.close()
    except HTTPError as error:
        raise OSError(getattr(error, "reason", None) or error) from error
    finally:
        pool.clear()


def _save(name: str, response: urllib3.BaseHTTPResponse, target: Path, deadline: float) -> None:
    if response.status != 200:
        raise OSError(f"the server answered {response.status} {response.reason}")
    size = response.length_remaining
    with (
        target.open("wb") as file,
        progress_bar(desc=name, total=size, unit="B", unit_scale=True) as bar,
    ):
        while block := response.read1(2**16):
            file.write(block)
            bar.update(len(block))
            if file.tell() > MAX_BYTES:
                raise OSError(f"more than {MAX_BYTES:,} bytes arrived")
            if time.monotonic() > deadline:
                raise TimeoutError(f"timed out after {DEADLINE_SECONDS:g} s")
