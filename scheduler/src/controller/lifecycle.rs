//! Takes a job from submit to end. Each move reaches the disk before anyone hears of it.

use std::sync::Arc;
use std::time::Duration;

use gangway_wire::blob::BlobHash;
use gangway_wire::job::{End, Ending, JobId, Progress, Results, Run, StepInfo};
use gangway_wire::manifest::Manifest;
use gangway_wire::spec::{Mode, Place, Program};
use gangway_wire::units::Time;
use tokio::time::{Instant, timeout};

use super::Core;
use super::gang::{Aftermath, Gang, Unready};
use super::queue::{Launch, Queue};
use super::refusal::{Refusal, Result};
use crate::store::{Fence, JobRecord, Seating};

/// How long a restarted controller waits for its nodes, so that small jobs do not overtake one that
/// needs them all.
const MUSTER: Duration = Duration::from_secs(3);
/// How often a write that failed, as on a full disk, is tried again.
pub(super) const RETRY: Duration = Duration::from_secs(1);
/// How many notes of one kind a job's record takes.
const MAX_NOTES: usize = 20;

impl Core {
    /// Changes the queue, and launches whatever the policy then decides.
    pub(super) fn update<T>(self: &Arc<Self>, change: impl FnOnce(&mut Queue) -> T) -> T {
        let mut queue = self.queue.lock();
        let result = change(&mut queue);
        while let Some(launch) = queue.poll_launch() {
            tokio::spawn(Arc::clone(self).attempt(launch));
        }
        result
    }

    pub(super) async fn recover(self: &Arc<Self>) -> Result {
        // A node may need all of its own time-out to notice that the last controller is gone.
        let lost_at = Instant::now() + self.settings.node_timeout + MUSTER;
        for (offer, drained) in self.store.nodes().await? {
            let (mut queue, name) = (self.queue.lock(), offer.name.clone());
            queue.roster.note(offer, lost_at);
            queue.change_node(&name, |node| node.drained = drained);
        }
        for record in self.store.unfinished_jobs().await? {
            self.take_in(record)?;
        }
        let (core, mut roll_call) = (Arc::clone(self), self.roll_call.subscribe());
        let all_here = move |core: &Core| {
            core.queue
                .lock()
                .roster
                .iter()
                .all(|(_, node)| node.is_up())
        };
        if all_here(&core) {
            core.update(Queue::open);
            return Ok(());
        }
        tokio::spawn(async move {
            let _ = timeout(MUSTER, roll_call.wait_for(|()| all_here(&core)))
                .await
                .map(drop);
            core.update(Queue::open);
        });
        Ok(())
    }

    /// Puts a job that is on disk into the queue.
    pub(super) fn take_in(self: &Arc<Self>, record: JobRecord) -> Result {
        let (id, mode) = (record.id, record.spec.mode);
        self.logs.open(id)?;
        let resumed = self.update(|queue| {
            queue.add(record.clone());
            queue.resume(id)
        });
        match resumed {
            Some(launch) => _ = tokio::spawn(Arc::clone(self).attempt(launch)),
            None => self.pass_gates(record),
        }
        if mode == Mode::Foreground && !self.is_embedded {
            tokio::spawn(Arc::clone(self).cancel_when_abandoned(id));
        }
        Ok(())
    }

    /// Begins to end a job, whether it waits or runs.
    pub(super) fn stop(self: &Arc<Self>, job: JobId, ending: Ending) {
        if let Some(record) = self.update(|queue| queue.on_stop(job, &ending)) {
            let core = Arc::clone(self);
            tokio::spawn(async move {
                core.finish(
                    record,
                    End {
                        at: Time::now(),
                        ending,
                    },
                )
                .await
            });
        }
    }

    async fn finish(self: &Arc<Self>, mut record: JobRecord, end: End) {
        tracing::info!("job {} ended as {}", record.id, end.ending.state());
        record.end(end);
        self.save(&record).await;
        self.logs.close(record.id);
        self.update(|queue| queue.on_ended(&record));
    }

