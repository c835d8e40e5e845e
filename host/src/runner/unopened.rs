//! The paths that ranks last failed to open. They are kept in a file in memory that the node also
//! holds, so they outlast a killed runner and never burden its link.

use std::collections::VecDeque;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use parking_lot::Mutex;
use rustix::fs::{MemfdFlags, memfd_create};

const SLOTS: usize = 20;
/// Divides a page, so that no kill can tear a write.
const SLOT_BYTES: usize = 512;
const MAX_PATH_BYTES: usize = 400;

pub(super) fn create() -> io::Result<File> {
    Ok(memfd_create("unopened", MemfdFlags::CLOEXEC)?.into())
}

/// The node's side, for when the runner is gone.
pub(super) fn read(file: &File) -> Vec<String> {
    let mut slots = vec![0; SLOTS * SLOT_BYTES];
    let len = file.read_at(&mut slots, 0).unwrap_or(0);
    let text = |slot| {
        String::from_utf8_lossy(slot)
            .trim_end_matches('\0')
            .to_owned()
    };
    let texts = slots[..len].chunks(SLOT_BYTES).map(text);
    texts.filter(|text| !text.is_empty()).collect()
}

/// The same, for when a kept runner's task is over.
pub(super) fn take(file: &File) -> Vec<String> {
    let paths = read(file);
    if !paths.is_empty() {
        // At worst the next task is given a hint too many.
        let _ = file.set_len(0);
    }
    paths
}

/// The runner's side.
pub(super) struct Unopened {
    file: File,
    /// Each path with its slot, the latest last.
    recent: Mutex<VecDeque<(String, usize)>>,
}

impl Unopened {
    pub(super) fn new(file: File) -> Self {
        let recent = Mutex::default();
        Self { file, recent }
    }

    /// For when the node has taken them.
    pub(super) fn forget_all(&self) {
        self.recent.lock().clear();
    }

    /// For a path that has now been made, so that its absence was no mistake.
    pub(super) fn forget(&self, path: &str) {
        if let Some((_, slot)) = self.recent.lock().iter().find(|(known, _)| known == path) {
            let _ = (self.file).write_all_at(&[0; SLOT_BYTES], (slot * SLOT_BYTES) as u64);
        }
    }

    pub(super) fn note(&self, path: &str, cause: &str) {
        let mut recent = self.recent.lock();
        let same = recent.iter().position(|(known, _)| known == path);
        let displaced = same.or((recent.len() == SLOTS).then_some(0));
        let displaced = displaced.and_then(|index| recent.remove(index));
        let slot = displaced.map_or(recent.len(), |(_, slot)| slot);
        recent.push_back((path.to_owned(), slot));

        let start = path.ceil_char_boundary(path.len().saturating_sub(MAX_PATH_BYTES));
        let cut = if start > 0 { "…" } else { "" };
        let mut text = format!("{cut}{}: {cause}", &path[start..]).into_bytes();
        text.resize(SLOT_BYTES, 0);
        // It is only a hint, which a job must not fail for.
        let _ = self.file.write_all_at(&text, (slot * SLOT_BYTES) as u64);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_latest_distinct_paths_are_kept() {
        let unopened = Unopened::new(create().unwrap());
        for number in 0..100 {
            unopened.note("often", "denied");
            unopened.note(&format!("{}{number}", "é".repeat(999)), "missing");
        }
        let kept = read(&unopened.file);
        assert_eq!(kept.len(), SLOTS);
        let count = |end| kept.iter().filter(|text| text.ends_with(end)).count();
        let ends = [
            "often: denied",
            "é99: missing",
            "é81: missing",
            "é80: missing",
        ];
        assert_eq!(ends.map(count), [1, 1, 1, 0]);
        unopened.forget("often");
        let kept = read(&unopened.file);
        assert!(kept.len() == SLOTS - 1 && !kept.concat().contains("often"));
    }
}
