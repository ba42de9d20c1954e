"""Routing an address to a view, and rendering its data. Every request opens the store anew."""

from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, RedirectResponse, Response
from starlette.routing import Mount, Route, Router
from starlette.types import Receive, Scope, Send

from second_brain import log
from second_brain.errors import UserError
from second_brain.health.doctor import explain
from second_brain.memory import Memory
from second_brain.project import project_name
from second_brain.settings import Settings
from second_brain.store import dreams
from second_brain.viewer import render, views

HERE = Path(__file__).parent
# Windows guesses types from its registry, where a script is often text/plain and so not run.
STATIC = {"icon.svg": "image/svg+xml", "style.css": "text/css", "viewer.js": "text/javascript"}
TEMPLATES = Environment(
    loader=FileSystemLoader(HERE / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.globals.update(render.GLOBALS)


def build(environ: Mapping[str, str], folder: Path, prefix: str, *, may_write: bool) -> Router:
    """Make the routes. Every page lies directly in `prefix`, so that links can be relative."""
    answer = partial(_answer, environ, folder, may_write)

    def endpoint(view: views.View) -> Callable[[Request], Awaitable[Response]]:
        async def respond(request: Request) -> Response:
            is_write = request.method == "POST"
            given = QueryParams(await request.body()) if is_write else request.query_params
            return await run_in_threadpool(answer, view, given, is_write)

        return respond

    routes = [
        *(Route(f"/{name}", endpoint(view)) for name, view in views.READS.items()),
        *(Route(f"/{n}", endpoint(view), methods=["POST"]) for n, view in views.WRITES.items()),
        *(Route(f"/static/{name}", partial(_static, name)) for name in STATIC),
    ]

    async def unknown(scope: Scope, receive: Receive, send: Send) -> None:
        # Redirect, because in a deeper folder the error page's relative links would be wrong.
        await RedirectResponse(f"{prefix}/not-found", 303)(scope, receive, send)

    return Router([Mount(prefix, Router(routes, default=unknown))])


def _answer(
    environ: Mapping[str, str],
    folder: Path,
    may_write: bool,
    view: views.View,
    given: QueryParams,
    is_write: bool,
) -> Response:
    settings = Settings(environ)
    frame: dict[str, Any] = {"may_write": may_write, "settings": settings, "given": given}
    frame |= {"project": "", "waiting": 0}
    try:
        with Memory(settings, folder) as memory:
            frame["project"] = project_name(memory.project)
            frame["waiting"] = len(dreams.ids(memory.db, "pending", memory.project))
            found = view(memory, given)
            return found if isinstance(found, Response) else _html(found[0], frame | found[1])
    except UserError as problem:
        message, status = str(problem), 409 if is_write else 404
    except Exception as error:  # noqa: BLE001 - a person gets a sentence, and the log the place.
        log.error(settings.home, "sb ui", error)
        message, status = explain(error, settings), 500
    return _html("problem", frame | {"message": message, "status": status}, status)


def _static(name: str, request: Request) -> Response:
    return FileResponse(HERE / "static" / name, media_type=STATIC[name])


def _html(template: str, data: dict[str, Any], status: int = 200) -> Response:
    text = TEMPLATES.get_template(f"{template}.html").render(data)
    return HTMLResponse(text.encode(errors="replace"), status)
