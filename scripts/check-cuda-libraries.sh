#!/usr/bin/env bash
# Checks the CUDA back end as far as is possible without a card: against NVIDIA's own libraries for
# CUDA 12 and 13, it resolves every function that we call and compiles the kernels.
#
# The libraries take 2 GB, and are kept under target/.
set -euo pipefail
cd "$(dirname "$0")/.."

cache=$PWD/target/tmp/cuda

# check MAJOR STUB_VERSION WHEEL...
check() {
  local major=$1 stub_version=$2
  shift 2
  local wheels=$cache/$major stub=$cache/stub$stub_version

  if [ "$(cat "$wheels/installed" 2>/dev/null)" != "$*" ]; then
    rm -rf "$wheels"
    python3 -m pip install --quiet --no-deps --only-binary :all: --target "$wheels" "$@"
    echo "$*" >"$wheels/installed"
  fi
  local folders
  folders=$(find "$wheels" -type d -name lib -printf '%p:')
  local settings=("GANGWAY_TEST_CUDA=$major")

  # The driver's functions are checked against conda-forge's stub, or else any installed driver.
  if [ ! -e "$stub/libcuda.so.1" ] && command -v micromamba >/dev/null; then
    micromamba create --quiet --yes --prefix "$stub" --channel conda-forge \
      "cuda-driver-dev_linux-64=$stub_version"
    ln -s targets/x86_64-linux/lib/stubs/libcuda.so "$stub/libcuda.so.1"
  fi
  if [ -e "$stub/libcuda.so.1" ]; then
    folders+=$stub
    settings+=(GANGWAY_TEST_CUDA_STUB=1)
  fi

  env "${settings[@]}" LD_LIBRARY_PATH="${folders%:}" \
    "${CARGO:-cargo}" test -p gangway-blas --lib device::cuda -- --nocapture
}

check 12 12.0 nvidia-cublas-cu12==12.9.3.13 nvidia-cuda-nvrtc-cu12==12.9.86
check 13 13.2 nvidia-cublas==13.11.0.59 nvidia-cuda-nvrtc==13.5.79
