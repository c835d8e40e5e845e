#!/usr/bin/env bash
# require.sh build | test | lint | fuzz | bench ...
#
# Installs what each purpose needs and the machine lacks, and says what before it does.
set -euo pipefail
cd "$(dirname "$0")/.."

has() { command -v "$1" >/dev/null; }
has_admin_tool() { PATH=$PATH:/usr/sbin:/sbin has "$1"; }
has_library() { PATH=$PATH:/sbin ldconfig -p | grep -F "$1" >/dev/null; }
say() { echo "gangway: $*" >&2; }

packages=()
components=()
wheels=()
peers=${CARGO_TARGET_DIR:-target}/tmp/peers
linters=${CARGO_TARGET_DIR:-target}/tmp/linters
linter_wheels=()
crates=()

# With no /etc/slurm/slurm.conf its daemons do not run, and munge listens on no network.
need_slurm() {
  { has_admin_tool slurmctld && has_admin_tool slurmd && [ -x /usr/bin/sbatch ]; } ||
    packages+=(slurmctld slurmd slurm-client)
}

for purpose in "$@"; do
  case $purpose in
    build)
      { has cc && has make && has ar && [ -e /usr/include/stdio.h ]; } || packages+=(build-essential)
      has xz || packages+=(xz-utils)
      python3 -m pip --version >/dev/null 2>&1 || packages+=(python3-pip)
      ;;
    test)
      has_library libopenblas.so.0 || packages+=(libopenblas0-pthread)
      has_library libpocl.so || packages+=(pocl-opencl-icd)
      has_library libclblast.so.1 || packages+=(libclblast1)
      { has_admin_tool ip && has_admin_tool tc; } || packages+=(iproute2)
      has_admin_tool nft || packages+=(nftables)
      has chromium || packages+=(chromium)
      has man || packages+=(man-db)
      has cmake || packages+=(cmake)
      { has autoconf && has aclocal; } || packages+=(autoconf automake)
      has modulecmd || packages+=(environment-modules)
      need_slurm
      [ -z "${VOLCANO_CRD:-}" ] || /usr/bin/python3 -c 'import jsonschema, yaml' 2>/dev/null ||
        packages+=(python3-jsonschema python3-yaml)
      has ssh || packages+=(openssh-client)
      has_admin_tool sshd || packages+=(openssh-server)
      ;;
    lint)
      has shellcheck || packages+=(shellcheck)
      [ -x "$linters/bin/ruff" ] || linter_wheels+=(ruff==0.14.0 mypy==1.18.2)
      cargo fmt --version >/dev/null 2>&1 || components+=(rustfmt)
      cargo clippy --version >/dev/null 2>&1 || components+=(clippy)
      ;;
    fuzz)
      has c++ || packages+=(g++)
      cargo fuzz --version >/dev/null 2>&1 || crates+=(cargo-fuzz@0.13.2)
      ;;
    bench)
      { has mpicc.openmpi && [ -d "$(mpicc.openmpi --showme:incdirs | cut -d' ' -f1)" ]; } ||
        packages+=(openmpi-bin libopenmpi-dev)
      [ -x /usr/bin/time ] || packages+=(time)
      has mpicc.mpich || packages+=(mpich libmpich-dev)
      need_slurm
      python3 -m pip --version >/dev/null 2>&1 || packages+=(python3-pip)
      [ -d "$peers/hyperqueue" ] || wheels+=(hyperqueue==0.27.0)
      ;;
    *)
      say "unknown purpose $purpose; choose from build, test, lint, fuzz and bench"
      exit 2
      ;;
  esac
done

# Rust is the one thing left to the user, since its installer changes their shell's set-up.
require_rust() {
  local needed found
  needed=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
  found=$(rustc -V 2>/dev/null | cut -d' ' -f2) || true
  if ! has cargo || ! printf '%s\n' "$needed" "$found" | sort -CV; then
    say "this needs Rust $needed or later (found: ${found:-none}); get it with rustup, from https://rustup.rs"
    exit 1
  fi
}

install_packages() {
  local as_root=()
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  if ! has apt-get || ! has "${as_root[0]:-env}"; then
    say "install these Debian packages or their equivalents, then try again: $*"
    exit 1
  fi
  say "will install with ${as_root[0]:+sudo }apt-get: $*"
  if [[ " $* " = *" openssh-server "* ]]; then
    say "will make /etc/ssh/sshd_not_to_be_run, so that this machine does not start to accept logins"
    "${as_root[@]}" install -D -m 644 /dev/null /etc/ssh/sshd_not_to_be_run
  fi
  local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600)
  "${apt[@]}" update
  "${apt[@]}" install -y --no-install-recommends "$@" >/dev/null
}

install_wheels() {
  say "will install with pip, into $1: ${*:2}"
  python3 -m pip install --quiet --target "$@"
}

require_rust
if [ ${#packages[@]} -gt 0 ]; then
  install_packages "${packages[@]}"
fi
if [ ${#components[@]} -gt 0 ]; then
  say "will add with rustup: ${components[*]}"
  rustup component add "${components[@]}"
fi
if [ ${#wheels[@]} -gt 0 ]; then
  install_wheels "$peers" "${wheels[@]}"
fi
if [ ${#linter_wheels[@]} -gt 0 ]; then
  install_wheels "$linters" "${linter_wheels[@]}"
fi
if [ ${#crates[@]} -gt 0 ]; then
  say "will install with cargo: ${crates[*]}"
  cargo install --locked "${crates[@]}"
fi
