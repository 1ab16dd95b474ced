"""`python -m benchmarks NAME`. It exits with 1 where a target is missed."""

import typer

from benchmarks import bioprocess, lab, latency, startup, throughput

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
for benchmark in (lab.lab, bioprocess.bioprocess, latency.latency, throughput.throughput, startup.startup):
    app.command()(benchmark)

if __name__ == "__main__":
    app()
