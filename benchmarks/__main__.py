"""`python -m benchmarks NAME`. It exits with 1 where a target is missed."""

import typer

from benchmarks import (
    bioprocess,
    clients,
    families,
    faults,
    lab,
    latency,
    load,
    memory,
    reactor,
    regret,
    shapes,
    startup,
    throughput,
)
from benchmarks.cfd.command import cfd
from benchmarks.expert.command import expert
from benchmarks.interfaces.command import interfaces
from benchmarks.physics.command import physics
from benchmarks.transfer.command import transfer

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
for benchmark in (
    regret.regret,
    lab.lab,
    families.families,
    shapes.shapes,
    bioprocess.bioprocess,
    expert,
    physics,
    transfer,
    reactor.reactor,
    latency.latency,
    throughput.throughput,
    memory.memory,
    startup.startup,
    interfaces,
    clients.clients,
    cfd,
    load.load,
    faults.faults,
):
    app.command()(benchmark)

if __name__ == "__main__":
    app()
