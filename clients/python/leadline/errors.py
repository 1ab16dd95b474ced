"""Every error that Leadline raises, on a server or in a client. Each class is one gRPC status code."""

import difflib
from collections.abc import Iterable
from typing import ClassVar


class Error(Exception):
    """The base of all Leadline's errors. `field` is the path of the input at fault, or empty."""

    code: ClassVar[str] = "INTERNAL"

    def __init__(self, problem: str, *, field: str = "") -> None:
        super().__init__(problem)
        self.problem = problem
        self.field = field

    def __str__(self) -> str:
        return f"{self.field}: {self.problem}" if self.field else self.problem


class InvalidArgument(Error):
    """The input is wrong, whatever the server's state."""

    code = "INVALID_ARGUMENT"


class NotFound(Error):
    """No such campaign, trial or run."""

    code = "NOT_FOUND"


class AlreadyExists(Error):
    """The name or request id is taken by something different."""

    code = "ALREADY_EXISTS"


class FailedPrecondition(Error):
    """The input is well formed, but the campaign's state does not allow it."""

    code = "FAILED_PRECONDITION"


class ResourceExhausted(Error):
    """A stated limit was passed, or the disk is full."""

    code = "RESOURCE_EXHAUSTED"


class Unavailable(Error):
    """A service is down. The same request can be sent again."""

    code = "UNAVAILABLE"


class Overloaded(ResourceExhausted, Unavailable):
    """A queue is full. Unlike other exhaustion it passes, so whatever waits out an outage waits this out too."""


class Unauthenticated(Error):
    """The call has no token, or one that the server does not know."""

    code = "UNAUTHENTICATED"


class PermissionDenied(Error):
    """The token may only read."""

    code = "PERMISSION_DENIED"


class DeadlineExceeded(Error):
    """No answer came in time. A write may have been stored: send it again with the same request id."""

    code = "DEADLINE_EXCEEDED"


class Cancelled(Error):
    """The caller hung up."""

    code = "CANCELLED"


BY_CODE: dict[str, type[Error]] = {kind.code: kind for kind in Error.__subclasses__()}

_MOST_NAMES_SHOWN = 12
_LONGEST_QUOTE = 100


def quoted(text: str) -> str:
    """A caller's text for a message. It is cut short because gRPC drops a status of more than 8 kB."""
    return repr(text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "...")


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    """Says that `name` is not a known `what`, with the nearest name or else the names to choose from."""
    by_folded = {option.casefold(): option for option in known}
    problem = f"unknown {what} {quoted(name)}"
    if nearest := difflib.get_close_matches(name[:_LONGEST_QUOTE].casefold(), by_folded, n=1):
        return f"{problem}; did you mean {quoted(by_folded[nearest[0]])}?"
    if not by_folded:
        return f"{problem}; there are none"
    shown = ", ".join(quoted(option) for option in list(by_folded.values())[:_MOST_NAMES_SHOWN])
    return f"{problem}; use one of {shown}{', ...' if len(by_folded) > _MOST_NAMES_SHOWN else ''}"
