# `make bench-NAME ARGS=--help` lists a benchmark's options.
DATA ?= ../shared/data
OPENFOAM_CASE ?= ../shared/peers/openfoam-cylinder
OPENFOAM ?= .venv-openfoam
# BayBE does not run on 3.15 yet.
PEERS_PYTHON ?= python3.14
BENCH := $(BIN)/python -m benchmarks

.PHONY: bench-regret bench-memory bench-lab bench-latency bench-throughput bench-bioprocess bench-startup bench-cfd

.venv-peers/installed: benchmarks/peers/requirements.txt
	$(PEERS_PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet --requirement $<
	touch $@

bench-lab: setup .venv-peers/installed
	$(BENCH) lab "$(DATA)" $(ARGS)

bench-regret bench-latency bench-throughput bench-bioprocess: bench-%: setup .venv-peers/installed
	$(BENCH) $* $(ARGS)

bench-memory bench-startup: bench-%: setup
	$(BENCH) $* $(ARGS)

$(OPENFOAM):
	micromamba create --yes --prefix "$(abspath $@)" --channel conda-forge openfoam=2412

bench-cfd: setup | $(OPENFOAM)
	$(BENCH) cfd --openfoam "$(abspath $(OPENFOAM))" --openfoam-case "$(OPENFOAM_CASE)" $(ARGS)

.PHONY: bench-families bench-shapes bench-expert bench-reactor bench-physics bench-transfer

bench-families: setup .venv-peers/installed
	$(BENCH) families $(ARGS)

bench-reactor bench-transfer: bench-%: setup
	$(BENCH) $* "$(DATA)" $(ARGS)

bench-shapes bench-physics: bench-%: setup
	$(BENCH) $* $(ARGS)

bench-expert: setup
	$(BENCH) expert "$(DATA)" $(ARGS)

.PHONY: bench-faults bench-load

bench-faults: setup
	@tests/support/install-postgres
	$(BENCH) faults $(ARGS)

bench-load: setup
	$(BENCH) load $(ARGS)

.PHONY: bench-clients

bench-clients: setup client-cpp client-typescript
	$(BENCH) clients $(ARGS)

.PHONY: bench-interfaces

bench-interfaces: setup test-tools
	$(BENCH) interfaces $(ARGS)
