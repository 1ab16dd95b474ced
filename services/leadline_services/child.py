"""The program that a coordinator runs its child processes with: `child DATA SERVICE...`."""

import os
import sys
from pathlib import Path

from leadline import garbage
from leadline.defaults import CONFIG_VARIABLE
from leadline_services import workers
from leadline_services.runtime import process
from leadline_services.runtime.access import Access, Tokens

_MATHS_NICENESS = 2  # a report gets a core before a fit does; with much more, local simulations would starve the fit

if __name__ == "__main__":
    process.log_as_json()
    if "surrogate" in sys.argv[2:]:
        os.nice(_MATHS_NICENESS)
        garbage.expect_imports()  # until the first turn that loads torch
    tokens, config = Tokens(), Path(named) if (named := os.environ.get(CONFIG_VARIABLE)) else None
    server = workers.start(sys.argv[2:], Path(sys.argv[1]), access=Access(tokens=tokens), config=config)
    print(server.address, tokens.own, flush=True)  # down a pipe, so only the parent can call
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # the parent reads no further
    process.wait_for_parent()
    os._exit(0)  # nobody is left to answer, so do not wait for calls to end
