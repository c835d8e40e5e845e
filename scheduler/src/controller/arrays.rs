//! Runs an array. It is one record until its tasks' turns come; each then becomes a job of its own.

use std::sync::Arc;

use gangway_wire::job::{Attempt, End, Ending, JobId, Progress, Run};
use gangway_wire::units::Time;
use gangway_wire::wishes::Array;

use super::Core;
use super::lifecycle::RETRY;
use super::refusal::Result;
use crate::store::{Filter, JobRecord, RECORD_BYTES};

/// How many tasks wait in the queue at a time: enough to keep a cluster busy while more are stored.
pub(super) const WINDOW: u32 = 32;

impl Core {
    /// Issues tasks until all have ended or the array is stopped, and then ends it.
    pub(super) async fn run_array(self: Arc<Self>, mut record: JobRecord, array: Array) {
        let Some(mut wake) = self.update(|queue| queue.open_array(record.id)) else {
            return;
        };
        let ending = loop {
            wake.mark_unchanged();
            match self.tend(&mut record, &array).await {
                Ok(Some(ending)) => break ending,
                Ok(None) => _ = wake.changed().await,
                Err(error) => {
                    tracing::error!("array {} waits: {error}", record.id);
                    tokio::time::sleep(RETRY).await;
                }
            }
        };
        self.finish(
            record,
            End {
                at: Time::now(),
                ending,
            },
        )
        .await;
    }

    /// Does what is due, and gives the array's ending once it has one.
    async fn tend(
        self: &Arc<Self>,
        record: &mut JobRecord,
        array: &Array,
    ) -> Result<Option<Ending>> {
        let Some(view) = self.queue.lock().array_view(record.id) else {
            return Ok(None);
        };
        if let Some(ending) = view.stop {
            // The youngest first, or ending one would start the next.
            view.live
                .iter()
                .rev()
                .for_each(|&task| self.stop(task, ending.clone()));
            return Ok(view.live.is_empty().then_some(ending));
        }
        let live = view.live.len() as u32;
        if record.state.progress.run().is_none() && (view.has_launched || view.waiting < live) {
            record.state.progress = Progress::Running(Run {
                attempt: Attempt(1),
                nodes: Vec::new(),
                started_at: Time::now(),
                steps: Vec::new(),
            });
            self.store.save_job(record.clone()).await?;
            self.mailer.tell(record);
            self.queue.lock().on_state_changed(record.clone());
        }
        let Some(rest) = array.after(record.state.tasks_issued) else {
            return Ok(if live == 0 {
                Some(self.verdict(record.id).await?)
            } else {
                None
            });
        };
        let room = array.throttle.unwrap_or(u32::MAX).saturating_sub(live);
        // In batches, since each is a write to the disk.
        if !view.held && view.waiting <= WINDOW / 2 && room > 0 {
            let indices = rest
                .indices()
                .take(room.min(WINDOW - view.waiting) as usize)
                .collect();
            let tasks;
            (*record, tasks) = self.store.add_tasks(record.clone(), indices).await?;
            (self.quotas).add(&record.owner, tasks.len() as u64 * RECORD_BYTES);
            self.queue.lock().on_state_changed(record.clone());
            tasks.into_iter().try_for_each(|task| self.take_in(task))?;
        }
        Ok(None)
    }

    async fn verdict(&self, array: JobId) -> Result<Ending> {
        let (mut failed, mut exit_code) = (0, 0);
        let mut tasks = self.store.pages(Filter {
            array: Some(array),
            ..Filter::default()
        });
        while let Some(page) = tasks.next().await? {
            for end in page.iter().filter_map(|task| task.state.progress.end()) {
                failed += u32::from(end.ending != Ending::Completed);
                exit_code = exit_code.max(end.ending.exit_code());
            }
        }
        Ok(if failed == 0 {
            Ending::Completed
        } else {
            Ending::TasksFailed { failed, exit_code }
        })
    }
}
