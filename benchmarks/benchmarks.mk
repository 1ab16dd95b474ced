# `make bench-NAME ARGS=--help` lists a benchmark's options.
DATA ?= ../shared/data
BENCH := $(BIN)/python -m benchmarks

.PHONY: bench-regret bench-memory bench-lab bench-latency bench-throughput bench-bioprocess bench-startup

.venv-peers/installed: benchmarks/peers/requirements.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet --requirement $<
	touch $@

bench-lab: setup .venv-peers/installed
	$(BENCH) lab "$(DATA)" $(ARGS)

bench-regret bench-latency bench-throughput bench-bioprocess: bench-%: setup .venv-peers/installed
	$(BENCH) $* $(ARGS)

bench-memory bench-startup: bench-%: setup
	$(BENCH) $* $(ARGS)