    /// What has happened cannot be refused, so this waits for as long as the disk is full.
    async fn save(&self, record: &JobRecord) {
        while let Err(error) = self.store.save_job(record.clone()).await {
            tracing::error!("cannot record job {}: {error}", record.id);
            tokio::time::sleep(RETRY).await;
        }
    }

    async fn attempt(self: Arc<Self>, mut launch: Launch) {
        let gang = match self.summon(&launch).await {
            Ok(gang) => gang,
            Err(refusal) => {
                let (node, reason) = ("the controller".into(), refusal.to_string());
                let ending = Ending::NotStarted { node, reason };
                return self
                    .finish(
                        launch.record,
                        End {
                            at: Time::now(),
                            ending,
                        },
                    )
                    .await;
            }
        };
        let (mut aftermath, may_pass) = self.run(&mut launch, gang).await;
        let Launch {
            key,
            mut record,
            seats,
            ..
        } = launch;
        let allowed = match (record.key(), record.spec.mode) {
            (None, _) => self.settings.max_requeues + record.state.earlier.len() as u32,
            (_, Mode::Batch { requeue: true }) => self.settings.max_requeues,
            _ => 0,
        };
        let used = record
            .key()
            .map_or(key.attempt.0 - 1, |_| record.state.earlier.len() as u32);
        record.state.usage = record.state.usage.and(aftermath.usage);
        if may_pass && used < allowed {
            self.requeue(record, aftermath).await;
        } else {
            self.gather(&mut record, &mut aftermath).await;
            self.finish(record, aftermath.end).await;
        }
        // Until now, a crash would have needed what the nodes keep.
        for (line, _) in seats {
            super::share::discard(&line, key).await;
        }
    }

    /// Works out what the nodes will need, and tells them to prepare or to go on reporting.
    async fn summon(self: &Arc<Self>, launch: &Launch) -> Result<Gang> {
        let JobRecord { owner, spec, .. } = &launch.record;
        let (mut inputs, mut blobs) = (Vec::<BlobHash>::new(), Vec::new());
        if launch.record.key().is_none() {
            inputs.extend(spec.files.inputs());
            for &source in &spec.files.input_from {
                let results = self
                    .store
                    .job(source)
                    .await?
                    .and_then(|source| source.state.results);
                inputs.extend(results.map(|results| results.manifest));
            }
            for &hash in &inputs {
                let manifest = self.blobs.manifest(owner, hash).await?;
                blobs.extend(manifest.files().map(|(_, hash, _)| hash).chain([hash]));
            }
            if let Program::Module(hash) = spec.step.program {
                blobs.push(hash);
            }
        }
        launch
            .needs
            .blobs
            .get_or_init(|| blobs.into_iter().collect());
        Ok(Gang::summon(
            self,
            launch,
            self.logs.get(launch.key.job)?,
            inputs,
        ))
    }

    /// Also says whether another attempt might fare better.
    async fn run(self: &Arc<Self>, launch: &mut Launch, mut gang: Gang) -> (Aftermath, bool) {
        let record = &mut launch.record;
        if record.key().is_none() {
            let cards = match gang.ready().await {
                Ok(cards) => cards,
                Err(Unready::Passing(ending)) => return (gang.disband(ending).await, true),
                Err(Unready::Final(ending)) => return (gang.disband(ending).await, false),
            };
            let (nodes, ranks): (Vec<_>, _) = launch
                .seats
                .iter()
                .map(|(line, ranks)| (line.name.clone(), *ranks))
                .unzip();
            tracing::info!("job {} starts on {}", record.id, nodes.join(","));
            let started_at = Time::now();
            record.state.gang = Some(Seating { ranks, cards });
            record.state.fence = None;
            record.state.progress = Progress::Running(Run {
                attempt: launch.key.attempt,
                nodes,
                started_at,
                steps: vec![StepInfo {
                    id: launch.key.step,
                    started_at,
                    end: None,
                }],
            });
            // Before the start itself, so that no crash can make a job run twice.
            self.save(record).await;
            self.update(|queue| queue.on_started(record.clone()));
        }
        let aftermath = gang.run(record).await;
        let lost_a_node = matches!(aftermath.end.ending, Ending::NodeLost { .. });
        (aftermath, lost_a_node)
    }

