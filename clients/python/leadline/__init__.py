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
    Picture,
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
    TrialList,
    TrialRecord,
)

if TYPE_CHECKING:
    from leadline import aio
    from leadline.client import Campaign, Client, connect, local
    from leadline.optimizing import Optimum, optimize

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
    "Optimum",
    "Option",
    "Outline",
    "Overloaded",
    "PermissionDenied",
    "PhysicsReport",
    "Picture",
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
    "TrialList",
    "TrialRecord",
    "Unauthenticated",
    "Unavailable",
    "aio",
    "connect",
    "local",
    "optimize",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Loads gRPC on first use, so that `leadline --help` and the maths go without it."""
        if name not in __all__:
            raise AttributeError(f"module 'leadline' has no attribute {name!r}")
        if name == "aio":
            return importlib.import_module("leadline.aio")
        module = "optimizing" if name in ("Optimum", "optimize") else "client"
        return getattr(importlib.import_module(f"leadline.{module}"), name)

    def __dir__() -> list[str]:
        return __all__
