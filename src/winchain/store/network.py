"""HTTP with the system's certificates, the user's proxies, retries and the mirror."""

import math
import os
import ssl
import time
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

import requests
import truststore
from requests.adapters import HTTPAdapter
from urllib3 import Retry
from urllib3.exceptions import MaxRetryError

from winchain.errors import NotFound, Unreachable, first_to_answer, forbidden
from winchain.terminal import warn, without_secrets

ATTEMPTS = 3
TIMEOUT = (15, 60)
QUICK_TIMEOUT = 3
LONGEST_WAIT = 90
CHECK_NETWORK = "Check the network and HTTPS_PROXY, or point WINCHAIN_MIRROR at a mirror."
_silent: dict[str, str] = {}  # the hosts that gave no answer, and why


class SystemTrust(HTTPAdapter):
    def __init__(self) -> None:
        super().__init__()
        self._context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        self._context.post_handshake_auth = True  # how Windows asks for a client's certificate (diyan/pywinrm#376)

    def build_connection_pool_key_attributes(self, request: Any, verify: Any, cert: Any = None) -> Any:
        host, pool = super().build_connection_pool_key_attributes(request, verify, cert)
        return host, {**pool, "ssl_context": self._context}


def _asked_wait(status: int, headers: Mapping[str, str]) -> float | None:
    """Return the seconds that a server asks to wait, or None.

    https://docs.github.com/rest/using-the-rest-api/rate-limits-for-the-rest-api
    """
    if status not in (403, 429, 503):
        return None
    after, reset = headers.get("Retry-After", ""), headers.get("X-RateLimit-Reset", "")
    if after.isdecimal():
        return int(after)
    if headers.get("X-RateLimit-Remaining") == "0" and reset.isdecimal():
        return max(0, int(reset) - time.time())
    return 60 if status == 429 else None


class _WithRateLimits(Retry):
    """Waits as long as a server asks, within reason. A plain 403 is final."""

    def increment(self, *arguments: Any, **facts: Any) -> Any:
        response = facts.get("response")
        if response:
            asked = _asked_wait(response.status, response.headers)
            if (asked is None and response.status == 403) or (asked or 0) > LONGEST_WAIT:
                raise MaxRetryError(facts["_pool"], "")  # urllib3 then returns the response
        return super().increment(*arguments, **facts)

    def get_retry_after(self, response: Any) -> float | None:
        asked = _asked_wait(response.status, response.headers)
        if asked is not None:
            warn(f"A server asks to wait {asked:.0f} s")
        return asked


@cache
def _session(quick: bool) -> requests.Session:
    """Return the session with its retries. An untrusted certificate counts as `other`, and is not tried again."""
    retry = _WithRateLimits(
        total=0 if quick else ATTEMPTS - 1,
        other=0,
        status_forcelist={403, 429, *range(500, 600)},
        backoff_factor=0.5,
        raise_on_status=False,
    )
    session = requests.Session()
    for scheme, adapter in (("https://", SystemTrust()), ("http://", HTTPAdapter())):
        adapter.max_retries = retry
        session.mount(scheme, adapter)
    session.headers["User-Agent"] = "winchain"
    return session


def mirror() -> str | None:
    """Return WINCHAIN_MIRROR as an address, even if the user gave a folder."""
    given = os.environ.get("WINCHAIN_MIRROR", "").strip()
    if not given:
        return None
    return (given if "://" in given else Path(given).absolute().as_uri()).rstrip("/")


def local_path(url: str) -> Path | None:
    parts = urlsplit(url)
    if parts.scheme != "file":
        return None
    return Path(url2pathname(f"//{parts.netloc}{parts.path}" if parts.netloc else parts.path))


def mirror_path(url: str) -> str:
    parts = urlsplit(url)
    return parts.netloc.replace(":", "_") + parts.path


def addresses(url: str, offline: bool) -> Iterator[str]:
    """Yield the places at which to look for a vendor's address, in order."""
    if local_path(url):
        yield url
        return
    base = mirror()
    if base:
        if url.startswith(base + "/"):  # a next page that the mirror itself named
            yield url
            return
        query = urlsplit(url).query
        yield f"{base}/{mirror_path(url)}" + (f"?{query}" if query else "")
    if not offline:
        yield url


def reason(error: Exception) -> str:
    """Return the innermost cause of an error, without urllib3's wrapping."""
    if isinstance(error, requests.exceptions.SSLError):
        return "its certificate is not trusted (add the authority to the system's certificates)"
    inner: BaseException = error
    while deeper := inner.__cause__ or inner.__context__:
        inner = deeper
    through = " through the proxy" if isinstance(error, requests.exceptions.ProxyError) else ""
    return without_secrets(getattr(inner, "strerror", None) or str(inner)) + through


def request(address: str, headers: Mapping[str, str] | None = None, quick: bool = False) -> requests.Response:
    """Return the streaming response to a GET, if that is a success or a 416 to a range.

    With `quick` it tries once, waits a few seconds, and does not go back to a host that gave no answer.
    """
    shown, host = without_secrets(address), urlsplit(address).netloc
    if quick and host in _silent:
        raise Unreachable(f"{shown}: {_silent[host]}.", CHECK_NETWORK)
    try:
        response = _session(quick).get(
            address, headers=headers, stream=True, timeout=QUICK_TIMEOUT if quick else TIMEOUT
        )
    except requests.RequestException as error:
        _silent[host] = reason(error)
        raise Unreachable(f"{shown}: {reason(error)}.", CHECK_NETWORK) from None
    if response.ok or response.status_code == 416:
        return response
    response.close()
    asked = _asked_wait(response.status_code, response.headers)
    if asked is not None and (quick or asked > LONGEST_WAIT):
        raise Unreachable(
            f"{shown}: the rate limit is used up for {math.ceil(asked / 60)} more minutes.",
            "Try again then. For GitHub, setting GITHUB_TOKEN raises the limit.",
        )
    kind = NotFound if response.status_code in (404, 410) else Unreachable
    raise kind(f"{shown}: HTTP {response.status_code} {response.reason}.", CHECK_NETWORK)


def page(url: str, offline: bool, headers: Mapping[str, str] | None = None, quick: bool = False) -> requests.Response:
    """Return a vendor's small document, from the mirror or else from the vendor."""

    def ask(address: str) -> requests.Response:
        sent = dict(headers or {})
        if urlsplit(address).hostname == "api.github.com" and (token := os.environ.get("GITHUB_TOKEN")):
            sent["Authorization"] = f"Bearer {token}"
        try:
            path = local_path(address)
            response = _local_page(path) if path else request(address, sent, quick)
            response.content  # noqa: B018 - reads the body while its errors can be explained
        except requests.RequestException as error:
            raise Unreachable(f"{without_secrets(address)}: {reason(error)}.", CHECK_NETWORK) from None
        return response

    return first_to_answer(addresses(url, offline), ask, forbidden(url))


def _local_page(path: Path) -> requests.Response:
    if not path.is_file():
        raise NotFound(f"{path} is not in the mirror.", "Add it, or leave out --offline.")
    response = requests.Response()
    response.raw = path.open("rb")
    with response.raw:
        response.content  # noqa: B018
    return response
