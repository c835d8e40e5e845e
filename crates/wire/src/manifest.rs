//! A list of files and directories, which is itself stored and sent as a blob.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::blob::{self, BlobHash};
use crate::units::Size;

pub const MAX_ENTRIES: usize = 100_000;
/// The largest manifest, encoded.
pub const MAX_BYTES: u64 = 32 << 20;
pub const MAX_PATH_BYTES: usize = 4096;
/// Leaves room, in a file system's 255 bytes, for a node's name and then a job's id.
const LONGEST_STEM: usize = 150;
const FORMAT: u8 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Entry {
    File {
        hash: BlobHash,
        size: u64,
    },
    /// Needed only for one that holds no entry.
    Directory,
}

/// Every path in it is relative, and stays beneath the directory that it is joined to.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Manifest(BTreeMap<String, Entry>);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ManifestError {
    #[error("{0:?} is not a plain relative path")]
    Path(String),
    #[error(
        "there are more than {MAX_ENTRIES} files, or their names take more than 32 MiB; pack them in an archive"
    )]
    TooLarge,
    #[error("the list of files is damaged")]
    Garbled,
}

impl Manifest {
    pub fn insert(&mut self, path: String, entry: Entry) -> Result<(), ManifestError> {
        let is_plain = |part: &str| !matches!(part, "" | "." | "..") && !part.contains('\0');
        if path.len() > MAX_PATH_BYTES || !path.split('/').all(is_plain) {
            return Err(ManifestError::Path(path));
        }
        if self.0.len() >= MAX_ENTRIES && !self.0.contains_key(&path) {
            return Err(ManifestError::TooLarge);
        }
        self.0.insert(path, entry);
        Ok(())
    }

    pub fn remove(&mut self, path: &str) {
        self.0.remove(path);
    }

