//! Fills a share's scratch directory with copies of its inputs, by way of the node's cache.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use gangway_wire::blob::{self, BlobHash, BlobStore};
use gangway_wire::manifest::{self, Entry, Manifest};
use gangway_wire::protocol::{Share, StepKey};
use gangway_wire::units::Size;
use tokio::task::JoinSet;

use super::housekeeping::{Premises, free_space};
use super::kept::Series;
use super::scratch::{Scratch, Tenancy};
use super::{Site, fetch, off_thread};

/// Hides the round trip and the sync that each small file costs.
const FETCHES_AT_ONCE: usize = 32;
/// How much is copied between looks at whether it is still wanted.
const COPY_BYTES: u64 = 64 << 20;

pub(super) struct Staged {
    pub scratch: Tenancy,
    pub inputs: Arc<Inputs>,
}

/// What a scratch directory starts with.
#[derive(Default)]
pub(super) struct Inputs(BTreeMap<String, Entry>);

impl Inputs {
    /// What `manifest` holds displaces whatever is in its way, be it a file or a whole directory.
    pub fn overlay(&mut self, manifest: &Manifest) {
        for (path, entry) in manifest.iter() {
            for (end, _) in path.match_indices('/') {
                self.0.remove(&path[..end]);
            }
            while entry != Entry::Directory
                && let Some(inner) = self.first_inside(path).map(str::to_owned)
            {
                self.0.remove(&inner);
            }
            self.0.insert(path.to_owned(), entry);
        }
    }

    pub fn has(&self, path: &str, entry: Entry) -> bool {
        self.0.get(path) == Some(&entry)
            || entry == Entry::Directory && self.first_inside(path).is_some()
    }

    fn first_inside(&self, dir: &str) -> Option<&str> {
        let prefix = format!("{dir}/");
        let (next, _) = self.0.range(prefix.clone()..).next()?;
        next.starts_with(&prefix).then_some(next)
    }

    /// Fails unless the copies, and the blobs that the cache lacks, fit on the disk of `dir`. Blocks.
    fn check_room(&self, store: &BlobStore, dir: &Path) -> io::Result<()> {
        let entries = || self.0.iter().map(|(path, entry)| (path.as_str(), *entry));
        let missing = |(_, entry)| match entry {
            Entry::File { hash, size } if !store.contains(hash) => {
                Some((hash, blob::on_disk(size)))
            }
            _ => None,
        };
        let missing: BTreeMap<_, _> = entries().filter_map(missing).collect();
        let copies = manifest::on_disk(entries()).0;
        let needed = Size(missing.into_values().fold(copies, u64::saturating_add));
        let free = free_space(dir)?;
        if needed > free {
            let cause =
                format!("they take {needed}, and the node's disk has {free} free; stage less");
            return Err(io::Error::other(cause));
        }
        Ok(())
    }

    /// Copies, since a job could alter the cache through a link.
    pub fn copy(&self, store: &BlobStore, scratch: &Scratch) -> io::Result<()> {
        let copy_one = |path: &str, entry| {
            let Entry::File { hash, size } = entry else {
                return scratch.dir.create_dir_all(path);
            };
            if let Some((parent, _)) = path.rsplit_once('/') {
                scratch.dir.create_dir_all(parent)?;
            }
            let blob = File::open(store.path(hash))?;
            // A blob that was in the cache has not been held to the size that was made room for.
            if blob.metadata()?.len() != size {
                return Err(io::Error::other("it is not of the size that was listed"));
            }
            let mut copy = scratch.dir.create(path)?.into_std();
            loop {
                scratch.check_wanted()?;
                if io::copy(&mut (&blob).take(COPY_BYTES), &mut copy)? < COPY_BYTES {
                    return Ok(());
                }
            }
        };
        let mut entries = self.0.iter();
        entries.try_for_each(|(path, entry)| copy_one(path, *entry).map_err(about(path)))
    }
}

pub(super) async fn stage(
    site: &Arc<Site>,
    premises: &Premises,
    share: &Share,
) -> io::Result<Staged> {
    let (store, mut inputs) = (&premises.blobs, Inputs::default());
    for &hash in &share.inputs {
        fetch::into_cache(site, store, share.key, hash, manifest::MAX_BYTES).await?;
        let path = store.path(hash);
        let read = move || {
            inputs.overlay(&Manifest::decode(&std::fs::read(path)?).map_err(io::Error::other)?);
            Ok(inputs)
        };
        inputs = off_thread(read).await?;
    }
    if !share.inputs.is_empty() {
        let (store, dir) = (store.clone(), premises.dir.clone());
        inputs = off_thread(move || inputs.check_room(&store, &dir).map(|()| inputs)).await?;
    }
    fetch_files(site, store, share.key, &inputs).await?;

    let (path, store) = (premises.new_scratch(share.key), store.clone());
    let (site, series) = (Arc::clone(site), Series::of(share));
    let vacant = series.as_ref().and_then(|it| site.kept.vacant_scratch(it));
    let begin = move || {
        let parent = series.map(|series| site.kept.parent(series, path.clone()));
        Tenancy::begin_in(path, parent.transpose()?)
    };
    let staged = Staged {
        scratch: match vacant {
            Some(scratch) => scratch,
            None => off_thread(begin).await?,
        },
        inputs: Arc::new(inputs),
    };
    if !share.inputs.is_empty() {
        let (scratch, inputs) = (staged.scratch.share(), Arc::clone(&staged.inputs));
        off_thread(move || inputs.copy(&store, &scratch)).await?;
    }
    Ok(staged)
}

async fn fetch_files(
    site: &Arc<Site>,
    store: &BlobStore,
    key: StepKey,
    inputs: &Inputs,
) -> io::Result<()> {
    let mut blobs = BTreeMap::<BlobHash, _>::new();
    for (path, entry) in &inputs.0 {
        if let Entry::File { hash, size } = *entry {
            blobs.insert(hash, (path, size));
        }
    }
    let mut fetches = JoinSet::<io::Result<()>>::new();
    for (hash, (path, size)) in blobs {
        if fetches.len() == FETCHES_AT_ONCE
            && let Some(fetched) = fetches.join_next().await
        {
            fetched??;
        }
        let (site, store, path) = (Arc::clone(site), store.clone(), path.clone());
        fetches.spawn(async move {
            let fetched = fetch::into_cache(&site, &store, key, hash, size).await;
            fetched.map_err(about(&path))
        });
    }
    while let Some(fetched) = fetches.join_next().await {
        fetched??;
    }
    Ok(())
}

fn about(path: &str) -> impl FnOnce(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("{path}: {error}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_later_manifest_wins_even_between_a_file_and_a_directory() {
        let file = |size| Entry::File {
            hash: BlobHash::of(b""),
            size,
        };
        let mut inputs = Inputs::default();
        for (size, paths) in [(1, ["a", "b/x/y", "b.c", "c"]), (2, ["a/x", "b", "c", "d"])] {
            let mut manifest = Manifest::default();
            for path in paths {
                manifest.insert(path.into(), file(size)).unwrap();
            }
            inputs.overlay(&manifest);
        }
        let expected = [("a/x", 2), ("b", 2), ("b.c", 1), ("c", 2), ("d", 2)];
        let expected = expected.map(|(path, size)| (path.to_owned(), file(size)));
        assert_eq!(inputs.0, expected.into());
    }
}
