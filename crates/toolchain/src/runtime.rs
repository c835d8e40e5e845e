//! `mpi.h` and the C runtime: carried in the binary, and written out and compiled on first use.

use std::ffi::OsString;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::implicit::PROTOTYPES;
use crate::process::{REINSTALL, run_quietly};
use crate::toolchain::write_file;
use crate::{Error, Toolchain, zig};

/// The first is in every program. The rest are linked as needed, like the members of a library.
const SOURCES: [(&str, &str); 5] = [
    ("start.c", include_str!("../../../guest-sdk/c/start.c")),
    (
        "arguments.c",
        include_str!("../../../guest-sdk/c/arguments.c"),
    ),
    (
        "environment.c",
        include_str!("../../../guest-sdk/c/environment.c"),
    ),
    (
        "hostname.c",
        include_str!("../../../guest-sdk/c/hostname.c"),
    ),
    ("random.c", include_str!("../../../guest-sdk/c/random.c")),
];

/// A built runtime.
pub(crate) struct Runtime {
    folder: PathBuf,
}

impl Runtime {
    /// Builds the runtime of this version of Gangway, unless that is done.
    pub(crate) fn prepare(toolchain: &Toolchain) -> Result<Self, Error> {
        let header = gangway_abi::header();
        // Clang needs the linker as a program of its own; zig has it as a subcommand.
        let linker = format!(
            "#!/bin/sh\nexec \"${{0%/*}}/../zig-{}/ziglang/zig\" wasm-ld \"$@\"\n",
            zig::VERSION
        );
        let sources = SOURCES.map(|(_, text)| text);
        let prototypes: Vec<&str> = PROTOTYPES.iter().map(|&(_, text)| text).collect();
        let inputs = [
            &[header.as_str(), &linker],
            &sources[..],
            &prototypes,
            zig::TARGET_FLAGS,
        ]
        .concat();
        let folder = toolchain.part("runtime", &inputs);
        toolchain.build_once(&folder, |folder| {
            Self {
                folder: folder.to_owned(),
            }
            .build(toolchain, &header, &linker)
        })?;
        Ok(Self { folder })
    }

    fn build(&self, toolchain: &Toolchain, header: &str, linker: &str) -> Result<(), Error> {
        write_file(&self.headers().join("mpi.h"), header)?;
        write_file(&self.linker(), linker)?;
        fs::set_permissions(self.linker(), Permissions::from_mode(0o755))
            .map_err(Error::writing(&self.linker()))?;
        for (name, text) in SOURCES {
            write_file(&self.folder.join(name), text)?;
        }
        for (function, prototype) in PROTOTYPES {
            write_file(&self.prototype(function), &format!("{prototype}\n"))?;
        }
        run_quietly(
            zig::clang(toolchain)
                .args(["-O2", "-c", "-I"])
                .arg(self.headers())
                .args(SOURCES.map(|(name, _)| name))
                .current_dir(&self.folder),
            "compiling the C runtime",
            REINSTALL,
        )
    }

    pub(crate) fn headers(&self) -> PathBuf {
        self.folder.join("include")
    }

    /// A header that declares only `function`.
    pub(crate) fn prototype(&self, function: &str) -> PathBuf {
        self.folder.join(format!("prototypes/{function}.h"))
    }

    pub(crate) fn linker(&self) -> PathBuf {
        self.folder.join("wasm-ld")
    }

    pub(crate) fn linker_arguments(&self) -> Vec<OsString> {
        let object = |name| {
            self.folder
                .join(Path::new(name).with_extension("o"))
                .into_os_string()
        };
        let [always, as_needed @ ..] = SOURCES.map(|(name, _)| object(name));
        [
            &[always, "--start-lib".into()],
            &as_needed[..],
            &["--end-lib".into()],
        ]
        .concat()
    }
}
