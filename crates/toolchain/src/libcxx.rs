//! The C++ library, built from zig's copy of its source.
//!
//! Zig's own build of it has neither exceptions nor files.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::toolchain::{write_edited, write_file};
use crate::{Error, Toolchain, library, zig};

/// Has the linker put `terminate.cpp` around `main`.
pub(crate) const SURROUND_MAIN: &str = "--wrap=__main_void";
const TERMINATE: &str = include_str!("../../../guest-sdk/c/terminate.cpp");

/// For the library and its users alike. The macros stand in for `__config_site`, which zig omits.
const CONFIGURATION: &[&str] = &[
    "-fwasm-exceptions",
    "-D_LIBCPP_ABI_VERSION=1",
    "-D_LIBCPP_ABI_NAMESPACE=__1",
    "-D_LIBCPP_ASSERTION_SEMANTIC_DEFAULT=_LIBCPP_ASSERTION_SEMANTIC_IGNORE",
    "-D_LIBCPP_DISABLE_VISIBILITY_ANNOTATIONS",
    "-D_LIBCXXABI_DISABLE_VISIBILITY_ANNOTATIONS",
    "-D_LIBCPP_HARDENING_MODE_DEFAULT=_LIBCPP_HARDENING_MODE_NONE",
    "-D_LIBCPP_HAS_FILESYSTEM=1",
    "-D_LIBCPP_HAS_LOCALIZATION=1",
    "-D_LIBCPP_HAS_MONOTONIC_CLOCK=1",
    "-D_LIBCPP_HAS_MUSL_LIBC=1",
    "-D_LIBCPP_HAS_RANDOM_DEVICE=1",
    "-D_LIBCPP_HAS_TERMINAL=1",
    // So that mutexes work. To start a thread throws.
    "-D_LIBCPP_HAS_THREADS=1",
    "-D_LIBCPP_HAS_THREAD_API_PTHREAD=1",
    "-D_LIBCPP_HAS_UNICODE=1",
    "-D_LIBCPP_HAS_VENDOR_AVAILABILITY_ANNOTATIONS=0",
    "-D_LIBCPP_HAS_WIDE_CHARACTERS=1",
    "-D_LIBCPP_PSTL_BACKEND_SERIAL",
];

const BUILDING: &[&str] = &[
    "-DNDEBUG",
    "-D_LIBCPP_BUILDING_LIBRARY",
    "-D_LIBCXXABI_BUILDING_LIBRARY",
    "-D_LIBUNWIND_HIDE_SYMBOLS",
    "-DLIBCXX_BUILDING_LIBCXXABI",
    "-DLIBC_NAMESPACE=__llvm_libc_common_utils",
];

/// Each folder of sources, and the files in it that others replace.
const SOURCES: [(&str, &[&str]); 4] = [
    ("libcxx/src", &["new.cpp"]),
    (
        "libcxx/src/filesystem",
        &["int128_builtins.cpp", "operations.cpp"],
    ),
    ("libcxx/src/ryu", &[]),
    ("libcxxabi/src", &["cxa_noexception.cpp"]),
];

/// It takes musl's headers to mean that Linux's calls for copying a file exist.
const WITHOUT_LINUX: [(&str, &str); 2] = [
    ("#  define _LIBCPP_FILESYSTEM_USE_COPY_FILE_RANGE", ""),
    ("__has_include(<sys/sendfile.h>)", "0"),
];

pub(crate) fn folder(toolchain: &Toolchain) -> PathBuf {
    let own = [zig::VERSION, TERMINATE];
    toolchain.part(
        "libcxx",
        &[&own, zig::TARGET_FLAGS, CONFIGURATION, BUILDING].concat(),
    )
}

pub(crate) fn library(toolchain: &Toolchain) -> PathBuf {
    folder(toolchain).join("libc++.a")
}

/// What clang needs to compile C++.
pub(crate) fn flags(toolchain: &Toolchain) -> Vec<OsString> {
    let mut flags: Vec<_> = CONFIGURATION.iter().map(OsString::from).collect();
    for headers in ["libcxx/include", "libcxxabi/include"] {
        flags.extend(["-isystem".into(), zig::lib(toolchain).join(headers).into()]);
    }
    flags
}

pub(crate) fn build(toolchain: &Toolchain) -> Result<(), Error> {
    toolchain.build_once(&folder(toolchain), |folder| {
        let lib = zig::lib(toolchain);
        let (operations, terminate) = (folder.join("operations.cpp"), folder.join("terminate.cpp"));
        let original = lib.join("libcxx/src/filesystem/operations.cpp");
        write_edited(&original, &operations, &WITHOUT_LINUX)?;
        write_file(&terminate, TERMINATE)?;
        let mut sources = vec![
            operations,
            terminate,
            lib.join("libunwind/src/Unwind-wasm.c"),
        ];
        for (path, except) in SOURCES {
            sources.extend(library::sources_in(&lib.join(path), "cpp", except)?);
        }
        let compiler = |source: &Path| {
            let mut clang = zig::clang(toolchain);
            clang.args(flags(toolchain)).args(BUILDING);
            for headers in [
                "libcxx/src",
                "libcxx/src/filesystem",
                "libcxx/libc",
                "libunwind/include",
            ] {
                clang.arg("-I").arg(lib.join(headers));
            }
            if source.extension().is_some_and(|it| it == "cpp") {
                clang.arg("-std=c++23");
            }
            clang
        };
        let archive = folder.join("libc++.a");
        library::build(
            toolchain,
            &archive,
            &sources,
            compiler,
            "building the C++ library",
        )
    })
}
