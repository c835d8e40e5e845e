//! Runs an inner step as a gang of its own, and keeps what it left until its asker has that.

use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use gangway_wire::blob::BlobHash;
use gangway_wire::job::{End, Ending, InnerStep};
use gangway_wire::native::Kernel;
use gangway_wire::protocol::{Share, StepKey, StepOver};
use gangway_wire::spec::{Files, Memory, Program};
use gangway_wire::units::{Size, Time, Walltime};
use tokio::sync::watch;

use super::{Allocation, Holding, Ledger};
use crate::controller::gang::{self, Aftermath, Gang, Muster, Unready};
use crate::controller::harvest::{self, Gathered};
use crate::controller::logs::Log;
use crate::controller::profiles::Live;
use crate::controller::refusal::Result;
use crate::controller::roster::Line;
use crate::controller::{following, share};
use crate::store::{OpenStep, StepRecord};

/// How long a step that was cut short waits to hear that its job was too.
const JOB_END_GRACE: Duration = Duration::from_secs(10);

/// Where a step's task and the conversations about it meet.
pub(super) struct Step {
    pub nonce: u128,
    key: StepKey,
    /// Each of its nodes, with what the job holds there, and the step's own ranks.
    seats: Vec<(Line, Holding, u32)>,
    pub log: Arc<Log>,
    pub followers: watch::Sender<usize>,
    /// Held while a piece of input is on its way to rank 0.
    pub feeder: tokio::sync::Mutex<()>,
    stop: watch::Sender<Option<Ending>>,
    state: watch::Sender<State>,
}

#[derive(Default)]
struct State {
    has_started: bool,
    over: Option<StepOver>,
    is_released: bool,
}

impl Step {
    pub fn new(job: &Allocation, info: &InnerStep, open: &OpenStep) -> io::Result<Arc<Self>> {
        let key = StepKey {
            step: info.id,
            ..job.key
        };
        let seats = (job.nodes.iter().zip(&open.ranks)).filter(|(_, ranks)| **ranks > 0);
        Ok(Arc::new(Self {
            nonce: open.nonce.parse().map_err(io::Error::other)?,
            key,
            seats: (seats.map(|((line, held), ranks)| (line.clone(), *held, *ranks))).collect(),
            log: job.core.logs.open_step(key)?,
            followers: watch::Sender::new(0),
            feeder: Default::default(),
            stop: watch::Sender::new(None),
            state: watch::Sender::default(),
        }))
    }

    /// The first reason stands.
    pub fn stop(&self, ending: Ending) {
        self.stop.send_modify(|stop| _ = stop.get_or_insert(ending));
    }

    pub fn release(&self) {
        self.state.send_modify(|state| state.is_released = true);
    }

    pub async fn over(&self) -> StepOver {
        self.when(|state| state.over.clone()).await
    }

    /// Waits for the start, and gives the share that has rank 0, unless the step is over.
    pub async fn listener(&self) -> Option<(Line, StepKey)> {
        let is_over = |state: &State| match state.over {
            Some(_) => Some(true),
            None => state.has_started.then_some(false),
        };
        let is_over = self.when(is_over).await;
        let (line, ..) = self.seats.first().filter(|_| !is_over)?;
        Some((line.clone(), self.key))
    }

    async fn when<T>(&self, pick: impl Fn(&State) -> Option<T>) -> T {
        let mut changes = self.state.subscribe();
        loop {
            if let Some(found) = pick(&changes.borrow_and_update()) {
                return found;
            }
            // The sender is in `self`, so it cannot be gone.
            let _ = changes.changed().await;
        }
    }
}

impl Allocation {
    pub fn live_step(&self) -> Option<Live> {
        let ledger = self.ledger.borrow();
        let runs =
            |it: &&Arc<Step>| it.state.borrow().has_started && it.state.borrow().over.is_none();
        let step = ledger.open.values().find(runs)?;
        Some(Live {
            key: step.key,
            size: step.seats.iter().map(|(.., ranks)| ranks).sum(),
            lines: step.seats.iter().map(|(line, ..)| line.clone()).collect(),
        })
    }

