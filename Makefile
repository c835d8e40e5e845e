# Each target installs what it needs and the machine lacks, and says what first.

TARGET := $(abspath $(or $(CARGO_TARGET_DIR),target))
RELEASE := $(TARGET)/release/gangway
GUESTS := $(TARGET)/wasm32-wasip1/release/examples

# The binary that `demo` and `bench` use. Naming another one skips the build.
GANGWAY ?= $(RELEASE)
BINARY := $(abspath $(or $(shell command -v '$(GANGWAY)'),$(GANGWAY)))

.PHONY: demo test lint bench toolchain

demo: toolchain
	cargo build --locked --release --target wasm32-wasip1 --package gangway-sdk --examples
	'$(BINARY)' cc -O2 -o '$(GUESTS)/hello-c.wasm' examples/hello.c
	'$(BINARY)' run --local -N 2 -n 4 '$(GUESTS)/hello-c.wasm'
	'$(BINARY)' run --local -N 2 -n 4 '$(GUESTS)/hello.wasm'
	'$(BINARY)' hpl --local --size 3000

# The tests' own build makes the binary, so that no dependency is compiled twice.
test:
	@scripts/require.sh build test
	cargo test --locked --workspace --no-run
	'$(TARGET)/debug/gangway' toolchain install
	cargo test --locked --workspace

lint:
	@scripts/require.sh build lint
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	shellcheck .ci/run scripts/*.sh crates/toolchain/src/*.sh

# make bench [SECTIONS='ping-pong collectives network launch crowded hpl'] [ROUNDS=5] [XHPL=PATH]
bench: toolchain
	@scripts/require.sh bench
	@GANGWAY='$(BINARY)' cargo bench --quiet --locked --package gangway-bench -- $(SECTIONS)

toolchain:
	@scripts/require.sh build
ifeq ($(GANGWAY),$(RELEASE))
	cargo build --locked --release
endif
	'$(BINARY)' toolchain install
