"""The outlines of trials whose family is a shape."""

from dataclasses import replace

from leadline.v1 import geometry_pb2
from leadline_services.coordinator.records.lifecycle import State, Trial, now
from leadline_services.coordinator.services import Services
from leadline_services.coordinator.spec.families import Family
from leadline_services.space import Setting, to_values

MOST_INVALID = 20  # in a row
TOO_MANY_INVALID = f"{MOST_INVALID} shapes in a row were invalid; change the bounds of their parameters"


def request(family: Family, setting: Setting) -> geometry_pb2.BuildShapeRequest:
    values = to_values({name: value for name, value in setting.items() if name in family.shaping})
    return geometry_pb2.BuildShapeRequest(shape=family.shape, parameters=values)


def build(services: Services, family: Family, setting: Setting) -> geometry_pb2.BuildShapeResponse:
    return services.geometry.call(lambda stub: stub.BuildShape, request(family, setting), brief=True)


def rejected(trial: Trial, flaw: str) -> Trial:
    return replace(trial, state=State.FAILED, invalid=True, reason=f"invalid shape, {flaw}", end_time=now())
