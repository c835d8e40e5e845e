//! What became of each file in a fetch, and telling the user.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::ensure;
use gangway_wire::units::Size;

use crate::job_name::JobName;
use crate::terminal::{self, escape};
use crate::views;

#[derive(Default)]
pub struct Tally {
    written: Vec<String>,
    bytes: u64,
    already_here: usize,
    moved: Vec<String>,
    failed: Vec<String>,
    /// The names that hold the file that was meant for them.
    claimed: HashSet<PathBuf>,
}

pub enum Arrival {
    Written { place: PathBuf, size: u64 },
    AlreadyAt(PathBuf),
}

impl Arrival {
    pub fn under(mut self, folder: &Path) -> Self {
        let (Self::Written { place, .. } | Self::AlreadyAt(place)) = &mut self;
        *place = folder.join(&*place);
        self
    }
}

impl Tally {
    pub fn note(&mut self, path: &Path, arrival: io::Result<Arrival>) {
        let place = match arrival {
            Ok(Arrival::Written { place, size }) => {
                self.written.push(place.display().to_string());
                self.bytes = self.bytes.saturating_add(size);
                place
            }
            Ok(Arrival::AlreadyAt(place)) => {
                self.already_here += 1;
                place
            }
            Err(error) => return self.failed.push(format!("{}: {error}", path.display())),
        };
        if place == path {
            self.claimed.insert(place);
        } else if self.is_claimed(path) {
            self.note_moved(path, "is another task's", &place);
        } else {
            self.note_moved(path, "may hold newer work", &place);
        }
    }

    pub fn is_claimed(&self, path: &Path) -> bool {
        self.claimed.contains(path)
    }

    pub fn note_moved(&mut self, path: &Path, why: &str, place: &Path) {
        let (path, place) = (path.display(), place.display());
        self.moved
            .push(format!("{path} {why}; the job's copy is {place}"));
    }

    /// Fails if any file did.
    pub fn report(self, id: JobName, dir: &Path) -> anyhow::Result<()> {
        let Self {
            mut written,
            bytes,
            already_here,
            moved,
            failed,
            ..
        } = self;
        let dir = escape(&dir.to_string_lossy());
        if !written.is_empty() {
            written.sort_unstable();
            let (amount, names) = (
                views::amount(written.len(), Size(bytes)),
                views::brief_list(&written, ", "),
            );
            terminal::say(format_args!("fetched {amount} to {dir}: {names}"));
        } else if already_here > 0 && failed.is_empty() {
            terminal::say(format_args!("the files of job {id} are already in {dir}"));
        }
        if !moved.is_empty() {
            terminal::say(format_args!(
                "not overwritten:\n  {}",
                views::brief_list(&moved, "\n  ")
            ));
        }
        ensure!(
            failed.is_empty(),
            "cannot write\n  {}",
            views::brief_list(&failed, "\n  ")
        );
        Ok(())
    }
}
