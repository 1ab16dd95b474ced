"""Small inputs for the maths, and a campaign that calls its two servicers in this process."""

import numpy as np

from leadline.v1 import candidate_pb2, space_pb2, surrogate_pb2
from leadline_services import tables
from leadline_services.candidate.servicer import Candidate
from leadline_services.space import Space, to_values
from leadline_services.surrogate.servicer import Surrogate

MAXIMISE = [{"name": "result", "goal": "maximize"}]


def space_of(*parameters):
    return Space.parse([space_pb2.Parameter(**parameter) for parameter in parameters])


def ranges(names, low=0, high=1, **more):
    return [{"name": name, "min": low, "max": high, **more} for name in names]


class Study:
    """Settings are rows. `fields` go into every ProposeRequest."""

    def __init__(self, parameters, objectives=MAXIMISE, **fields):
        self.space = space_of(*parameters)
        self._problem = {"space": {"parameters": parameters}, "objectives": objectives}
        self._fields, self._step, self._warm_start = fields, 0, b""
        self.rows = self.failed = np.empty((0, len(parameters)))
        self.results, self.sds = {}, None

    def tell(self, rows, **results):
        self.rows = np.vstack([self.rows, rows])
        self.results = {name: np.append(self.results.get(name, []), values) for name, values in results.items()}
        return self

    def fail(self, rows):
        self.failed = np.vstack([self.failed, rows])
        return self

    def table(self, rows):
        return tables.write(self.space, rows)

    def fit(self):
        data = tables.write(self.space, self.rows, self.results, self.sds)
        fields = {"data": data, "failed": self.table(self.failed), "warm_start": self._warm_start}
        answer = Surrogate().Fit(surrogate_pb2.FitRequest(**self._problem, **fields))
        self._warm_start = answer.warm_start
        return answer.model

    def ask(self, count=1, **fields):
        known = {"model": self.fit()} if len(self.rows) else {"tried": self.table(self.failed)}
        fields = self._problem | self._fields | known | {"count": count, "step": self._step} | fields
        settings = Candidate().Propose(candidate_pb2.ProposeRequest(**fields)).settings
        self._step += len(settings)
        return self.space.rows([self.space.read(setting.parameters, "") for setting in settings])

    def run(self, function, rounds, count=1):
        """`function` takes a column for each parameter. It gives results by name or one result; NaN is a failure."""
        for _ in range(rounds):
            rows = self.ask(count)
            results = function(*rows.T)
            results = results if isinstance(results, dict) else {"result": results}
            worked = ~np.isnan(list(results.values())).all(axis=0)
            self.fail(rows[~worked]).tell(rows[worked], **{name: each[worked] for name, each in results.items()})
        return self

    def predict(self, rows, quantity="median"):
        """Of the first result."""
        settings = [{"parameters": to_values(setting)} for setting in self.space.settings(np.array(rows, dtype=float))]
        answer = Surrogate().Evaluate(surrogate_pb2.EvaluateRequest(model=self.fit(), settings=settings))
        return np.array([getattr(prediction.estimates[0], quantity) for prediction in answer.predictions])

    def assess(self):
        return Surrogate().Assess(surrogate_pb2.AssessRequest(model=self.fit())).assessments
