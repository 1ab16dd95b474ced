"""The services that the coordinator calls."""

from dataclasses import dataclass

from leadline.v1.candidate_pb2_grpc import CandidateServiceStub
from leadline.v1.geometry_pb2_grpc import GeometryServiceStub
from leadline.v1.simulation_pb2_grpc import SimulationServiceStub
from leadline.v1.surrogate_pb2_grpc import SurrogateServiceStub
from leadline_services.runtime.backends import Backend


@dataclass(frozen=True)
class Services:
    surrogate: Backend[SurrogateServiceStub]
    candidate: Backend[CandidateServiceStub]
    geometry: Backend[GeometryServiceStub]
    simulation: Backend[SimulationServiceStub]
