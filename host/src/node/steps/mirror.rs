//! Brings a staged directory into line with a manifest before a step, and takes in changes after one.

use std::io;
use std::sync::Arc;

use gangway_wire::blob::BlobHash;
use gangway_wire::manifest::{self, Manifest};
use gangway_wire::protocol::{Share, StepKey};

use super::Home;
use crate::node::collect::{self, Results};
use crate::node::housekeeping::Premises;
use crate::node::scratch::Scratch;
use crate::node::staging::{self, Inputs};
use crate::node::{Site, off_thread};

/// A job's staged directory, as one of its inner steps has it.
pub(in crate::node) struct Lent {
    pub scratch: Arc<Scratch>,
    /// What it held at the step's start, unless it is the script's own, whose changes stay where they are.
    pub inputs: Option<Arc<Inputs>>,
    /// The bytes and files that earlier steps have added, which count against the job's limits.
    pub spent: [u64; 2],
}

/// All that a directory holds.
pub(super) struct Snapshot {
    pub manifest: Manifest,
    /// Absent if it is empty.
    pub blobs: Option<Results>,
}

/// Fails if anything cannot be listed, since that could be neither passed on nor counted.
pub(super) async fn snapshot(scratch: &Arc<Scratch>) -> io::Result<Snapshot> {
    let scratch = Arc::clone(scratch);
    off_thread(move || {
        let (blobs, notes) = collect::collect(scratch, &Inputs::default())?;
        if let Some(note) = notes.into_iter().next() {
            return Err(io::Error::other(note));
        }
        let manifest = blobs
            .as_ref()
            .map(|blobs| Manifest::decode(&blobs.manifest));
        let manifest = manifest.transpose().map_err(io::Error::other)?;
        let manifest = manifest.unwrap_or_default();
        Ok(Snapshot { manifest, blobs })
    })
    .await
}

pub(in crate::node) async fn lend(
    site: &Arc<Site>,
    premises: &Premises,
    share: &Share,
    home: &Home,
) -> io::Result<Lent> {
    let (scratch, first) = home.staged.clone().ok_or(io::ErrorKind::NotFound)?;
    let mut now = Inputs::default();
    now.overlay(&snapshot(&scratch).await?.manifest);
    if !home.has_script {
        let wanted = staging::read_inputs(site, premises, share.key, &share.inputs).await?;
        turn(site, premises, share.key, &scratch, &now, &wanted).await?;
        now = wanted;
    }
    let weight = now.weight();
    Ok(Lent {
        scratch,
        spent: [0, 1].map(|kind| weight[kind].saturating_sub(first[kind])),
        inputs: (!home.has_script).then(|| Arc::new(now)),
    })
}

/// Adds to a script's directory what a step made on other nodes. It held `before` at the step's start.
/// Gives a note on each file that had to be renamed.
pub(super) async fn take_changes(
    site: &Arc<Site>,
    key: StepKey,
    scratch: &Arc<Scratch>,
    before: &Manifest,
    changes: &[(String, BlobHash)],
) -> io::Result<Vec<String>> {
    let premises = site.premises.as_ref().ok_or(io::ErrorKind::NotFound)?;
    let _caches = site.caches.read().await;
    let now = snapshot(scratch).await?.manifest;
    let (mut all, mut clashes) = (now.clone(), Vec::new());
    for (path, _) in now
        .iter()
        .filter(|&(path, entry)| before.get(path) == Some(entry))
    {
        all.remove(path);
    }
    for (node, hash) in changes {
        let theirs = staging::read_manifest(site, premises, key, *hash).await?;
        let renamed = all.absorb(&theirs, node).map_err(io::Error::other)?;
        clashes.extend(renamed.into_iter().map(|paths| (node.clone(), paths)));
    }
    let [mut held, mut wanted] = [Inputs::default(), Inputs::default()];
    held.overlay(&now);
    wanted.overlay(&now);
    wanted.overlay(&all);
    turn(site, premises, key, scratch, &held, &wanted).await?;
    Ok(manifest::describe_clashes(clashes))
}

/// Turns what `scratch` holds `now` into what is `wanted`.
async fn turn(
    site: &Arc<Site>,
    premises: &Premises,
    key: StepKey,
    scratch: &Arc<Scratch>,
    now: &Inputs,
    wanted: &Inputs,
) -> io::Result<()> {
    let (surplus, dir) = (now.without(wanted), Arc::clone(scratch));
    let lacking = wanted.without(&now.without(&surplus));
    off_thread(move || surplus.remove_from(&dir)).await?;
    staging::bring(site, premises, key, lacking, scratch)
        .await
        .map(drop)
}
