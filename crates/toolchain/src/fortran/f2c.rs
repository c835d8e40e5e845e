//! Installs f2c, and builds its library for guests.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, path};

use crate::process::run_quietly;
use crate::toolchain::write_edited;
use crate::{Error, Toolchain, library, zig};

const FETCH: &str = include_str!("fetch_f2c.sh");
const OWN_SOURCE: &str = "GANGWAY_LIBF2C";

pub(crate) const BY_HAND: &str = "for Fortran, put f2c in PATH, set GANGWAY_LIBF2C to a folder \
                                  with libf2c's source, and run this again";

/// For the library and its users alike.
pub(super) const CONFIGURATION: &str = "-DINTEGER_STAR_8";

const BUILDING: &[&str] = &[
    CONFIGURATION,
    "-std=gnu89",
    "-fno-strict-aliasing",
    "-DAllow_TYQUAD",
    "-DOFF_T=off_t",
    "-DFSEEK=fseeko",
    "-DFTELL=ftello",
];

/// Tools of its own build, code for other machines, and what the C runtime has instead.
const LEFT_OUT: &[&str] = &[
    "arithchk.c",
    "signbit.c",
    "uninit.c",
    "main.c",
    "s_stop.c",
    "dtime_.c",
    "etime_.c",
];

/// As under gfortran, `PRINT *` does not break its lines, and units go beyond 99.
const EDITS: [(&str, &str); 2] = [
    ("#define\tLINE\t80", "#define LINE 32000"),
    ("#define MXUNIT 100", "#define MXUNIT 10000"),
];

const EDITED: [(&str, &str); 5] = [
    ("f2c.h0", "f2c.h"),
    ("signal1.h0", "signal1.h"),
    ("sysdep1.h0", "sysdep1.h"),
    ("fio.h", "fio.h"),
    ("lio.h", "lio.h"),
];

/// It holds `f2c`, `libf2c.a`, and the source with `f2c.h`.
fn folder(toolchain: &Toolchain) -> PathBuf {
    let edits = EDITS.map(|(_, new)| new);
    let inputs = [
        &[zig::VERSION],
        zig::TARGET_FLAGS,
        BUILDING,
        LEFT_OUT,
        &edits,
    ];
    toolchain.part("f2c", &inputs.concat())
}

pub(super) fn program(toolchain: &Toolchain) -> PathBuf {
    folder(toolchain).join("f2c")
}

pub(super) fn headers(toolchain: &Toolchain) -> PathBuf {
    folder(toolchain).join("libf2c")
}

pub(crate) fn library(toolchain: &Toolchain) -> PathBuf {
    folder(toolchain).join("libf2c.a")
}

pub(crate) fn is_installed(toolchain: &Toolchain) -> bool {
    folder(toolchain).exists()
}

pub(crate) fn is_obtainable(toolchain: &Toolchain) -> bool {
    is_installed(toolchain)
        || own_source().is_some()
        || Command::new("apt-get").arg("--version").output().is_ok()
}

fn own_source() -> Option<PathBuf> {
    path::absolute(env::var_os(OWN_SOURCE)?).ok()
}

pub(crate) fn install(toolchain: &Toolchain) -> Result<(), Error> {
    toolchain.build_once(&folder(toolchain), |folder| {
        let mut fetch = Command::new("bash");
        fetch
            .args(["-c", FETCH, "fetch_f2c.sh"])
            .current_dir(folder);
        fetch.envs(own_source().map(|source| (OWN_SOURCE, source)));
        run_quietly(&mut fetch, "fetching f2c", BY_HAND)?;

        let source = folder.join("libf2c");
        for (from, to) in EDITED {
            write_edited(&source.join(from), &source.join(to), &EDITS)?;
        }
        let compiler = |_: &Path| {
            let mut clang = zig::clang(toolchain);
            clang.args(BUILDING);
            clang
        };
        let sources = library::sources_in(&source, "c", LEFT_OUT)?;
        library::build(
            toolchain,
            &folder.join("libf2c.a"),
            &sources,
            compiler,
            "building libf2c",
        )
    })
}
