"""sila2 must be imported before protobuf, and makes it pure Python, so its tests get a process of their own."""

import subprocess
import sys
from pathlib import Path

RUN = """
import os, sys, sila2.client, pytest
del os.environ["PROTOCOL_BUFFERS_PYTHON_IMPLEMENTATION"]  # servers start as they do for a user
sys.exit(pytest.main(["tests/sila/scenario.py", "--quiet", "--tb=short", "--basetemp", sys.argv[1]]))
"""


def test_the_sila2_client_runs_campaigns(tmp_path):
    subprocess.run([sys.executable, "-c", RUN, tmp_path], cwd=Path(__file__).parents[2], check=True)