    pub fn get(&self, path: &str) -> Option<Entry> {
        self.0.get(path).copied()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// In order of path.
    pub fn iter(&self) -> impl Iterator<Item = (&str, Entry)> {
        self.0.iter().map(|(path, entry)| (path.as_str(), *entry))
    }

    /// Each file's path, hash and size.
    pub fn files(&self) -> impl Iterator<Item = (&str, BlobHash, u64)> {
        self.iter().filter_map(|(path, entry)| match entry {
            Entry::File { hash, size } => Some((path, hash, size)),
            Entry::Directory => None,
        })
    }

    pub fn size(&self) -> Size {
        Size(
            self.files()
                .map(|(.., size)| size)
                .fold(0, u64::saturating_add),
        )
    }

    pub fn encode(&self) -> Result<Vec<u8>, ManifestError> {
        let bytes = postcard::to_extend(&self.0, vec![FORMAT]).ok();
        (bytes.filter(|bytes| bytes.len() as u64 <= MAX_BYTES)).ok_or(ManifestError::TooLarge)
    }

    pub fn decode(bytes: &[u8]) -> Result<Self, ManifestError> {
        let [FORMAT, body @ ..] = bytes else {
            return Err(ManifestError::Garbled);
        };
        let (count, mut rest): (usize, _) =
            postcard::take_from_bytes(body).map_err(|_| ManifestError::Garbled)?;
        let mut manifest = Self::default();
        for _ in 0..count {
            let (path, entry);
            ((path, entry), rest) =
                postcard::take_from_bytes(rest).map_err(|_| ManifestError::Garbled)?;
            manifest.insert(path, entry)?;
        }
        Ok(manifest)
    }

    /// Adds what `node` wrote. A file that would displace another is kept as `NAME.NODE`, and each
    /// such pair of paths is given back.
    pub fn absorb(
        &mut self,
        other: &Self,
        node: &str,
    ) -> Result<Vec<(String, String)>, ManifestError> {
        let mut renamed = Vec::new();
        for (path, entry) in other.iter() {
            let mut place = path.to_owned();
            while let Some(end) = self.clash(&place, entry) {
                let start = place[..end].rfind('/').map_or(0, |slash| slash + 1);
                let kept = start + place[start..end].floor_char_boundary(LONGEST_STEM);
                // Cut short, two names could become one, so the rest is replaced by its hash.
                let cut = (kept < end)
                    .then(|| format!("~{:.8}", BlobHash::of(place.as_bytes()).to_string()));
                place.replace_range(kept..end, &format!("{}.{node}", cut.unwrap_or_default()));
                // The new name may be one that the node itself used.
                while other.get(&place).is_some() {
                    place.push('_');
                }
            }
            if place != path {
                renamed.push((path.to_owned(), place.clone()));
            }
            self.insert(place, entry)?;
        }
        Ok(renamed)
    }

    /// The length of the first part of `path` that something different already occupies.
    fn clash(&self, path: &str, entry: Entry) -> Option<usize> {
        let is_file = |end: &usize| matches!(self.get(&path[..*end]), Some(Entry::File { .. }));
        let inside = format!("{path}/");
        let holds_others = (self.0.range(inside.clone()..).next())
            .is_some_and(|(next, _)| next.starts_with(&inside));
        let taken = self.get(path).is_some_and(|there| there != entry)
            || holds_others && entry != Entry::Directory;
        (path.match_indices('/').map(|(end, _)| end).find(is_file)).or(taken.then_some(path.len()))
    }
}

/// Sentences about the pairs of paths that [`Manifest::absorb`] gave, each with its node.
pub fn describe_clashes(clashes: Vec<(String, (String, String))>) -> Vec<String> {
    const MOST: usize = 20;
    let more = clashes.len().checked_sub(MOST).filter(|&more| more > 0);
    let rest =
        more.map(|it| format!("{it} more copies have their node's name added in the same way"));
    let describe = |(node, (path, kept))| {
        format!("several nodes wrote {path}; the copy from {node} is {kept}")
    };
    (clashes.into_iter().take(MOST).map(describe).chain(rest)).collect()
}

/// About what `entries`, in order of path, take from a disk with the directories that they lie in.
pub fn on_disk<'a>(entries: impl Iterator<Item = (&'a str, Entry)>) -> Size {
    let (mut total, mut last) = (0u64, "");
    for (path, entry) in entries {
        let pairs = path.split('/').zip(last.split('/'));
        let shared = pairs.take_while(|(part, before)| part == before).count();
        let directories = path.matches('/').count().saturating_sub(shared) as u64;
        let own = match entry {
            Entry::File { size, .. } => blob::on_disk(size),
            Entry::Directory => blob::on_disk(0),
        };
        total = (total.saturating_add(own)).saturating_add(directories * blob::on_disk(0));
        last = path;
    }
    Size(total)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(text: &str) -> Entry {
        let (hash, size) = (BlobHash::of(text.as_bytes()), text.len() as u64);
        Entry::File { hash, size }
    }

    fn of(files: &[(&str, &str)]) -> Manifest {
        Manifest(
            files
                .iter()
                .map(|(path, text)| (path.to_string(), file(text)))
                .collect(),
        )
    }

    #[test]
    fn a_path_that_could_leave_its_directory_is_not_decoded() {
        let good = of(&[("a/b.txt", "x"), ("..c", "y")]);
        assert_eq!(Manifest::decode(&good.encode().unwrap()), Ok(good));
        for path in ["/etc/x", "../x", "a/../../x", "a//b", "", "a/."] {
            let decoded = Manifest::decode(&of(&[(path, "x")]).encode().unwrap());
            assert_eq!(decoded, Err(ManifestError::Path(path.into())));
        }
    }

    #[test]
    fn each_copy_and_each_directory_counts_once_on_the_disk() {
        let files = of(&[("a/b/one", "x"), ("a/b/two", "x"), ("a/c/d/three", "")]);
        assert_eq!(on_disk(files.iter()), Size((3 + 4) * blob::on_disk(0)));
    }

    #[test]
    fn no_nodes_copy_is_lost_to_another() {
        let mut all = of(&[("same", "s"), ("out", "1"), ("f", "file"), ("d/x", "x")]);
        let theirs = of(&[
            ("same", "s"),
            ("out", "2"),
            ("out.b", "3"),
            ("f/y", "y"),
            ("d", "file"),
        ]);
        assert_eq!(all.absorb(&theirs, "b").unwrap().len(), 3);
        let expected = of(&[
            ("same", "s"),
            ("out", "1"),
            ("out.b_", "2"),
            ("out.b", "3"),
            ("f", "file"),
            ("f.b/y", "y"),
            ("d/x", "x"),
            ("d.b", "file"),
        ]);
        assert_eq!(all, expected);

        let long = "é".repeat(127);
        let renamed = of(&[(&long, "1")])
            .absorb(&of(&[(&long, "2")]), "b")
            .unwrap();
        assert!(renamed[0].1.len() < 200 && renamed[0].1.ends_with(".b"));
    }
}
