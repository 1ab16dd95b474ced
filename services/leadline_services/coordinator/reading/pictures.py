"""What the simulation and geometry services are asked to draw for a campaign."""

import numpy as np

from leadline.errors import FailedPrecondition
from leadline.v1 import geometry_pb2, simulation_pb2
from leadline_services.coordinator.reading import ranking
from leadline_services.coordinator.records import trials
from leadline_services.coordinator.records.evidence import gather
from leadline_services.coordinator.records.lifecycle import Origin
from leadline_services.coordinator.store.ledger import Ledger
from leadline_services.coordinator.suggesting import shapes
from leadline_services.objectives import record_holders


def of_trial(ledger: Ledger, trial_id: int) -> simulation_pb2.DrawRequest:
    (trial,) = trials.fetch(ledger, [trial_id], "trial_id")
    if not (details := ledger.details(trial.id)):
        problem = f"trial {trial.id} has no fields to draw; choose one that `deposition` has completed"
        raise FailedPrecondition(problem, field="trial_id")
    what = f"check of trial {trial.check_of}" if trial.check_of else f"trial {trial.id}"
    if trial.origin is Origin.BASELINE:
        what = ledger.definition.spec.checks.baseline.name
    title = f"{ledger.campaign.name}, {what}" + (f" ({trial.family})" if trial.family else "")
    return simulation_pb2.DrawRequest(details=details, title=title[:200])


def of_convergence(ledger: Ledger) -> simulation_pb2.DrawRequest:
    goal = ledger.definition.objectives[0]
    request = simulation_pb2.DrawRequest(quantity=goal.name, title=f"{ledger.campaign.name}: the best so far")
    for evidence in gather(ledger):
        scores = ranking.by_measurement(evidence)
        values, merits = evidence.values(goal.name)[np.isin(evidence.ids, scores.ids)], scores.merits[:, 0]
        best = values[record_holders(merits)]
        request.curves.add(name=evidence.family.name, trials=scores.ids.tolist(), values=values, best=best)
    if not any(curve.trials for curve in request.curves):
        raise FailedPrecondition("has no result to draw yet; report one", field="campaign")
    return request


def outline_of(ledger: Ledger, trial_id: int) -> geometry_pb2.BuildShapeRequest:
    (trial,) = trials.fetch(ledger, [trial_id], "trial_id")
    family = ledger.definition.families.get(trial.family)
    if family is None or not family.shape:
        raise FailedPrecondition(
            f"trial {trial.id} has no outline; choose one whose family is a shape", field="trial_id"
        )
    return shapes.request(family, trial.parameters)
