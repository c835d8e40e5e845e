//! The inner steps of jobs, as rows. A job may have thousands, so they are not part of its own.

use gangway_wire::blob::BlobHash;
use gangway_wire::gang::PeerCard;
use gangway_wire::job::{InnerStep, StepId};
use gangway_wire::protocol::{StepCall, StepKey, StepOver};
use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};

use super::json::Json;
use super::{Store, StoreError};

/// How many are in memory at a time when all are gone through.
const PAGE: u32 = 256;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct StepRecord {
    pub info: InnerStep,
    /// The manifests that it adds to the directory of an allocation.
    pub layers: Vec<BlobHash>,
    /// Until its asker releases it.
    pub open: Option<OpenStep>,
}

/// How to take a step up again.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct OpenStep {
    /// As text, since JSON has no such numbers.
    pub nonce: String,
    pub call: StepCall,
    pub uses_blas: bool,
    /// For each of the job's nodes.
    pub ranks: Vec<u32>,
    /// Once it has started.
    pub cards: Option<Vec<PeerCard>>,
    pub over: Option<StepOver>,
}

impl StepRecord {
    /// What it counts for on the disk.
    pub fn stored_size(&self) -> u64 {
        let names: usize = self.info.nodes.iter().map(|name| name.len() + 3).sum();
        (1024 + names) as u64
    }
}

impl Store {
    /// `job` is the key of the job's own step.
    pub async fn save_step(&self, job: StepKey, step: StepRecord) -> Result<(), StoreError> {
        let sql = "INSERT OR REPLACE INTO steps VALUES (?, ?, ?, ?, ?)";
        self.transact(move |db| {
            let (id, bytes) = (job.job.0.cast_signed(), step.stored_size().cast_signed());
            let row = params![id, job.attempt.0, step.info.id.0, bytes, Json(&step)];
            db.prepare_cached(sql)?.execute(row).map(drop)
        })
        .await
    }

    /// The next few steps after `after`. There are no more once this gives none.
    pub async fn steps(&self, job: StepKey, after: StepId) -> Result<Vec<StepRecord>, StoreError> {
        let sql =
            "SELECT step FROM steps WHERE job = ? AND attempt = ? AND id > ? ORDER BY id LIMIT ?";
        self.transact(move |db| {
            let key = params![job.job.0.cast_signed(), job.attempt.0, after.0, PAGE];
            let read = |row: &rusqlite::Row| row.get(0).map(|Json(step)| step);
            db.prepare_cached(sql)?.query_map(key, read)?.collect()
        })
        .await
    }
}

/// Deletes a job's steps, and gives what they counted for.
pub(super) fn delete(db: &Connection, job: i64) -> rusqlite::Result<u64> {
    let mut delete = db.prepare_cached("DELETE FROM steps WHERE job = ? RETURNING bytes")?;
    let sizes = delete.query_map([job], |row| row.get::<_, u32>(0).map(u64::from))?;
    sizes.sum()
}
