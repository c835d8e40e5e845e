//! A running job that has inner steps: a script, or what `salloc` holds.
//!
//! `asking` answers whoever starts a step, `seating` deals its ranks, and `step` runs it. A job runs
//! one step at a time, so that each may have all of its CPUs and memory.

mod asking;
mod seating;
mod step;

use std::collections::HashMap;
use std::sync::Arc;

use gangway_wire::blob::BlobHash;
use gangway_wire::job::{Ending, StepId, Usage};
use gangway_wire::protocol::{StepKey, StepOver};
use gangway_wire::spec::Program;
use gangway_wire::units::{Size, Time};
use tokio::sync::watch;

pub(super) use self::seating::{Holding, TooBig};
use self::step::Step;
use super::Core;
use super::gang::{Aftermath, Reins};
use super::lifecycle::RETRY;
use super::queue::{Launch, Needs};
use super::refusal::Result;
use super::roster::Line;
use super::share::Harvest;
use super::variables::Variables;
use crate::store::{JobRecord, StepRecord, Tweaks};

pub(super) struct Allocation {
    core: Arc<Core>,
    /// Of the job's own step.
    key: StepKey,
    record: JobRecord,
    started_at: Time,
    nodes: Vec<(Line, Holding)>,
    /// What each node has in all, for a job that has them to itself.
    memories: Vec<Size>,
    pub variables: Variables,
    needs: Arc<Needs>,
    tweaks: watch::Receiver<Tweaks>,
    /// Of the job's own gang.
    reins: Reins,
    ledger: watch::Sender<Ledger>,
}

#[derive(Default)]
struct Ledger {
    /// The steps that have not been released, by their nonces.
    open: HashMap<u128, Arc<Step>>,
    is_busy: bool,
    count: u32,
    usage: Usage,
    /// Laid over each other, these manifests give the directory of a job that has no script.
    layers: Vec<BlobHash>,
    /// Why the job's attempt ended, once it has.
    ending: Option<Ending>,
    /// What steps left that their askers never took.
    unclaimed: Vec<StepOver>,
}

impl Ledger {
    fn add_layers(&mut self, layers: &[BlobHash]) {
        self.layers.retain(|hash| !layers.contains(hash));
        self.layers.extend(layers);
    }
}

impl Core {
    /// What the job has on each of its nodes. With `--exclusive`, that is every CPU.
    pub(super) fn holdings(&self, launch: &Launch) -> Vec<(Line, Holding)> {
        let (mut queue, spec) = (self.queue.lock(), &launch.record.spec);
        let hold = |(line, ranks): &(Line, u32)| {
            let node = (spec.wishes.exclusive).then(|| queue.roster.find(&line.name));
            let all = node.flatten().map(|(_, node)| node.offer.cpus);
            let (ranks, cpus) = (*ranks, all.unwrap_or(ranks * spec.resources.cpus_per_rank));
            (line.clone(), Holding { ranks, cpus })
        };
        launch.seats.iter().map(hold).collect()
    }
}

impl Allocation {
    /// Lets steps start, and takes up those that the last controller left.
    pub async fn open(
        core: &Arc<Core>,
        launch: &Launch,
        started_at: Time,
        reins: Reins,
    ) -> Arc<Self> {
        let nodes = core.holdings(launch);
        let memory = |(line, _): &(Line, _)| {
            let mut queue = core.queue.lock();
            (queue.roster.find(&line.name)).map_or(Size(0), |(_, node)| node.offer.memory)
        };
        let this = Arc::new(Self {
            core: Arc::clone(core),
            key: launch.key,
            record: launch.record.clone(),
            started_at,
            memories: nodes.iter().map(memory).collect(),
            variables: Variables::of_job(core, &launch.record, &nodes),
            nodes,
            needs: Arc::clone(&launch.needs),
            tweaks: launch.tweaks.clone(),
            reins,
            ledger: watch::Sender::default(),
        });
        while let Err(error) = this.recall().await {
            tracing::error!("cannot read the steps of job {}: {error}", this.key.job);
            tokio::time::sleep(RETRY).await;
        }
        (core.allocations.lock()).insert(this.key.job, Arc::clone(&this));
        this
    }

    async fn recall(self: &Arc<Self>) -> Result {
        loop {
            let after = StepId(self.ledger.borrow().count);
            let page = self.core.store.steps(self.key, after).await?;
            if page.is_empty() {
                return Ok(());
            }
            for record in page {
                let step = record
                    .open
                    .as_ref()
                    .map(|open| Step::new(self, &record.info, open));
                let step = step.transpose()?;
                self.ledger.send_modify(|ledger| {
                    ledger.count = record.info.id.0;
                    ledger.usage = ledger.usage.and(record.info.usage);
                    ledger.add_layers(&record.layers);
                    ledger.is_busy |= record.info.end.is_none();
                    ledger
                        .open
                        .extend(step.clone().map(|step| (step.nonce, step)));
                });
                if let Some(step) = step {
                    tokio::spawn(Arc::clone(self).see_through(step, record));
                }
            }
        }
    }

    /// Ends the steps of an attempt that is over, and adds what they used and left to its `aftermath`.
    pub async fn close(&self, aftermath: &mut Aftermath) {
        let ending = match &aftermath.end.ending {
            Ending::Completed | Ending::ScriptFailed { .. } => &self.cancellation(),
            ending => ending,
        };
        self.ledger.send_modify(|ledger| {
            ledger.ending = Some(ending.clone());
            ledger
                .open
                .values()
                .for_each(|step| step.stop(ending.clone()));
        });
        let is_quiet = |ledger: &Ledger| ledger.open.is_empty();
        drop(self.ledger.subscribe().wait_for(is_quiet).await);
        self.core.allocations.lock().remove(&self.key.job);
        let (usage, unclaimed) = {
            let ledger = self.ledger.borrow();
            (ledger.usage, ledger.unclaimed.clone())
        };
        aftermath.usage = aftermath.usage.and(usage);
        for (node, hash) in unclaimed.into_iter().flat_map(|over| over.changes) {
            let mut harvest = Harvest::default();
            match self.core.blobs.manifest(&self.record.owner, hash).await {
                Ok(results) => harvest.results = results,
                Err(error) => harvest
                    .notes
                    .push(format!("the results were lost: {error}")),
            }
            aftermath.harvests.push((node, harvest));
        }
    }

    fn cancellation(&self) -> Ending {
        let by = self.record.owner.clone();
        Ending::Cancelled { by }
    }

    fn has_script(&self) -> bool {
        matches!(self.record.spec.step.program, Program::Script(_))
    }

    /// Whether `node` is the one that evaluates the script of the share `key`.
    pub fn is_led_by(&self, key: StepKey, node: &str) -> bool {
        let first = self.nodes.first().map(|(line, _)| line.name.as_str());
        self.has_script() && self.key == key && first == Some(node)
    }

    pub fn owner(&self) -> &str {
        &self.record.owner
    }

    /// What has happened cannot be refused, so this waits for as long as the disk is full.
    async fn save(&self, step: &StepRecord) {
        while let Err(error) = self.core.store.save_step(self.key, step.clone()).await {
            tracing::error!("cannot record a step of job {}: {error}", self.key.job);
            tokio::time::sleep(RETRY).await;
        }
    }
}
