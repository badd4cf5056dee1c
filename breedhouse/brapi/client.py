"""One request to a BrAPI server: the login, redirects, retries and the wait for a search."""

import json
import logging
import re
import time
from collections.abc import Callable, Mapping
from contextlib import closing
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import quote, unquote

import httpx
import tenacity

from breedhouse.brapi.credentials import Credentials
from breedhouse.brapi.errors import GaveUpError, NotOfferedError, ServerError, StopPullError, UnreachableError
from breedhouse.trials.brapi_options import BrapiOptions

MAX_ATTEMPTS = 6
MAX_POLLS = 60
MAX_REDIRECTS = 5
MAX_WAIT_SECONDS = 600
MAX_REPLY_SECONDS = 900
MAX_REPLY_BYTES = 1 << 27
_BREEDBASE = re.compile(r"CXGN::|BrAPI base call found|result constructed")
"""What Breedbase notes in the `status` of every reply."""

Json = dict[str, Any]


class _PassingError(ServerError):
    """Another attempt may succeed."""

    wait = 0.0
    lasting: type[GaveUpError] = GaveUpError
    """What it becomes after the last attempt."""


class Client:
    def __init__(self, options: BrapiOptions, *, sleep: Callable[[float], None] = time.sleep) -> None:
        self._token_env = options.token_env
        self._credentials = Credentials(options)
        self.is_breedbase = False
        logging.getLogger("httpcore").setLevel(logging.INFO)  # It would log the session cookie, which is the token.
        self._sleep = sleep
        headers = {"Accept": "application/json", "User-Agent": "breedhouse"}
        try:
            self._http = httpx.Client(
                base_url=str(options.url), headers=headers, timeout=httpx.Timeout(300, connect=20)
            )
        except (httpx.InvalidURL, ValueError, ImportError) as error:
            raise ServerError(str(options.url), str(error), "Check `url` and this machine's proxy settings") from None

    def close(self) -> None:
        self._http.close()

    def get(self, path: str, query: Mapping[str, Any]) -> Json:
        """The reply's `result` and `pagination`."""
        return self._finished("GET", path, query)

    def search(self, entity: str, query: Mapping[str, Any]) -> Json:
        """The same for a search. A saved search also has `saved`: the path under which its pages are found."""
        return self._finished("POST", f"search/{entity}", query)

    def _finished(self, method: str, path: str, query: Mapping[str, Any]) -> Json:
        saved = None
        for poll in range(MAX_POLLS):
            is_ready, wait, reply = self._retried(method, path, query)
            # A server may give the id of a saved search with 200, where the specification has 202.
            search_id = reply["result"].get("searchResultsDbId")
            if search_id and not saved and "data" not in reply["result"]:
                saved = f"search/{path.removeprefix('search/')}/{quote(str(search_id), safe='')}"
                method, path = "GET", saved
                query = {name: query[name] for name in ("page", "pageSize") if name in query}
            elif is_ready:
                return reply | {"saved": saved}
            if not is_ready:
                self._sleep(max(wait, min(2**poll, 30)))
        raise ServerError(path, f"the server had not finished its answer after {MAX_POLLS} requests")

    def _retried(self, method: str, path: str, query: Mapping[str, Any]) -> tuple[bool, float, Json]:
        back_off = tenacity.wait_exponential_jitter(max=60)

        def wait(state: Any) -> float:
            return max(back_off(state), state.outcome.exception().wait)

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_PassingError),
            stop=tenacity.stop_after_attempt(MAX_ATTEMPTS),
            wait=wait,
            sleep=self._sleep,
            reraise=True,
        )
        try:
            return retrying(self._attempt, method, path, query)
        except _PassingError as error:
            raise error.lasting(error.place, f"{error.cause}, in each of {MAX_ATTEMPTS} attempts") from None

    def _attempt(self, method: str, path: str, query: Mapping[str, Any]) -> tuple[bool, float, Json]:
        """Whether the answer is ready, how long the server asks to wait if not, and the reply."""
        is_new_token = self._credentials.needs_login
        if is_new_token:
            self._log_in()
        carried: dict[str, Any] = {"params": query} if method == "GET" else {"json": query}
        if self._credentials.token:
            carried["headers"] = {"Authorization": f"Bearer {self._credentials.token}"}
        response, content = self._exchanged(method, path, MAX_REDIRECTS, **carried)
        reply = _json_in(content)
        metadata = reply["metadata"] if isinstance(reply.get("metadata"), dict) else {}
        notes = [note for note in _listed(metadata.get("status")) if isinstance(note, dict)]
        self.is_breedbase |= any(_BREEDBASE.search(str(note.get("message"))) for note in notes)
        complaint = self._complaint(notes)
        is_expired = response.status_code == httpx.codes.UNAUTHORIZED or "must login" in complaint
        if is_expired and self._credentials.login and not is_new_token:
            self._credentials.token = ""
            return self._attempt(method, path, query)
        wait = _retry_after(response)
        self._check_status(path, response, complaint, wait)
        is_ready = response.status_code != httpx.codes.ACCEPTED
        result = reply.get("result")
        if not isinstance(result, dict):
            if is_ready:
                kind = "a web page" if content.lstrip().startswith(b"<") else "something else"
                raise _PassingError(path, f"the server sent {kind} instead of BrAPI's JSON (is `url` right?)")
            result = {}
        kept = {"result": result, "pagination": metadata.get("pagination")}
        if self._credentials.token and self._credentials.are_in(json.dumps(kept)):
            raise ServerError(
                path, "the reply contains the token, so it was not saved", "Tell the server's administrator"
            )
        return is_ready, wait, kept

    def _log_in(self) -> None:
        """A refusal ends the pull, since more attempts could lock the account. The reply's text is never shown."""
        place = "token"
        response, content = self._exchanged("POST", place, 0, data=self._credentials.login)
        if response.status_code in (408, 425, 429) or response.status_code >= 500:
            self._check_status(place, response, "", _retry_after(response))
        reply = _json_in(content)
        if response.status_code in (404, 405):
            remedy = "Check that `url` ends in /brapi/v2. For a server that is not Breedbase, use `token_env`"
            raise StopPullError(place, "the server has no login by user name and password", remedy)
        if not self._credentials.accept(reply.get("access_token"), reply.get("expires_in")):
            remedy = "Check the environment variables that `username_env` and `password_env` name"
            raise StopPullError(place, "the server did not accept the user name and password", remedy)

    def _exchanged(self, method: str, path: str, redirects: int, **carried: Any) -> tuple[httpx.Response, bytes]:
        try:
            return self._sent(path, self._http.build_request(method, path, **carried), redirects)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            # The error's own text may quote what the server sent, so it is shown only where nothing was sent.
            if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
                passing = _PassingError(path, f"{self._http.base_url.host} cannot be reached ({error})")
                passing.lasting = UnreachableError
            else:
                passing = _PassingError(path, f"the connection broke or timed out ({type(error).__name__})")
            raise passing from None

    def _sent(self, path: str, request: httpx.Request, redirects: int) -> tuple[httpx.Response, bytes]:
        """Follows redirects, on which httpx gives the Authorization header to no other host or port."""
        for _ in range(redirects + 1):
            request.headers.pop("Cookie", None)  # Breedbase's session cookie is the token, and cookies ignore ports.
            if self._credentials.are_in(unquote(str(request.url))):
                remedy = "Set `url` to the server's final address"
                raise ServerError(path, "the server redirects to an address that contains the token", remedy)
            with closing(self._http.send(request, stream=True)) as response:
                if response.next_request is None:
                    return response, _content(path, response)
                request = response.next_request
        if not redirects:  # The password is in the body, which httpx would send to any host.
            raise StopPullError(path, "the server redirects the login", "Set `url` to the server's final address")
        raise ServerError(path, f"the server redirects more than {MAX_REDIRECTS} times", "Check `url`")

    def _check_status(self, path: str, response: httpx.Response, complaint: str, wait: float) -> None:
        status = response.status_code
        cause = f"the server answered {status} {httpx.codes.get_reason_phrase(status)}".strip()
        if complaint:
            cause += f" and said {complaint!r}"
        if wait > MAX_WAIT_SECONDS and status != httpx.codes.OK:
            raise StopPullError(
                path, f"{cause}, asking for a wait of {wait / 60:,.0f} minutes", "Pull again after that"
            )
        if status in (401, 403):
            if not self._credentials.token:
                remedy = "Set `username_env` and `password_env` for Breedbase, or `token_env` for another server"
            elif "Authorization" not in response.request.headers:
                remedy = (
                    f"It redirected to {response.url.host}, and the token is not sent there. Set `url` to that host"
                )
            elif self._credentials.login:
                remedy = "Check that this user may read this"
            else:
                remedy = f"Check that the token in {self._token_env} has not expired, and may read this"
            raise ServerError(path, cause, remedy)
        if status in (400, 404, 405, 501):
            raise NotOfferedError(path, cause, "Check that `url` ends in /brapi/v2")
        if status in (408, 425, 429) or status >= 500:
            passing = _PassingError(path, cause)
            passing.wait = wait
            raise passing
        if complaint or status not in (200, 202):
            raise ServerError(path, cause)

    def _complaint(self, notes: list[Json]) -> str:
        """The errors that a reply lists. It may do so with status 200 and no rows."""
        errors = [str(note.get("message")) for note in notes if note.get("messageType") == "ERROR"]
        return self._credentials.hidden("; ".join(errors))[:200]


def _json_in(content: bytes) -> Json:
    try:
        reply = json.loads(content)
    except (ValueError, RecursionError):
        return {}
    return reply if isinstance(reply, dict) else {}


def _listed(sent: Any) -> list[Any]:
    return sent if isinstance(sent, list) else []


def _content(path: str, response: httpx.Response) -> bytes:
    content = bytearray()
    started = time.monotonic()
    for piece in response.iter_bytes():
        content += piece
        if len(content) > MAX_REPLY_BYTES:
            raise ServerError(path, f"one reply is larger than the limit of {MAX_REPLY_BYTES >> 20} MiB")
        if time.monotonic() - started > MAX_REPLY_SECONDS:
            raise ServerError(path, f"one reply took more than {MAX_REPLY_SECONDS // 60} minutes")
    return bytes(content)


def _retry_after(response: httpx.Response) -> float:
    """In seconds. A date is counted from the server's own clock, if it gives that."""
    asked = response.headers.get("Retry-After", "").strip()
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", asked):
        return float(asked)
    try:
        date = response.headers.get("Date")
        now = parsedate_to_datetime(date) if date else datetime.now(UTC)
        return max((parsedate_to_datetime(asked) - now).total_seconds(), 0)
    except (ValueError, TypeError):
        return 0
