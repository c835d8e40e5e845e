//! Jobs as rows.

use std::sync::Arc;

use gangway_wire::job::JobId;
use gangway_wire::spec::JobSpec;
use gangway_wire::units::Time;
use rusqlite::{Connection, OptionalExtension, Params, Row, params};

use super::json::Json;
use super::record::State;
use super::{JobRecord, Store, StoreError};

/// How many records are in memory at a time when all are gone through.
const PAGE: u32 = 512;

type Result<T> = std::result::Result<T, StoreError>;

pub(crate) enum Added {
    New(Box<JobRecord>),
    Before(JobId),
}

impl Store {
    pub async fn add_job(&self, owner: String, nonce: u128, spec: JobSpec) -> Result<Added> {
        self.transact(move |db| {
            if let Some(id) = by_nonce(db, &owner, nonce)? {
                return Ok(Added::Before(id));
            }
            let (submitted_at, state) = (Time::now(), State::default());
            let id = db
                .prepare_cached(
                    "INSERT INTO jobs (owner, nonce, spec, submitted_at, state) VALUES (?, ?, ?, ?, ?)",
                )?
                .insert(params![owner, nonce.to_string(), Json(&spec), submitted_at.0, Json(&state)])?;
            Ok(Added::New(Box::new(JobRecord {
                id: JobId(id.cast_unsigned()),
                owner,
                spec: Arc::new(spec),
                submitted_at,
                state,
            })))
        })
        .await
    }

    pub async fn job_by_nonce(&self, owner: String, nonce: u128) -> Result<Option<JobId>> {
        self.transact(move |db| by_nonce(db, &owner, nonce)).await
    }

    pub async fn save_job(&self, record: JobRecord) -> Result<()> {
        self.transact(move |db| save(db, &record)).await
    }

    /// Changes the record of a job that has ended, if it is still there.
    pub async fn amend_job(
        &self,
        job: JobId,
        change: impl FnOnce(&mut State) + Send + 'static,
    ) -> Result<()> {
        self.transact(move |db| {
            let ended = "WHERE id = ? AND ended_at IS NOT NULL";
            let Some(mut record) = select(db, ended, [job.0.cast_signed()])?.pop() else {
                return Ok(());
            };
            change(&mut record.state);
            save(db, &record)
        })
        .await
    }

    pub async fn delete_jobs(&self, jobs: Vec<JobId>) -> Result<()> {
        self.transact(move |db| {
            let mut delete = db.prepare_cached("DELETE FROM jobs WHERE id = ?")?;
            jobs.iter()
                .try_for_each(|job| delete.execute([job.0.cast_signed()]).map(drop))
        })
        .await
    }

    pub async fn job(&self, job: JobId) -> Result<Option<JobRecord>> {
        self.transact(move |db| Ok(select(db, "WHERE id = ?", [job.0.cast_signed()])?.pop()))
            .await
    }

    pub async fn unfinished_jobs(&self) -> Result<Vec<JobRecord>> {
        self.transact(|db| select(db, "WHERE ended_at IS NULL ORDER BY id", []))
            .await
    }

    pub async fn expiring_jobs(&self, owner: String) -> Result<Vec<JobRecord>> {
        let clause = "INDEXED BY expiring_jobs WHERE owner = ? AND expiring ORDER BY id LIMIT ?";
        self.transact(move |db| select(db, clause, params![owner, PAGE]))
            .await
    }

    /// The next few jobs after `after` that pass `filter`.
    pub async fn page(&self, filter: &Filter, after: JobId) -> Result<Vec<JobRecord>> {
        let filter = filter.clone();
        self.transact(move |db| {
            let clause = format!("WHERE {} AND id > ?4 ORDER BY id LIMIT ?5", Filter::SQL);
            let (owner, since, before) = filter.values();
            select(
                db,
                &clause,
                params![owner, since, before, after.0.cast_signed(), PAGE],
            )
        })
        .await
    }

    /// The job after which come the last `count` that pass `filter`.
    pub async fn before_last(&self, filter: &Filter, count: u32) -> Result<JobId> {
        let filter = filter.clone();
        self.transact(move |db| {
            let sql = format!(
                "SELECT id FROM jobs WHERE {} ORDER BY id DESC LIMIT 1 OFFSET ?4",
                Filter::SQL
            );
            let (owner, since, before) = filter.values();
            let id = db.query_row(&sql, params![owner, since, before, count], read_id);
            Ok(id.optional()?.unwrap_or(JobId(0)))
        })
        .await
    }
}

/// Picks jobs by owner and by when they ended. With no bound on that, it passes those that have not.
#[derive(Clone, Debug, Default)]
pub(crate) struct Filter {
    pub owner: Option<String>,
    pub ended_since: Option<Time>,
    pub ended_before: Option<Time>,
}

impl Filter {
    const SQL: &str = "(?1 IS NULL OR owner = ?1) AND (?2 IS NULL OR ended_at >= ?2) \
                       AND (?3 IS NULL OR ended_at < ?3)";

    fn values(&self) -> (Option<&str>, Option<i64>, Option<i64>) {
        let millis = |time: Option<Time>| time.map(|time| time.0);
        (
            self.owner.as_deref(),
            millis(self.ended_since),
            millis(self.ended_before),
        )
    }
}

fn by_nonce(db: &Connection, owner: &str, nonce: u128) -> rusqlite::Result<Option<JobId>> {
    db.prepare_cached("SELECT id FROM jobs WHERE owner = ? AND nonce = ?")?
        .query_row(params![owner, nonce.to_string()], read_id)
        .optional()
}

fn save(db: &Connection, record: &JobRecord) -> rusqlite::Result<()> {
    let state = &record.state;
    db.prepare_cached("UPDATE jobs SET state = ?, ended_at = ?, expiring = ? WHERE id = ?")?
        .execute(params![
            Json(state),
            state.progress.end().map(|end| end.at.0),
            state.expires_at.is_some() && record.has_unfetched_results(),
            record.id.0.cast_signed(),
        ])
        .map(drop)
}

fn select(db: &Connection, clause: &str, values: impl Params) -> rusqlite::Result<Vec<JobRecord>> {
    let read = |row: &Row| {
        Ok(JobRecord {
            id: read_id(row)?,
            owner: row.get("owner")?,
            spec: Arc::new(row.get::<_, Json<_>>("spec")?.0),
            submitted_at: Time(row.get("submitted_at")?),
            state: row.get::<_, Json<_>>("state")?.0,
        })
    };
    let mut query = db.prepare_cached(&format!("SELECT * FROM jobs {clause}"))?;
    query.query_map(values, read)?.collect()
}

fn read_id(row: &Row) -> rusqlite::Result<JobId> {
    Ok(JobId(row.get::<_, i64>("id")?.cast_unsigned()))
}
