//! Makes one set of results from those of each node.

use gangway_wire::blob::BlobHash;
use gangway_wire::job::Ending;
use gangway_wire::manifest::{self, Manifest};

use super::Core;
use super::gang::Aftermath;
use super::lifecycle::RETRY;
use super::refusal::Refusal;
use crate::store::JobRecord;

/// How many notes of one kind a job's record takes.
const MAX_NOTES: usize = 20;

#[derive(Default)]
pub(super) struct Gathered {
    pub results: Manifest,
    pub notes: Vec<String>,
    /// Empty if the gang completed.
    pub unopened: Vec<String>,
}

pub(super) fn gather(aftermath: &mut Aftermath) -> Gathered {
    let (mut all, mut clashes) = (Gathered::default(), Vec::new());
    for (node, harvest) in aftermath.harvests.drain(..) {
        let notes = harvest.notes.into_iter().take(MAX_NOTES);
        all.notes
            .extend(notes.map(|note| format!("{node}: {note}")));
        all.unopened.extend(harvest.unopened);
        match all.results.absorb(&harvest.results, &node) {
            Ok(renamed) => clashes.extend(renamed.into_iter().map(|it| (node.clone(), it))),
            Err(error) => (all.notes).push(format!("{node}: some results were left out: {error}")),
        }
    }
    all.notes.extend(manifest::describe_clashes(clashes));
    all.unopened.sort();
    all.unopened.dedup();
    all.unopened.truncate(match aftermath.end.ending {
        Ending::Completed => 0,
        _ => MAX_NOTES,
    });
    all
}

impl Core {
    /// Waits while the disk is full. The error is a note for the job's owner.
    pub(super) async fn keep_results(
        &self,
        record: &JobRecord,
        results: &Manifest,
    ) -> Result<BlobHash, String> {
        loop {
            match (self
                .blobs
                .put_manifest(&self.quotas, &record.owner, results))
            .await
            {
                Ok(hash) => return Ok(hash),
                Err(Refusal::Io(error)) => {
                    tracing::error!("cannot keep the results of job {}: {error}", record.id);
                    tokio::time::sleep(RETRY).await;
                }
                Err(error) => return Err(format!("the results were lost: {error}")),
            }
        }
    }
}
