"""Any input is accepted, or refused by its field, within caps on time and memory.

`make test` tries the same few cases each time. To try new ones for 80 s on each target:

    FUZZ_SECONDS=80 .venv/bin/pytest tests/fuzz --capture no --timeout 0
"""

import os
import resource
import signal
import time
from collections import Counter
from contextlib import contextmanager

import psutil
import pytest
from hypothesis import HealthCheck, Phase, given, note, settings

from leadline.errors import InvalidArgument, NotFound
from tests.solver.conftest import solver  # noqa: F401

SECONDS = float(os.environ.get("FUZZ_SECONDS", 0))
CPU_SECONDS, MEMORY = 5, 2**30  # for one case


class Overrun(BaseException):
    """Not an Exception, so that the code under test cannot take it for bad input."""


@contextmanager
def capped():
    def stop(*_):
        raise Overrun

    before = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + MEMORY, before[1]))
    handler = signal.signal(signal.SIGVTALRM, stop)
    signal.setitimer(signal.ITIMER_VIRTUAL, CPU_SECONDS)
    try:
        yield
    except Overrun:
        # The interrupted frame may have no line number, which pytest cannot print.
        raise TimeoutError(f"a case took more than {CPU_SECONDS} s of CPU") from None
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, handler)
        resource.setrlimit(resource.RLIMIT_AS, before)


@pytest.fixture
def fuzz(tmp_path, monkeypatch):
    """`fuzz(cases, target)`. The target returns if it accepts a case, and raises InvalidArgument if not."""
    monkeypatch.chdir(tmp_path)

    def fuzz(cases, target, batch=100):
        outcomes, end = Counter(), time.monotonic() + SECONDS

        # Cases are not shrunk: each try at a slow one would take the whole cap.
        @settings(
            max_examples=batch,
            derandomize=not SECONDS,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        @given(cases)
        def run(case):
            note(repr(case)[:2000])
            try:
                with capped():
                    target(case)
                outcomes["accepted"] += 1
            except (InvalidArgument, NotFound) as refusal:
                if not (refusal.field and refusal.problem):
                    raise
                outcomes["refused"] += 1

        run()
        while time.monotonic() < end:
            run()
        print(f"\n{target.__name__}: {dict(outcomes)}")
        assert len(outcomes) == 2, "the cases no longer reach both outcomes"

    return fuzz
