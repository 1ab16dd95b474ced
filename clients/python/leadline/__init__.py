"""Leadline's Python client. Start with `connect` for a server, or `local` for services on a folder."""

import importlib
from typing import TYPE_CHECKING

from leadline.errors import (
    AlreadyExists,
    Cancelled,
    DeadlineExceeded,
    Error,
    FailedPrecondition,
    InvalidArgument,
    NotFound,
    Overloaded,
    PermissionDenied,
    ResourceExhausted,
    Unauthenticated,
    Unavailable,
)
from leadline.values import (
    Assessment,
    Constant,
    Difference,
    Direction,
    Equation,
    Estimate,
    Event,
    FamilyStanding,
    Findings,
    Fit,
    ImportSummary,
    Leader,
    NewTrial,
    Offer,
    Option,
    Outline,
    PhysicsReport,
    Report,
    Shape,
    Simulation,
    Simulator,
    Slice,
    Slices,
    SourceWeight,
    Status,
    Suggestions,
    TransferReport,
    Trial,
    TrialRecord,
)

if TYPE_CHECKING:
    from leadline.client import Campaign, Client, connect, local

__all__ = [
    "AlreadyExists",
    "Assessment",
    "Campaign",
    "Cancelled",
    "Client",
    "Constant",
    "DeadlineExceeded",
    "Difference",
    "Direction",
    "Equation",
    "Error",
    "Estimate",
    "Event",
    "FailedPrecondition",
    "FamilyStanding",
    "Findings",
    "Fit",
    "ImportSummary",
    "InvalidArgument",
    "Leader",
    "NewTrial",
    "NotFound",
    "Offer",
    "Option",
    "Outline",
    "Overloaded",
    "PermissionDenied",
    "PhysicsReport",
    "Report",
    "ResourceExhausted",
    "Shape",
    "Simulation",
    "Simulator",
    "Slice",
    "Slices",
    "SourceWeight",
    "Status",
    "Suggestions",
    "TransferReport",
    "Trial",
    "TrialRecord",
    "Unauthenticated",
    "Unavailable",
    "connect",
    "local",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Loads gRPC on first use, so that `leadline --help` and the maths go without it."""
        if name not in __all__:
            raise AttributeError(f"module 'leadline' has no attribute {name!r}")
        return getattr(importlib.import_module("leadline.client"), name)

    def __dir__() -> list[str]:
        return __all__
