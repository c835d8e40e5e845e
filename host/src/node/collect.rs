//! Finds what a share made or changed in its scratch directory, once its runner is dead.
//!
//! Contents decide. A file is read again unless `hashes` can tell that it has not changed.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::sync::Arc;

use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt};
use cap_std::fs::{DirEntry, OpenOptions};
use gangway_wire::blob::BlobHash;
use gangway_wire::manifest::{self, Entry, Manifest, ManifestError};

use super::hashes::{Hashes, Stamp};
use super::off_thread;
use super::scratch::Scratch;
use super::staging::Inputs;

const MAX_NOTES: usize = 10;
/// More than a manifest needs for an entry, apart from its path.
const ENTRY_BYTES: u64 = 64;

pub(super) struct Results {
    pub hash: BlobHash,
    /// Encoded.
    pub manifest: Vec<u8>,
    files: HashMap<BlobHash, (String, u64)>,
    scratch: Arc<Scratch>,
}

impl Results {
    /// One of the files in the manifest, and its size.
    pub async fn open(&self, hash: BlobHash) -> io::Result<(File, u64)> {
        let (path, size) = (self.files.get(&hash).cloned()).ok_or(io::ErrorKind::NotFound)?;
        let scratch = Arc::clone(&self.scratch);
        off_thread(move || Ok((open_file(&scratch, &path)?, size))).await
    }
}

/// Also gives a note on whatever had to be left out. Blocks.
pub(super) fn collect(
    scratch: Arc<Scratch>,
    inputs: &Inputs,
) -> io::Result<(Option<Results>, Vec<String>)> {
    let disk = rustix::fs::fstatvfs(&scratch.dir)?;
    let mut walk = Walk {
        scratch: &scratch,
        inputs,
        disk_bytes: disk.f_blocks.saturating_mul(disk.f_frsize),
        unvisited: vec![String::new()],
        room: manifest::MAX_BYTES - ENTRY_BYTES,
        found: Manifest::default(),
        known: std::mem::take(&mut scratch.hashes.lock()),
        left_out: 0,
        notes: Vec::new(),
    };
    while let Some(path) = walk.unvisited.pop() {
        if let Err(error) = walk.visit_dir(&path) {
            scratch.check_wanted()?;
            walk.leave_out(&format!("{path}/"), &error);
        }
    }
    let Walk {
        found,
        mut notes,
        left_out,
        ..
    } = walk;
    if left_out > MAX_NOTES {
        notes.push(format!("{} more were not collected", left_out - MAX_NOTES));
    }
    if found.is_empty() {
        return Ok((None, notes));
    }
    let manifest = found.encode().map_err(io::Error::other)?;
    let files = found.files();
    let results = Results {
        hash: BlobHash::of(&manifest),
        manifest,
        files: (files.map(|(path, hash, size)| (hash, (path.to_owned(), size)))).collect(),
        scratch,
    };
    Ok((Some(results), notes))
}

struct Walk<'a> {
    scratch: &'a Scratch,
    inputs: &'a Inputs,
    /// Zero if the file system does not say.
    disk_bytes: u64,
    unvisited: Vec<String>,
    /// The bytes that new paths may still take, in the manifest or in `unvisited`.
    room: u64,
    found: Manifest,
    known: Hashes,
    left_out: usize,
    notes: Vec<String>,
}

