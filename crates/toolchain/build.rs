//! Lists the source of the Rust SDK, which the binary carries for `gangway new`.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// Each folder of the repository, and its place in a project.
const FOLDERS: [(&str, &str); 3] = [
    ("guest-sdk/src", "sdk/src"),
    ("guest-sdk/derive/src", "sdk/derive/src"),
    ("crates/abi/src", "sdk/abi/src"),
];

fn main() -> io::Result<()> {
    let mut entries = Vec::new();
    for (from, to) in FOLDERS {
        let from = Path::new("../..").join(from);
        println!("cargo::rerun-if-changed={}", from.display());
        list(&from, Path::new(to), &mut entries)?;
    }
    entries.sort();
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or(io::ErrorKind::NotFound)?);
    fs::write(out.join("sdk.rs"), format!("&[{}]", entries.join(",\n")))
}

fn list(from: &Path, to: &Path, entries: &mut Vec<String>) -> io::Result<()> {
    for entry in fs::read_dir(from)? {
        let name = entry?.file_name();
        let (from, to) = (from.join(&name), to.join(&name));
        if from.is_dir() {
            list(&from, &to, entries)?;
        } else if is_source(&from) {
            let path = format!("concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/\", {from:?})");
            entries.push(format!("({to:?}, include_str!({path}))"));
        }
    }
    Ok(())
}

/// An editor's swap files and backups are not.
fn is_source(file: &Path) -> bool {
    (file.extension()).is_some_and(|kind| kind == "rs" || kind == "txt" || kind == "in")
}
