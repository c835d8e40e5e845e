//! The jobs that have not ended, the nodes, and the policy's view of both. Nothing here waits.
//!
//! `jobs` moves a job from stage to stage, `launches` carries out the policy's decisions, and `nodes`
//! follows the roster.

mod jobs;
mod launches;
mod nodes;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use gangway_wire::job::{Ending, JobId, JobInfo};
use gangway_wire::protocol::StepKey;
use gangway_wire::spec::JobSpec;
use gangway_wire::units::Time;
use tokio::sync::watch;

pub(super) use self::launches::{Launch, Needs};
use super::arrays;
use super::roster::Roster;
use crate::policy::{Event, Misfit, Policy};
use crate::store::{Hold, JobRecord, Tweaks};

pub(super) struct Queue {
    policy: Policy,
    jobs: BTreeMap<JobId, Job>,
    /// Each array's tasks that have been issued and have not ended.
    tasks: BTreeSet<(JobId, JobId)>,
    /// The [`footprint`] of each user's jobs.
    footprints: HashMap<String, u64>,
    pub roster: Roster,
    open: bool,
}

struct Job {
    record: JobRecord,
    stage: Stage,
    attempts: u32,
    /// Why the settings, which have changed since it was submitted, do not let it start.
    unfit: Option<Misfit>,
    /// Changes when the job starts or is requeued, and holds its end once that is on disk.
    news: watch::Sender<Option<JobInfo>>,
    /// The owner's commands that follow it.
    followers: watch::Sender<usize>,
    /// Held while a piece of input is on its way to rank 0.
    feeder: Arc<tokio::sync::Mutex<()>>,
}

enum Stage {
    /// The policy does not know of it yet, for this reason.
    Gated(String),
    /// Only a hold keeps it from the policy.
    Held,
    Waiting,
    /// An attempt has the job, and will end or requeue it. `stop` asks it to end.
    Launched {
        key: StepKey,
        nodes: Vec<String>,
        needs: Arc<Needs>,
        stop: watch::Sender<Option<Ending>>,
        tweaks: watch::Sender<Tweaks>,
    },
    /// An array that is issuing its tasks. `wake` changes whenever one of them moves on.
    Issuing {
        stop: Option<Ending>,
        wake: watch::Sender<()>,
        has_launched: bool,
    },
    /// Its end is on the way to the disk.
    Ending,
}

/// Whether the policy can say why a job waits.
pub(super) enum Standing {
    Waiting,
    /// It is kept from the policy until something happens, for this reason.
    Kept(String),
    /// It is kept until somebody acts, for this reason.
    Held(String),
}

/// An array, as its next step depends on it.
pub(super) struct ArrayView {
    pub live: Vec<JobId>,
    /// Of those, the ones that have no nodes yet.
    pub waiting: u32,
    pub held: bool,
    pub has_launched: bool,
    pub stop: Option<Ending>,
}

/// About the memory that a job takes until it ends. An array's covers the tasks that wait with it.
pub(super) fn footprint(spec: &JobSpec) -> u64 {
    const JOB_BYTES: usize = 2048;
    /// A task waits for each job that must end first.
    const PREREQUISITE_BYTES: usize = 1024;
    let JobSpec {
        files,
        step,
        wishes,
        ..
    } = spec;
    let variables = step.env.iter().flat_map(|(name, value)| [name, value]);
    let texts = ([&spec.name, &files.submit_dir].into_iter())
        .chain(
            files
                .stdout
                .iter()
                .chain(&files.stderr)
                .chain(&wishes.gpu_type),
        )
        .chain(step.args.iter().chain(variables).chain(step.other_texts()));
    let text_bytes: usize = texts.map(|text| size_of::<String>() + text.len()).sum();
    let prerequisites = wishes.dependencies.len() + files.input_from.len();
    let tasks = (wishes.array.as_ref()).map_or(0, |array| array.count().min(arrays::WINDOW));
    let each = JOB_BYTES + text_bytes + wishes.array.as_ref().map_or(0, |it| it.to_string().len());
    (each * (1 + tasks as usize) + prerequisites * PREREQUISITE_BYTES) as u64
}

impl Queue {
    pub fn new(policy: Policy) -> Self {
        Self {
            policy,
            jobs: BTreeMap::new(),
            tasks: BTreeSet::new(),
            footprints: HashMap::new(),
            roster: Roster::default(),
            open: false,
        }
    }

