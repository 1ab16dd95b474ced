"""The `leadline` command. Modules here import gRPC, Rich and YAML only once a command needs them."""

from leadline.cli.app import app


def main() -> None:
    app(prog_name="leadline")
