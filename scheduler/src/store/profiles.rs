//! The profiles and timelines of steps, as rows.

use gangway_wire::job::{JobId, StepId};
use gangway_wire::profile::Profile;
use gangway_wire::timeline::Timeline;
use rusqlite::{Connection, OptionalExtension, Row, params};

use super::json::Json;
use super::{Store, StoreError};

/// A step's, ready to be stored.
pub(crate) struct ProfileRows {
    job: i64,
    step: StepId,
    milliseconds: i64,
    profile: String,
    timelines: Vec<Vec<u8>>,
}

impl ProfileRows {
    pub fn new(job: JobId, profile: &Profile, timelines: &[Timeline]) -> Option<Self> {
        let ranks = profile.nodes.iter().flat_map(|node| &node.ranks);
        let longest = ranks.map(|rank| rank.times.total()).max()?;
        let timelines = timelines.iter().map(|it| postcard::to_stdvec(it).ok());
        Some(Self {
            job: job.0.cast_signed(),
            step: profile.step,
            milliseconds: longest.as_millis().try_into().unwrap_or(i64::MAX),
            profile: serde_json::to_string(profile).ok()?,
            timelines: timelines.collect::<Option<_>>()?,
        })
    }

    pub fn bytes(&self) -> u64 {
        (self.profile.len() + self.timelines.iter().map(Vec::len).sum::<usize>()) as u64
    }
}

impl Store {
    /// Gives the bytes of the rows that these replace.
    pub async fn save_profile(&self, rows: ProfileRows) -> Result<u64, StoreError> {
        self.transact(move |db| {
            let (job, step) = (rows.job, rows.step.0);
            let replaced = delete(db, job, Some(rows.step))?;
            db.prepare_cached("INSERT INTO profiles VALUES (?, ?, ?, ?)")?
                .execute(params![job, step, rows.milliseconds, rows.profile])?;
            for timeline in &rows.timelines {
                db.prepare_cached("INSERT INTO timelines VALUES (?, ?, ?)")?
                    .execute(params![job, step, timeline])?;
            }
            Ok(replaced)
        })
        .await
    }

    /// Gives the bytes that went.
    pub async fn delete_profiles(&self, job: JobId) -> Result<u64, StoreError> {
        (self.transact(move |db| delete(db, job.0.cast_signed(), None))).await
    }

    /// With no `step`, the longest.
    pub async fn profile(
        &self,
        job: JobId,
        step: Option<StepId>,
    ) -> Result<Option<Profile>, StoreError> {
        let sql = "SELECT profile FROM profiles WHERE job = ?1 AND (?2 IS NULL OR step = ?2) \
                   ORDER BY milliseconds DESC LIMIT 1";
        self.search(move |db| {
            let key = params![job.0.cast_signed(), step.map(|it| it.0)];
            let read = |row: &Row| row.get(0).map(|Json(profile)| profile);
            db.prepare_cached(sql)?.query_row(key, read).optional()
        })
        .await
    }

    /// The next after the `cursor`, which starts as the default.
    pub async fn timeline(
        &self,
        job: JobId,
        cursor: (u32, i64),
    ) -> Result<Option<((u32, i64), Timeline)>, StoreError> {
        let sql = "SELECT step, rowid, timeline FROM timelines \
                   WHERE job = ? AND (step, rowid) > (?, ?) ORDER BY step, rowid LIMIT 1";
        self.search(move |db| {
            let read = |row: &Row| {
                let timeline = postcard::from_bytes(row.get_ref(2)?.as_blob()?);
                let timeline = timeline.map_err(rusqlite::types::FromSqlError::other)?;
                Ok(((row.get(0)?, row.get(1)?), timeline))
            };
            let key = params![job.0.cast_signed(), cursor.0, cursor.1];
            db.prepare_cached(sql)?.query_row(key, read).optional()
        })
        .await
    }
}

/// Those of one step, or of all. Gives what they counted for.
pub(super) fn delete(db: &Connection, job: i64, step: Option<StepId>) -> rusqlite::Result<u64> {
    let steps = step.map_or([0, u32::MAX], |it| [it.0; 2]);
    let mut bytes = 0;
    for sql in [
        "DELETE FROM profiles WHERE job = ? AND step BETWEEN ? AND ? RETURNING octet_length(profile)",
        "DELETE FROM timelines WHERE job = ? AND step BETWEEN ? AND ? RETURNING octet_length(timeline)",
    ] {
        let mut delete = db.prepare_cached(sql)?;
        for size in
            delete.query_map(params![job, steps[0], steps[1]], |row| row.get::<_, u32>(0))?
        {
            bytes += u64::from(size?);
        }
    }
    Ok(bytes)
}
