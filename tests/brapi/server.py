"""A BrAPI server on loopback. Each request, and each reply before a fault is put in it, must fit the specification."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from tests.brapi import specification

ROWS_CHECKED = 10
"""Of each page. One function makes all the rows of a kind, and checking 70,000 takes half a minute."""
_checked = set()


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: dict
    target: str


@dataclass
class Reply:
    status: int = 200
    body: object = ""
    headers: dict = field(default_factory=dict)
    is_cut: bool = False


class Server:
    is_checked = True

    def __init__(self, held):
        if self.is_checked:
            specification.load()
        self.held = held
        self.token = None
        self.page_size = 10_000
        self.absent = set()
        """Paths that answer 404."""
        self.polls = None
        """How often a search answers 202. With None it answers at once."""
        self.fault = lambda request, reply: None
        """May change a reply, or return another."""
        self.requests = []
        self.breaches = []
        self._searches = []
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.brapi = self
        self.origin = f"http://127.0.0.1:{self._http.server_port}"
        self.url = f"{self.origin}/brapi/v2"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()
        assert not self.breaches, str(self.breaches[0])[:500]

    def asked(self, path, **query):
        return [r for r in self.requests if r.path == path and query.items() <= r.query.items()]

    def answer(self, request):
        self.requests.append(request)
        if self.token and request.headers.get("Authorization") != f"Bearer {self.token}":
            return Reply(401, "ERROR - Missing or expired authorization token")
        if request.path in self.absent:
            return Reply(404, "ERROR - The requested object was not found")
        reply = self._sound_reply(request)
        try:
            _check(request, reply)
        except Exception as breach:
            self.breaches.append(breach)
        return self.fault(request, reply) or reply

    def _sound_reply(self, request):
        first, entity, search = [*request.path.split("/"), None, None][:3]
        if first == "allelematrix":
            return self._matrix(request.query)
        if first != "search":
            return self._page(first, request.query)
        if self.polls is None:
            return self._page(entity, request.query)
        if search is None:
            search = len(self._searches)
            self._searches.append({"query": request.query, "polls": 0})
        saved = self._searches[int(search)]
        saved["polls"] += 1
        if saved["polls"] <= self.polls:
            return Reply(202, {"metadata": {}, "result": {"searchResultsDbId": str(search)}})
        return self._page(entity, saved["query"] | request.query)

    def _page(self, entity, query):
        rows = self.held[entity]
        for name, wanted in query.items():
            if name.endswith("DbId"):
                rows = [row for row in rows if (row.get(name) or row.get(f"_{name}")) == wanted]
            elif name.endswith("DbIds"):
                rows = [row for row in rows if (row.get(name[:-1]) or row[f"_{name[:-1]}"]) in wanted]
        page = int(query.get("page", 0))
        size = min(int(query.get("pageSize", 10)), self.page_size)
        data = [
            {name: value for name, value in row.items() if not name.startswith("_")}
            for row in rows[page * size : (page + 1) * size]
        ]
        pagination = {"currentPage": page, "pageSize": len(data), "totalCount": len(rows)}
        pagination["totalPages"] = -(-len(rows) // size)
        if entity in ("variants", "calls"):
            pagination["nextPageToken"] = ""
        return Reply(200, {"metadata": {"pagination": pagination, "status": []}, "result": {"data": data}})

    def _matrix(self, query):
        ids = {}
        for dimension, entity, key in (("Variant", "variants", "variantDbId"), ("CallSet", "callsets", "callSetDbId")):
            size = min(int(query[f"dimension{dimension}PageSize"]), self.page_size)
            start = int(query[f"dimension{dimension}Page"]) * size
            ids[f"{key}s"] = [row[key] for row in self.held[entity][start : start + size]]
        calls = {(call["variantDbId"], call["callSetDbId"]): call["genotypeValue"] for call in self.held["calls"]}
        matrix = [[calls[variant, call_set] for call_set in ids["callSetDbIds"]] for variant in ids["variantDbIds"]]
        layers = [{"dataMatrixAbbreviation": "GT", "dataType": "string", "dataMatrix": matrix}]
        result = {**ids, "dataMatrices": layers, "expandHomozygotes": True}
        result["data"] = []  # The specification requires it here, and defines it nowhere.
        return Reply(200, {"metadata": {}, "result": result})


def _check(request, reply):
    result = reply.body["result"]
    checked = reply.body | {"result": result | {"data": result.get("data", [])[:ROWS_CHECKED]}}
    key = repr((request.method, request.path, request.query, checked))
    if key not in _checked:
        specification.check_request(request.method, request.path, request.query)
        specification.check_reply(request.method, request.path, reply.status, checked)
        _checked.add(key)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self._respond(dict(parse_qsl(urlsplit(self.path).query)))

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        self._respond(json.loads(body) if "json" in self.headers["Content-Type"] else dict(parse_qsl(body)))

    def _respond(self, query):
        path = urlsplit(self.path).path.removeprefix("/brapi/v2/")
        reply = self.server.brapi.answer(Request(self.command, path, query, dict(self.headers), self.path))
        content = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self.send_response_only(reply.status)
        for name, value in {"Content-Length": len(content), **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content[: len(content) // 2] if reply.is_cut else content)
        self.close_connection = reply.is_cut

    def handle(self):
        with suppress(ConnectionResetError):  # The client does not read a redirect's body.
            super().handle()

    def log_message(self, *_):
        pass
