//! The C library, which zig builds from source.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::process::{REINSTALL, run_quietly};
use crate::toolchain::write_file;
use crate::{Error, Toolchain, zig};

/// Without DWARF, so that a module has it only for code compiled with `-g`.
const FLAGS: &[&str] = &[
    "-target",
    "wasm32-wasi",
    "-mcpu=lime1+simd128+bulk_memory",
    "-O2",
    "-s",
];

/// What follows a program's own objects on the linker's command line.
const FILES: [&str; 4] = ["crt1-command.o", "libc.a", "libzigc.a", "libcompiler_rt.a"];

pub(crate) fn folder(toolchain: &Toolchain) -> PathBuf {
    toolchain.part("libc", &[&[zig::VERSION], FLAGS].concat())
}

pub(crate) fn files(toolchain: &Toolchain) -> [PathBuf; 4] {
    FILES.map(|name| folder(toolchain).join(name))
}

/// Zig builds libc only on the way to linking a program, so link one and keep the libraries.
pub(crate) fn build(toolchain: &Toolchain) -> Result<(), Error> {
    toolchain.build_once(&folder(toolchain), |folder| {
        let cache = folder.join("cache");
        write_file(&cache.join("empty.c"), "int main(void) { return 0; }\n")?;
        run_quietly(
            Command::new(zig::program(toolchain))
                .arg("cc")
                .args(FLAGS)
                .arg("empty.c")
                .current_dir(&cache)
                .env("ZIG_GLOBAL_CACHE_DIR", &cache)
                .env("ZIG_LOCAL_CACHE_DIR", &cache),
            "building libc",
            REINSTALL,
        )?;
        for name in FILES {
            let built = find_in_cache(&cache, name).ok_or(Error::MissingLibrary(name))?;
            fs::rename(built, folder.join(name)).map_err(Error::writing(folder))?;
        }
        fs::remove_dir_all(&cache).map_err(Error::writing(&cache))
    })
}

fn find_in_cache(cache: &Path, name: &str) -> Option<PathBuf> {
    fs::read_dir(cache.join("o"))
        .ok()?
        .flatten()
        .map(|entry| entry.path().join(name))
        .find(|path| path.exists())
}
