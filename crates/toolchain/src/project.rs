//! `gangway new`: a job that builds with no checkout and no registry.

use std::path::Path;
use std::{fs, io};

use crate::Error;

/// Paths in a project, with their texts.
type Files = &'static [(&'static str, &'static str)];

/// A template is named apart from its place, or git and cargo would take it for the real thing.
macro_rules! templates {
    ($($place:literal = $name:literal,)*) => {
        &[$(($place, include_str!(concat!("../templates/", $name)))),*]
    };
}

const C: Files = templates![
    ".gitignore" = "c/gitignore",
    "Makefile" = "c/Makefile.in",
    "job.sh" = "job.sh.in",
    "main.c" = "c/main.c",
];
const RUST: Files = templates![
    ".cargo/config.toml" = "rust/config.toml",
    ".gitignore" = "rust/gitignore",
    "Cargo.toml" = "rust/Cargo.toml.in",
    "job.sh" = "job.sh.in",
    "src/main.rs" = "rust/main.rs",
    "sdk/Cargo.toml" = "sdk/sdk.toml.in",
    "sdk/abi/Cargo.toml" = "sdk/abi.toml.in",
    "sdk/derive/Cargo.toml" = "sdk/derive.toml.in",
    "sdk/LICENSE-APACHE" = "../../../LICENSE-APACHE",
    "sdk/LICENSE-MIT" = "../../../LICENSE-MIT",
];
const SDK_SOURCE: Files = include!(concat!(env!("OUT_DIR"), "/sdk.rs"));

/// It names files too, to which cargo adds hashes.
const MAX_NAME_BYTES: usize = 64;
/// Cargo's own folders, and the packages of the SDK.
const TAKEN_IN_RUST: [&str; 7] = [
    "build",
    "deps",
    "examples",
    "incremental",
    "gangway-abi",
    "gangway-sdk",
    "gangway-sdk-derive",
];

/// The kinds of project that can be made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Project {
    C,
    Rust,
}

impl Project {
    /// Makes `dir`, whose last part names the job, and gives the path in it of the module to come.
    pub fn create(self, dir: &Path) -> Result<String, Error> {
        let name = dir.file_name().unwrap_or(dir.as_os_str()).to_string_lossy();
        if let Some(reason) = self.objection_to(&name) {
            let name = name.into();
            return Err(Error::ProjectName { name, reason });
        }
        fs::create_dir(dir).map_err(|cause| match cause.kind() {
            io::ErrorKind::AlreadyExists => Error::ProjectExists(dir.into()),
            _ => Error::delivering(dir)(cause),
        })?;
        let (templates, source, module) = match self {
            Self::C => (C, Files::default(), format!("{name}.wasm")),
            Self::Rust => (
                RUST,
                SDK_SOURCE,
                format!("target/wasm32-wasip1/release/{name}.wasm"),
            ),
        };
        let fill_in = |text: &str| {
            text.replace("@NAME@", &name)
                .replace("@MODULE@", &module)
                .replace("@VERSION@", env!("CARGO_PKG_VERSION"))
                .replace("@RUST_VERSION@", env!("CARGO_PKG_RUST_VERSION"))
        };
        let filled = templates
            .iter()
            .map(|&(place, text)| (place, fill_in(text)));
        let copied = source.iter().map(|&(place, text)| (place, text.to_owned()));
        (filled.chain(copied))
            .try_for_each(|(place, text)| write(&dir.join(place), &text))
            // Half a project would stand in the way of the next try.
            .inspect_err(|_| _ = fs::remove_dir_all(dir))?;
        Ok(module)
    }

    fn objection_to(self, name: &str) -> Option<&'static str> {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
        if !name.starts_with(|c: char| c.is_ascii_alphabetic()) || !name.chars().all(is_plain) {
            Some("start with a letter, and use only a-z, A-Z, digits, - and _")
        } else if name.len() > MAX_NAME_BYTES {
            Some("it has more than 64 characters")
        } else if self == Self::Rust && TAKEN_IN_RUST.contains(&name) {
            Some("cargo or the SDK uses that name; choose another")
        } else {
            None
        }
    }
}

fn write(file: &Path, text: &str) -> Result<(), Error> {
    (file.parent().map_or(Ok(()), fs::create_dir_all))
        .and_then(|()| fs::write(file, text))
        .map_err(Error::delivering(file))
}
