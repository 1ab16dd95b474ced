"""Fitting each family's model from its warm start."""

import hashlib
import threading
from base64 import b64decode, b64encode
from collections.abc import Sequence

from cachetools import LRUCache

from leadline.v1 import model_pb2, surrogate_pb2
from leadline.v1.surrogate_pb2_grpc import SurrogateServiceStub
from leadline_services.runtime.backends import Backend

BRIEF_BYTES = 2**15  # with less data than this, the maths is over before a caller could give up
_CACHE_BYTES = 2**27

# As the store keeps it: [the last fit's warm start] or, for a family that competes, [that, the one which that fit began
# from, the digest of its request]. Warm starts are in base64.
WarmStart = Sequence[str]


class Fits:
    def __init__(self, surrogate: Backend[SurrogateServiceStub]) -> None:
        self._surrogate = surrogate
        self._answers: LRUCache[tuple[str, str], surrogate_pb2.FitResponse] = LRUCache(
            _CACHE_BYTES, getsizeof=lambda answer: min(answer.ByteSize(), _CACHE_BYTES)
        )
        self._lock = threading.Lock()

    def fit(self, request: surrogate_pb2.FitRequest, earlier: WarmStart) -> tuple[model_pb2.Model, WarmStart]:
        answer = self._call(request, earlier[0] if earlier else "")
        return answer.model, [b64encode(answer.warm_start).decode()]

    def fit_if_changed(
        self, request: surrogate_pb2.FitRequest, earlier: WarmStart
    ) -> tuple[model_pb2.Model, WarmStart]:
        """Unchanged data repeat the last request, so the answer is the same from memory or after a restart."""
        latest, began, digested = earlier if len(earlier) == 3 else ("", "", "")
        digest = hashlib.sha256(request.SerializeToString(deterministic=True)).hexdigest()
        start = began if digest == digested else latest
        with self._lock:
            answer = self._answers.get((digest, start))
        if answer is None:
            answer = self._call(request, start)
            with self._lock:
                self._answers.pop((digested, began), None)
                self._answers[digest, start] = answer
        return answer.model, [b64encode(answer.warm_start).decode(), start, digest]

    def wake(self) -> None:
        """Has the surrogate load its libraries, which takes seconds, before a model is needed."""
        space = {"parameters": [{"name": "x", "min": 0, "max": 1}]}
        data = {"columns": [{"name": name, "numbers": [0, 1]} for name in "xy"]}
        self._surrogate.call(lambda stub: stub.Fit, surrogate_pb2.FitRequest(space=space, data=data))  # type: ignore[arg-type]

    def _call(self, request: surrogate_pb2.FitRequest, start: str) -> surrogate_pb2.FitResponse:
        request.warm_start = b64decode(start)
        return self._surrogate.call(lambda stub: stub.Fit, request, brief=request.ByteSize() < BRIEF_BYTES)
