# Needs Go, a C and C++ compiler, and Python 3.11 or later. Whatever else a target needs, it installs
# inside the checkout. CONTRIBUTING.md lists the targets.

PYTHON ?= python3
GOLANGCI_LINT_VERSION := v2.15.0
JDBC_DRIVER_VERSION := 18.3.0
FAKE_GCS_VERSION := v1.56.1
AZURITE_VERSION := 3.37.0

VERSION := $(shell sed -n 's/^const Number = "\(.*\)"/\1/p' internal/version/version.go)
GOLANGCI_LINT := .tools/golangci-lint-$(GOLANGCI_LINT_VERSION)/golangci-lint
HAS_MAVEN := $(shell command -v mvn)
# Without Maven the JDBC test is skipped, except in CI.
JDBC_DRIVER := $(if $(CI)$(HAS_MAVEN),.tools/flight-sql-jdbc-driver-$(JDBC_DRIVER_VERSION).jar)
FAKE_GCS := .tools/fake-gcs-server-$(FAKE_GCS_VERSION)/fake-gcs-server
# Without Node the tests of Azure are skipped, except in CI.
AZURITE := $(if $(CI)$(shell command -v npm),.tools/azurite-$(AZURITE_VERSION)/node_modules/.bin/azurite-blob)
DEMO_ENV := .venv
TEST_ENV := .venv-test
BENCH_ENV := .venv-bench
SAIL_ENV := .venv-sail

.DEFAULT_GOAL := build
.DELETE_ON_ERROR:
.PHONY: build demo test test-go test-portable test-cgocheck test-arm64 test-python test-queries fuzz-json lint lint-go lint-python \
	format dist bench screenshot clean

include spark/spark.mk

# Go knows best whether the binary is up to date.
build:
	go build -o bin/sluice ./cmd/sluice

demo: build $(DEMO_ENV)/ready
	@PATH="$(CURDIR)/bin:$$PATH" SLUICE_PYTHON="$(CURDIR)/$(DEMO_ENV)/bin/python" sh examples/demo/run.sh

# $(call venv,FOLDER,PACKAGES) makes a virtual environment with the pinned versions.
define venv
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: try make PYTHON=python3.11")'
	$(PYTHON) -m venv --clear $(1)
	$(1)/bin/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt $(2)
	@touch $(1)/ready
endef

$(DEMO_ENV)/ready: constraints.txt
	$(call venv,$(DEMO_ENV),pyspark-client)

$(TEST_ENV)/ready: constraints.txt
	$(call venv,$(TEST_ENV),pyspark-client adbc-driver-flightsql polars pytest mypy ruff auditwheel build hatchling pyelftools pyte \
		'moto[s3]' flask flask-cors deltalake)

$(BENCH_ENV)/ready: constraints.txt
	$(call venv,$(BENCH_ENV),'pyspark[connect]' duckdb polars pytz)

# Sail refuses the pinned PySpark as too new, so it gets an environment of its own.
$(SAIL_ENV)/ready: constraints.txt
	$(call venv,$(SAIL_ENV),pysail pyspark-client)
	$(SAIL_ENV)/bin/python -m pip install --quiet --disable-pip-version-check pyspark-client==4.2.0

$(GOLANGCI_LINT):
	GOBIN="$(CURDIR)/$(@D)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)

$(FAKE_GCS):
	GOBIN="$(CURDIR)/$(@D)" go install github.com/fsouza/fake-gcs-server@$(FAKE_GCS_VERSION)

.tools/azurite-%/node_modules/.bin/azurite-blob:
	npm install --silent --no-save --no-audit --no-fund --ignore-scripts --prefix .tools/azurite-$* azurite@$*

.tools/flight-sql-jdbc-driver-%.jar:
	mvn --quiet --batch-mode org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy \
		-Dartifact=org.apache.arrow:flight-sql-jdbc-driver:$* -DoutputDirectory=$(@D)

# Property tests repeat. To try other cases: make test RAPID_SEED=0
export RAPID_SEED ?= 1
TEST_VARIABLES := SLUICE_PYTHON="$(CURDIR)/$(TEST_ENV)/bin/python" SLUICE_BIN="$(CURDIR)/bin/sluice" \
	SLUICE_FAKE_GCS="$(abspath $(FAKE_GCS))" SLUICE_AZURITE="$(abspath $(AZURITE))"
