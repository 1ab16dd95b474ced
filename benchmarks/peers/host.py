"""`host MODULE`: serves that module's Adapter to the harness, one JSON line per call and per answer."""

import importlib
import json
import os
import sys
import time


def main(module: str) -> None:
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # what a peer prints must not pass for an answer
    adapter_class = importlib.import_module(f"benchmarks.peers.{module}").Adapter
    for line in sys.stdin:
        method, arguments = json.loads(line)
        began = time.perf_counter()
        if method == "start":
            adapter, answer = adapter_class(**arguments), None
        else:
            answer = getattr(adapter, method)(**arguments)
        print(json.dumps([answer, time.perf_counter() - began]), file=answers, flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
