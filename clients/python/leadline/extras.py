"""What to say when an extra's libraries are not installed."""

from collections.abc import Iterator
from contextlib import contextmanager

from leadline.errors import FailedPrecondition


@contextmanager
def needs_server_extra() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as missing:
        raise FailedPrecondition(
            f"running the services needs {missing.name}, which is not installed; "
            'install Leadline with its server extra (pip install "leadline[server]"), or connect to a server'
        ) from None


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as missing:
        raise FailedPrecondition(
            f'{purpose} needs {missing.name}, which is not installed; pip install "leadline[{extra}]"'
        ) from None
