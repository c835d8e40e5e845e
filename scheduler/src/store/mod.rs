//! The record of jobs, members and nodes. A call returns only once its change is on disk.
//!
//! One thread owns the database. The calls that arrive while it syncs share the next transaction,
//! so a burst of submits costs a few syncs rather than one each. A search may go through every job, so
//! it has a thread and a connection of its own, and holds no change up.

mod cluster;
mod jobs;
mod json;
mod profiles;
mod record;
mod steps;

use std::path::Path;
use std::sync::{Arc, mpsc};

use rusqlite::{Connection, OpenFlags};
use tokio::sync::oneshot;

pub(crate) use self::cluster::Invitation;
pub(crate) use self::jobs::{Added, Filter, Pages, RECORD_BYTES, stored_size};
pub(crate) use self::profiles::ProfileRows;
pub(crate) use self::record::{Fence, Hold, JobRecord, Seating, Tweaks, redact, redact_ending};
pub(crate) use self::steps::{OpenStep, StepRecord};

/// Each entry takes the schema one version further. SQLite's `user_version` counts those applied.
const MIGRATIONS: &[&str] = &[
    include_str!("schema.sql"),
    include_str!("steps.sql"),
    include_str!("profiles.sql"),
];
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
type Work = Box<dyn FnOnce(&Connection) -> Answer + Send>;
type Answer = Box<dyn FnOnce(Result<(), StoreError>)>;

pub(crate) struct Store {
    changes: mpsc::Sender<Work>,
    searches: mpsc::Sender<Work>,
}

impl Store {
    pub fn open(path: &Path) -> Result<Self, StoreError> {
        let db = Connection::open(path)?;
        db.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")?;
        let mut store = Self::start(db)?;
        let reader = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        store.searches = serve(reader, "searches", answer_in_turn)?;
        Ok(store)
    }

    pub fn in_memory() -> Result<Self, StoreError> {
        Self::start(Connection::open_in_memory()?)
    }

    fn start(mut db: Connection) -> Result<Self, StoreError> {
        migrate(&mut db, MIGRATIONS)?;
        let changes = serve(db, "store", commit_in_groups)?;
        let searches = changes.clone();
        Ok(Self { changes, searches })
    }

    /// Applies `change` whole or not at all, whatever becomes of the others in its group.
    async fn transact<T: Send + 'static>(
        &self,
        change: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, StoreError> {
        call(&self.changes, move |db| {
            db.prepare_cached("SAVEPOINT change")?.execute([])?;
            let result = change(db);
            // On a full disk SQLite may have rolled the whole group back already.
            if result.is_err() && db.execute_batch("ROLLBACK TO change").is_err() {
                let _ = db.execute_batch("ROLLBACK");
                return result;
            }
            db.prepare_cached("RELEASE change")?.execute([])?;
            result
        })
        .await
    }

    /// Sees every change that has been acknowledged.
    async fn search<T: Send + 'static>(
        &self,
        query: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, StoreError> {
        call(&self.searches, query).await
    }
}

fn serve(
    db: Connection,
    name: &str,
    work_through: fn(Connection, &mpsc::Receiver<Work>),
) -> Result<mpsc::Sender<Work>, StoreError> {
    // Room for every statement that a job's life takes, beside the searches.
    db.set_prepared_statement_cache_capacity(64);
    let (work, queue) = mpsc::channel();
    let thread = std::thread::Builder::new().name(name.into());
    let spawned = thread.spawn(move || work_through(db, &queue));
    spawned.map(|_| work).map_err(|_| StoreError::Unavailable)
}

async fn call<T: Send + 'static>(
    thread: &mpsc::Sender<Work>,
    work: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
) -> Result<T, StoreError> {
    let (reply, answer) = oneshot::channel();
    let work: Work = Box::new(move |db| {
        let result = work(db).map_err(StoreError::from);
        Box::new(move |committed| {
            let _ = reply.send(result.and_then(|value| committed.map(|()| value)));
        })
    });
    thread.send(work).map_err(|_| StoreError::Unavailable)?;
    answer.await.map_err(|_| StoreError::Unavailable)?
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

/// In a group, a search would not see what was committed since the group began.
fn answer_in_turn(db: Connection, queue: &mpsc::Receiver<Work>) {
    queue.iter().for_each(|work| work(&db)(Ok(())));
}

fn commit_in_groups(db: Connection, queue: &mpsc::Receiver<Work>) {
    while let Ok(first) = queue.recv() {
        if db.execute_batch("BEGIN").is_err() {
            continue;
        }
        let mut answers = Vec::new();
        for work in std::iter::once(first)
            .chain(queue.try_iter())
            .take(MAX_BATCH)
        {
            answers.push(work(&db));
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

    #[tokio::test]
    async fn a_long_search_holds_no_change_up_and_the_next_sees_that_change() {
        let dir = tempfile::tempdir().unwrap();
        let store = Store::open(&dir.path().join("db")).unwrap();
        let run = |sql: &'static str| store.transact(move |db| db.execute_batch(sql));
        let count = |db: &Connection| db.query_row("SELECT count(*) FROM t", [], |row| row.get(0));
        run("CREATE TABLE t (n)").await.unwrap();
        let ((began, has_begun), (go_on, may_go_on)) = (oneshot::channel(), mpsc::channel());
        let search = store.search(move |db| {
            let found = count(db);
            began.send(()).unwrap();
            may_go_on.recv().unwrap();
            found
        });
        let change = async {
            has_begun.await.unwrap();
            run("INSERT INTO t VALUES (1)").await.unwrap();
            let mut next = std::pin::pin!(store.search(count));
            let mut context = std::task::Context::from_waker(std::task::Waker::noop());
            assert!(next.as_mut().poll(&mut context).is_pending());
            go_on.send(()).unwrap();
            next.await
        };
        let (before, after): (Result<i64, _>, _) = tokio::join!(search, change);
        assert_eq!((before.unwrap(), after.unwrap()), (0, 1));
    }

    #[tokio::test]
    async fn a_job_counts_for_the_same_at_a_start_as_when_it_is_deleted() {
        let store = Store::in_memory().unwrap();
        let rows = "
            INSERT INTO jobs (id, owner, nonce, spec, tweaks, submitted_at, state, ended_at)
                VALUES (2, 'ann', 'a', 'four', '', 0, '', 1), (5, 'bob', 'b', NULL, '', 0, '', 1);
            INSERT INTO steps VALUES (5, 0, 1, 100, ''), (2, 0, 1, 200, ''), (5, 0, 2, 400, '');
            INSERT INTO profiles VALUES (5, 0, 0, 'é'), (3, 0, 0, 'of no job');
            INSERT INTO timelines VALUES (2, 0, zeroblob(10)), (2, 0, zeroblob(20))";
        store.transact(|db| db.execute_batch(rows)).await.unwrap();
        let (first, second) = (gangway_wire::job::JobId(2), gangway_wire::job::JobId(5));
        let expected = [
            (first, "ann".to_owned(), jobs::RECORD_BYTES + 234),
            (second, "bob".to_owned(), jobs::RECORD_BYTES + 502),
        ];
        assert_eq!(store.job_sizes().await.unwrap(), expected);
        assert_eq!(
            store.delete_jobs(vec![first, second]).await.unwrap(),
            expected
        );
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