# The lint runs vet once; here it would run again for each kind of build.
GO_TEST := $(TEST_VARIABLES) go test -vet=off -timeout 20m

test: test-go test-portable test-cgocheck test-arm64 test-python spark-test

test-go: build $(TEST_ENV)/ready $(FAKE_GCS) $(AZURITE)
	$(GO_TEST) -race ./...

test-portable: $(TEST_ENV)/ready
	$(GO_TEST) -tags purego $$(sh scripts/packages.sh portable)

# Every dependency is compiled again for this, so the root package, which has them all, is left to CGOCHECK=.
test-cgocheck: $(TEST_ENV)/ready
	GOGC=10 GOEXPERIMENT=cgocheck2 $(GO_TEST) ./internal/engine ./internal/engine/duck $(CGOCHECK)

# The long run of the random query test, which is no part of "make test".
SEED ?= 1
QUERIES ?= 200000
test-queries: $(TEST_ENV)/ready
	$(GO_TEST) -timeout 0 -v ./internal/engine/querytest -seed $(SEED) -queries $(QUERIES) -python-share 1 -other-share 15 -pushdown-share 80

# With go test -fuzz alone, most of the time would go to the coverage of libraries and to shrinking inputs.
FUZZ_TIME ?= 10m
fuzz-json:
	go test -c -gcflags='./internal/format/...=-d=libfuzzer' -o bin/fuzz-json ./internal/format/json
	cd internal/format/json && $(CURDIR)/bin/fuzz-json -test.run '^$$' -test.fuzz Reader -test.fuzztime $(FUZZ_TIME) \
		-test.fuzzminimizetime 5x -test.fuzzcachedir $(CURDIR)/bin/fuzz-corpus

# Package convert has the tests of package kernel's answers. Without qemu-user they are skipped, except in CI.
ARM64_GO := CGO_ENABLED=0 GOOS=linux GOARCH=arm64 go
test-arm64:
	$(ARM64_GO) build $$(sh scripts/packages.sh twins)
ifneq ($(CI)$(shell command -v qemu-aarch64),)
	$(ARM64_GO) test -vet=off -timeout 20m -exec qemu-aarch64 $$(sh scripts/packages.sh neon) ./internal/format/column/convert
else
	@echo "Skipping the tests of the NEON kernels: they need qemu-aarch64, from the package qemu-user"
endif

test-python: build $(TEST_ENV)/ready $(JDBC_DRIVER)
	$(TEST_VARIABLES) SLUICE_JDBC_JAR="$(abspath $(JDBC_DRIVER))" $(TEST_ENV)/bin/python -m pytest

lint: lint-go lint-python spark-lint

lint-go: $(GOLANGCI_LINT)
	$(GOLANGCI_LINT) run

lint-python: $(TEST_ENV)/ready
	$(TEST_ENV)/bin/ruff check
	$(TEST_ENV)/bin/ruff format --check
	$(TEST_ENV)/bin/mypy

format: $(if $(HAS_MAVEN),spark-format) $(TEST_ENV)/ready
	go fmt ./...
	$(TEST_ENV)/bin/ruff format

dist: spark-jar $(TEST_ENV)/ready
	$(TEST_ENV)/bin/python -m build --wheel --no-isolation --outdir dist
	$(TEST_ENV)/bin/python scripts/archive.py dist/sluice_sql-$(VERSION)-*.whl

# For example: make bench BENCH='csv startup --rounds 3 --scale 0.1'
bench: build $(if $(HAS_MAVEN),spark-host-jar) $(BENCH_ENV)/ready $(SAIL_ENV)/ready
	go build -tags purego -o bin/sluice-portable ./cmd/sluice
	go build -o bin/ ./bench/bare-engine ./bench/inflate ./bench/slow-bucket
	SLUICE_SAIL_PYTHON="$(CURDIR)/$(SAIL_ENV)/bin/python" $(BENCH_ENV)/bin/python -m bench $(BENCH)

screenshot: build $(TEST_ENV)/ready
	$(TEST_ENV)/bin/python scripts/screenshot.py

clean:
	rm -rf bin build dist .tools .venv .venv-* spark/target
