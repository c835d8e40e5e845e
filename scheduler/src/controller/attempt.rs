//! One try at running a job: what its nodes need, its start, and whether it ends or is requeued.

use std::sync::Arc;

use gangway_wire::blob::BlobHash;
use gangway_wire::job::{End, Ending, JobId, Progress, Results, Run, StepInfo};
use gangway_wire::manifest::Manifest;
use gangway_wire::spec::{Mode, Place};
use gangway_wire::units::Time;

use super::Core;
use super::gang::{Aftermath, Gang, Unready};
use super::lifecycle::{MUSTER, RETRY};
use super::queue::Launch;
use super::refusal::{Refusal, Result};
use crate::store::{Fence, Filter, JobRecord, Seating};

/// How many notes of one kind a job's record takes.
const MAX_NOTES: usize = 20;
/// Over all of a job's manifests. The controller and each node hold a list of them.
const MAX_INPUTS: usize = 1_000_000;

impl Core {
    pub(super) async fn attempt(self: Arc<Self>, mut launch: Launch) {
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
        let preemptions = record.preemptions() as u32;
        let (used, allowed) = match (record.key(), record.spec.mode) {
            (None, _) => (
                key.attempt.0 - 1 - record.state.earlier.len() as u32,
                self.settings.max_requeues,
            ),
            (_, Mode::Batch { requeue: true }) => (
                record.state.earlier.len() as u32 - preemptions,
                self.settings.max_requeues,
            ),
            _ => (0, 0),
        };
        record.state.usage = record.state.usage.and(aftermath.usage);
        if aftermath.end.ending.is_preemption() || may_pass && used < allowed {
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
                inputs.extend(self.results_of(source).await?);
            }
            let mut entries = 0;
            for &hash in &inputs {
                let manifest = self.blobs.manifest(owner, hash).await?;
                entries += manifest.iter().count();
                if entries > MAX_INPUTS {
                    return Err(Refusal::TooManyInputs(MAX_INPUTS));
                }
                blobs.extend(manifest.files().map(|(_, hash, _)| hash).chain([hash]));
            }
            blobs.extend(spec.step.program.modules());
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

    /// The manifests of what a job made, or an array's tasks did.
    async fn results_of(&self, job: JobId) -> Result<Vec<BlobHash>> {
        let manifest = |record: JobRecord| Some(record.state.results?.manifest);
        let mut manifests = Vec::from_iter(self.store.job(job).await?.and_then(manifest));
        let mut tasks = self.store.pages(Filter {
            array: Some(job),
            ..Filter::default()
        });
        while let Some(page) = tasks.next().await? {
            manifests.extend(page.into_iter().filter_map(manifest));
        }
        Ok(manifests)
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
            self.mailer.tell(record);
            self.update(|queue| queue.on_started(record.clone()));
        }
        let aftermath = gang.run(record, launch.tweaks.clone()).await;
        record.tweaks = *launch.tweaks.borrow();
        let lost_a_node = matches!(aftermath.end.ending, Ending::NodeLost { .. });
        (aftermath, lost_a_node)
    }

    async fn requeue(self: &Arc<Self>, mut record: JobRecord, aftermath: Aftermath) {
        let cause = &aftermath.end.ending;
        tracing::warn!("job {} goes back in the queue: {cause}", record.id);
        if let Some((key, run)) = record.key().zip(record.state.progress.run()) {
            let until = (record.resources().walltime.limit())
                .map(|limit| run.started_at.after(limit + MUSTER));
            let is_shared = record.spec.files.place == Place::Shared && !aftermath.lost.is_empty();
            record.state.fence = is_shared.then_some(Fence {
                key,
                nodes: aftermath.lost,
                until,
            });
            if let Ok(log) = self.logs.get(record.id) {
                // The record says as much, if the log cannot.
                let remark = format!(
                    "job {} {cause}, and will run again from the start",
                    record.id
                );
                let bytes = log.remark(&remark).await.unwrap_or(0);
                self.quotas.add(&record.owner, bytes);
            }
            record.requeue(&aftermath.end);
            self.save(&record).await;
            self.mailer.tell(&record);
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
            match self
                .blobs
                .put_manifest(&self.quotas, &record.owner, &all)
                .await
            {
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
