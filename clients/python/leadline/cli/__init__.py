"""The `leadline` command. Its modules import gRPC, Rich and YAML only once a command needs them."""

import io
import os
import sys

from leadline.cli.app import app


def main() -> None:
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # gRPC's own log would come between a command and its user
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a unit such as °C must not crash an ASCII terminal
    app(prog_name="leadline")
