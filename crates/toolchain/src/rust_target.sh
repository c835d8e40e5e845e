#!/usr/bin/env bash
# rust_target.sh check | install
#
# Gives the active Rust toolchain its wasm32-wasip1 standard library: from rustup if it can,
# and otherwise built from source against Debian's wasi-libc.
set -euo pipefail

target=wasm32-wasip1
sysroot=$(rustc --print sysroot)
destination=$sysroot/lib/rustlib/$target

# Only a library built here has a stamp. Rustup does not replace it when it updates rustc.
is_installed() {
  compgen -G "$destination/lib/libstd-*.rlib" >/dev/null || return 1
  [ ! -e "$destination/built-by" ] || [ "$(cat "$destination/built-by")" = "$(rustc -V)" ]
}

fetch_std_source() {
  std_source=$sysroot/lib/rustlib/src/rust/library
  [ -d "$std_source" ] && return
  if ! command -v micromamba >/dev/null; then
    echo "building it instead takes Rust's rust-src component, or micromamba to fetch that" >&2
    return 1
  fi
  micromamba create -y -q -p "$work/source" -c conda-forge --no-deps \
    "rust-src==$(rustc -V | cut -d' ' -f2)" >&2
  std_source=$work/source/lib/rustlib/src/rust/library
}

# Downloading needs no root. Only a machine with no package lists does, to get them.
fetch_libc() {
  if ! apt-get -qq download wasi-libc; then
    apt-get -qq -o DPkg::Lock::Timeout=600 update
    apt-get -qq download wasi-libc
  fi
  dpkg-deb -x wasi-libc_*.deb libc
  cp libc/usr/lib/wasm32-wasi/{libc.a,crt1-command.o,crt1-reactor.o} "$1/self-contained"
}

build_std() {
  env -u CARGO_ENCODED_RUSTFLAGS RUSTC_BOOTSTRAP=1 __CARGO_DEFAULT_LIB_METADATA=wasip1-std \
    RUSTFLAGS="-Zforce-unstable-if-unmarked --remap-path-prefix=$std_source=library" \
    CARGO_PROFILE_DIST_DEBUG=0 \
    cargo build -q --locked --profile dist --features backtrace --target "$target" \
    --manifest-path "$std_source/sysroot/Cargo.toml" --target-dir "$work/target"
  cp "$work/target/$target"/dist/deps/*.rlib "$1"
}

# std refers to functions that Debian 12's wasi-libc lacks, which the linker would turn into
# imports. As the archive's last member, these are linked only where libc has none.
complete_libc() {
  cat >missing.rs <<'RUST'
#![no_std]
#![feature(thread_local)]
const ENOTSUP: i32 = 58;
extern "C" {
    #[thread_local]
    static mut errno: i32;
}
macro_rules! define {
    ($($name:ident($($param:ty),*) -> $result:expr;)*) => {$(
        #[no_mangle]
        pub unsafe extern "C" fn $name($(_: $param),*) -> i32 { $result }
    )*};
}
define! {
    pthread_attr_init(i32) -> 0;
    pthread_attr_destroy(i32) -> 0;
    pthread_attr_setstacksize(i32, i32) -> 0;
    pthread_create(i32, i32, i32, i32) -> ENOTSUP;
    pthread_detach(i32) -> ENOTSUP;
    pthread_join(i32, i32) -> ENOTSUP;
    chmod(i32, i32) -> { errno = ENOTSUP; -1 };
    fchmod(i32, i32) -> { errno = ENOTSUP; -1 };
    realpath(i32, i32) -> { errno = ENOTSUP; 0 };
}
RUST
  RUSTC_BOOTSTRAP=1 rustc --edition 2021 --target "$target" -L "$1" -O \
    --crate-type lib --emit obj -o missing.o missing.rs
  ar qS "$1/self-contained/libc.a" missing.o
}

is_installed && exit 0
[ "$1" = install ] || exit 1

exec 9<"$sysroot/lib/rustlib"
flock 9
is_installed && exit 0
[ -e "$destination/built-by" ] && rm -r "$destination"
rustup target add "$target" && is_installed && exit 0

# Keep this very rustc after leaving the caller's folder and its overrides.
export PATH=$sysroot/bin:$PATH
work=$(mktemp -d)
unfinished=$destination.unfinished
trap 'rm -rf "$work" "$unfinished"' EXIT
cd "$work"
rm -rf "$unfinished"
mkdir -p "$unfinished/lib/self-contained"

fetch_std_source
fetch_libc "$unfinished/lib"
build_std "$unfinished/lib"
complete_libc "$unfinished/lib"
rustc -V >"$unfinished/built-by"
rm -rf "$destination"
mv "$unfinished" "$destination"