    /// Lets jobs start.
    pub fn open(&mut self) {
        self.open = true;
    }

    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    fn tell_policy(&mut self, event: Event) {
        self.policy.handle(Time::now(), event);
    }

    pub fn news(&self, id: JobId) -> Option<watch::Receiver<Option<JobInfo>>> {
        Some(self.jobs.get(&id)?.news.subscribe())
    }

    pub fn followers(&self, id: JobId) -> Option<watch::Sender<usize>> {
        Some(self.jobs.get(&id)?.followers.clone())
    }

    pub fn feeder(&self, id: JobId) -> Option<Arc<tokio::sync::Mutex<()>>> {
        Some(Arc::clone(&self.jobs.get(&id)?.feeder))
    }

    pub fn footprint_of(&self, owner: &str) -> u64 {
        self.footprints.get(owner).copied().unwrap_or(0)
    }

    pub fn record(&self, id: JobId) -> Option<&JobRecord> {
        Some(&self.jobs.get(&id)?.record)
    }

    pub fn records(&self) -> impl Iterator<Item = &JobRecord> {
        self.jobs.values().map(|job| &job.record)
    }

    /// With no reason or expected start filled in.
    pub fn info(&self, id: JobId) -> Option<JobInfo> {
        Some(self.record(id)?.info(&self.policy))
    }

    /// Whether the job has nodes, and they are getting ready.
    pub fn is_starting(&self, id: JobId) -> bool {
        let starting =
            |job: &Job| matches!(job.stage, Stage::Launched { .. }) && job.record.key().is_none();
        self.jobs.get(&id).is_some_and(starting)
    }

    /// Why the job must not start until somebody acts. A task is held while its array is.
    fn hold_on(&self, job: &Job) -> Option<String> {
        let array = job.record.task.and_then(|(array, _)| self.record(array));
        Some(
            match (
                &job.unfit,
                job.record.tweaks.held.or_else(|| array?.tweaks.held),
            ) {
                (Some(misfit), _) => {
                    format!("BadConstraints: the configuration has changed, and now {misfit}")
                }
                (None, Some(Hold::User)) => "JobHeldUser: `gangway release` lets it go".into(),
                (None, Some(Hold::Admin)) => "JobHeldAdmin: an admin must release it".into(),
                (None, None) => return None,
            },
        )
    }

    pub fn is_held(&self, id: JobId) -> bool {
        self.jobs
            .get(&id)
            .is_some_and(|job| self.hold_on(job).is_some())
    }

    fn tasks_of(&self, array: JobId) -> Vec<JobId> {
        let own = self
            .tasks
            .range((array, JobId(0))..=(array, JobId(u64::MAX)));
        own.map(|&(_, task)| task).collect()
    }

    pub fn standings(&self) -> impl Iterator<Item = (JobRecord, Standing)> {
        self.jobs.values().map(|job| {
            let standing = match (&job.stage, self.hold_on(job)) {
                (Stage::Ending, _) => Standing::Kept("Ending: it will not start".into()),
                (Stage::Launched { .. }, _) => Standing::Waiting,
                (_, Some(reason)) => Standing::Held(reason),
                (Stage::Gated(reason), _) => Standing::Kept(reason.clone()),
                _ => Standing::Waiting,
            };
            (job.record.clone(), standing)
        })
    }

    pub fn array_view(&self, id: JobId) -> Option<ArrayView> {
        let array = self.jobs.get(&id)?;
        let live = self.tasks_of(id);
        let waits = |task: &&JobId| {
            self.jobs
                .get(task)
                .is_some_and(|task| !matches!(task.stage, Stage::Launched { .. }))
        };
        Some(ArrayView {
            waiting: live.iter().filter(waits).count() as u32,
            live,
            held: self.hold_on(array).is_some(),
            has_launched: matches!(
                array.stage,
                Stage::Issuing {
                    has_launched: true,
                    ..
                }
            ),
            stop: match &array.stage {
                Stage::Issuing { stop, .. } => stop.clone(),
                _ => None,
            },
        })
    }

    /// Wakes the array that `id` is, or is a task of.
    fn wake_array(&self, id: JobId) {
        let array = self
            .record(id)
            .and_then(|record| record.task)
            .map_or(id, |(array, _)| array);
        if let Some(Job {
            stage: Stage::Issuing { wake, .. },
            ..
        }) = self.jobs.get(&array)
        {
            wake.send_replace(());
        }
    }
}
