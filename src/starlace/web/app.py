"""The application: routes, static files and errors, inside the guards."""

import mimetypes
from importlib import import_module
from pathlib import Path

from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import ASGIApp

from starlace import __version__
from starlace.errors import InputError
from starlace.web.api.common import Served
from starlace.web.guards import MAX_BODY, TOKEN_PATH, Guard, Keys

_VIEWS = "summary rows selection map labels standing anomalies entities links patterns duplicates"
_STATIC = Path(__file__).with_name("static")


class Problem(BaseModel):
    message: str


class Token(BaseModel):
    token: str


def create_app(served: Served, keys: Keys) -> ASGIApp:
    app = FastAPI(
        title="Starlace",
        version=__version__,
        description="What the page asks of one workspace. Ids, and whole numbers above 2^53, are strings.",
        docs_url=None,  # both viewers load scripts from elsewhere
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        dependencies=[Depends(HTTPBearer(auto_error=False))],  # describes what the guard enforces
        responses={"4XX": {"model": Problem}},
    )
    app.state.served = served
    for view in _VIEWS.split():
        app.include_router(import_module(f"starlace.web.api.{view}").router, prefix="/api")

    @app.post(TOKEN_PATH)
    def redeem_ticket() -> Token:
        """Exchange the ticket that the browser was started with for the token. This works once."""
        return Token(token=keys.token)

    @app.get("/", include_in_schema=False)
    def page() -> FileResponse:
        return FileResponse(_STATIC / "index.html")

    mimetypes.add_type("text/javascript", ".js")  # Windows may call it plain text, which no browser runs
    app.mount("/static", StaticFiles(directory=_STATIC))
    for kind in (InputError, OSError, HTTPException, RequestValidationError, Exception):
        app.add_exception_handler(kind, _problem)
    return Guard(RequestBodyLimitMiddleware(app, MAX_BODY), keys)


async def _problem(request: Request, error: Exception) -> JSONResponse:
    match error:
        case InputError():
            status, message = 400, str(error)
        case HTTPException():
            status, message = error.status_code, error.detail
        case RequestValidationError():
            first = error.errors()[0]
            status, message = 422, f"{'.'.join(str(part) for part in first['loc'])}: {first['msg']}."
        case OSError():
            status, message = 500, f"The workspace could not be read or written: {error.strerror or error}."
        case _:
            status, message = 500, "Starlace failed. The terminal that runs it has the details."
    return JSONResponse({"message": message.encode(errors="replace").decode()}, status)