    async fn requeue(self: &Arc<Self>, mut record: JobRecord, aftermath: Aftermath) {
        let cause = &aftermath.end.ending;
        tracing::warn!("job {} goes back in the queue: {cause}", record.id);
        if let Some((key, run)) = record.key().zip(record.state.progress.run()) {
            let until = (record.spec.resources.walltime.limit())
                .map(|limit| run.started_at.after(limit + MUSTER));
            let is_shared = record.spec.files.place == Place::Shared;
            record.state.fence = is_shared.then_some(Fence {
                key,
                nodes: aftermath.lost,
                until,
            });
            if let Ok(log) = self.logs.get(record.id) {
                // The record says as much, if the log cannot.
                let _ = log
                    .remark(&format!(
                        "job {} {cause}, and will run again from the start",
                        record.id
                    ))
                    .await;
            }
            record.requeue(&aftermath.end);
            self.save(&record).await;
        }
        match self.update(|queue| queue.on_requeued(record.clone())) {
            Ok(()) => self.pass_gates(record),
            Err(ending) => {
                self.finish(
                    record,
                    End {
                        at: Time::now(),
                        ending,
                    },
                )
                .await
            }
        }
    }

    /// Makes one set of results from those of each node.
    async fn gather(&self, record: &mut JobRecord, aftermath: &mut Aftermath) {
        let (state, mut all, mut clashes) = (&mut record.state, Manifest::default(), Vec::new());
        for (node, harvest) in aftermath.harvests.drain(..) {
            state.notes.extend(
                harvest
                    .notes
                    .into_iter()
                    .take(MAX_NOTES)
                    .map(|note| format!("{node}: {note}")),
            );
            state.unopened.extend(harvest.unopened);
            match all.absorb(&harvest.results, &node) {
                Ok(renamed) => clashes.extend(renamed.into_iter().map(|(path, kept)| {
                    format!("several nodes wrote {path}; the copy from {node} is {kept}")
                })),
                Err(error) => state
                    .notes
                    .push(format!("{node}: some results were left out: {error}")),
            }
        }
        if clashes.len() > MAX_NOTES {
            let more = clashes.drain(MAX_NOTES..).len();
            clashes.push(format!(
                "{more} more copies have their node's name added in the same way"
            ));
        }
        state.notes.extend(clashes);
        state.unopened.sort();
        state.unopened.dedup();
        state
            .unopened
            .truncate(if aftermath.end.ending == Ending::Completed {
                0
            } else {
                MAX_NOTES
            });
        // Output files are written from the log at a fetch, so they too wait to be fetched.
        let (files, mode) = (&record.spec.files, record.spec.mode);
        let has_output_files = (files.stdout.is_some() || files.stderr.is_some())
            && matches!(
                (&files.place, mode),
                (Place::Staged { .. }, Mode::Batch { .. })
            );
        while (has_output_files || !all.is_empty()) && state.results.is_none() {
            match self.blobs.put_manifest(&record.owner, &all).await {
                Ok(manifest) => {
                    let (files, size) = (all.files().count() as u32, all.size());
                    state.results = Some(Results {
                        manifest,
                        files,
                        size,
                        fetched: false,
                    });
                }
                Err(Refusal::Io(error)) => {
                    tracing::error!("cannot keep the results of job {}: {error}", record.id);
                    tokio::time::sleep(RETRY).await;
                }
                Err(error) => return state.notes.push(format!("the results were lost: {error}")),
            }
        }
    }
}