impl Walk<'_> {
    fn visit_dir(&mut self, path: &str) -> io::Result<()> {
        let (dir, prefix) = match path {
            "" => (self.scratch.dir.try_clone()?, String::new()),
            _ => (
                self.scratch.dir.open_dir_nofollow(path)?,
                format!("{path}/"),
            ),
        };
        let mut is_empty = true;
        for entry in dir.entries()? {
            let entry = entry?;
            is_empty = false;
            self.scratch.check_wanted()?;
            let path = format!("{prefix}{}", entry.file_name().to_string_lossy());
            // In a script's pipeline, a command may remove a file while a step prepares.
            if let Err(error) = self.visit(&entry, &path)
                && error.kind() != io::ErrorKind::NotFound
            {
                self.leave_out(&path, &error);
            }
        }
        if is_empty && !path.is_empty() && !self.inputs.has(path, Entry::Directory) {
            (self.found.insert(path.into(), Entry::Directory)).map_err(io::Error::other)?;
        }
        Ok(())
    }

    fn visit(&mut self, entry: &DirEntry, path: &str) -> io::Result<()> {
        if entry.file_name().to_str().is_none() {
            return Err(io::Error::other("its name is not UTF-8"));
        }
        let metadata = entry.metadata()?;
        if metadata.is_dir() {
            if !self.inputs.has(path, Entry::Directory) {
                self.make_room(path)?;
            }
            self.unvisited.push(path.into());
            return Ok(());
        }
        if !metadata.is_file() {
            return Err(io::Error::other("it is not a plain file"));
        }
        // Reading its holes could take days.
        if (1..metadata.len()).contains(&self.disk_bytes) {
            return Err(io::Error::other(
                "it is sparse, and larger than the node's disk",
            ));
        }
        let stamp = Stamp::of(&metadata);
        let (hash, size) = match stamp.as_ref().and_then(|stamp| self.known.get(stamp)) {
            Some(&hash) => (hash, metadata.len()),
            None => BlobHash::of_reader(WhileWanted(open_file(self.scratch, path)?, self.scratch))?,
        };
        (self.scratch.hashes.lock()).extend(stamp.map(|stamp| (stamp, hash)));
        let entry = Entry::File { hash, size };
        if !self.inputs.has(path, entry) {
            self.make_room(path)?;
            (self.found.insert(path.into(), entry)).map_err(io::Error::other)?;
        }
        Ok(())
    }

    fn make_room(&mut self, path: &str) -> io::Result<()> {
        let room = self.room.checked_sub(path.len() as u64 + ENTRY_BYTES);
        self.room = room.ok_or_else(|| io::Error::other(ManifestError::TooLarge))?;
        Ok(())
    }

    fn leave_out(&mut self, path: &str, cause: &io::Error) {
        self.left_out += 1;
        if self.left_out <= MAX_NOTES {
            let cause = cause.to_string();
            (self.notes).push(format!("{path:.500} was not collected: {cause:.500}"));
        }
    }
}

fn open_file(scratch: &Scratch, path: &str) -> io::Result<File> {
    let mut options = OpenOptions::new();
    options.read(true).follow(FollowSymlinks::No);
    Ok(scratch.dir.open_with(path, &options)?.into_std())
}

struct WhileWanted<'a>(File, &'a Scratch);

impl Read for WhileWanted<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.1.check_wanted()?;
        self.0.read(buffer)
    }
}

#[cfg(test)]
mod tests {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;

    use gangway_wire::blob::BlobStore;

    use super::super::scratch::Tenancy;
    use super::*;

    #[tokio::test]
    async fn what_is_new_or_changed_comes_back_and_what_cannot_is_named() {
        let node = tempfile::tempdir().unwrap();
        let (store, hash) = (BlobStore::open(node.path()).unwrap(), BlobHash::of(b"old"));
        std::fs::write(store.path(hash), "old").unwrap();
        let (mut staged, mut inputs) = (Manifest::default(), Inputs::default());
        for path in ["in/same", "in/changed", "in/rewritten", "emptied/gone"] {
            (staged.insert(path.into(), Entry::File { hash, size: 3 })).unwrap();
        }
        inputs.overlay(&staged);
        let scratch = Tenancy::begin(node.path().join("job")).unwrap();
        inputs.copy(&store, &scratch.share()).unwrap();

        let dir = scratch.dir();
        let before = dir.metadata("in/changed").unwrap().modified().unwrap();
        dir.write("in/changed", "new").unwrap();
        dir.set_mtime("in/changed", cap_fs_ext::SystemTimeSpec::Absolute(before))
            .unwrap();
        dir.write("in/rewritten", "old").unwrap();
        dir.remove_file("emptied/gone").unwrap();
        dir.create_dir_all("out/empty").unwrap();
        dir.write("out/file", "").unwrap();
        dir.write(OsStr::from_bytes(b"odd\xff"), "").unwrap();
        dir.symlink("..", "link").unwrap();

        let (results, mut notes) = collect(scratch.share(), &inputs).unwrap();
        let results = results.unwrap();
        let manifest = Manifest::decode(&results.manifest).unwrap();
        let paths: Vec<_> = manifest.iter().map(|(path, _)| path).collect();
        assert_eq!(paths, ["in/changed", "out/empty", "out/file"]);
        notes.sort();
        let expected = [
            "link was not collected: it is not a plain file",
            "odd\u{fffd} was not collected: its name is not UTF-8",
        ];
        assert_eq!(notes, expected);
        let (file, _) = results.open(BlobHash::of(b"new")).await.unwrap();
        assert_eq!(io::read_to_string(file).unwrap(), "new");
        assert!(results.open(hash).await.is_err());
        assert_eq!(std::fs::read(store.path(hash)).unwrap(), b"old");
    }
}
