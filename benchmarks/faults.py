"""Whether the promises hold through kills, freezes and dropped connections. docs/store.md has the method."""

import tempfile
from pathlib import Path

import typer


def faults(count: int = 200, clients: int = 16, seed: int = 0) -> None:
    """Two coordinators on PostgreSQL under random faults, with the history checked against the promises."""
    from tests.support import faults as rig  # here, since it loads pytest and psycopg
    from tests.support.history import violations
    from tests.support.postgres import PostgresProcess
    from tests.support.servers import ServerProcess

    with (
        tempfile.TemporaryDirectory(prefix="leadline-faults-") as folder,
        PostgresProcess() as postgres,
        ServerProcess(Path(folder, "candidate"), "candidate") as candidate,
    ):
        outcome = rig.run(Path(folder), postgres, candidate, faults=count, clients=clients, seed=seed)
        on_purpose = violations(rig.run_without_flushing(Path(folder, "unflushed"), postgres, candidate))
    for fault, times in sorted(outcome.faults.items()):
        print(f"{times:5} times: {fault}")
    for name, history in outcome.histories.items():
        print(f"{name:10} {len(history.calls):6} calls {len(history.trials):6} trials {len(history.events):6} events")
    print(f"retries: {outcome.retries}; stale starts: {outcome.stale_starts}; runs left behind: {outcome.runs_left}")
    print(f"violations: {len(broken := outcome.violations())}")
    for name, promise, seen in broken[:20]:
        print(f"  promise {promise} in {name}: {seen}")
    print(f"violations with flushing turned off on purpose: {len(on_purpose)}", *on_purpose[:1])
    if broken or outcome.runs_left or not on_purpose:
        raise typer.Exit(1)
