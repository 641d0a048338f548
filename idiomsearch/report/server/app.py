"""The live dashboard, as a plain ASGI application."""

import hashlib
import secrets
import threading
from collections.abc import Sequence
from urllib.parse import urlencode

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import (
    HTMLResponse,
    JSONResponse,
    PlainTextResponse,
    RedirectResponse,
    Response,
)
from starlette.types import Receive, Scope, Send

from idiomsearch.errors import IdiomSearchError, InputError
from idiomsearch.report.blocks import Note
from idiomsearch.report.render.html import render_blocks, render_shell
from idiomsearch.report.results import Options
from idiomsearch.report.server.access import turn_away
from idiomsearch.report.server.closing import OpenPages, reopening
from idiomsearch.report.site import Site
from idiomsearch.report.views import TABS

_HEADERS = {
    "Cache-Control": "private, no-cache",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "no-referrer",
}


class DashboardApp:
    """`/` is the page, `/view` one view's HTML, `/data` its sentences and `/file` a download.

    A search's page also asks for `/end`, which is empty until `close` and then has the last views.
    After those it asks for `/still`, to notice a new server.
    Without a token, it answers only requests addressed to this machine. It never writes.
    """

    def __init__(
        self,
        experiments: Sequence[str],
        token: str | None = None,
        ray_dashboard: str | None = None,
        options: Options | None = None,
    ) -> None:
        self._site, self._token = Site(experiments, options), token
        self._headers = _HEADERS | {"X-Server": secrets.token_hex(8)}
        self._page = render_shell(
            self._site.watchers,
            TABS,
            ray_dashboard=ray_dashboard,
            reopening=reopening([*experiments, *self._site.options.files]),
            server=self._headers["X-Server"],
            for_a_search=bool(self._site.options.search_flags),
        )
        self._lock = threading.Lock()
        self._open_pages = OpenPages()

    async def close(self) -> None:
        """Wait until the open pages have the last views."""
        await self._open_pages.close()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            response = await self.respond(Request(scope, receive))
            await response(scope, receive, send)

    async def respond(self, request: Request) -> Response:
        response = turn_away(request, self._token)
        root = request.scope.get("root_path", "").rstrip("/")
        path, query = request.scope["path"].removeprefix(root), dict(request.query_params)
        if response is None and not path:
            response = RedirectResponse(f"{root}/")
        elif response is None and path == "/end":
            response = await self._end(query.pop("page", ""), query.pop("rival", ""), query)
        elif response is None:
            response = await run_in_threadpool(self._answer, request, path, query)
        response.headers.update(self._headers)
        return response

    async def _end(self, page: str, rival: str, route: dict[str, str]) -> Response:
        def last_views() -> Response:
            with self._lock:
                return JSONResponse(self._site.last_views(route, rival))

        if not self._open_pages.closing:
            self._open_pages.hear(page)
            return Response(status_code=204)
        with self._open_pages.answering(page):
            return await run_in_threadpool(last_views)

    def _answer(self, request: Request, path: str, query: dict[str, str]) -> Response:
        if path == "/":
            return HTMLResponse(self._page)
        if path == "/still":
            return Response(status_code=204)
        if path not in ("/view", "/data", "/file"):
            return PlainTextResponse("There is no such page.", 404)
        try:
            with self._lock:  # one at a time: the caches aren't shared safely, and CPU is spared
                if path == "/file":
                    return Response(self._site.file(query), media_type="application/octet-stream")
                body = self._site.view(query) if path == "/view" else self._site.data(query)
                work = self._site.work(query)
        except IdiomSearchError as error:
            status = 404 if isinstance(error, InputError) else 500
            return HTMLResponse(render_blocks([Note(str(error), "problem")], {}), status)
        content = body.encode()
        tag = {"ETag": f'"{hashlib.sha256(content).hexdigest()[:20]}"', "X-Search": urlencode(work)}
        if request.headers.get("if-none-match") == tag["ETag"]:
            return Response(status_code=304, headers=tag)
        kind = "text/html" if path == "/view" else "application/json"
        return Response(content, headers=tag, media_type=kind)
