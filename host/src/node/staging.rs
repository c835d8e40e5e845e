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

    /// What `other` does not have alike.
    pub fn without(&self, other: &Self) -> Self {
        let own = self
            .0
            .iter()
            .filter(|(path, entry)| !other.has(path, **entry));
        Self(own.map(|(path, entry)| (path.clone(), *entry)).collect())
    }

    /// The bytes and the files that it takes from a job's limits.
    pub fn weight(&self) -> [u64; 2] {
        [manifest::on_disk(self.entries()).0, self.0.len() as u64]
    }

    /// Directories that this leaves empty go too. Blocks.
    pub fn remove_from(&self, scratch: &Scratch) -> io::Result<()> {
        for (path, entry) in self.entries() {
            match entry {
                Entry::File { .. } => scratch.dir.remove_file(path),
                Entry::Directory => scratch.dir.remove_dir(path),
            }
            .map_err(about(path))?;
            let mut parents = path.rmatch_indices('/').map(|(end, _)| &path[..end]);
            parents.find(|parent| scratch.dir.remove_dir(parent).is_err());
        }
        Ok(())
    }

    fn entries(&self) -> impl Iterator<Item = (&str, Entry)> {
        self.0.iter().map(|(path, entry)| (path.as_str(), *entry))
    }

    fn first_inside(&self, dir: &str) -> Option<&str> {
        let prefix = format!("{dir}/");
        let (next, _) = self.0.range(prefix.clone()..).next()?;
        next.starts_with(&prefix).then_some(next)
    }

    /// Fails unless the copies, and the blobs that the cache lacks, fit on the disk of `dir`. Blocks.
    fn check_room(&self, store: &BlobStore, dir: &Path) -> io::Result<()> {
        let missing = |(_, entry)| match entry {
            Entry::File { hash, size } if !store.contains(hash) => {
                Some((hash, blob::on_disk(size)))
            }
            _ => None,
        };
        let missing: BTreeMap<_, _> = self.entries().filter_map(missing).collect();
        let copies = manifest::on_disk(self.entries()).0;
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
    let inputs = read_inputs(site, premises, share.key, &share.inputs).await?;
    let path = premises.new_scratch(share.key);
    let (own, series) = (Arc::clone(site), Series::of(share));
    let vacant = series.as_ref().and_then(|it| site.kept.vacant_scratch(it));
    let begin = move || {
        let parent = series.map(|series| own.kept.parent(series, path.clone()));
        Tenancy::begin_in(path, parent.transpose()?)
    };
    let scratch = match vacant {
        Some(scratch) => scratch,
        None => off_thread(begin).await?,
    };
    let inputs = bring(site, premises, share.key, inputs, &scratch.share()).await?;
    Ok(Staged { scratch, inputs })
}

pub(super) async fn read_manifest(
    site: &Site,
    premises: &Premises,
    key: StepKey,
    hash: BlobHash,
) -> io::Result<Manifest> {
    fetch::into_cache(site, &premises.blobs, key, hash, manifest::MAX_BYTES).await?;
    let path = premises.blobs.path(hash);
    off_thread(move || Manifest::decode(&std::fs::read(path)?).map_err(io::Error::other)).await
}

/// Lays the `manifests` over each other.
pub(super) async fn read_inputs(
    site: &Site,
    premises: &Premises,
    key: StepKey,
    manifests: &[BlobHash],
) -> io::Result<Inputs> {
    let mut inputs = Inputs::default();
    for &hash in manifests {
        let manifest = read_manifest(site, premises, key, hash).await?;
        let lay = move || {
            inputs.overlay(&manifest);
            Ok(inputs)
        };
        inputs = off_thread(lay).await?;
    }
    Ok(inputs)
}

/// Puts copies of `inputs` in `scratch`, and gives them back.
pub(super) async fn bring(
    site: &Arc<Site>,
    premises: &Premises,
    key: StepKey,
    inputs: Inputs,
    scratch: &Arc<Scratch>,
) -> io::Result<Arc<Inputs>> {
    let inputs = Arc::new(inputs);
    if inputs.0.is_empty() {
        return Ok(inputs);
    }
    let (all, store, dir) = (
        Arc::clone(&inputs),
        premises.blobs.clone(),
        premises.dir.clone(),
    );
    off_thread(move || all.check_room(&store, &dir)).await?;
    fetch_files(site, &premises.blobs, key, &inputs).await?;
    let (store, scratch) = (premises.blobs.clone(), Arc::clone(scratch));
    off_thread(move || inputs.copy(&store, &scratch).map(|()| inputs)).await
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
