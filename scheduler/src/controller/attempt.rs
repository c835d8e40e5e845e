//! One try at running a job: what its nodes need, its start, and whether it ends or is requeued.

use std::collections::HashSet;
use std::sync::Arc;

use gangway_wire::blob::BlobHash;
use gangway_wire::job::{End, Ending, JobId, Progress, Results, Run, StepInfo};
use gangway_wire::protocol::Share;
use gangway_wire::spec::{Memory, Mode, Place, Program};
use gangway_wire::units::Time;

use super::allocation::Allocation;
use super::gang::{self, Aftermath, Gang, Muster, Unready};
use super::lifecycle::MUSTER;
use super::queue::Launch;
use super::refusal::{Refusal, Result};
use super::variables::Variables;
use super::{Core, harvest};
use crate::store::{Fence, Filter, JobRecord, Seating};

/// Over all of a job's manifests. The controller and each node hold a list of them.
const MAX_INPUTS: usize = 1_000_000;

impl Core {
    pub(super) async fn attempt(self: Arc<Self>, mut launch: Launch) {
        let gang = match self.summon(&launch).await {
            Ok(gang) => gang,
            Err(refusal) => {
                let end = Aftermath::of_refusal(&refusal).end;
                return self.finish(launch.record, end).await;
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
            let (owner, size) = (record.owner.clone(), record.spec.resources.ranks);
            // Queued first, so it is on disk by the time that the end is, and with the same sync.
            let keep = self.keep_observations(&owner, key, size, aftermath.observations);
            tokio::join!(biased; keep, self.finish(record, aftermath.end));
        }
        // Until now, a crash would have needed what the nodes keep.
        for (line, _) in seats {
            super::share::discard(&line, key).await;
        }
    }

    /// Works out what the nodes will need, and tells them to prepare or to go on reporting.
    async fn summon(self: &Arc<Self>, launch: &Launch) -> Result<Gang> {
        let record @ JobRecord { owner, spec, .. } = &launch.record;
        let (mut inputs, mut blobs) = (Vec::new(), HashSet::new());
        if record.key().is_none() {
            inputs.extend(spec.files.inputs());
            for &source in &spec.files.input_from {
                inputs.extend(self.results_of(source).await?);
            }
            blobs = self.blobs_in(owner, &inputs).await?;
            blobs.extend(spec.step.program.modules());
        }
        launch.needs.blobs.get_or_init(|| blobs);
        let (lines, ranks): (Vec<_>, Vec<_>) = launch.seats.iter().cloned().unzip();
        let (placement, holdings) = (gang::placement(&ranks), self.holdings(launch));
        let variables = (spec.step.manner.scheduler_variables)
            .then(|| Variables::of_job(self, record, &holdings));
        let share = |node: u32| {
            let ((line, holding), mut step) = (&holdings[node as usize], spec.step.clone());
            match &variables {
                Some(variables) => variables.on_node(node, line, *holding),
                None => Variables::of_task(record),
            }
            .add_to(&mut step.env);
            let is_evaluator = node == 0 && matches!(step.program, Program::Script(_));
            if step.program.has_steps() && !is_evaluator {
                step.program = Program::Allocation;
            }
            let hosts = holdings.iter().filter(|_| is_evaluator);
            Share {
                key: launch.key,
                owner: owner.clone(),
                job_name: spec.name.clone(),
                task: record.task,
                step,
                files: spec.files.clone(),
                inputs: inputs.clone(),
                node,
                placement: placement.clone(),
                hosts: hosts.map(|(line, _)| line.name.clone()).collect(),
                cpus_per_rank: spec.resources.cpus_per_rank,
                memory_per_rank: spec.resources.memory_per_rank(holding.ranks),
                memory_is_reserved: spec.resources.memory != Memory::Unreserved,
                gpus: spec.resources.gpus,
                kernel: spec.resources.kernel,
                has_input: node == 0 && spec.mode == Mode::Foreground,
            }
        };
        let muster = Muster {
            key: launch.key,
            record,
            lines,
            log: self.logs.get(launch.key.job)?,
            stop: launch.stop.clone(),
        };
        Ok(Gang::summon(
            self,
            muster,
            record.key().is_none().then_some(share),
        ))
    }

    /// The `manifests` themselves, and every file in them.
    pub(super) async fn blobs_in(
        &self,
        owner: &str,
        manifests: &[BlobHash],
    ) -> Result<HashSet<BlobHash>> {
        let (mut blobs, mut entries) = (HashSet::new(), 0);
        for &hash in manifests {
            let manifest = self.blobs.manifest(owner, hash).await?;
            entries += manifest.iter().count();
            if entries > MAX_INPUTS {
                return Err(Refusal::TooManyInputs(MAX_INPUTS));
            }
            blobs.extend(manifest.files().map(|(_, hash, _)| hash).chain([hash]));
        }
        Ok(blobs)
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
        let is_new = record.key().is_none();
        if is_new {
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
        }
        let (record, run) = (&launch.record, launch.record.state.progress.run());
        let started_at = run.map_or_else(Time::now, |run| run.started_at);
        let allocation = match record.spec.step.program.has_steps() {
            true => Some(Allocation::open(self, launch, started_at, gang.reins()).await),
            false => None,
        };
        if is_new {
            self.mailer.tell(record);
            self.update(|queue| queue.on_started(record.clone()));
        }
        let cards = record.state.gang.as_ref().map(|gang| gang.cards.clone());
        let tweaks = launch.tweaks.clone();
        let mut aftermath = gang
            .run(started_at, cards.unwrap_or_default(), tweaks)
            .await;
        if let Some(allocation) = allocation {
            allocation.close(&mut aftermath).await;
        }
        launch.record.tweaks = *launch.tweaks.borrow();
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
            self.forget_observations(&record).await;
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

    async fn gather(&self, record: &mut JobRecord, aftermath: &mut Aftermath) {
        let all = harvest::gather(aftermath);
        record.state.notes.extend(all.notes);
        record.state.unopened = all.unopened;
        // Output files are written from the log at a fetch, so they too wait to be fetched.
        let (files, mode) = (&record.spec.files, record.spec.mode);
        let has_output_files = (files.stdout.is_some() || files.stderr.is_some())
            && matches!(
                (&files.place, mode),
                (Place::Staged { .. }, Mode::Batch { .. })
            );
        if has_output_files || !all.results.is_empty() {
            match self.keep_results(record, &all.results).await {
                Ok(manifest) => {
                    record.state.results = Some(Results {
                        manifest,
                        files: all.results.files().count() as u32,
                        size: all.results.size(),
                        fetched: false,
                    });
                }
                Err(note) => record.state.notes.push(note),
            }
        }
    }
}
