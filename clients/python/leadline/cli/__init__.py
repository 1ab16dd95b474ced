"""The `leadline` command. Its modules import gRPC, Rich and YAML only once a command needs them."""

import copy
import io
import os
import sys

from leadline import garbage
from leadline.cli.app import app


def main() -> None:
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # gRPC's own log would come between a command and its user
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # or NumPy starts a thread for each core as it loads
    garbage.expect_imports()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a unit such as °C must not crash an ASCII terminal
    wanted = copy.copy(app)  # Typer builds the options of every command that it has
    if named := [each for each in app.registered_commands if [each.name] == sys.argv[1:2]]:
        wanted.registered_commands = named
    try:
        wanted(prog_name="leadline")
    finally:
        garbage.settle()