    pub(super) async fn see_through(self: Arc<Self>, step: Arc<Step>, mut record: StepRecord) {
        let (core, owner) = (&self.core, self.owner());
        // A script goes away only with its job.
        let abandoned = || async {
            match self.has_script() {
                true => std::future::pending().await,
                false => following::unattended(&step.followers, core.settings.run_timeout).await,
            }
        };
        let over = match record.open.clone() {
            Some(OpenStep {
                over: Some(over), ..
            }) => over,
            Some(open) => {
                let mut run = pin!(self.run(&step, &mut record, open));
                tokio::select! {
                    over = &mut run => over,
                    () = abandoned() => {
                        step.stop(Ending::Abandoned);
                        run.await
                    }
                }
            }
            None => return,
        };
        for (line, ..) in &step.seats {
            share::discard(line, step.key).await;
        }
        if self.has_script() {
            let manifests: Vec<_> = over.changes.iter().map(|(_, hash)| *hash).collect();
            // If they cannot be read, the node's own fetch of them says so.
            let blobs = core.blobs_in(owner, &manifests).await;
            self.needs.set_for_step(blobs.unwrap_or_default());
        }
        step.log.journal.close();
        step.state
            .send_modify(|state| state.over = Some(over.clone()));

        let is_claimed = tokio::select! {
            biased;
            () = step.when(|state| state.is_released.then_some(())) => true,
            _ = self.ending() => false,
            () = abandoned() => false,
        };
        record.open = None;
        self.save(&record).await;
        core.quotas.release(owner, core.logs.delete_step(step.key));
        self.ledger.send_modify(|ledger| {
            ledger.open.remove(&step.nonce);
            ledger.unclaimed.extend((!is_claimed).then_some(over));
        });
    }

    /// Returns once the step's end is on disk, and the next may start.
    async fn run(&self, step: &Step, record: &mut StepRecord, mut open: OpenStep) -> StepOver {
        let mut aftermath = match self.summon(step, record, &open).await {
            Ok(gang) => self.lead(gang, step, record, &mut open).await,
            Err(refusal) => Aftermath::of_refusal(&refusal),
        };
        let (changes, gathered) = self.harvest(&mut aftermath).await;
        (record.info.end, record.info.usage) = (Some(aftermath.end.clone()), aftermath.usage);
        if !self.has_script() {
            let results = changes.iter().map(|(_, hash)| *hash);
            record.layers = open.call.inputs.into_iter().chain(results).collect();
        }
        let over = StepOver {
            step: record.info.clone(),
            ending: aftermath.end.ending,
            changes,
            notes: gathered.notes,
            unopened: gathered.unopened,
        };
        open.over = Some(over.clone());
        record.open = Some(open);
        let (owner, size) = (self.owner(), record.info.ranks);
        let keep = (self.core).keep_observations(owner, step.key, size, aftermath.observations);
        tokio::join!(biased; keep, self.save(record));
        self.ledger.send_modify(|ledger| {
            ledger.usage = ledger.usage.and(record.info.usage);
            ledger.add_layers(&record.layers);
            ledger.is_busy = false;
        });
        over
    }

    async fn summon(&self, step: &Step, record: &StepRecord, open: &OpenStep) -> Result<Gang> {
        let (job, call) = (&self.record.spec, &open.call);
        let mut inputs = self.ledger.borrow().layers.clone();
        inputs.extend(call.inputs);
        if open.cards.is_none() {
            // First, so that no crash can give its id to another.
            self.save(record).await;
            let mut blobs = self.core.blobs_in(self.owner(), &inputs).await?;
            blobs.extend(call.spec.program.modules());
            self.needs.set_for_step(blobs);
        }
        let ranks: Vec<_> = step.seats.iter().map(|(.., ranks)| *ranks).collect();
        let (placement, mut variables) = (gang::placement(&ranks), self.variables.clone());
        variables.add_step(&record.info, &ranks);
        let is_hpl = matches!(call.spec.program, Program::Hpl(_));
        let share = |node: u32| {
            let (line, holding, ranks) = &step.seats[node as usize];
            let mut spec = call.spec.clone();
            (variables.on_node(node, line, *holding)).add_to(&mut spec.env);
            Share {
                key: step.key,
                owner: self.owner().into(),
                job_name: job.name.clone(),
                task: None,
                step: spec,
                files: Files {
                    submit_dir: job.files.submit_dir.clone(),
                    place: job.files.place.clone(),
                    ..Files::default()
                },
                inputs: inputs.clone(),
                node,
                placement: placement.clone(),
                hosts: Vec::new(),
                cpus_per_rank: record.info.cpus_per_rank,
                memory_per_rank: self.memory_per_rank(line, *ranks, is_hpl),
                memory_is_reserved: job.resources.memory != Memory::Unreserved,
                gpus: job.resources.gpus,
                kernel: (is_hpl.then_some(Kernel::Hpl)).or(open.uses_blas.then_some(Kernel::Blas)),
                has_input: node == 0 && call.has_input,
            }
        };
        let muster = Muster {
            key: step.key,
            record: &self.record,
            lines: step.seats.iter().map(|(line, ..)| line.clone()).collect(),
            log: Arc::clone(&step.log),
            stop: step.stop.subscribe(),
        };
        Ok(Gang::summon(
            &self.core,
            muster,
            open.cards.is_none().then_some(share),
        ))
    }

