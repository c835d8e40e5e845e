//! What every command that stays up needs: a log, and a directory of its own.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};

use crate::{directories, terminal};

pub fn log_to_stderr() {
    tracing_subscriber::fmt()
        .with_writer(|| OneLine)
        .with_target(false)
        .log_internal_errors(false)
        .init();
}

/// Is given one whole event at a time. Whatever that quotes, it stays one line of plain text.
struct OneLine;

impl Write for OneLine {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        let text = String::from_utf8_lossy(event.strip_suffix(b"\n").unwrap_or(event));
        io::stderr().write_all((terminal::escape(&text) + "\n").as_bytes())?;
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stderr().flush()
    }
}

/// A directory that no other daemon can use for as long as this lives.
pub struct ClaimedDir {
    pub path: PathBuf,
    _lock: File,
}

impl ClaimedDir {
    /// Makes the directory if it is missing.
    pub fn claim(dir: &Path) -> anyhow::Result<Self> {
        Self::lock(dir).with_context(|| format!("cannot use {}", dir.display()))
    }

    fn lock(dir: &Path) -> anyhow::Result<Self> {
        make_private_dir(dir)?;
        let lock = File::create(dir.join("lock"))?;
        match lock.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => {
                bail!("another gangway is using it; stop that one, or choose another --dir")
            }
            Err(TryLockError::Error(error)) => return Err(error.into()),
        }
        let path = dir.canonicalize()?;
        if path.metadata()?.permissions().mode() & 0o077 != 0 {
            terminal::say(format_args!(
                "other accounts may be able to read the jobs in {}; `chmod 700` it to stop them",
                path.display()
            ));
        }
        directories::note_keys_in(&path);
        Ok(Self { path, _lock: lock })
    }
}

/// Leaves a directory that exists as it is.
pub fn make_private_dir(dir: &Path) -> io::Result<()> {
    fs::DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(dir)
}
