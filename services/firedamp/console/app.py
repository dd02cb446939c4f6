"""The web application: its routes, the guard in front of them, and its errors."""

from collections.abc import Awaitable, Callable
from http import HTTPStatus
from importlib.metadata import version
from typing import Any
from urllib.parse import urlencode

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.gzip import GZipMiddleware
from fastapi.responses import JSONResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from firedamp import ADVISORY
from firedamp.console import (
    accounts,
    api,
    incidents,
    journal,
    past,
    period_report,
    plans,
    register,
    views,
)
from firedamp.console.access import COOKIE
from firedamp.console.backend import Backend, Operator
from firedamp.console.mistakes import in_words
from firedamp.console.rendering import render
from firedamp.domain.errors import FiredampError

MAX_BODY_BYTES = 16_384
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def create_app(backend: Backend) -> FastAPI:
    app = FastAPI(
        title="Firedamp console",
        description=ADVISORY,
        version=version("firedamp"),
        openapi_url=None,  # Served below, behind the login, with no viewer from the internet.
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.backend = backend
    for router in (
        accounts.public,
        accounts.api,
        accounts.pages,
        api.router,
        incidents.api,
        plans.api,
        views.router,
        incidents.pages,
        period_report.pages,
        journal.api,
        journal.pages,
        past.pages,
        plans.pages,
        register.pages,
    ):
        app.include_router(router)
    app.mount("/static", StaticFiles(packages=[(__package__, "static")]))
    app.add_middleware(GZipMiddleware, compresslevel=1)
    app.middleware("http")(_guard)
    for expected in (HTTPException, RequestValidationError, FiredampError):
        app.add_exception_handler(expected, _explain)

    @app.get("/api/openapi.json", include_in_schema=False)
    async def description(_: Operator) -> dict[str, Any]:
        schemes = {
            "token": {"type": "http", "scheme": "bearer"},
            "basic": {"type": "http", "scheme": "basic"},
            "session": {"type": "apiKey", "in": "cookie", "name": COOKIE},
        }
        schema = app.openapi()
        return schema | {
            "components": schema["components"] | {"securitySchemes": schemes},
            "security": [{name: []} for name in schemes],
        }

    return app


async def _guard(request: Request, proceed: Callable[[Request], Awaitable[Response]]) -> Response:
    if refusal := request.app.state.backend.gate.refusal(request):
        response = _failure(request, HTTPStatus.FORBIDDEN, refusal)
    elif _body_may_be_too_large(request):
        sentence = f"A request must give its length, of at most {MAX_BODY_BYTES} bytes."
        response = _failure(request, HTTPStatus.REQUEST_ENTITY_TOO_LARGE, sentence)
    else:
        response = await proceed(request)
    if request.url.path.startswith("/static/"):
        response.headers["Cache-Control"] = "no-cache"
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
    return response


def _body_may_be_too_large(request: Request) -> bool:
    length = int(request.headers.get("content-length", 0))
    return length > MAX_BODY_BYTES or "transfer-encoding" in request.headers


async def _explain(request: Request, error: Exception) -> Response:
    """One sentence for each expected failure. None repeats the request, and so its password."""
    if isinstance(error, HTTPException):
        return _failure(request, error.status_code, error.detail)
    if isinstance(error, RequestValidationError):
        return _failure(request, HTTPStatus.UNPROCESSABLE_ENTITY, in_words(error.errors()[0]))
    return _failure(request, HTTPStatus.SERVICE_UNAVAILABLE, str(error))


def _failure(request: Request, status: int, sentence: str) -> Response:
    path = request.url.path
    if path.startswith("/api/"):
        return JSONResponse({"detail": sentence}, status)
    if path.startswith("/fragments/"):
        return render(request, "fragments/unavailable.html", status, sentence=sentence)
    if status == HTTPStatus.UNAUTHORIZED:
        back = f"{path}?{request.url.query}".removesuffix("?")
        return RedirectResponse(f"/login?{urlencode({'next': back})}", HTTPStatus.SEE_OTHER)
    title = HTTPStatus(status).phrase
    return render(request, "error.html", status, title=title, sentence=sentence)
