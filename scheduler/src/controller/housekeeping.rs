//! Lets old jobs and unused blobs expire. Results that were never fetched get a warning first.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};
use std::{fs, io};

use gangway_wire::blob;
use gangway_wire::units::Time;

use super::Core;
use super::blobs::is_unfinished;
use super::refusal::Result;
use crate::store::{Filter, JobRecord};

const LONGEST_PAUSE: Duration = Duration::from_secs(3600);

pub(super) async fn keep_house(core: Arc<Core>) {
    let keep_for = core.settings.keep_for;
    loop {
        if let Err(error) = async { expire_jobs(&core).await.and(expire_blobs(&core).await) }.await
        {
            tracing::error!("cannot clear out old jobs: {error}");
        }
        tokio::time::sleep(LONGEST_PAUSE.min(keep_for / 8)).await;
    }
}

async fn expire_jobs(core: &Core) -> Result {
    let (now, keep_for) = (Time::now(), core.settings.keep_for);
    let notice = keep_for / 4;
    core.store.delete_invitations(now.before(keep_for)).await?;
    let filter = Filter {
        ended_before: Some(now.before(keep_for - notice)),
        ..Filter::default()
    };
    let mut pages = core.store.pages(filter);
    while let Some(page) = pages.next().await? {
        let awaited: HashSet<_> = (core.queue.lock().records())
            .flat_map(|record| record.prerequisites().chain([record.id]))
            .collect();
        let mut expired = Vec::new();
        let is_awaited = |record: &JobRecord| {
            awaited.contains(&record.task.map_or(record.id, |(array, _)| array))
                || awaited.contains(&record.id)
        };
        for record in page.iter().filter(|record| !is_awaited(record)) {
            let due = record
                .state
                .progress
                .end()
                .map_or(now, |end| end.at)
                .after(keep_for);
            let due = match (record.has_unfetched_results(), record.state.expires_at) {
                (false, _) => due,
                (true, Some(announced)) => announced.max(due),
                // The notice is given in full, even by a controller that was down when it was due.
                (true, None) => {
                    let due = due.max(now.after(notice));
                    tracing::warn!(
                        "job {} of {} has results that were never fetched; they expire at {due}",
                        record.id,
                        record.owner
                    );
                    core.store
                        .amend_job(record.id, move |state| state.expires_at = Some(due))
                        .await?;
                    due
                }
            };
            if due <= now {
                (core.quotas).release(&record.owner, core.logs.delete(record.id));
                expired.push(record.id);
            }
        }
        for (_, owner, bytes) in core.store.delete_jobs(expired).await? {
            core.quotas.release(&owner, bytes);
        }
    }
    Ok(())
}

/// A blob is renewed whenever a job is about to name it, so one that is old and unnamed stays unnamed.
async fn expire_blobs(core: &Core) -> Result {
    let Some(cutoff) = SystemTime::now().checked_sub(core.settings.keep_for) else {
        return Ok(());
    };
    for folder in fs::read_dir(core.blobs.root())? {
        let folder = folder?;
        let (dir, owner) = (
            folder.path(),
            folder.file_name().to_string_lossy().into_owned(),
        );
        let mut unused = blocking(dir.clone(), move |dir| names_before(dir, cutoff)).await?;
        let filter = Filter {
            owner: Some(owner.clone()),
            ..Filter::default()
        };
        let mut pages = core.store.pages(filter);
        while !unused.is_empty()
            && let Some(page) = pages.next().await?
        {
            for record in page {
                let mut named: Vec<_> = record.manifests().collect();
                for hash in record.manifests() {
                    named.extend(
                        core.blobs
                            .manifest(&owner, hash)
                            .await?
                            .files()
                            .map(|(_, hash, _)| hash),
                    );
                }
                named.extend(record.spec.step.program.modules());
                for hash in named {
                    unused.remove(&OsString::from(hash.to_string()));
                }
            }
        }
        let quotas = Arc::clone(&core.quotas);
        let delete = move |dir: &Path| {
            let paths = unused.iter().map(|name| dir.join(name));
            for path in paths.filter(|path| is_before(path, cutoff)) {
                let size = path.metadata()?.len();
                fs::remove_file(path)?;
                quotas.release(&owner, blob::on_disk(size));
            }
            Ok(())
        };
        blocking(dir, delete).await?;
    }
    Ok(())
}

async fn blocking<T: Send + 'static>(
    dir: PathBuf,
    work: impl FnOnce(&Path) -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    tokio::task::spawn_blocking(move || work(&dir)).await?
}

fn names_before(dir: &Path, cutoff: SystemTime) -> io::Result<HashSet<OsString>> {
    let old = fs::read_dir(dir)?
        .flatten()
        .filter(|entry| !is_unfinished(&entry.file_name()) && is_before(&entry.path(), cutoff));
    Ok(old.map(|entry| entry.file_name()).collect())
}

fn is_before(path: &Path, cutoff: SystemTime) -> bool {
    path.metadata()
        .and_then(|file| file.modified())
        .is_ok_and(|time| time < cutoff)
}
