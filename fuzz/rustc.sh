#!/usr/bin/env bash
# A RUSTC_WRAPPER that instruments Gangway's own crates alone. Coverage of the others would only
# distract the fuzzer, and they build several times faster plain and unoptimised.
set -euo pipefail

if [[ ${CARGO_PKG_NAME:-} == gangway* ]]; then
  # The coverage tables do not survive link-time optimisation.
  exec "$@" -Copt-level=1 -Clto=off -Cdebug-assertions -Coverflow-checks
fi
plain=()
for argument in "$@"; do
  case $argument in
    -Cpasses=sancov-module | -Cllvm-args=* | -Cdebug-assertions) ;;
    *) plain+=("$argument") ;;
  esac
done
exec "${plain[@]}" -Copt-level=0
