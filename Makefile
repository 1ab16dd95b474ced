PYTHON ?= python3
BIN := .venv/bin
PROTOS := $(wildcard protos/leadline/v1/*.proto)
STUBS ?= clients/python

.PHONY: setup compiler browser demo test lint stubs

setup: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[server,dev]"
	touch $@

compiler:
	@solver_image/install-compiler

browser:
	@tests/web/install-browser

demo: setup compiler
	$(BIN)/leadline run examples/translation.yaml --data .leadline/demo --pictures .leadline/demo

test: compiler browser lint
	$(BIN)/pytest --numprocesses 2 --dist loadfile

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

include benchmarks/benchmarks.mk
