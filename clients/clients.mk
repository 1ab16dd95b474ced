# The clients are built and installed under build/ as their users would, for tests/conformance to drive.
CXX_PACKAGES := g++ cmake pkg-config libgrpc++-dev libprotobuf-dev protobuf-compiler protobuf-compiler-grpc
NPM := npm --no-audit --no-fund --no-update-notifier --loglevel error
TS := clients/typescript
CONDA = $(BIN)/python tests/support/install_conda.py "$(CURDIR)/build/$@"
BASELINE := protos/baseline.binpb
CLIENT_STUBS = build/stubs/$(FOR)

.PHONY: clients client-tools client-cpp client-typescript node grpcurl stubs-for breaking proto-baseline

clients: client-cpp client-typescript grpcurl

client-tools:
	@for tool in g++ cmake protoc grpc_cpp_plugin; do command -v $$tool >/dev/null || missing=yes; done; \
		[ -z "$$missing" ] && pkg-config --exists grpc++ 2>/dev/null || tests/support/install-debian $(CXX_PACKAGES)

client-cpp: build/cpp/conformance/driver
client-typescript: build/typescript/driver.mjs

# Without optimisation, since the generated code is large and the tests wait for it.
build/cpp/conformance/driver: $(PROTOS) $(shell find clients/cpp tests/conformance/cpp -type f ! -name '*.md') | client-tools
	cmake -S clients/cpp -B build/cpp/library -DCMAKE_CXX_FLAGS=-O0 -DCMAKE_INSTALL_PREFIX="$(CURDIR)/build/cpp/prefix" --log-level WARNING
	MAKEFLAGS=--silent cmake --build build/cpp/library --parallel 2
	cmake --install build/cpp/library >/dev/null
	cmake -S tests/conformance/cpp -B $(@D) -DCMAKE_PREFIX_PATH="$(CURDIR)/build/cpp/prefix" --log-level WARNING
	MAKEFLAGS=--silent cmake --build $(@D) --parallel 2
	touch $@

$(TS)/node_modules/.package-lock.json: $(TS)/package-lock.json | node
	cd $(TS) && $(NPM) ci

# The driver is compiled against the installed package, which checks the types that it ships.
build/typescript/driver.mjs: tests/conformance/typescript/driver.mts $(TS)/node_modules/.package-lock.json $(PROTOS) \
		$(wildcard $(TS)/src/*.ts $(TS)/*.js $(TS)/*.json $(TS)/*.yaml)
	rm -rf $(@D) $(TS)/dist && mkdir -p $(@D)
	cd $(TS) && $(NPM) pack --pack-destination "$(CURDIR)/$(@D)"
	cd $(@D) && echo '{"type": "module"}' >package.json && $(NPM) install --prefer-offline ./leadline-*.tgz
	cp $< $(@D)
	$(TS)/node_modules/.bin/tsc --strict --noEmitOnError --skipLibCheck --target es2026 --module nodenext \
		--typeRoots $(TS)/node_modules/@types --types node $(@D)/driver.mts

node: setup
	@node --eval 'process.exit(parseInt(process.versions.node) < 26 ? 1 : 0)' 2>/dev/null || $(CONDA) "nodejs>=26"

grpcurl: setup
	@command -v grpcurl >/dev/null || [ -x build/grpcurl/bin/grpcurl ] || $(CONDA) grpcurl

# Messages for a language that protoc knows. PLUGIN is the path of its gRPC plugin, which adds the services.
stubs-for: | client-tools
	$(if $(FOR),,$(error name the language: make stubs-for FOR=csharp))
	mkdir -p "$(CLIENT_STUBS)"
	protoc --proto_path protos --$(FOR)_out "$(CLIENT_STUBS)" \
		$(if $(PLUGIN),--plugin "protoc-gen-grpc=$(PLUGIN)" --grpc_out "$(CLIENT_STUBS)") $(PROTOS)

PROTO_FOLDER ?= protos

breaking: setup
	$(BIN)/buf breaking "$(PROTO_FOLDER)" --against $(BASELINE)

proto-baseline: setup
	$(BIN)/buf build protos --exclude-source-info --output $(BASELINE)
