//! The pinned zig release, which carries clang, the linker and libc's source.

use std::path::PathBuf;
use std::process::Command;

use crate::process::run_quietly;
use crate::toolchain::write_file;
use crate::{Error, Toolchain};

pub(crate) const VERSION: &str = "0.17.1";

/// SHA-256 of the wheels that zig's makers publish for Linux on x86-64 and on arm64.
const WHEEL_HASHES: [&str; 2] = [
    "ea6cc5d87b033cf0aedfbc8f9549a908cae6c50ac31f1698188fa48a74524b54",
    "b7c5f02fccd40f89b999ee16a1f5ddced56e6182370f8affe494bcf8a28cf07e",
];

/// The flags for all guest code, besides where the headers are.
pub(crate) const TARGET_FLAGS: &[&str] = &[
    "--target=wasm32-wasip1",
    // A fixed set of Wasm features, where the default grows with each clang.
    "-mcpu=lime1",
    "-msimd128",
    "-mbulk-memory",
    // For setjmp and C++, in the standard encoding.
    "-mexception-handling",
    "-mllvm=-wasm-enable-sjlj",
    "-mllvm=-wasm-use-legacy-eh=false",
    "-D_WASI_EMULATED_GETPID",
    "-D_WASI_EMULATED_MMAN",
    "-D_WASI_EMULATED_PROCESS_CLOCKS",
    "-D_WASI_EMULATED_SIGNAL",
];

/// So that a trap or a deadlock is reported with its line, with no need to build again.
pub(crate) const SOURCE_LINES: &str = "-gline-tables-only";

/// Unrolls a program's vectorised loops up to four times, as clang does for x86-64. It leaves that
/// to the engine for Wasm, and Cranelift unrolls nothing.
pub(crate) const UNROLLING: &[&str] = &[
    "-mllvm=-force-target-max-vector-interleave=4",
    // With the defaults, even a five-point stencil counts as too long and too short of registers.
    "-mllvm=-small-loop-cost=200",
    "-mllvm=-force-target-num-vector-regs=32",
];

pub(crate) fn folder(toolchain: &Toolchain) -> PathBuf {
    toolchain.root().join(format!("zig-{VERSION}"))
}

pub(crate) fn program(toolchain: &Toolchain) -> PathBuf {
    folder(toolchain).join("ziglang/zig")
}

/// The headers and sources of zig's libraries.
pub(crate) fn lib(toolchain: &Toolchain) -> PathBuf {
    folder(toolchain).join("ziglang/lib")
}

/// Plain clang, set up for guests.
pub(crate) fn clang(toolchain: &Toolchain) -> Command {
    let mut command = Command::new(program(toolchain));
    command.arg("clang").args(TARGET_FLAGS).arg("-nostdinc");
    let lib = lib(toolchain);
    for headers in [
        "include",
        "libc/include/wasm-wasi-musl",
        "libc/include/generic-musl",
    ] {
        // Searched last, so that a program's own -isystem comes first, as with gcc.
        command.arg("-idirafter").arg(lib.join(headers));
    }
    command
}

pub(crate) fn fetch(toolchain: &Toolchain) -> Result<(), Error> {
    toolchain.build_once(&folder(toolchain), |folder| {
        let requirements = folder.join("requirements.txt");
        let hashes = WHEEL_HASHES
            .map(|hash| format!("--hash=sha256:{hash}"))
            .join(" ");
        write_file(&requirements, format!("ziglang=={VERSION} {hashes}\n"))?;
        run_quietly(
            Command::new("python3")
                .args([
                    "-m",
                    "pip",
                    "install",
                    "--quiet",
                    "--disable-pip-version-check",
                ])
                .args([
                    "--no-user",
                    "--no-deps",
                    "--no-compile",
                    "--only-binary=:all:",
                ])
                .args(["--require-hashes", "--requirement"])
                .arg(&requirements)
                .arg("--target")
                .arg(folder),
            "fetching zig",
            "it takes Python 3 with pip (Debian: python3-pip) and access to pip's package index",
        )
    })
}
