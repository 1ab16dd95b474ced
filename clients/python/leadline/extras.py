"""What to say when an extra's libraries are not installed."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from leadline.errors import FailedPrecondition


@contextmanager
def needs_extra(extra: str, purpose: str, otherwise: str = "") -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as missing:
        remedy = f'pip install "leadline[{extra}]"' + (f", or {otherwise}" if otherwise else "")
        raise FailedPrecondition(f"{purpose} needs {missing.name}, which is not installed; {remedy}") from None


def needs_server_extra() -> AbstractContextManager[None]:
    return needs_extra("server", "running the services", "connect to a server")
