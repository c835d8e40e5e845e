//! What on this machine no job may read or write: keys, compiled code and the user's settings.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use gangway_wire::blob::BlobHash;
use gangway_wire::cluster::Credentials;
use gangway_wire::identity::Identity;

use crate::{cluster, embedded};

/// In the cache, a link to each directory in which Gangway has put keys.
const KEY_DIRECTORIES: &str = "clusters";
const MAX_KEY_BYTES: u64 = 4096;

/// The secrets that lie in one directory. All its paths are free of links.
pub struct Secrets {
    home: Option<PathBuf>,
    keys: Vec<PathBuf>,
    cache: Option<PathBuf>,
}

impl Secrets {
    pub fn within(dir: &Path) -> Self {
        let inside = |path: PathBuf| {
            path.canonicalize()
                .ok()
                .filter(|path| path.starts_with(dir))
        };
        let cache = embedded::cache_root();
        let noted = cache
            .iter()
            .flat_map(|cache| fs::read_dir(cache.join(KEY_DIRECTORIES)));
        let keys = (noted.flatten().flatten().map(|link| link.path()))
            .chain(cluster::configured_file())
            .chain(dirs::config_dir().map(|config| config.join("gangway")))
            .chain([dir.join("controller.key")]);
        let overlaps = |cache: &PathBuf| cache.starts_with(dir) || dir.starts_with(cache);
        Self {
            home: dirs::home_dir().and_then(inside),
            keys: keys.filter_map(inside).collect(),
            cache: (cache.and_then(|cache| resolve(&std::path::absolute(cache).ok()?)))
                .filter(overlaps),
        }
    }

    /// Names what a guest could steal, or use to leave its sandbox, if it were given the directory.
    pub fn worst(&self) -> Option<&'static str> {
        if self.home.is_some() {
            Some("your home directory")
        } else if !self.keys.is_empty() {
            Some("a cluster's keys")
        } else {
            self.cache
                .as_ref()
                .map(|_| "Gangway's cache of compiled code")
        }
    }

    /// Whether `path` is one of the directories or files that Gangway keeps for itself.
    pub fn is_gangways(&self, path: &Path) -> bool {
        self.keys.iter().chain(&self.cache).any(|own| own == path)
    }

    /// Whether a file at `path` could change what Gangway or the user's shell does.
    pub fn is_sensitive(&self, path: &Path) -> bool {
        let is_setting = |path: &Path| {
            let below_home = self
                .home
                .as_ref()
                .and_then(|home| path.strip_prefix(home).ok());
            below_home.is_some_and(|rest| rest.as_os_str().as_bytes().starts_with(b"."))
        };
        let is_guarded =
            |path: &Path| is_setting(path) || path.ancestors().any(|part| self.is_gangways(part));
        is_guarded(path) || resolve(path).is_some_and(|real| is_guarded(&real))
    }
}

/// Goes by what the file holds, so that a copy or a link counts too.
pub fn is_key_file(path: &Path, size: u64) -> bool {
    let text = (size <= MAX_KEY_BYTES).then(|| fs::read_to_string(path).ok());
    let is_bare_key =
        |text| path.extension().is_some_and(|end| end == "key") && Identity::from_pem(text).is_ok();
    (text
        .flatten()
        .filter(|text| text.contains("PRIVATE KEY"))
        .as_deref())
    .is_some_and(|text| is_bare_key(text) || Credentials::load(path).is_ok())
}

/// Follows the links in as much of `path` as exists.
fn resolve(path: &Path) -> Option<PathBuf> {
    path.ancestors().find_map(|existing| {
        Some(
            existing
                .canonicalize()
                .ok()?
                .join(path.strip_prefix(existing).ok()?),
        )
    })
}

/// Lets later runs know that `dir` holds keys, as far as the cache can be written.
pub fn note_keys_in(dir: &Path) {
    let Some(notes) = embedded::cache_root().map(|cache| cache.join(KEY_DIRECTORIES)) else {
        return;
    };
    let _ = fs::create_dir_all(&notes);
    for link in fs::read_dir(&notes).into_iter().flatten().flatten() {
        if link.path().try_exists().is_ok_and(|exists| !exists) {
            let _ = fs::remove_file(link.path());
        }
    }
    let name = BlobHash::of(dir.as_os_str().as_bytes()).to_string();
    let _ = std::os::unix::fs::symlink(dir, notes.join(name));
}
