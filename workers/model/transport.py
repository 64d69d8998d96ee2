"""The openai client, over aiohttp, for one server.

The client's own HTTP layer costs several times what the call itself does. This keeps its authentication, headers and
typed errors, and keeps proxies and certificates from the environment.
"""

import urllib.request
from typing import Any
from urllib.parse import urlsplit, urlunsplit

import aiohttp
import httpx2
import openai
import yarl
from openai._models import FinalRequestOptions


class Transport:
    def __init__(self, base_url: str, key: str | None) -> None:
        # Servers with no authentication ignore the key, but the client insists on one.
        self._client = _Client(base_url=base_url, api_key=key or "none", max_retries=0, http_client=_Http(base_url))
        parts = urlsplit(base_url)
        root = parts.path.rstrip("/").removesuffix("/chat/completions")
        self._chat, self._models = (
            FinalRequestOptions.construct(method=method, url=urlunsplit(parts._replace(path=f"{root}/{path}")))
            for method, path in (("post", "chat/completions"), ("get", "models"))
        )

    async def chat(self, body: bytes) -> bytes:
        options = self._chat.model_copy(update={"content": body})
        return (await self._client.request(httpx2.Response, options)).content

    async def models(self) -> bytes:
        return (await self._client.request(httpx2.Response, self._models)).content

    async def close(self) -> None:
        await self._client.close()


class _Client(openai.AsyncOpenAI):
    _chat_request: httpx2.Request | None = None

    def _build_request(self, options: FinalRequestOptions, *, retries_taken: int = 0) -> httpx2.Request:
        """Every chat call has the same URL and headers, so they are worked out once."""
        if options.content is None:
            return super()._build_request(options, retries_taken=retries_taken)
        if self._chat_request is None:
            self._chat_request = super()._build_request(options)
        request = object.__new__(httpx2.Request)
        request.__dict__ = self._chat_request.__dict__ | {"extensions": {"body": options.content}}
        return request


class _WholeResponse(httpx2.Response):
    """Already read and decompressed, so it does not go through httpx's decoders again."""

    def __init__(self, status: int, headers: dict[str, str], content: bytes, request: httpx2.Request) -> None:
        super().__init__(status, headers=headers, stream=httpx2.ByteStream(content), request=request)
        self._content, self.is_closed, self.is_stream_consumed = content, True, True


class _Http(httpx2.AsyncClient):
    """Sends with aiohttp. The caller sets the deadline and bounds the connections. Redirects are not followed."""

    def __init__(self, base_url: str) -> None:
        super().__init__(trust_env=False, transport=httpx2.AsyncBaseTransport())
        parts, proxies = urlsplit(base_url), urllib.request.getproxies()
        direct = parts.hostname in ("localhost", "127.0.0.1", "::1") or urllib.request.proxy_bypass(parts.netloc)
        self._proxy = None if direct else proxies.get(parts.scheme) or proxies.get("all")
        self._targets: dict[str, tuple[yarl.URL, dict[str, str]]] = {}
        trust = httpx2.create_ssl_context() if parts.scheme == "https" else True
        # Shorter than uvicorn's five seconds, so that a connection is not reused just as vLLM closes it.
        connector = aiohttp.TCPConnector(limit=0, ssl=trust, keepalive_timeout=4)
        self._session = aiohttp.ClientSession(
            connector=connector, cookie_jar=aiohttp.DummyCookieJar(), timeout=aiohttp.ClientTimeout()
        )

    async def send(self, request: httpx2.Request, **_: Any) -> httpx2.Response:
        if request.method not in self._targets:
            kept = {name: value for name, value in request.headers.items() if name not in _SET_BY_AIOHTTP}
            self._targets[request.method] = yarl.URL(str(request.url), encoded=True), kept
        url, headers = self._targets[request.method]
        body = request.extensions.get("body")
        try:
            async with self._session.request(
                request.method, url, data=body, headers=headers, proxy=self._proxy, allow_redirects=False
            ) as response:
                content = await response.read()
        except aiohttp.ClientConnectorError as error:
            raise httpx2.ConnectError(f"cannot connect to {error.host}:{error.port}: {error.strerror}") from None
        except aiohttp.ClientError as error:
            raise httpx2.ReadError(type(error).__name__) from None
        retry = {name: response.headers[name] for name in _READ_BY_US if name in response.headers}
        return _WholeResponse(response.status, retry, content, request)

    async def aclose(self) -> None:
        await self._session.close()


_SET_BY_AIOHTTP = ("host", "content-length", "connection", "accept-encoding")
_READ_BY_US = ("retry-after", "retry-after-ms")
