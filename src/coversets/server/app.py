"""The server: its page, its errors, and its life."""

import logging
import secrets
import socket
import tempfile
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request, Security
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.security import HTTPBearer

import coversets
from coversets.api.browsing import Browser
from coversets.core.errors import BusyError, CoversetsError, InputError, NotFoundError
from coversets.report.page import page_of
from coversets.runtime import blas
from coversets.server.guard import Guard
from coversets.server.routes import routes
from coversets.server.sets_file import SetsFile

_STATUSES = {NotFoundError: 404, InputError: 400, BusyError: 503, CoversetsError: 500}
_SECONDS_TO_FINISH = 5


def serve(folder: Path, port: int, announce: Callable[[str], None]) -> None:
    """Serve a library until an interrupt. `announce` gets the page's address, with its token."""
    with Browser(folder) as library, blas.limited(1):
        library.overview()
        try:
            listener = socket.create_server(("127.0.0.1", port))
        except OSError as error:
            raise InputError(
                f"cannot listen on port {port} ({error.strerror}): choose another, or 0 for any"
            ) from error
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        token, port = secrets.token_urlsafe(24), listener.getsockname()[1]
        config = uvicorn.Config(
            Guard(application(library), token, port), log_level=logging.ERROR, access_log=False, ws="none",
            proxy_headers=False, timeout_keep_alive=60, timeout_graceful_shutdown=_SECONDS_TO_FINISH,
        )  # fmt: skip
        announce(f"http://127.0.0.1:{port}/?token={token}")
        uvicorn.Server(config).run([listener])


def application(library: Browser) -> FastAPI:
    scratch, sets_file = tempfile.TemporaryDirectory(prefix="coversets-"), SetsFile(library.write_sets)

    @asynccontextmanager
    async def life(app: FastAPI) -> AsyncIterator[None]:
        with scratch:
            if library.amended_run() is not None:  # An earlier server may have been killed.
                sets_file.update(0)
            yield
            if library.amended_run() is not None:
                sets_file.update(_SECONDS_TO_FINISH)

    # FastAPI's own pages for the API load scripts from another host.
    app = FastAPI(title="coversets", version=coversets.__version__, docs_url=None, redoc_url=None, lifespan=life)
    bearer = Security(HTTPBearer(auto_error=False))  # For the description. `Guard` does the checking.
    app.include_router(routes(library, Path(scratch.name), sets_file.update), dependencies=[bearer])

    @app.get("/", include_in_schema=False)
    async def page() -> HTMLResponse:
        return HTMLResponse(page_of(None))

    @app.exception_handler(CoversetsError)
    async def refusal(request: Request, error: CoversetsError) -> JSONResponse:
        status = next(status for kind, status in _STATUSES.items() if isinstance(error, kind))
        return JSONResponse({"detail": str(error).encode(errors="replace").decode()}, status)

    return app
