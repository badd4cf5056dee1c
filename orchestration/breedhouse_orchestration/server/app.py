"""Every route, behind the guard. The workbench's scripts under `reports/static/editing/` call them."""

from collections.abc import AsyncIterator, Callable
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote

from pydantic import AfterValidator, BaseModel, Field, JsonValue, ValidationError
from pydantic_core import to_json
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.routing import BaseRoute, Route

from breedhouse.cache import cache_folder
from breedhouse.errors import BreedhouseError
from breedhouse.reports.html import as_served, whole_report
from breedhouse.setup.editing import Edit
from breedhouse_orchestration.actions.setup import questions_of
from breedhouse_orchestration.dagster.terminal_log import TERMINAL
from breedhouse_orchestration.server import uploads
from breedhouse_orchestration.server.dagster_service import PREFIX, Dagster
from breedhouse_orchestration.server.guard import Guard
from breedhouse_orchestration.server.history import ConflictError, History
from breedhouse_orchestration.server.runs import Runs
from breedhouse_orchestration.server.secrets import Secrets
from breedhouse_orchestration.server.settings_editor import SettingsEditor
from breedhouse_orchestration.server.uploads import Place, TooLargeError, Uploads
from breedhouse_resources.engine.digests import digest_of
from breedhouse_resources.inventory import appearance, is_unseen, signature
from breedhouse_resources.site import KINDS, Site

MAX_JSON_BYTES = 2 << 20
FROZEN_FOLDERS = ("releases", "designs")
Keys = Annotated[tuple[str, ...], Field(min_length=2, max_length=6)]


def _without_gaps(value: JsonValue) -> JsonValue:
    """TOML has no null. As a setting's whole value, it removes the setting."""
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        if _without_gaps(inner) is None:
            raise ValueError("a list or a table cannot hold null")
    return value


class SettingsEdit(BaseModel):
    title: str
    version: str
    edits: list[tuple[Keys, Annotated[JsonValue, AfterValidator(_without_gaps)]]] = Field(min_length=1, max_length=1000)
    is_new: bool = False


class SettingsText(BaseModel):
    text: str
    version: str


class Landing(Place):
    replaces: str | None = None
    even_if_refused: bool = False


class Alias(BaseModel):
    institute: str
    alias: str
    clone: str


class Named(BaseModel):
    name: str = ""


def _to_design_file(request: Request) -> Response:
    """The report links to a plan's files as they lie beside it on the disk."""
    return RedirectResponse("/".join(["/files/designs", *map(quote, request.path_params.values())]))


def application(site: Site, secrets: Secrets, dagster: Dagster, public: str | None = None) -> Guard:
    workbench = _Workbench(site, secrets, Runs(site, dagster))
    routes: list[BaseRoute] = [
        Route("/", workbench.report),
        Route("/files/{top}/{folder}/{name}", workbench.download),
        Route("/designs/{folder}/{name}", _to_design_file),
        _api("GET /api/state", workbench.state),
        _api("GET /api/files", workbench.frozen_files),
        _api("GET /api/site", workbench.about),
        _api("GET /api/questions", workbench.questions),
        _api("POST /api/settings", workbench.edit, SettingsEdit),
        _api("PUT /api/settings", workbench.rewrite, SettingsText),
        _api("POST /api/changes/{id}/undo", workbench.undo),
        Route("/api/uploads", workbench.receive, methods=["POST"]),
        _api("POST /api/uploads/{id}/preview", workbench.preview, Place),
        _api("POST /api/uploads/{id}/land", workbench.land, Landing),
        _api("DELETE /api/uploads/{id}", workbench.discard),
        _api("POST /api/aliases", workbench.accept_alias, Alias),
        _api("POST /api/refresh", lambda _, changed: workbench.runs.refresh(changed.name), Named),
        _api("POST /api/releases", lambda _, named: {"run": workbench.runs.release(named.name or None)}, Named),
        _api("POST /api/designs", lambda _, named: {"run": workbench.runs.design(named.name)}, Named),
        Route(PREFIX, lambda _: RedirectResponse(f"{PREFIX}/")),
        dagster.ui(),
    ]
    handlers: Any = dict.fromkeys([BreedhouseError, ValidationError, OSError, Exception], _refusal)
    app = Starlette(routes=routes, exception_handlers=handlers)
    return Guard(app, secrets, _is_for_readers, public)


def _is_for_readers(path: str) -> bool:
    return path in ("/", "/api/state", "/api/files") or path.startswith(("/files/", "/designs/"))