    /// The step's `ranks` on a node share what the job has there.
    fn memory_per_rank(&self, line: &Line, ranks: u32, is_hpl: bool) -> Size {
        let job = &self.record.spec;
        let mut nodes = self.nodes.iter().zip(&self.memories);
        let Some(((_, holding), whole)) = nodes.find(|((it, _), _)| it.name == line.name) else {
            return Size(0);
        };
        let all = match job.resources.memory {
            Memory::Unreserved if is_hpl && job.wishes.exclusive => *whole,
            Memory::Unreserved => return Memory::DEFAULT_LIMIT,
            _ => job.resources.memory_reserved(holding.ranks),
        };
        Size(all.0 / u64::from(ranks))
    }

    async fn lead(
        &self,
        mut gang: Gang,
        step: &Step,
        record: &mut StepRecord,
        open: &mut OpenStep,
    ) -> Aftermath {
        let cards = match open.cards.clone() {
            Some(cards) => cards,
            None => match gang.ready().await {
                Ok(cards) => {
                    (open.cards, record.info.started_at) = (Some(cards.clone()), Time::now());
                    record.open = Some(open.clone());
                    self.save(record).await;
                    cards
                }
                Err(Unready::Passing(ending) | Unready::Final(ending)) => {
                    return self.judge(gang.disband(ending).await).await;
                }
            },
        };
        step.state.send_modify(|state| state.has_started = true);
        let (own, since) = (
            open.call.time.and_then(Walltime::limit),
            record.info.started_at,
        );
        let left = own.map(|limit| limit.saturating_sub(Time::now().since(since)));
        let mut run = pin!(gang.run(self.started_at, cards, self.tweaks.clone()));
        let mut aftermath = tokio::select! {
            aftermath = &mut run => self.judge(aftermath).await,
            () = tokio::time::sleep(left.unwrap_or_default()), if left.is_some() => {
                step.stop(Ending::TimedOut(open.call.time.unwrap_or(Walltime::Unlimited)));
                run.await
            }
        };
        aftermath.end.at = aftermath.end.at.max(since);
        aftermath
    }

    /// A lost node or the end of the walltime is the whole job's end, and a script must not run on.
    async fn judge(&self, mut aftermath: Aftermath) -> Aftermath {
        let End { ending, .. } = &mut aftermath.end;
        if matches!(ending, Ending::NodeLost { .. }) {
            self.reins.halt(ending.clone());
        } else if !matches!(ending, Ending::TimedOut(_)) {
            return aftermath;
        }
        // Nodes stop a step with its job, and the step's gang takes that for the walltime too.
        let _ = tokio::time::timeout(JOB_END_GRACE, self.reins.stopping()).await;
        if self.reins.is_stopping() {
            *ending = self.ending().await;
        }
        aftermath
    }

    async fn ending(&self) -> Ending {
        let mut changes = self.ledger.subscribe();
        let ended = changes
            .wait_for(|ledger: &Ledger| ledger.ending.is_some())
            .await;
        (ended.ok().and_then(|ledger| ledger.ending.clone())).unwrap_or(Ending::Abandoned)
    }

    /// A script's node settles clashes itself, since only it knows what changed there.
    async fn harvest(&self, aftermath: &mut Aftermath) -> (Vec<(String, BlobHash)>, Gathered) {
        let mut manifests = Vec::new();
        if self.has_script() {
            let take = |(node, harvest): &mut (String, share::Harvest)| {
                (node.clone(), std::mem::take(&mut harvest.results))
            };
            manifests.extend(aftermath.harvests.iter_mut().map(take));
        }
        let mut gathered = harvest::gather(aftermath);
        manifests.push(("a step".into(), std::mem::take(&mut gathered.results)));
        let mut changes = Vec::new();
        for (node, manifest) in manifests.into_iter().filter(|(_, it)| !it.is_empty()) {
            match self.core.keep_results(&self.record, &manifest).await {
                Ok(hash) => changes.push((node, hash)),
                Err(note) => gathered.notes.push(note),
            }
        }
        (changes, gathered)
    }
}
