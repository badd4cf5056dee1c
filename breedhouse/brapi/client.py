"""One request to a BrAPI server: the token, redirects, retries and the wait for a search."""

import json
import os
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

from breedhouse.errors import BreedhouseError
from breedhouse.trials.brapi_options import BrapiOptions

MAX_ATTEMPTS = 6
MAX_POLLS = 60
MAX_REDIRECTS = 5
MAX_WAIT_SECONDS = 600
MAX_REPLY_SECONDS = 900
MAX_REPLY_BYTES = 1 << 27
_SHORTEST_SECRET = 8
"""A shorter token may stand in honest data by chance."""
_AGAIN = "Pull again later; if it goes on, tell the server's keepers"

Json = dict[str, Any]


class ServerError(BreedhouseError):
    """The server did not give what was asked for."""

    def __init__(self, place: str, cause: str, remedy: str = _AGAIN) -> None:
        super().__init__(f"{place}: {cause}. {remedy}.")
        self.place = place
        self.cause = cause


class NotOfferedError(ServerError):
    """The server lacks this call, or refuses these parameters."""


class GaveUpError(ServerError):
    """Every attempt failed, for a cause that may pass."""


class UnreachableError(GaveUpError):
    """No connection could be made."""


class ToldToWaitError(ServerError):
    """The server wants no more requests for a long time."""


class _PassingError(ServerError):
    """Another attempt may succeed."""

    wait = 0.0
    lasting: type[GaveUpError] = GaveUpError
    """What it becomes after the last attempt."""


class Client:
    def __init__(self, options: BrapiOptions, *, sleep: Callable[[float], None] = time.sleep) -> None:
        self._token_env = options.token_env
        self._token = _token_in(options.token_env)
        self._sleep = sleep
        headers = {"Accept": "application/json", "User-Agent": "breedhouse"}
        if self._token:
            headers["Authorization"] = f"Bearer {self._token}"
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

    def hidden(self, text: str) -> str:
        """A message without the token."""
        return text.replace(self._token, "[token]") if self._token else text

    def _finished(self, method: str, path: str, query: Mapping[str, Any]) -> Json:
        saved = None
        for poll in range(MAX_POLLS):
            is_ready, wait, reply = self._retried(method, path, query)
            # Breedbase saves each search, and gives its id with 200 where the specification has 202.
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
        carried: dict[str, Any] = {"params": query} if method == "GET" else {"json": query}
        try:
            response, content = self._sent(path, self._http.build_request(method, path, **carried))
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            # The error's own text may quote what the server sent, so it is shown only where nothing was sent.
            if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
                passing = _PassingError(path, f"{self._http.base_url.host} cannot be reached ({error})")
                passing.lasting = UnreachableError
            else:
                passing = _PassingError(path, f"the connection was cut or timed out ({type(error).__name__})")
            raise passing from None
        try:
            reply = json.loads(content)
        except (ValueError, RecursionError):
            reply = None
        reply = reply if isinstance(reply, dict) else {}
        metadata = reply["metadata"] if isinstance(reply.get("metadata"), dict) else {}
        wait = _retry_after(response)
        self._check_status(path, response, self._complaint(metadata), wait)
        is_ready = response.status_code != httpx.codes.ACCEPTED
        result = reply.get("result")
        if not isinstance(result, dict):
            if is_ready:
                kind = "a web page" if content.lstrip().startswith(b"<") else "something else"
                raise _PassingError(path, f"the server sent {kind} in place of BrAPI's JSON (is `url` right?)")
            result = {}
        kept = {"result": result, "pagination": metadata.get("pagination")}
        if self._token and self._holds_token(json.dumps(kept)):
            raise ServerError(path, "the reply repeats the token, so none of it is kept", "Tell the server's keepers")
        return is_ready, wait, kept

    def _sent(self, path: str, request: httpx.Request) -> tuple[httpx.Response, bytes]:
        """Follows redirects, on which httpx gives the Authorization header to no other host or port."""
        for _ in range(MAX_REDIRECTS + 1):
            request.headers.pop("Cookie", None)  # Breedbase's session cookie is the token, and cookies ignore ports.
            if self._holds_token(unquote(str(request.url))):
                remedy = "Set `url` to the server's final address"
                raise ServerError(path, "the server redirects to an address that holds the token", remedy)
            with closing(self._http.send(request, stream=True)) as response:
                if response.next_request is None:
                    return response, _content(path, response)
                request = response.next_request
        raise ServerError(path, f"the server redirects more than {MAX_REDIRECTS} times", "Check `url`")

    def _check_status(self, path: str, response: httpx.Response, complaint: str, wait: float) -> None:
        status = response.status_code
        cause = f"the server answered {status} {httpx.codes.get_reason_phrase(status)}".strip()
        if complaint:
            cause += f" and said {complaint!r}"
        if wait > MAX_WAIT_SECONDS and status != httpx.codes.OK:
            raise ToldToWaitError(path, f"{cause}, asking for a wait of {wait / 60:,.0f} minutes", "Pull again then")
        if status in (401, 403):
            if not self._token:
                remedy = "Put an access token in an environment variable, and name that in `token_env`"
            elif "Authorization" not in response.request.headers:
                remedy = f"It redirected to {response.url.host}, which is not given the token: set `url` to go there"
            else:
                remedy = f"Check that the token in {self._token_env} has not expired, and may read this"
            raise ServerError(path, cause, remedy)
        if status in (400, 404, 405, 501):
            raise NotOfferedError(path, cause, "Check that `url` is that of BrAPI 2, which ends in /brapi/v2")
        if status in (408, 425, 429) or status >= 500:
            passing = _PassingError(path, cause)
            passing.wait = wait
            raise passing
        if complaint or status not in (200, 202):
            raise ServerError(path, cause)

    def _complaint(self, metadata: Json) -> str:
        """The errors that a reply lists. It may do so with status 200 and no rows."""
        notes = metadata["status"] if isinstance(metadata.get("status"), list) else []
        errors = [note for note in notes if isinstance(note, dict) and note.get("messageType") == "ERROR"]
        return self.hidden("; ".join(str(note.get("message")) for note in errors))[:200]

    def _holds_token(self, text: str) -> bool:
        return len(self._token) >= _SHORTEST_SECRET and self._token.lower() in text.lower()


def _token_in(variable: str | None) -> str:
    if variable is None:
        return ""
    token = os.environ.get(variable, "").strip().removeprefix("Bearer ")
    place = "`token_env`"  # Its value is not shown: a token of capitals and digits would pass for a name.
    if not token:
        remedy = "Set it to the access token, or remove `token_env` if the data is public"
        raise ServerError(place, "the environment variable that it names is not set", remedy)
    if not re.fullmatch(r"[!#-\[\]-~]+", token):
        cause = "the environment variable that it names has spaces, quotes or accents in it"
        raise ServerError(place, cause, "Set it to the access token alone")
    return token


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
