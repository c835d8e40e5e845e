//! What a script's words mean as paths.

use std::path::{Component, Path, PathBuf};

/// Joins and removes `.` and `..` by the text alone, as `cd` does.
pub fn absolute(from: &Path, name: &str) -> PathBuf {
    let mut path = PathBuf::new();
    for component in from.join(name).components() {
        match component {
            Component::ParentDir => drop(path.pop()),
            Component::CurDir => {}
            other => path.push(other),
        }
    }
    path
}

/// Names by `root` what lies under its `alias`.
pub fn unalias(path: PathBuf, alias: Option<&Path>, root: &Path) -> PathBuf {
    match alias.and_then(|alias| path.strip_prefix(alias).ok()) {
        Some(below) if !path.starts_with(root) => absolute(root, &below.to_string_lossy()),
        _ => path,
    }
}

pub fn base_name(name: &str) -> &str {
    name.trim_end_matches('/')
        .rsplit('/')
        .next()
        .unwrap_or(name)
}

/// The stream that a name such as `/dev/stderr` stands for.
pub fn descriptor(name: &str) -> Option<usize> {
    ["/dev/stdin", "/dev/stdout", "/dev/stderr"]
        .iter()
        .position(|it| *it == name)
}

pub const NULL_DEVICE: &str = "/dev/null";

pub fn is_device(name: &str) -> bool {
    name == NULL_DEVICE || descriptor(name).is_some()
}

/// Whether sourcing this would only define `module`.
pub fn is_modules_profile(name: &str) -> bool {
    let name = name.to_lowercase();
    let file = base_name(&name);
    let is_in = |folder| name.contains(folder);
    name == "/etc/profile"
        || is_in("/profile.d/") && (file.contains("module") || file.contains("lmod"))
        || is_in("/init/")
            && matches!(
                file,
                "bash" | "sh" | "ksh" | "zsh" | "profile" | "profile.sh"
            )
            && (is_in("module") || is_in("lmod") || name.starts_with("/init/"))
}
