"""The WSGI application: which path gives what, and how errors look."""

import itertools
import logging
from collections.abc import Collection, Generator, Iterable, Iterator
from importlib import metadata
from pathlib import Path
from typing import Any
from wsgiref.types import StartResponse, WSGIEnvironment

import orjson
from werkzeug.exceptions import HTTPException
from werkzeug.routing import Map, Rule
from werkzeug.utils import send_file, send_from_directory
from werkzeug.wrappers import Request, Response

from leadline import errors, limits
from leadline_services.coordinator.store.books import Store
from leadline_services.coordinator.web import gateway, guards, openapi, views
from leadline_services.runtime.access import Tokens

_STATIC = Path(__file__).with_name("static")
ROUTES = Map(
    [
        Rule("/v1/<name>", endpoint="call", methods=["POST"]),
        Rule("/views/<name>", endpoint="view", methods=["POST"]),
        Rule("/openapi.json", endpoint="openapi", methods=["GET"]),
        Rule("/plotly.js", endpoint="plotly", methods=["GET"]),
        Rule("/", endpoint="file", methods=["GET"]),
        Rule("/<path:name>", endpoint="file", methods=["GET"]),
    ],
    merge_slashes=False,
)
# As google.rpc.Code maps them. Any other is 500.
_HTTP_STATUSES = {
    "INVALID_ARGUMENT": 400,
    "FAILED_PRECONDITION": 400,
    "UNAUTHENTICATED": 401,
    "PERMISSION_DENIED": 403,
    "NOT_FOUND": 404,
    "ALREADY_EXISTS": 409,
    "RESOURCE_EXHAUSTED": 429,
    "CANCELLED": 499,
    "UNAVAILABLE": 503,
    "DEADLINE_EXCEEDED": 504,
}
_CODES = {403: "PERMISSION_DENIED", 404: "NOT_FOUND", 413: "RESOURCE_EXHAUSTED"}  # of refusals by HTTP itself

log = logging.getLogger(__name__)


class Application:
    def __init__(self, calls: gateway.Gateway, store: Store, names: Collection[str], tokens: Tokens | None) -> None:
        self._tokens = tokens
        self._gateway, self._store, self._names = calls, store, {name.lower() for name in names}

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        request = Request(environ)
        request.max_content_length = limits.MESSAGE_BYTES
        try:
            guards.check(request, self._names)
            response = self._answer(request)
        except Exception as failure:
            refusal = _refusal(failure)
            response = _json(refusal, refusal["error"]["code"])
            if isinstance(failure, errors.Unavailable):  # also a full queue, which is the one 429 that passes
                response.headers["Retry-After"] = "1"
        response.headers.update(guards.HEADERS)
        if response.status_code == _HTTP_STATUSES["UNAUTHENTICATED"]:
            response.headers["WWW-Authenticate"] = guards.CHALLENGE
        return response(environ, start_response)

    def _admit(self, request: Request, *, writing: bool) -> str:
        if self._tokens is None:
            return ""
        if not (token := guards.token(request)):
            raise errors.Unauthenticated("sign in with a token as the password, or send it as Authorization: Bearer")
        self._tokens.check(token, writing=writing)
        return token

    def _answer(self, request: Request) -> Response:
        token = self._admit(request, writing=False)
        endpoint, found = ROUTES.bind_to_environ(request.environ).match()
        if endpoint == "call":
            method = self._gateway.method(found["name"])
            self._admit(request, writing=gateway.writes(method))
            if method.server_streaming:
                return _lines(self._gateway.stream(method, request.get_data(), token, _seconds(request)))
            return _json(self._gateway.call(method, request.get_data(), token))
        if endpoint == "openapi":
            return _json(openapi.describe(self._gateway.service))
        if endpoint == "view":
            return _json(views.answer(self._store, found["name"], request.get_data()))
        if endpoint == "plotly":
            script = metadata.distribution("plotly").locate_file("plotly/package_data/plotly.min.js")
            return send_file(str(script), request.environ)
        return send_from_directory(_STATIC, found.get("name", "index.html"), request.environ)


def _json(body: dict[str, Any], status: int = 200) -> Response:
    return Response(orjson.dumps(body), status, {"Cache-Control": "no-store"}, mimetype="application/json")


def _seconds(request: Request) -> int:
    seconds = request.args.get("seconds", 0, int) if "seconds" in request.args else gateway.USUAL_SECONDS
    if not 1 <= seconds <= gateway.MOST_SECONDS:
        raise errors.InvalidArgument(f"must be a whole number from 1 to {gateway.MOST_SECONDS}", field="seconds")
    return seconds


def _lines(answers: Generator[dict[str, Any]]) -> Response:
    first = list(itertools.islice(answers, 1))  # so that a refusal still gets its HTTP status

    def lines() -> Iterator[bytes]:
        try:
            for answer in itertools.chain(first, answers):
                yield orjson.dumps(answer) + b"\n"
        except Exception as failure:
            yield orjson.dumps(_refusal(failure)) + b"\n"

    response = Response(lines(), headers={"Cache-Control": "no-store"}, mimetype=openapi.LINES)
    response.call_on_close(answers.close)
    return response


def _refusal(failure: Exception) -> dict[str, Any]:
    if isinstance(failure, errors.Error):
        code, status, message, field = _HTTP_STATUSES.get(failure.code, 500), failure.code, str(failure), failure.field
    elif isinstance(failure, HTTPException):
        code, message, field = failure.code or 400, failure.description or failure.name, ""
        status = _CODES.get(code, "INVALID_ARGUMENT")
    else:
        log.error("request crashed", exc_info=failure)
        code, status, message, field = 500, "INTERNAL", "the request hit a fault in Leadline; see the server's log", ""
    return {"error": {"code": code, "status": status, "message": message, "field": field}}
