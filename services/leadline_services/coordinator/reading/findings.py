"""What a campaign has learnt. These calls fit a model when they need one, and store nothing."""

import hashlib
import threading
from collections.abc import Collection, Sequence

import numpy as np
from cachetools import LRUCache, cached

from leadline import limits
from leadline.errors import FailedPrecondition, quoted
from leadline.v1 import coordinator_pb2 as api
from leadline.v1 import model_pb2, space_pb2, surrogate_pb2
from leadline.v1.surrogate_pb2_grpc import SurrogateServiceStub
from leadline_services.coordinator import messages
from leadline_services.coordinator.loops.checking import Checks
from leadline_services.coordinator.reading import grids, ranking
from leadline_services.coordinator.reading.ranking import Ranking, Scores
from leadline_services.coordinator.records.evidence import FEWEST_TO_MODEL, Dossier, Evidence, gather
from leadline_services.coordinator.records.lifecycle import State
from leadline_services.coordinator.store.books import Store
from leadline_services.coordinator.store.ledger import CampaignRow, Ledger
from leadline_services.coordinator.suggesting.fits import Fits, WarmStart
from leadline_services.coordinator.suggesting.priors import Priors
from leadline_services.runtime.backends import Backend
from leadline_services.space import to_values

_KEPT_BYTES, _MOST_KEPT = 2**26, 16  # models; results without a warm start would be tuned anew for every question