class _Workbench:
    def __init__(self, site: Site, secrets: Secrets, runs: Runs) -> None:
        self.runs = runs
        self._site = site
        self._secrets = secrets
        self._history = History(site)
        self._settings = SettingsEditor(site, self._history)
        self._uploads = Uploads(site, self._history)
        self._questions: tuple[str, list[dict[str, Any]]] = ("", [])

    def report(self, request: Request) -> Response:
        site = self._site
        facts = {"role": request.scope["role"], "results": self._results(), "settings": self._settings_version()}
        is_written = site.report.exists()
        html = (
            site.report.read_bytes()
            if is_written
            else whole_report(site.root.name, {}, cache_folder=cache_folder()).encode()
        )
        return HTMLResponse(as_served(html, facts))

    def state(self, request: Request) -> Any:
        return self.runs.state(request.query_params.get("run")) | {"results": self._results()}

    def frozen_files(self, request: Request) -> Any:
        """The newest folder first."""
        listed = {}
        for top in FROZEN_FOLDERS:
            folders = sorted(_within(self._site.root / top), key=lambda folder: -signature(folder)[1])
            files = {folder.name: sorted(p.name for p in _within(folder) if p.is_file()) for folder in folders}
            listed[top] = [{"name": name, "files": own} for name, own in files.items() if own]
        return listed

    def download(self, request: Request) -> Response:
        """Only what a listing of the folders has, and never as a page of this server."""
        top, *names = request.path_params.values()
        found = [self._site.root / top] if top in FROZEN_FOLDERS else []
        for name in names:
            found = [path for folder in found for path in _within(folder) if path.name == name]
        if not (found and found[0].is_file()):
            raise HTTPException(404)
        return FileResponse(found[0], filename=found[0].name, headers={"Content-Security-Policy": "sandbox"})

    def about(self, request: Request) -> Any:
        text = self._settings.text()
        return {
            "settings": {"text": text, "version": self._settings.version(text)},
            "changes": [
                change.model_dump(include={"id", "time", "title", "undoes"}) for change in self._history.latest()
            ],
            "institutes": self._uploads.institutes(),
            "kinds": KINDS,
            "max_bytes": uploads.MAX_BYTES,
            "too_large": uploads.TOO_LARGE,
            "reading_token": self._secrets.read,
        }

    def questions(self, request: Request) -> Any:
        """They take reading every file, so they are kept while nothing changes."""
        seen, version = appearance(self._site), self._settings_version()
        if (known := self._questions)[0] != seen:
            self._questions = known = (seen, [asdict(question) for question in questions_of(self._site)])
        return {"questions": known[1], "version": version}

    def edit(self, request: Request, body: SettingsEdit) -> Any:
        edits = [Edit(*edit) for edit in body.edits]
        change, version = self._settings.edit(edits, body.version, body.title, is_new=body.is_new)
        return {"change": change, "version": version}

    def rewrite(self, request: Request, body: SettingsText) -> Any:
        change, version = self._settings.rewrite(body.text, body.version)
        return {"change": change, "version": version}

    def undo(self, request: Request) -> Any:
        change = self._history.change(request.path_params["id"])
        if change.file != self._site.settings_file.name:
            return {"change": self._history.undo(change)}
        change, version = self._settings.undo(change, request.query_params.get("version", ""))
        return {"change": change, "version": version}

    async def receive(self, request: Request) -> Response:
        chunks = _limited(request, uploads.MAX_BYTES, uploads.TOO_LARGE)
        return JSONResponse({"upload": await self._uploads.receive(request.query_params.get("name", ""), chunks)})

    def preview(self, request: Request, place: Place) -> Any:
        return self._uploads.preview(request.path_params["id"], place)

    def land(self, request: Request, body: Landing) -> Any:
        upload = request.path_params["id"]
        return {"change": self._uploads.land(upload, body, body.replaces, even_if_refused=body.even_if_refused)}

    def discard(self, request: Request) -> None:
        self._uploads.discard(request.path_params["id"])

    def accept_alias(self, request: Request, body: Alias) -> Any:
        return {"change": self._uploads.accept_alias(body.institute, body.alias, body.clone)}

    def _results(self) -> str:
        return digest_of(signature(self._site.report))

    def _settings_version(self) -> str:
        """The report is served even if the settings cannot be read."""
        try:
            return self._settings.version(self._settings.text())
        except (BreedhouseError, OSError):
            return ""


def _within(folder: Path) -> list[Path]:
    return [path for path in folder.glob("*") if not is_unseen(path.name) and not path.is_symlink()]


def _api(route: str, handle: Callable[..., Any], body: type[BaseModel] | None = None) -> Route:
    """A route that takes and gives JSON. Its work is done in a thread."""

    async def endpoint(request: Request) -> Response:
        given = []
        if body:
            chunks = _limited(request, MAX_JSON_BYTES, "This change is larger than 2 MiB, so it was not saved.")
            given.append(body.model_validate_json(b"".join([chunk async for chunk in chunks])))
        answer = await run_in_threadpool(handle, request, *given)
        return Response(to_json(answer or {}, inf_nan_mode="null", fallback=str), media_type="application/json")

    method, path = route.split()
    return Route(path, endpoint, methods=[method])


async def _limited(request: Request, limit: int, message: str) -> AsyncIterator[bytes]:
    """A request that states its size is refused before any of it is read."""
    if int(request.headers.get("content-length", 0)) > limit:
        raise TooLargeError(message)
    async for chunk in request.stream():
        if (limit := limit - len(chunk)) < 0:
            raise TooLargeError(message)
        yield chunk


def _refusal(request: Request, error: Exception) -> Response:
    match error:
        case BreedhouseError():
            status, message = {ConflictError: 409, TooLargeError: 413}.get(type(error), 400), str(error)
        case ValidationError():
            status, message = 400, "The server does not understand this request. Reload the page."
        case OSError():
            status, message = 507, f"{error}. Check that the server's disk has room and that it may write there."
        case _:
            status, message = 500, f"breedhouse had an unexpected error ({error!r}). Please report this as a bug."
            TERMINAL.error(f"{request.url.path}: {message}")
    return JSONResponse({"error": message}, status)
