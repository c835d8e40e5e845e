# Each target installs what it needs and the machine lacks, and says what first.

TARGET := $(abspath $(or $(CARGO_TARGET_DIR),target))
RELEASE := $(TARGET)/release/gangway
LINTERS := $(TARGET)/tmp/linters
GUESTS := $(TARGET)/wasm32-wasip1/release/examples

# The binary that `demo`, `bench` and `dist` use. Naming another one skips the build.
GANGWAY ?= $(RELEASE)
BINARY := $(abspath $(or $(shell command -v '$(GANGWAY)'),$(GANGWAY)))

.PHONY: demo test soak test-build lint fuzz bench bench-policy dist toolchain binary

demo: toolchain
	cargo build --locked --release --target wasm32-wasip1 --package gangway-sdk --examples
	'$(BINARY)' cc -O2 -o '$(GUESTS)/hello-c.wasm' examples/hello.c
	'$(BINARY)' run --local -N 2 -n 4 '$(GUESTS)/hello-c.wasm'
	'$(BINARY)' run --local -N 2 -n 4 '$(GUESTS)/hello.wasm'
	'$(BINARY)' hpl --local --size 3000

# Many tests spend their time waiting for a time-out, so more run at once than there are cores.
TEST_THREADS ?= $(shell echo $$(($$(nproc) + 4)))

test: test-build
	cargo test --locked --workspace -- --test-threads $(TEST_THREADS)

# The fault run and the large files at full size. make soak [FAULT_SEED=1]
soak: test-build
	FAULT_JOBS=1000 FAULT_KILLS=50 LARGE_FILE=1G cargo test --locked --workspace --test e2e -- \
		--test-threads 1 --nocapture faults:: large_files

# The tests' own build makes the binary, so that no dependency is compiled twice.
test-build:
	@scripts/require.sh build test
	cargo test --locked --workspace --no-run
	'$(TARGET)/debug/gangway' toolchain install

lint:
	@scripts/require.sh build lint
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	shellcheck .ci/run scripts/*.sh fuzz/*.sh crates/toolchain/src/*.sh crates/toolchain/src/*/*.sh
	'$(LINTERS)/bin/ruff' check --no-cache benches tests
	PYTHONPATH='$(LINTERS)' python3 -m mypy --strict --ignore-missing-imports --cache-dir=/dev/null benches

# make fuzz [TARGETS='flags trace'] [SECONDS=600]
fuzz:
	@scripts/require.sh build fuzz
	scripts/fuzz.sh $(or $(SECONDS),600) $(or $(TARGETS),$(basename $(notdir $(wildcard fuzz/libfuzzer/*.rs))))

# make bench [SECTIONS='ping-pong collectives network shaped launch crowded start jobs array growth
#   compute hpl'] [ROUNDS=5] [XHPL=PATH] [PROGRAMS=LIST.json]
bench: toolchain
	@scripts/require.sh bench
	@GANGWAY='$(BINARY)' cargo bench --quiet --locked --package gangway-bench -- $(SECTIONS)

# The policy alone, on a large simulated cluster.
bench-policy:
	@cargo bench --quiet --locked --package gangway-scheduler --bench decisions

# A release archive and its checksum. make dist [DIST=DIR]
dist: binary
	scripts/dist.sh '$(BINARY)' '$(or $(DIST),$(TARGET)/dist)'

toolchain: binary
	'$(BINARY)' toolchain install

binary:
	@scripts/require.sh build
ifeq ($(GANGWAY),$(RELEASE))
	cargo build --locked --release
endif
