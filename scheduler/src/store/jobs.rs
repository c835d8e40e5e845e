//! Jobs as rows.

use std::sync::Arc;

use gangway_wire::job::JobId;
use gangway_wire::spec::JobSpec;
use gangway_wire::units::Time;
use rusqlite::{Connection, OptionalExtension, Params, Row, params};

use super::json::Json;
use super::record::{State, Tweaks};
use super::{JobRecord, Store, StoreError, profiles};

/// How many records are in memory at a time when all are gone through.
const PAGE: u32 = 512;
/// A page ends early once its specs take this much, so that long ones hold up no other call.
const PAGE_BYTES: usize = 4 << 20;
/// What a job counts for on the disk beside its spec: its state, its indexes and its log's last block.
pub(crate) const RECORD_BYTES: u64 = 4096;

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
            let record = JobRecord::new(JobId(0), owner, Arc::new(spec));
            Ok(Added::New(Box::new(insert(
                db,
                record,
                &nonce.to_string(),
            )?)))
        })
        .await
    }

    /// Makes jobs of an array's next tasks, and gives its record as it then is, and theirs.
    pub async fn add_tasks(
        &self,
        mut array: JobRecord,
        indices: Vec<u32>,
    ) -> Result<(JobRecord, Vec<JobRecord>)> {
        self.transact(move |db| {
            array.state.tasks_issued += indices.len() as u32;
            save(db, &array)?;
            let add = |index| {
                let task = JobRecord {
                    task: Some((array.id, index)),
                    tweaks: Tweaks {
                        free_since: Some(Time::now()),
                        ..Tweaks::default()
                    },
                    state: State::default(),
                    ..array.clone()
                };
                insert(db, task, &task_nonce(array.id, index))
            };
            let tasks = indices
                .into_iter()
                .map(add)
                .collect::<rusqlite::Result<_>>()?;
            Ok((array, tasks))
        })
        .await
    }

    pub async fn task(&self, array: &JobRecord, index: u32) -> Result<Option<JobRecord>> {
        let key = [array.owner.clone(), task_nonce(array.id, index)];
        self.transact(move |db| Ok(select(db, "WHERE owner = ? AND nonce = ?", key)?.pop()))
            .await
    }

    pub async fn save_tweaks(&self, job: JobId, tweaks: Tweaks) -> Result<()> {
        let sql = "UPDATE jobs SET tweaks = ? WHERE id = ? AND ended_at IS NULL";
        self.transact(move |db| {
            db.execute(sql, params![Json(tweaks), job.0.cast_signed()])
                .map(drop)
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

    /// An array stays for as long as any of its tasks does, since it holds their spec.
    /// Gives the id, owner and size of each that went.
    pub async fn delete_jobs(&self, jobs: Vec<JobId>) -> Result<Vec<(JobId, String, u64)>> {
        self.transact(move |db| {
            let mut delete = db.prepare_cached("DELETE FROM jobs WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM jobs WHERE array = ?1) \
                 RETURNING id, owner, octet_length(spec)")?;
            let deleted = |job: &JobId| delete.query_row([job.0.cast_signed()], read_size).optional().transpose();
            let with_steps = |row: rusqlite::Result<(JobId, String, u64)>| {
                let (id, owner, bytes) = row?;
                let steps = super::steps::delete(db, id.0.cast_signed())?;
                Ok((id, owner, bytes + steps + profiles::delete(db, id.0.cast_signed(), None)?))
            };
            jobs.iter().filter_map(deleted).map(with_steps).collect()
        })
        .await
    }

    /// The id, owner and size of every job.
    pub async fn job_sizes(&self) -> Result<Vec<(JobId, String, u64)>> {
        let own = "SELECT id, owner, octet_length(spec) FROM jobs ORDER BY id";
        // One pass over each table: to look into them for every job would slow the controller's start.
        let parts = "SELECT job AS id, bytes FROM steps \
                     UNION ALL SELECT job, octet_length(profile) FROM profiles \
                     UNION ALL SELECT job, octet_length(timeline) FROM timelines";
        self.transact(move |db| {
            let (mut own, mut parts) = (db.prepare(own)?, db.prepare(parts)?);
            let mut sizes =
                (own.query_map([], read_size)?).collect::<rusqlite::Result<Vec<_>>>()?;
            let read_part = |row: &Row| Ok((read_id(row)?, row.get::<_, i64>(1)?));
            for part in parts.query_map([], read_part)? {
                let (job, bytes) = part?;
                if let Ok(index) = sizes.binary_search_by_key(&job, |(id, ..)| *id) {
                    sizes[index].2 += bytes.cast_unsigned();
                }
            }
            Ok(sizes)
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

    pub async fn has_expiring_jobs(&self, owner: String) -> Result<bool> {
        let sql = "SELECT 1 FROM jobs INDEXED BY expiring_jobs WHERE owner = ? AND expiring";
        self.transact(move |db| db.prepare_cached(sql)?.exists([owner]))
            .await
    }

    pub async fn expiring_jobs(&self, owner: String) -> Result<Vec<JobRecord>> {
        let clause = "INDEXED BY expiring_jobs WHERE owner = ? AND expiring ORDER BY id LIMIT ?";
        self.transact(move |db| select_up_to(db, clause, params![owner, PAGE], PAGE_BYTES))
            .await
    }

    /// Goes through the jobs that pass `filter`, oldest first, a few at a time.
    pub fn pages(&self, filter: Filter) -> Pages<'_> {
        Pages {
            store: self,
            filter,
            after: JobId(0),
            last: None,
        }
    }
}

pub(crate) struct Pages<'a> {
    store: &'a Store,
    filter: Filter,
    after: JobId,
    /// No later job passes the filter. It is found for the first page.
    last: Option<i64>,
}

impl Pages<'_> {
    /// Skips all but the last `count`.
    pub async fn last(mut self, count: u32) -> Result<Self> {
        if count == u32::MAX {
            return Ok(self);
        }
        let filter = self.filter.clone();
        let find = move |db: &Connection| {
            let sql = format!(
                "SELECT id FROM jobs WHERE {} ORDER BY id DESC LIMIT 1 OFFSET ?5",
                filter.sql()
            );
            let (owner, since, before, array) = filter.values();
            db.query_row(&sql, params![owner, since, before, array, count], read_id)
                .optional()
        };
        self.after = self.store.search(find).await?.unwrap_or(self.after);
        Ok(self)
    }

    pub async fn next(&mut self) -> Result<Option<Vec<JobRecord>>> {
        let last = match self.last {
            Some(last) => last,
            None => self.narrow().await?,
        };
        let (filter, after) = (self.filter.clone(), self.after.0.cast_signed());
        let read = move |db: &Connection| {
            let ids = "id > ?5 AND id <= ?7 ORDER BY id LIMIT ?6";
            let clause = format!("WHERE {} AND {ids}", filter.sql());
            let (owner, since, before, array) = filter.values();
            select_up_to(
                db,
                &clause,
                params![owner, since, before, array, after, PAGE, last],
                PAGE_BYTES,
            )
        };
        // An array's tasks are indexed, and jobs wait for them, so they do not queue behind searches.
        let page = match self.filter.array {
            Some(_) => self.store.transact(read).await?,
            None => self.store.search(read).await?,
        };
        self.after = page.last().map_or(self.after, |last| last.id);
        Ok(Some(page).filter(|page| !page.is_empty()))
    }

    /// Jobs end in roughly the order of their ids, so a span of time rules most ids out.
    async fn narrow(&mut self) -> Result<i64> {
        let (_, since, before, _) = self.filter.values();
        let span = [since.unwrap_or(i64::MIN), before.unwrap_or(i64::MAX)];
        if span == [i64::MIN, i64::MAX] {
            return Ok(*self.last.insert(i64::MAX));
        }
        let sql = "SELECT coalesce(min(id), 1), coalesce(max(id), 0) FROM jobs \
                   INDEXED BY jobs_by_end WHERE ended_at >= ? AND ended_at < ?";
        let find = move |db: &Connection| db.query_row(sql, span, |row| row.try_into());
        let (first, last): (i64, i64) = self.store.search(find).await?;
        self.after = self.after.max(JobId((first - 1).cast_unsigned()));
        Ok(*self.last.insert(last))
    }
}

/// Picks jobs by owner and by when they ended. With no bound on that, it passes those that have not.
#[derive(Clone, Debug, Default)]
pub(crate) struct Filter {
    pub owner: Option<String>,
    pub ended_since: Option<Time>,
    pub ended_before: Option<Time>,
    /// Only this array's tasks.
    pub array: Option<JobId>,
}

impl Filter {
    fn sql(&self) -> String {
        // Spelt apart, so that the index of tasks is used.
        let array = if self.array.is_some() {
            "array = ?4"
        } else {
            "?4 IS NULL"
        };
        format!(
            "{array} AND (?1 IS NULL OR owner = ?1) AND (?2 IS NULL OR ended_at >= ?2) \
             AND (?3 IS NULL OR ended_at < ?3)"
        )
    }

    fn values(&self) -> (Option<&str>, Option<i64>, Option<i64>, Option<i64>) {
        let [since, before] = [self.ended_since, self.ended_before].map(|time| Some(time?.0));
        (
            self.owner.as_deref(),
            since,
            before,
            self.array.map(|array| array.0.cast_signed()),
        )
    }
}

/// No client's nonce looks like this.
fn task_nonce(array: JobId, index: u32) -> String {
    format!("{array}_{index}")
}

/// Gives the record its id.
fn insert(db: &Connection, record: JobRecord, nonce: &str) -> rusqlite::Result<JobRecord> {
    let id = db
        .prepare_cached(
            "INSERT INTO jobs (owner, nonce, spec, array, task, submitted_at, tweaks, state) \
             VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        )?
        .insert(params![
            record.owner,
            nonce,
            record.task.is_none().then_some(Json(&*record.spec)),
            record.task.map(|(array, _)| array.0.cast_signed()),
            record.task.map(|(_, index)| index),
            record.submitted_at.0,
            Json(record.tweaks),
            Json(&record.state),
        ])?;
    Ok(JobRecord {
        id: JobId(id.cast_unsigned()),
        ..record
    })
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
    select_up_to(db, clause, values, usize::MAX)
}

/// Stops once the specs have taken `bytes`.
fn select_up_to(
    db: &Connection,
    clause: &str,
    values: impl Params,
    mut bytes: usize,
) -> rusqlite::Result<Vec<JobRecord>> {
    let read = |row: &Row, previous: Option<&JobRecord>| -> rusqlite::Result<_> {
        let array = (row.get::<_, Option<i64>>("array")?).map(|id| JobId(id.cast_unsigned()));
        let sibling = previous.filter(|it| it.task.is_some_and(|(of, _)| Some(of) == array));
        Ok(JobRecord {
            id: read_id(row)?,
            owner: row.get("owner")?,
            spec: match sibling {
                Some(sibling) => Arc::clone(&sibling.spec),
                None => Arc::new(row.get::<_, Json<_>>("own_spec")?.0),
            },
            task: array.zip(row.get("task")?),
            tweaks: row.get::<_, Json<_>>("tweaks")?.0,
            submitted_at: Time(row.get("submitted_at")?),
            state: row.get::<_, Json<_>>("state")?.0,
        })
    };
    let spec = "coalesce(spec, (SELECT spec FROM jobs AS parent WHERE parent.id = jobs.array))";
    let mut query =
        db.prepare_cached(&format!("SELECT *, {spec} AS own_spec FROM jobs {clause}"))?;
    let (mut rows, mut records) = (query.query(values)?, Vec::new());
    while bytes > 0
        && let Some(row) = rows.next()?
    {
        records.push(read(row, records.last())?);
        bytes = bytes.saturating_sub(row.get_ref("own_spec")?.as_bytes().map_or(0, <[u8]>::len));
    }
    Ok(records)
}

/// What a job with this spec will count for on the disk.
pub(crate) fn stored_size(spec: &JobSpec) -> u64 {
    RECORD_BYTES + serde_json::to_vec(spec).map_or(0, |json| json.len() as u64)
}

fn read_size(row: &Row) -> rusqlite::Result<(JobId, String, u64)> {
    let spec = row.get::<_, Option<i64>>(2)?.map_or(0, i64::cast_unsigned);
    Ok((read_id(row)?, row.get("owner")?, RECORD_BYTES + spec))
}

fn read_id(row: &Row) -> rusqlite::Result<JobId> {
    Ok(JobId(row.get::<_, i64>("id")?.cast_unsigned()))
}
