"""Hands the best shape so far to the widest shape family.

A narrow family finds a good shape quickly and then runs out of freedom. A wide one has the freedom, but would need most
of the budget to get as far. So now and then it is given the leader, in its own parameters, as a trial to go on from.
"""

import numpy as np

from leadline.v1 import geometry_pb2
from leadline_services.coordinator.reading import ranking
from leadline_services.coordinator.records.evidence import Dossier
from leadline_services.coordinator.services import Services
from leadline_services.coordinator.spec.families import Family
from leadline_services.coordinator.suggesting import shapes
from leadline_services.space import Setting

_FIRST, _EVERY = 24, 12  # in suggestions
_FURTHEST = 0.03  # from the leader's outline, in diameters of the circle of equal area


def is_due(step: int, count: int) -> bool:
    """For `count` suggestions that follow `step` others."""
    return any(at >= _FIRST and not at % _EVERY for at in range(step, step + count))


def leader(services: Services, dossier: Dossier) -> tuple[Family, Setting] | None:
    """None unless the result is close, new, and within the wide family's bounds and constraints."""
    shaped = [evidence for evidence in dossier if evidence.family.shape]
    best = ranking.measured(shaped).ranked().recommended if len(shaped) > 1 else None
    if best is None:
        return None
    narrow = next(evidence for evidence in shaped if best in evidence.ids)
    wide = max(shaped, key=lambda evidence: len(evidence.family.shaping))
    if len(wide.family.shaping) == len(narrow.family.shaping):
        return None
    (setting,) = narrow.family.space.settings(narrow.planned[narrow.ids == best])
    if not (outline := shapes.build(services, narrow.family, setting).outline).x:
        return None
    request = geometry_pb2.MatchShapeRequest(shape=wide.family.shape, outline=outline)
    match, space = services.geometry.call(lambda stub: stub.MatchShape, request), wide.family.space
    setting |= space.read_some(match.parameters, "match")
    rows = space.rows([setting])
    is_new = space.keys(rows)[0] not in space.keys(wide.planned)
    allowed = np.all(space.contains(rows) & wide.family.constraints.allow(rows))
    return (wide.family, space.settings(rows)[0]) if match.distance <= _FURTHEST and is_new and allowed else None
