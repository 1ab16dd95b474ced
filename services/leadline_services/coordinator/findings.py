"""What a campaign has learnt. These calls fit a model when they need one, and store nothing."""

from collections.abc import Sequence

import numpy as np

from leadline import limits
from leadline.errors import FailedPrecondition, InvalidArgument, quoted, unknown
from leadline.v1 import coordinator_pb2 as api
from leadline.v1 import model_pb2, space_pb2, surrogate_pb2
from leadline.v1.surrogate_pb2_grpc import SurrogateServiceStub
from leadline_services.coordinator import messages, ranking
from leadline_services.coordinator.evidence import FEWEST_TO_MODEL, Evidence, gather
from leadline_services.coordinator.ranking import Ranking
from leadline_services.coordinator.store.books import Store
from leadline_services.coordinator.store.ledger import CampaignRow, Ledger
from leadline_services.parameters import Array, Categorical, Discrete
from leadline_services.runtime.backends import Backend
from leadline_services.space import Space, to_values

_SLICE_POINTS = 21


class Findings:
    def __init__(self, store: Store, surrogate: Backend[SurrogateServiceStub]) -> None:
        self._store = store
        self._surrogate = surrogate

    def best(self, request: api.GetBestRequest) -> api.GetBestResponse:
        with self._store.read() as books:
            ledger = books.open(request.campaign)
            evidence = gather(ledger)
            measured = ranking.by_measurement(evidence)
            ranked = measured if request.measured_only else self._ranked(ledger.campaign, evidence, measured)
            return _write_best(ledger, ranked, measured)  # in one view, so that the trials are those that were ranked

    def predict(self, request: api.PredictRequest) -> api.PredictResponse:
        limits.at_most(len(request.settings), limits.PREDICTIONS, "settings", "settings")
        campaign, evidence = self._gather(request.campaign)
        for at, setting in enumerate(request.settings):  # a bad one is refused before the cost of a fit
            evidence.definition.space.read(setting.parameters, f"settings[{at}].parameters")
        model = self._fit(campaign, evidence, evidence.definition.results)
        return api.PredictResponse(predictions=self._evaluate(model, request.settings).predictions)

    def assess(self, request: api.AssessModelRequest) -> api.AssessModelResponse:
        campaign, evidence = self._gather(request.campaign)
        question = surrogate_pb2.AssessRequest(model=self._fit(campaign, evidence, evidence.definition.results))
        assessments = self._surrogate.call(lambda stub: stub.Assess, question).assessments
        return api.AssessModelResponse(assessments=assessments)

    def slices(self, request: api.GetSlicesRequest) -> api.GetSlicesResponse:
        campaign, evidence = self._gather(request.campaign)
        definition, space = evidence.definition, evidence.definition.space
        through, axes = space.read_some(request.through, "through"), _axes(space, request)
        model = self._fit(campaign, evidence, definition.results)
        if len(through) < len(space):
            best = self._ranked(campaign, evidence, ranking.by_measurement(evidence), model).recommended
            if best is None:
                raise FailedPrecondition("there is no best trial yet; give every parameter a value", field="through")
            through = space.settings(evidence.planned[[best]])[0] | through
        cuts = [np.repeat(space.rows([through]), len(cells), axis=0) for cells in axes.values()]
        for rows, (column, cells) in zip(cuts, axes.items(), strict=True):
            rows[:, column] = cells
        settings = _settings(space, np.concatenate(cuts))
        predictions = self._evaluate(model, settings).predictions
        response, start = api.GetSlicesResponse(through=to_values({name: through[name] for name in space.by_name})), 0
        for column, rows in zip(axes, cuts, strict=True):
            span, start = slice(start, start + len(rows)), start + len(rows)
            response.slices.add(
                parameter=space.parameters[column].name,
                values=[setting.parameters[column] for setting in settings[span]],
                predictions=predictions[span],
                allowed=definition.constraints.allow(rows).tolist(),
            )
        return response

    def _gather(self, name: str) -> tuple[CampaignRow, Evidence]:
        with self._store.read() as books:
            ledger = books.open(name)
            return ledger.campaign, gather(ledger)

    def _fit(self, campaign: CampaignRow, evidence: Evidence, results: Sequence[str]) -> model_pb2.Model:
        if (request := evidence.fit_request(results, campaign.warm_start)) is None:
            problem = f"{quoted(campaign.name)} has too few results for a model; report {FEWEST_TO_MODEL}"
            raise FailedPrecondition(problem, field="campaign")
        return self._surrogate.call(lambda stub: stub.Fit, request).model

    def _evaluate(
        self, model: model_pb2.Model, settings: Sequence[space_pb2.Setting]
    ) -> surrogate_pb2.EvaluateResponse:
        question = surrogate_pb2.EvaluateRequest(model=model, settings=settings)
        return self._surrogate.call(lambda stub: stub.Evaluate, question)

    def _ranked(
        self, campaign: CampaignRow, evidence: Evidence, measured: Ranking, model: model_pb2.Model | None = None
    ) -> Ranking:
        if not (doubtful := ranking.may_be_noisy(evidence)) or not len(contenders := ranking.contenders(evidence)):
            return measured
        model = model or self._fit(campaign, evidence, doubtful)
        evaluated = self._evaluate(model, _settings(evidence.definition.space, evidence.actual[contenders]))
        noisy = [name for name in doubtful if name in evaluated.noisy or evidence.has_stated_noise(name)]
        return ranking.by_estimate(evidence, contenders, evaluated.predictions, noisy) if noisy else measured


def _write_best(ledger: Ledger, ranked: Ranking, measured: Ranking) -> api.GetBestResponse:
    luckiest = [] if measured.recommended is None else [measured.recommended]
    stored = ledger.trials_by_id([at + 1 for at in ranked.leaders + luckiest])
    written = {trial_id - 1: messages.write_trial(ledger.definition, trial) for trial_id, trial in stored.items()}
    return api.GetBestResponse(
        leaders=[api.Leader(trial=written[at], estimates=ranked.estimates.get(at)) for at in ranked.leaders],
        recommended=0 if ranked.recommended is None else ranked.leaders.index(ranked.recommended),
        luckiest=written[luckiest[0]] if luckiest else None,
    )


def _settings(space: Space, rows: Array) -> list[space_pb2.Setting]:
    return [space_pb2.Setting(parameters=to_values(setting)) for setting in space.settings(rows)]


def _axes(space: Space, request: api.GetSlicesRequest) -> dict[int, Array]:
    """The cells to predict at, for each column to vary: even on its own scale, and on its grid."""
    columns = {name: at for at, name in enumerate(space.by_name)}
    names = dict.fromkeys(request.parameters or columns)
    for name in names:
        if name not in columns:
            raise InvalidArgument(unknown("parameter", name, columns), field="parameters")
    points = request.points or min(_SLICE_POINTS, limits.PREDICTIONS // len(names))
    if not 2 <= points <= limits.PREDICTIONS:
        raise InvalidArgument(f"is {points}; give 2 to {limits.PREDICTIONS:,}", field="points")
    axes = {}
    for name in names:
        parameter = space.by_name[name]
        if isinstance(parameter, Categorical) or (isinstance(parameter, Discrete) and parameter.size <= points):
            cells = parameter.level(np.arange(parameter.size, dtype=float))
        else:
            spaced = np.geomspace if parameter.log else np.linspace
            cells = np.unique(parameter.nearest(spaced(parameter.low, parameter.high, points)))
        axes[columns[name]] = cells
    limits.at_most(sum(map(len, axes.values())), limits.PREDICTIONS, "points in all", "parameters")
    return axes
