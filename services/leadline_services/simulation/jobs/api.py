"""Calls and watches on one namespace. Objects stay plain JSON: the client's models are slow, and drop unknown keys."""

import contextlib
import json
import logging
import threading
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from kubernetes import client, config
from kubernetes.watch.watch import iter_resp_lines
from urllib3 import BaseHTTPResponse
from urllib3.exceptions import HTTPError

from leadline import errors
from leadline_services.simulation.config import Kubernetes

Object = dict[str, Any]

_CALL_SECONDS = 15
_WATCH_SECONDS = 120  # a connection that has died in silence is noticed after this long
_LONGEST_PAUSE = 5.0
_CONNECTIONS = 32
_PAGE = 500
_SHOWN_CHARACTERS = 1_000
_log = logging.getLogger(__name__)


class Expired(errors.Unavailable):
    """The API server no longer has the history that a watch or a list wants."""


_ERRORS: dict[int, type[errors.Error]] = {
    400: errors.InvalidArgument,
    403: errors.FailedPrecondition,
    404: errors.NotFound,
    409: errors.AlreadyExists,
    410: Expired,
    422: errors.InvalidArgument,
}


class Api:
    def __init__(self, cluster: Kubernetes) -> None:
        self._namespace = cluster.namespace
        settings = client.Configuration()
        try:
            if cluster.kubeconfig:
                config.load_kube_config(  # type: ignore[no-untyped-call]
                    cluster.kubeconfig, client_configuration=settings, persist_config=False
                )
            else:
                config.load_incluster_config(settings)  # type: ignore[no-untyped-call]
        except config.ConfigException as failure:
            problem = f"{failure} Give a kubeconfig file, or run the service in a pod with a service account"
            raise errors.FailedPrecondition(problem, field="kubernetes.kubeconfig") from None
        settings.connection_pool_maxsize = _CONNECTIONS
        self._client = client.ApiClient(settings)

    def call(self, method: str, path: str, body: Object | None = None, **query: object) -> Object:
        with self._open(method, path, body, query, _CALL_SECONDS) as response:
            return dict(json.loads(response.data))

    def log(self, pod: str, container: str, lines: int) -> bytes:
        query = {"container": container, "tailLines": lines}
        with self._open("GET", f"pods/{pod}/log", None, query, _CALL_SECONDS) as response:
            return response.data

    def listing(self, kind: str, **selector: object) -> tuple[list[Object], int]:
        """The objects, and the resource version at which they were so."""
        page = self.call("GET", kind, None, limit=_PAGE, **selector)
        items = page["items"]
        while token := page["metadata"].get("continue"):
            page = self.call("GET", kind, None, limit=_PAGE, **selector, **{"continue": token})
            items += page["items"]
        return items, version(page)

    @contextlib.contextmanager
    def changes(self, kind: str, since: int, selector: Mapping[str, str]) -> Iterator[Iterator[Object]]:
        query = {"watch": True, "allowWatchBookmarks": True, "resourceVersion": since, "timeoutSeconds": _WATCH_SECONDS}
        with self._open("GET", kind, None, {**query, **selector}, _WATCH_SECONDS + _CALL_SECONDS) as response:
            yield (json.loads(line) for line in iter_resp_lines(response) if line)  # type: ignore[no-untyped-call]

    @contextlib.contextmanager
    def _open(
        self, method: str, path: str, body: Object | None, query: Mapping[str, object], seconds: int
    ) -> Iterator[BaseHTTPResponse]:
        group = "apis/batch/v1" if path.startswith("jobs") else "api/v1"
        request = self._client.param_serialize(
            method,
            f"/{group}/namespaces/{self._namespace}/{path}",
            query_params=list(query.items()),
            header_params={"Content-Type": "application/merge-patch+json" if method == "PATCH" else "application/json"},
            body=body,
            auth_settings=["BearerToken"],
        )
        try:
            response = self._client.call_api(*request, _request_timeout=(_CALL_SECONDS, seconds)).response
            try:
                if response.status >= 300:
                    raise _refusal(response.status, response.data)
                yield response
            finally:
                response.close()  # of no effect on a connection that was read to the end, and so is back in the pool
                response.release_conn()
        except (HTTPError, OSError, ValueError, client.ApiException) as failure:
            raise errors.Unavailable(f"the Kubernetes API server does not answer: {failure}") from None


class Watch:
    """Follows one kind of object in a thread: a list, then its changes, and a new list if their history expires."""

    def __init__(
        self,
        api: Api,
        kind: str,
        selector: Mapping[str, str],
        on_list: Callable[[list[Object], int], None],
        on_change: Callable[[Object, bool], object],  # and whether it was deleted
    ) -> None:
        self._api, self._kind, self._selector = api, kind, selector
        self._on_list, self._on_change = on_list, on_change
        self._since: int | None = None
        self._closed = threading.Event()
        self.connected = threading.Event()
        self.trouble = "it has not answered yet"
        threading.Thread(target=self._follow, name=f"watch-{kind}", daemon=True).start()

    def close(self) -> None:
        self._closed.set()

    def _follow(self) -> None:
        pause = shortest = 0.05
        while not self._closed.wait(pause):
            try:
                self._stream()
                pause = shortest
            except Exception as failure:  # whatever it was, no run would ever end without this thread
                pause = min(2 * (shortest if self.connected.is_set() else pause), _LONGEST_PAUSE)
                self.connected.clear()
                self.trouble = str(failure)
                if type(failure) is not errors.Unavailable:  # only a broken connection can be resumed
                    self._since = None
                if pause == _LONGEST_PAUSE:
                    _log.warning("cannot watch %s: %s", self._kind, failure)

    def _stream(self) -> None:
        if self._since is None:
            items, listed_at = self._api.listing(self._kind, **self._selector)
            self._on_list(items, listed_at)
            self._since = listed_at
        with self._api.changes(self._kind, self._since, self._selector) as changes:
            self.connected.set()
            for change in changes:
                if change["type"] == "ERROR":
                    raise Expired(change["object"].get("message", ""))
                if change["type"] != "BOOKMARK":
                    self._on_change(change["object"], change["type"] == "DELETED")
                self._since = version(change["object"])


def version(item: Object) -> int:
    return int(item["metadata"]["resourceVersion"])


def _refusal(status: int, body: bytes) -> errors.Error:
    message = body.decode(errors="replace")
    with contextlib.suppress(ValueError, KeyError, TypeError):
        message = json.loads(body)["message"]
    kind = errors.ResourceExhausted if "exceeded quota" in message else _ERRORS.get(status, errors.Unavailable)
    return kind(f"Kubernetes says: {message[:_SHOWN_CHARACTERS]}")
