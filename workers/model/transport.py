"""The openai client, over aiohttp, for one server.

The client's own HTTP layer costs several times what the call itself does. This keeps its authentication, headers and
typed errors, and keeps proxies and certificates from the environment.
"""

import asyncio
import urllib.request
from collections.abc import Coroutine
from typing import Any
from urllib.parse import urlsplit, urlunsplit

import aiohttp
import httpx2
import openai
import yarl
from openai._models import FinalRequestOptions

from workers.model.faults import Fault, Kind, from_response

CHAT, DECISIONS, _MODELS = "chat/completions", "decisions", "models"
_NO_KEY = "none"
"""Servers with no authentication ignore the key, but the client insists on one."""


class Transport:
    def __init__(self, base_url: str, key: str | None) -> None:
        self.key, self._http = key, _Http(base_url)
        self._client = _Client(base_url=base_url, api_key=key or _NO_KEY, max_retries=0, http_client=self._http)
        self._client.built = {}
        parts = urlsplit(base_url)
        root = parts.path.rstrip("/").removesuffix(f"/{CHAT}").removesuffix(f"/{DECISIONS}")
        self._routes = {
            path: FinalRequestOptions.construct(method=method, url=urlunsplit(parts._replace(path=f"{root}/{path}")))
            for method, path in (("post", CHAT), ("post", DECISIONS), ("get", _MODELS))
        }

    def use_key(self, key: str | None) -> None:
        if key != self.key:
            self.key, self._client.api_key = key, key or _NO_KEY
            self._client.built.clear()
            self._http.targets.clear()

    async def send(self, body: bytes | None, seconds: float, route: str = CHAT) -> bytes:
        """The reply to a request, or with no body the list of models. Any failure is a Fault."""
        options = self._routes[route].model_copy(update={"content": body}) if body else self._routes[_MODELS]
        key = self.key
        try:
            async with asyncio.timeout(seconds):
                return (await self._client.request(httpx2.Response, options)).content
        except TimeoutError:
            raise Fault(Kind.TIMEOUT, f"no whole reply within {seconds:g} s") from None
        except openai.APIStatusError as error:
            raise from_response(error.status_code, error.response.content, error.response.headers, key) from None
        except openai.APIConnectionError as error:
            unreachable = isinstance(error.__cause__, httpx2.ConnectError)
            raise Fault(Kind.OUTAGE if unreachable else Kind.SERVER_ERROR, str(error.__cause__)) from None

    async def close(self) -> None:
        await self._client.close()


class _Client(openai.AsyncOpenAI):
    built: dict[str, httpx2.Request]

    # These hooks serve workload identities, key providers, streaming and retries, none of which is in use.
    def _idempotency_key(self) -> str:
        return ""

    async def _prepare_options(self, options: FinalRequestOptions) -> FinalRequestOptions:
        return options

    async def _prepare_request(self, request: httpx2.Request) -> None:
        pass

    def _should_stream_response_body(self, request: httpx2.Request) -> bool:
        return False

    def _send_request(self, request: httpx2.Request, **_: Any) -> Coroutine[Any, Any, httpx2.Response]:
        return self._client.send(request)

    @property
    def user_agent(self) -> str:
        """The client names itself by its class, which would be this subclass."""
        return super().user_agent.replace(type(self).__name__, "AsyncOpenAI")

    @property
    def custom_auth(self) -> None:
        return None

    def _build_request(self, options: FinalRequestOptions, *, retries_taken: int = 0) -> httpx2.Request:
        """Every call to one URL has the same headers, so they are worked out once."""
        if options.url not in self.built:
            self.built[options.url] = super()._build_request(options)
        extensions = {"url": options.url, "body": options.content}
        request = object.__new__(httpx2.Request)
        request.__dict__ = self.built[options.url].__dict__ | {"extensions": extensions}
        return request


class _Success(httpx2.Response):
    """Already read and decompressed, so httpx need not decode it, nor copy its headers."""

    status_code, is_closed = 200, True

    def __init__(self, headers: Any, content: bytes, request: httpx2.Request) -> None:
        self.headers, self._content, self._request = headers, content, request


class _Http(httpx2.AsyncClient):
    """Sends with aiohttp. The caller sets the deadline and bounds the connections. Redirects are not followed."""

    def __init__(self, base_url: str) -> None:
        super().__init__(trust_env=False, transport=httpx2.AsyncBaseTransport())
        parts, proxies = urlsplit(base_url), urllib.request.getproxies()
        direct = parts.hostname in ("localhost", "127.0.0.1", "::1") or urllib.request.proxy_bypass(parts.netloc)
        self._proxy = None if direct else proxies.get(parts.scheme) or proxies.get("all")
        self.targets: dict[str, yarl.URL] = {}
        trust = httpx2.create_ssl_context() if parts.scheme == "https" else True
        # Shorter than uvicorn's five seconds, so that a connection is not reused just as vLLM closes it.
        connector = aiohttp.TCPConnector(limit=0, ssl=trust, keepalive_timeout=4)
        self._session = aiohttp.ClientSession(
            connector=connector, cookie_jar=aiohttp.DummyCookieJar(), timeout=aiohttp.ClientTimeout()
        )

    async def send(self, request: httpx2.Request, **_: Any) -> httpx2.Response:
        target, body = request.extensions["url"], request.extensions["body"]
        if target not in self.targets:
            self.targets[target] = yarl.URL(str(request.url), encoded=True)
            self._session.headers.update({name: value for name, value in request.headers.items() if _is_sent(name)})
        url = self.targets[target]
        try:
            async with self._session.request(
                request.method, url, data=body, proxy=self._proxy, allow_redirects=False
            ) as response:
                content = await response.read()
        except aiohttp.ClientConnectorError as error:
            raise httpx2.ConnectError(f"cannot connect to {error.host}:{error.port}: {error.strerror}") from None
        except aiohttp.ClientError as error:
            raise httpx2.ReadError(type(error).__name__) from None
        if response.status == 200:
            return _Success(response.headers, content, request)
        waits = {name: response.headers[name] for name in ("retry-after", "retry-after-ms") if name in response.headers}
        return httpx2.Response(response.status, headers=waits, content=content, request=request)

    async def aclose(self) -> None:
        await self._session.close()


def _is_sent(header: str) -> bool:
    """aiohttp sets some for itself, and the x-stainless ones only describe this machine to the server."""
    return header not in ("host", "content-length", "connection", "accept-encoding") and "x-stainless" not in header
