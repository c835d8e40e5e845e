#!/usr/bin/env bash
# fuzz.sh SECONDS TARGET...
#
# Runs each fuzz target in turn, and stops at the first finding. See docs/fuzzing.md.
set -euo pipefail
cd "$(dirname "$0")/.."

seconds=$1
shift
work=$(realpath -m "${CARGO_TARGET_DIR:-target}/fuzz")
export RUSTC_WRAPPER=$PWD/fuzz/rustc.sh CFLAGS=-O0
# Guests' files are small, and syncing them to a disk would take most of the time.
if [ -w /dev/shm ]; then
  export TMPDIR=/dev/shm
fi

for target in "$@"; do
  export FUZZ_CORPUS=$work/corpus/$target
  mkdir -p "$FUZZ_CORPUS" "$work/findings"
  cargo fuzz run --dev --sanitizer none --features libfuzzer --target-dir "$work" \
    "$target" "$FUZZ_CORPUS" -- -max_total_time="$seconds" -timeout=10 -max_len=2048 -entropic=0 \
    -rss_limit_mb=16384 -artifact_prefix="$work/findings/$target-" -print_final_stats=1
done
