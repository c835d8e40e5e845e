//! Copies a controller's directory, whether or not the controller is running.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use crate::controller::{BLOBS, DATABASE, LOGS, StoreError};
use crate::store;

#[derive(Debug, thiserror::Error)]
pub enum BackupError {
    #[error("{0} is not a controller's directory: it has no {DATABASE}")]
    NotAController(PathBuf),
    #[error("cannot copy to {path}: {cause}")]
    Copy { path: PathBuf, cause: io::Error },
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// Makes `to`, which must not exist, a directory that a controller can start from.
///
/// The database is copied first, as of one instant. Blobs never change and logs only grow, so all
/// that it names is in the copy. It takes its name last, so a copy that was cut short is not whole.
pub fn backup(dir: &Path, to: &Path) -> Result<(), BackupError> {
    if !dir.join(DATABASE).is_file() {
        return Err(BackupError::NotAController(dir.into()));
    }
    let failed = |cause| BackupError::Copy {
        path: to.into(),
        cause,
    };
    fs::DirBuilder::new()
        .mode(0o700)
        .create(to)
        .map_err(failed)?;
    let snapshot = to.join("snapshot.partial");
    store::snapshot(&dir.join(DATABASE), &snapshot)?;
    let copy_the_rest = || {
        for entry in fs::read_dir(dir)? {
            let entry = entry?;
            let name = entry.file_name();
            let is_setting =
                entry.file_type()?.is_file() && !name.to_string_lossy().starts_with(DATABASE);
            if is_setting || name == BLOBS || name == LOGS {
                copy(&entry.path(), &to.join(name))?;
            }
        }
        File::open(&snapshot)?.sync_all()?;
        fs::rename(&snapshot, to.join(DATABASE))?;
        File::open(to)?.sync_all()
    };
    copy_the_rest().map_err(failed)
}

fn copy(from: &Path, to: &Path) -> io::Result<()> {
    if from.is_dir() {
        fs::create_dir(to)?;
        for entry in fs::read_dir(from)? {
            let name = entry?.file_name();
            // A blob that is still arriving has a hidden name.
            if !name.as_encoded_bytes().starts_with(b".") {
                copy(&from.join(&name), &to.join(&name))?;
            }
        }
    } else if let Err(error) = fs::copy(from, to) {
        let has_expired = error.kind() == io::ErrorKind::NotFound;
        return if has_expired { Ok(()) } else { Err(error) };
    }
    File::open(to)?.sync_all()
}
