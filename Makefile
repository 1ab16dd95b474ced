PYTHON ?= python3
BIN := .venv/bin
PROTOS := $(wildcard protos/leadline/v1/*.proto)
STUBS ?= clients/python
# Tests and benchmarks start hundreds of processes, which would each compile the source again.
unexport PYTHONDONTWRITEBYTECODE
# Where the system's are missing or too old.
export PATH := $(CURDIR)/build/node/bin:$(CURDIR)/build/rust/bin:$(PATH)

ENGINE ?= $(if $(shell command -v buildah),buildah,docker)
BASE ?= docker.io/library/debian:bookworm-slim
PYTHON_BASE ?= docker.io/library/python:3.15-slim
REGISTRY ?= localhost
TAG ?= 0.1.0
BUILD = BUILDAH_LAYERS=true $(ENGINE) build $(BUILD_OPTIONS)
IMAGES := coordinator models simulation solver

.PHONY: setup rust compiler test-tools system-tools demo test fuzz lint stubs images test-images test-cluster

setup: .venv/installed

.venv/installed: pyproject.toml constraints.txt | rust
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[server,dev]"
	touch $@

rust:
	@tests/support/install-rust $(PYTHON)

compiler:
	@solver_image/install-compiler

test-tools:
	@command -v chromium >/dev/null || tests/support/install-debian chromium fonts-dejavu-core
	@command -v promtool >/dev/null || tests/support/install-debian prometheus
	@command -v curl >/dev/null && command -v ps >/dev/null || tests/support/install-debian curl procps
	@tests/support/install-postgres

demo: setup compiler
	$(BIN)/leadline run examples/translation.yaml --data .leadline/demo --pictures .leadline/demo

# One at a time, as each may call apt.
system-tools:
	@for target in compiler test-tools client-cpp; do $(MAKE) --no-print-directory $$target || exit; done

test: rust
	@$(MAKE) --no-print-directory --jobs 2 setup system-tools
	@$(MAKE) --no-print-directory lint breaking clients
	$(BIN)/pytest --numprocesses 2 --dist loadfile

fuzz: setup compiler
	FUZZ_SECONDS=80 $(BIN)/pytest tests/fuzz --capture no --timeout 0

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/buf lint protos
	$(BIN)/buf format protos --diff --exit-code
	$(BIN)/fortitude check --line-length 120 $(wildcard solver_image/src tests/solver)

stubs: setup
	PATH="$(BIN):$$PATH" $(BIN)/python -m grpc_tools.protoc --proto_path protos \
		--python_out $(STUBS) --mypy_out quiet:$(STUBS) $(PROTOS)
	PATH="$(BIN):$$PATH" $(BIN)/python -m grpc_tools.protoc --proto_path protos \
		--grpc_python_out $(STUBS) --mypy_grpc_out quiet:$(STUBS) $(shell grep -l '^service' $(PROTOS))
	$(BIN)/python -m grpc_tools.protoc --proto_path protos --include_imports --include_source_info \
		--descriptor_set_out $(STUBS)/leadline/v1/coordinator_pb2.binpb leadline/v1/coordinator.proto

images: $(IMAGES:%=image-%)

image-%:
	$(BUILD) --file k8s/Containerfile --build-arg BASE=$(PYTHON_BASE) --build-arg PART=$* --tag $(REGISTRY)/leadline-$*:$(TAG) .

image-solver:
	$(BUILD) --file solver_image/Containerfile --build-arg BASE=$(BASE) --tag $(REGISTRY)/leadline-solver:$(TAG) solver_image

image-postgres:
	$(BUILD) --file tests/cluster/postgres/Containerfile --build-arg BASE=$(BASE) \
		--tag $(REGISTRY)/leadline-postgres:$(TAG) tests/cluster/postgres

# Archives, for a cluster that has no registry.
test-images: setup $(IMAGES:%=archive-%) archive-postgres

archive-%: IMAGE = $(REGISTRY)/leadline-$*:$(TAG)
archive-%: image-%
	mkdir -p build/images && rm -f build/images/$*.tar
	$(if $(filter buildah,$(ENGINE)),buildah push --quiet $(IMAGE) docker-archive:build/images/$*.tar:$(IMAGE),$(ENGINE) save --output build/images/$*.tar $(IMAGE))

# CLUSTER counts only on make's command line, so that no cluster is ever used by accident.
test-cluster: setup
	$(if $(filter command line,$(origin CLUSTER)),,$(error name the cluster: make test-cluster CLUSTER=path/to/kubeconfig))
	$(BIN)/pytest tests/cluster/scenario.py --verbose --capture no --timeout 900 \
		--kubeconfig "$(CLUSTER)" --images "$(REGISTRY)/leadline-{}:$(TAG)" $(PYTEST_OPTIONS)

include clients/clients.mk
include benchmarks/benchmarks.mk
