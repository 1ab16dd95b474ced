"""Checks the sources, and learns from them in short turns."""

from collections.abc import Iterator

import numpy as np

from leadline import limits
from leadline.errors import InvalidArgument, unknown
from leadline.v1 import surrogate_pb2 as api
from leadline_services import checks, deadline, tables, turns
from leadline_services.space import Space


def run(request: api.MetaTrainRequest) -> Iterator[api.WatchMetaTrainResponse]:
    space = Space.parse(request.space.parameters, "space.parameters")
    if not 1 <= len(request.sources) <= limits.SOURCES:
        raise InvalidArgument(f"has {len(request.sources)}; give 1 to {limits.SOURCES}", field="sources")
    checks.distinct(
        (checks.text(each.name, "sources", limits.TEXT_LENGTH), f"sources[{at}].name")
        for at, each in enumerate(request.sources)
    )
    read = [tables.read(space, each.data, f"sources[{at}].data") for at, each in enumerate(request.sources)]
    yield api.WatchMetaTrainResponse(progress=0)
    with turns.take():
        from leadline_services.models.interface import Observations
        from leadline_services.models.latent import meta, priors

    if request.method and request.method not in meta.METHODS:
        raise InvalidArgument(unknown("method", request.method, meta.METHODS), field="method")
    results: dict[str, dict[str, Observations]] = {}
    for at, (source, (rows, columns)) in enumerate(zip(request.sources, read, strict=True)):
        usable = {name: np.flatnonzero(np.isfinite(values)) for name, values in columns.items()}
        if not any(len(kept) > 1 for kept in usable.values()):
            raise InvalidArgument(
                "has no result with two rows; give more, or leave it out", field=f"sources[{at}].data"
            )
        for name, kept in usable.items():
            if len(kept) > 1:
                every = Observations(space, space.to_points(rows), columns[name], np.full(len(rows), np.nan))
                results.setdefault(name, {})[source.name] = every[kept]
    learning, done = priors.learn(space, results, request.method), 0
    whole = sum(meta.steps(len(given)) for given in results.values())
    while True:
        deadline.check()
        try:
            with turns.take():
                done += next(learning)
        except StopIteration as end:
            yield api.WatchMetaTrainResponse(progress=1, prior=end.value)
            return
        yield api.WatchMetaTrainResponse(progress=done / whole)
