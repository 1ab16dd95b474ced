"""The program that a coordinator runs its child processes with: `child DATA SERVICE...`."""

import os
import sys
from pathlib import Path

from leadline_services import workers
from leadline_services.runtime import process

if __name__ == "__main__":
    process.log_as_json()
    server = workers.start(sys.argv[2:], Path(sys.argv[1]))
    print(server.address, flush=True)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # the parent reads no further
    process.wait_for_parent()
    os._exit(0)  # nobody is left to answer, so do not wait for calls to end
