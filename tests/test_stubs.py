import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_committed_stubs_are_current(tmp_path):
    def stubs(folder):
        return {file.name: file.read_bytes() for file in (folder / "leadline/v1").glob("*_pb2*")}

    # --old-file: a test must not rebuild the environment that it runs in.
    subprocess.run(["make", "--old-file=setup", "stubs", f"STUBS={tmp_path}"], cwd=ROOT, check=True)
    assert stubs(tmp_path) == stubs(ROOT / "clients/python") != {}
