//! Jobs, attempts and steps as rows.

use gangway_wire::job::{Attempt, End, JobId, JobInfo, Progress, Run, StepId, StepInfo};
use gangway_wire::spec::JobSpec;
use gangway_wire::units::Time;
use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{Connection, OptionalExtension, Row, ToSql, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Store, StoreError};

/// All that is stored about a job.
#[derive(Clone, Debug)]
pub(crate) struct JobRecord {
    pub id: JobId,
    pub owner: String,
    pub spec: JobSpec,
    pub foreground: bool,
    pub submitted_at: Time,
    pub progress: Progress,
}

impl JobRecord {
    /// The progress of a job for which the policy has no forecast.
    pub const QUEUED: Progress = Progress::Waiting {
        reason: String::new(),
        expected_start: None,
    };

    pub fn info(&self) -> JobInfo {
        JobInfo {
            id: self.id,
            name: self.spec.name.clone(),
            owner: self.owner.clone(),
            resources: self.spec.resources,
            submitted_at: self.submitted_at,
            progress: self.progress.clone(),
        }
    }

    /// Does in memory what [`Store::end_job`] does on disk.
    pub fn end(&mut self, end: End) {
        let mut run = self.progress.run().cloned();
        for step in run.iter_mut().flat_map(|run| &mut run.steps) {
            step.end.get_or_insert_with(|| end.clone());
        }
        self.progress = Progress::Ended { run, end };
    }
}

impl Store {
    pub async fn add_job(
        &self,
        owner: String,
        spec: JobSpec,
        foreground: bool,
    ) -> Result<JobRecord, StoreError> {
        self.transact(move |db| {
            let submitted_at = Time::now();
            let id = db
                .prepare_cached(
                    "INSERT INTO jobs (owner, spec, foreground, submitted_at) VALUES (?, ?, ?, ?)",
                )?
                .insert(params![owner, Json(&spec), foreground, submitted_at.0])?;
            let (id, progress) = (JobId(id.cast_unsigned()), JobRecord::QUEUED);
            Ok(JobRecord {
                id,
                owner,
                spec,
                foreground,
                submitted_at,
                progress,
            })
        })
        .await
    }

    pub async fn start_job(&self, job: JobId, run: Run) -> Result<(), StoreError> {
        self.transact(move |db| {
            let (job, attempt) = (job.0.cast_signed(), run.attempt.0);
            db.prepare_cached("INSERT INTO attempts VALUES (?, ?, ?, ?)")?
                .execute(params![job, attempt, Json(&run.nodes), run.started_at.0])?;
            for step in &run.steps {
                db.prepare_cached("INSERT INTO steps VALUES (?, ?, ?, ?, NULL, NULL)")?
                    .execute(params![job, attempt, step.id.0, step.started_at.0])?;
            }
            Ok(())
        })
        .await
    }

    /// Ends a job, and with it any step that still runs.
    pub async fn end_job(&self, job: JobId, end: End) -> Result<(), StoreError> {
        self.transact(move |db| {
            for sql in [
                "UPDATE jobs SET ended_at = ?, ending = ? WHERE id = ? AND ended_at IS NULL",
                "UPDATE steps SET ended_at = ?, ending = ? WHERE job = ? AND ended_at IS NULL",
            ] {
                db.prepare_cached(sql)?.execute(params![
                    end.at.0,
                    Json(&end.ending),
                    job.0.cast_signed()
                ])?;
            }
            Ok(())
        })
        .await
    }

    pub async fn job(&self, job: JobId) -> Result<Option<JobRecord>, StoreError> {
        self.transact(move |db| {
            db.prepare_cached("SELECT * FROM jobs WHERE id = ?")?
                .query_row([job.0.cast_signed()], |row| read_job(db, row))
                .optional()
        })
        .await
    }

    pub async fn unfinished_jobs(&self) -> Result<Vec<JobRecord>, StoreError> {
        self.transact(|db| {
            db.prepare("SELECT * FROM jobs WHERE ended_at IS NULL ORDER BY id")?
                .query_map([], |row| read_job(db, row))?
                .collect()
        })
        .await
    }
}

fn read_job(db: &Connection, row: &Row) -> rusqlite::Result<JobRecord> {
    let id: i64 = row.get("id")?;
    Ok(JobRecord {
        id: JobId(id.cast_unsigned()),
        owner: row.get("owner")?,
        spec: row.get::<_, Json<_>>("spec")?.0,
        foreground: row.get("foreground")?,
        submitted_at: Time(row.get("submitted_at")?),
        progress: match (read_latest_run(db, id)?, read_end(row)?) {
            (run, Some(end)) => Progress::Ended { run, end },
            (Some(run), None) => Progress::Running(run),
            (None, None) => JobRecord::QUEUED,
        },
    })
}

fn read_latest_run(db: &Connection, job: i64) -> rusqlite::Result<Option<Run>> {
    let read_step = |row: &Row| {
        Ok(StepInfo {
            id: StepId(row.get("step")?),
            started_at: Time(row.get("started_at")?),
            end: read_end(row)?,
        })
    };
    let read_run = |row: &Row| {
        let attempt = Attempt(row.get("attempt")?);
        let steps = db
            .prepare_cached("SELECT * FROM steps WHERE job = ? AND attempt = ? ORDER BY step")?
            .query_map(params![job, attempt.0], read_step)?
            .collect::<Result<_, _>>()?;
        Ok(Run {
            attempt,
            nodes: row.get::<_, Json<_>>("nodes")?.0,
            started_at: Time(row.get("started_at")?),
            steps,
        })
    };
    db.prepare_cached("SELECT * FROM attempts WHERE job = ? ORDER BY attempt DESC LIMIT 1")?
        .query_row([job], read_run)
        .optional()
}

fn read_end(row: &Row) -> rusqlite::Result<Option<End>> {
    let at: Option<i64> = row.get("ended_at")?;
    let ending: Option<Json<_>> = row.get("ending")?;
    Ok(at.zip(ending).map(|(at, Json(ending))| End {
        at: Time(at),
        ending,
    }))
}

/// A column that holds a value as JSON text.
struct Json<T>(T);

impl<T: Serialize> ToSql for Json<T> {
    fn to_sql(&self, column: Assign<'_>) -> rusqlite::Result<()> {
        serde_json::to_string(&self.0)
            .map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?
            .to_sql(column)
    }
}

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        serde_json::from_str(value.as_str()?)
            .map(Json)
            .map_err(FromSqlError::other)
    }
}
