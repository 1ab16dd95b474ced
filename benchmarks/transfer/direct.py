"""Leadline's surrogate and candidate services, called in this process, so that one meta-training serves many runs."""

import time
from collections.abc import Sequence

import numpy as np

from benchmarks.harness.optimiser import Campaign, Results, Setting
from leadline.v1 import candidate_pb2, model_pb2, space_pb2, surrogate_pb2
from leadline_services import tables
from leadline_services.candidate.servicer import Candidate
from leadline_services.space import Space
from leadline_services.surrogate.servicer import Surrogate

Sources = Sequence[tuple[np.ndarray, np.ndarray]]  # rows and values


def space_of(campaign: Campaign) -> Space:
    return Space.parse(space_pb2.Space(parameters=campaign["parameters"]).parameters)


def meta_train(campaign: Campaign, sources: Sources, method: str = "") -> model_pb2.Prior:
    space, name = space_of(campaign), campaign["objectives"][0]["name"]
    written = [{"name": str(at), "data": tables.write(space, x, {name: y})} for at, (x, y) in enumerate(sources)]
    request = surrogate_pb2.MetaTrainRequest(
        space={"parameters": campaign["parameters"]}, sources=written, method=method
    )
    return Surrogate().MetaTrain(request).prior


class Direct:
    """Without a prior it is the default optimiser."""

    def __init__(self, campaign: Campaign, prior: model_pb2.Prior | None = None) -> None:
        self.space, self._prior, self._seed, self.seconds = space_of(campaign), prior, campaign["seed"], 0.0
        self._problem = {"space": {"parameters": campaign["parameters"]}, "objectives": campaign["objectives"]}
        self._name, self._warm_start, self._pending = campaign["objectives"][0]["name"], b"", list[Setting]()
        self._listed = tables.write(self.space, self.space.rows(campaign.get("candidates", [])))
        self.settings, self.values = list[Setting](), list[float]()

    def add(self, settings: list[Setting], results: list[Results]) -> None:
        self.settings += settings
        self.values += [each[self._name] for each in results]

    def fit(self) -> model_pb2.Model:
        data = tables.write(self.space, self.space.rows(self.settings), {self._name: np.array(self.values)})
        request = surrogate_pb2.FitRequest(data=data, prior=self._prior, warm_start=self._warm_start, **self._problem)
        answer = Surrogate().Fit(request)
        self._warm_start = answer.warm_start
        return answer.model

    def ask(self, count: int) -> list[Setting]:
        began = time.perf_counter()
        request = candidate_pb2.ProposeRequest(
            model=self.fit(), count=count, seed=self._seed, step=len(self.values), **self._problem
        )
        if self._listed.columns[0].numbers or self._listed.columns[0].texts:
            request.candidates.CopyFrom(self._listed)
        self._pending = [self.space.read(each.parameters, "") for each in Candidate().Propose(request).settings]
        self.seconds += time.perf_counter() - began
        return self._pending

    def tell(self, results: list[Results]) -> None:
        self.add(self._pending, results)
