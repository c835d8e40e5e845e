//! The record of jobs, members and nodes. A call returns only once its change is on disk.
//!
//! One thread owns the database. The calls that arrive while it syncs share the next transaction,
//! so a burst of submits costs a few syncs rather than one each.

mod cluster;
mod jobs;
mod json;
mod record;

use std::path::Path;
use std::sync::{Arc, mpsc};

use rusqlite::{Connection, OpenFlags};
use tokio::sync::oneshot;

pub(crate) use self::cluster::Invitation;
pub(crate) use self::jobs::{Added, Filter, Pages, RECORD_BYTES, stored_size};
pub(crate) use self::record::{Fence, Hold, JobRecord, Seating, Tweaks, redact};

/// Each entry takes the schema one version further. SQLite's `user_version` counts those applied.
const MIGRATIONS: &[&str] = &[include_str!("schema.sql")];
const MAX_BATCH: usize = 1024;

#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    #[error("the job database failed: {0}")]
    Sqlite(Arc<rusqlite::Error>),
    #[error(
        "the job database has schema version {0}, which is newer than this gangway; upgrade it"
    )]
    TooNew(u32),
    #[error("the job database could not take the change; check that its disk has room")]
    Unavailable,
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        Self::Sqlite(Arc::new(error))
    }
}

/// Runs inside a transaction, and gives what to call with the result of the commit.
type Work = Box<dyn FnOnce(&mut Connection) -> Answer + Send>;
type Answer = Box<dyn FnOnce(Result<(), StoreError>)>;

pub(crate) struct Store {
    work: mpsc::Sender<Work>,
}

impl Store {
    pub fn open(path: &Path) -> Result<Self, StoreError> {
        let db = Connection::open(path)?;
        db.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")?;
        Self::start(db)
    }

    pub fn in_memory() -> Result<Self, StoreError> {
        Self::start(Connection::open_in_memory()?)
    }

    fn start(mut db: Connection) -> Result<Self, StoreError> {
        migrate(&mut db, MIGRATIONS)?;
        let (work, queue) = mpsc::channel();
        let thread = std::thread::Builder::new().name("store".into());
        thread
            .spawn(move || commit_in_groups(db, &queue))
            .map_err(|_| StoreError::Unavailable)?;
        Ok(Self { work })
    }

    /// Applies `change` whole or not at all, whatever becomes of the others in its group.
    async fn transact<T: Send + 'static>(
        &self,
        change: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, StoreError> {
        let (reply, answer) = oneshot::channel();
        let work: Work = Box::new(move |db| {
            let result = db.savepoint().and_then(|savepoint| {
                let value = change(&savepoint)?;
                savepoint.commit().map(|()| value)
            });
            Box::new(move |committed| {
                let result = result.map_err(StoreError::from);
                let _ = reply.send(result.and_then(|value| committed.map(|()| value)));
            })
        });
        self.work.send(work).map_err(|_| StoreError::Unavailable)?;
        answer.await.map_err(|_| StoreError::Unavailable)?
    }
}

/// Copies the database at `from` as of one instant, while others may be writing to it.
pub(crate) fn snapshot(from: &Path, to: &Path) -> Result<(), StoreError> {
    let db = Connection::open_with_flags(from, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    db.execute("VACUUM INTO ?", [to.to_string_lossy()])?;
    Ok(())
}

fn migrate(db: &mut Connection, migrations: &[&str]) -> Result<(), StoreError> {
    let version: u32 = db.pragma_query_value(None, "user_version", |row| row.get(0))?;
    let missing = migrations
        .get(version as usize..)
        .ok_or(StoreError::TooNew(version))?;
    for (reached, migration) in (version + 1..).zip(missing) {
        let transaction = db.transaction()?;
        transaction.execute_batch(migration)?;
        transaction.pragma_update(None, "user_version", reached)?;
        transaction.commit()?;
    }
    Ok(())
}

fn commit_in_groups(mut db: Connection, queue: &mpsc::Receiver<Work>) {
    while let Ok(first) = queue.recv() {
        if db.execute_batch("BEGIN").is_err() {
            continue;
        }
        let mut answers = Vec::new();
        for work in std::iter::once(first)
            .chain(queue.try_iter())
            .take(MAX_BATCH)
        {
            answers.push(work(&mut db));
            // On a full disk SQLite may roll the whole group back by itself.
            if db.is_autocommit() {
                break;
            }
        }
        let committed = db.execute_batch("COMMIT").map_err(StoreError::from);
        if !db.is_autocommit() {
            let _ = db.execute_batch("ROLLBACK");
        }
        for answer in answers {
            answer(committed.clone());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_failed_change_leaves_nothing_and_spares_its_neighbours() {
        let store = Store::in_memory().unwrap();
        let run = |sql: &'static str| store.transact(move |db| db.execute_batch(sql));
        run("CREATE TABLE t (n UNIQUE)").await.unwrap();
        let results = tokio::join!(
            run("INSERT INTO t VALUES (1)"),
            run("INSERT INTO t VALUES (10); INSERT INTO t VALUES (1)"),
            run("INSERT INTO t VALUES (100)"),
        );
        assert!(matches!(results, (Ok(()), Err(_), Ok(()))));
        let sum = store
            .transact(|db| db.query_row("SELECT sum(n) FROM t", [], |row| row.get::<_, i64>(0)));
        assert_eq!(sum.await.unwrap(), 101);
    }

    #[test]
    fn each_migration_is_applied_once_and_whole() {
        let mut db = Connection::open_in_memory().unwrap();
        let steps = [
            "CREATE TABLE t (n); INSERT INTO t VALUES (1)",
            "UPDATE t SET n = n + 10",
        ];
        migrate(&mut db, &steps[..1]).unwrap();
        migrate(&mut db, &[steps[0], "UPDATE t SET n = 0; nonsense"]).unwrap_err();
        migrate(&mut db, &steps).unwrap();
        migrate(&mut db, &steps).unwrap();
        assert_eq!(
            db.query_row("SELECT n FROM t", [], |row| row.get(0)),
            Ok(11)
        );
    }

    #[test]
    fn a_database_from_a_newer_gangway_is_refused() {
        let db = Connection::open_in_memory().unwrap();
        db.pragma_update(None, "user_version", 99).unwrap();
        assert!(matches!(Store::start(db), Err(StoreError::TooNew(99))));
    }
}
