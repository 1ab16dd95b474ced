"""Small inputs for the maths."""

from leadline.v1 import space_pb2
from leadline_services.space import Space


def space_of(*parameters):
    return Space.parse([space_pb2.Parameter(**parameter) for parameter in parameters])