class Findings:
    def __init__(self, store: Store, surrogate: Backend[SurrogateServiceStub], priors: Priors) -> None:
        self._priors = priors
        self._store = store
        self._surrogate = surrogate
        kept: LRUCache[object, tuple[model_pb2.Model, WarmStart]] = LRUCache(
            _KEPT_BYTES, getsizeof=lambda fit: max(fit[0].ByteSize(), _KEPT_BYTES // _MOST_KEPT)
        )
        self._fit_once = cached(kept, key=_fit_key, lock=threading.Lock())(Fits(surrogate).fit)

    def best(self, request: api.GetBestRequest) -> api.GetBestResponse:
        with self._store.read() as books:
            ledger = books.open(request.campaign)
            dossier = gather(ledger)
            ranked = measured = ranking.measured(dossier).ranked()
            if not request.measured_only:
                ranked = Scores.joined(self._scores(ledger.campaign, evidence) for evidence in dossier).ranked()
            checks = Checks.of(ledger, dossier)  # in one view, so that the trials are those that were ranked
            return _write_best(ledger, checks.decide(dossier, ranked), measured, checks)

    def predict(self, request: api.PredictRequest) -> api.PredictResponse:
        limits.at_most(len(request.settings), limits.PREDICTIONS, "settings", "settings")
        campaign, dossier = self._gather(request.campaign)
        first = request.settings[0].parameters if request.settings else ()
        evidence = dossier.families[dossier.definition.family_of(request.family, first, "family").name]
        for at, setting in enumerate(request.settings):  # a bad one is refused before the cost of a fit
            evidence.family.space.read(setting.parameters, f"settings[{at}].parameters")
        model = self._fit(campaign, evidence, evidence.definition.results)
        return api.PredictResponse(predictions=self._evaluate(model, request.settings).predictions)

    def assess(self, request: api.AssessModelRequest) -> api.AssessModelResponse:
        campaign, dossier = self._gather(request.campaign)
        evidence = _chosen(dossier, request.family, ())
        if not evidence.can_predict(evidence.definition.results) and self._priors.prior(campaign, evidence):
            findings = self._model(campaign, evidence, evidence.definition.decisive).findings
            return api.AssessModelResponse(family=evidence.family.name, findings=findings)
        question = surrogate_pb2.AssessRequest(model=self._fit(campaign, evidence, evidence.definition.results))
        assessments = self._surrogate.call(lambda stub: stub.Assess, question).assessments
        return api.AssessModelResponse(
            assessments=assessments, family=evidence.family.name, findings=question.model.findings
        )

    def slices(self, request: api.GetSlicesRequest) -> api.GetSlicesResponse:
        campaign, dossier = self._gather(request.campaign)
        evidence = _chosen(dossier, request.family, [*(value.name for value in request.through), *request.along])
        family, space = evidence.family, evidence.family.space
        through, axes = (
            space.read_some(request.through, "through"),
            grids.axes(space, request.along, request.points, "along"),
        )
        model = self._fit(campaign, evidence, evidence.definition.results)
        if len(through) < len(space):
            best = self._scores(campaign, evidence, model).ranked().recommended
            if best is None:
                raise FailedPrecondition("there is no best trial yet; give every parameter a value", field="through")
            through = space.settings(evidence.planned[evidence.ids == best])[0] | through
        cuts = [np.repeat(space.rows([through]), len(cells), axis=0) for cells in axes.values()]
        for rows, (column, cells) in zip(cuts, axes.items(), strict=True):
            rows[:, column] = cells
        settings = grids.settings(space, np.concatenate(cuts))
        predictions = self._evaluate(model, settings).predictions
        response, start = api.GetSlicesResponse(through=to_values({name: through[name] for name in space.by_name})), 0
        for column, rows in zip(axes, cuts, strict=True):
            span, start = slice(start, start + len(rows)), start + len(rows)
            response.slices.add(
                parameter=space.parameters[column].name,
                values=[setting.parameters[column] for setting in settings[span]],
                predictions=predictions[span],
                allowed=family.constraints.allow(rows).tolist(),
            )
        response.family = family.name
        return response

    def _gather(self, name: str) -> tuple[CampaignRow, Dossier]:
        with self._store.read() as books:
            ledger = books.open(name)
            return ledger.campaign, gather(ledger)

    def _fit(self, campaign: CampaignRow, evidence: Evidence, results: Sequence[str]) -> model_pb2.Model:
        name = evidence.family.name
        if not evidence.can_predict(results):
            problem = f"{quoted(name or campaign.name)} has too few results for a model; report {FEWEST_TO_MODEL}"
            raise FailedPrecondition(problem, field="family" if name else "campaign")
        return self._model(campaign, evidence, results)

    def _model(self, campaign: CampaignRow, evidence: Evidence, results: Sequence[str]) -> model_pb2.Model:
        earlier = campaign.warm_starts.get(evidence.family.name, ())
        return self._priors.fit(campaign, evidence, results, lambda request: self._fit_once(request, earlier)[0])

    def _evaluate(
        self, model: model_pb2.Model, settings: Sequence[space_pb2.Setting]
    ) -> surrogate_pb2.EvaluateResponse:
        question = surrogate_pb2.EvaluateRequest(model=model, settings=settings)
        return self._surrogate.call(lambda stub: stub.Evaluate, question)

    def _scores(self, campaign: CampaignRow, evidence: Evidence, model: model_pb2.Model | None = None) -> Scores:
        if (doubtful := ranking.may_be_noisy(evidence)) and len(contenders := ranking.contenders(evidence)):
            model = model or self._fit(campaign, evidence, doubtful)
            evaluated = self._evaluate(model, grids.settings(evidence.family.space, evidence.actual[contenders]))
            if noisy := [name for name in doubtful if name in evaluated.noisy or evidence.has_stated_noise(name)]:
                return ranking.by_estimate(evidence, contenders, evaluated.predictions, noisy)
        return ranking.by_measurement(evidence)


def _fit_key(request: surrogate_pb2.FitRequest, earlier: WarmStart) -> tuple[object, ...]:
    return hashlib.sha256(request.SerializeToString()).digest(), *earlier


def _chosen(dossier: Dossier, name: str, parameters: Collection[str]) -> Evidence:
    """The family that is named or else, of those that have the parameters, the one with the best trial."""
    if name:
        return dossier.families[dossier.definition.family(name, "family").name]
    fitting = [each for each in dossier if each.family.space.by_name.keys() >= set(parameters)] or list(dossier)
    best = ranking.measured(fitting).ranked().recommended if len(fitting) > 1 else None
    return fitting[0] if best is None else next(each for each in fitting if best in each.ids)


def _write_best(ledger: Ledger, ranked: Ranking, measured: Ranking, checks: Checks) -> api.GetBestResponse:
    definition, luckiest = ledger.definition, [] if measured.recommended is None else [measured.recommended]
    stored = ledger.trials_by_id(ranked.leaders + luckiest)
    written = {trial_id: messages.write_trial(definition, trial) for trial_id, trial in stored.items()}
    response = api.GetBestResponse(
        recommended=0 if ranked.recommended is None else ranked.leaders.index(ranked.recommended),
        luckiest=written[luckiest[0]] if luckiest else None,
    )
    for trial_id in ranked.leaders:
        leader = response.leaders.add(trial=written[trial_id], estimates=ranked.estimates.get(trial_id))
        if check := checks.ended(trial_id):
            leader.check.CopyFrom(messages.write_trial(definition, check))
    if (baseline := checks.baseline) and baseline.state is State.COMPLETED and baseline.exclusion is None:
        response.baseline.CopyFrom(messages.write_trial(definition, baseline))
    return response
