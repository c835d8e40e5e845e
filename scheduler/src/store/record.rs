//! All that is stored about a job, and the moves that change it.

use std::sync::Arc;

use gangway_wire::blob::BlobHash;
use gangway_wire::gang::PeerCard;
use gangway_wire::job::{
    ArrayInfo, Details, End, Ending, JobId, JobInfo, JobKind, Progress, Results, Run, StepId, Usage,
};
use gangway_wire::protocol::StepKey;
use gangway_wire::spec::{JobSpec, Mode, Program, Resources};
use gangway_wire::units::{Time, Walltime};
use gangway_wire::wishes::Array;
use serde::{Deserialize, Serialize};

use crate::policy::{Policy, Request};

#[derive(Clone, Debug)]
pub(crate) struct JobRecord {
    pub id: JobId,
    pub owner: String,
    pub spec: Arc<JobSpec>,
    pub submitted_at: Time,
    /// If it is an array's task: the array, and its index there.
    pub task: Option<(JobId, u32)>,
    pub tweaks: Tweaks,
    pub state: State,
}

/// What people have changed since the job was submitted.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Tweaks {
    pub held: Option<Hold>,
    pub limit: Option<Walltime>,
    /// Counts the changes to `limit`.
    pub revision: u32,
    /// When it was last free to start, if that was after its submit. Only waiting since then counts.
    pub free_since: Option<Time>,
}

/// Who holds a job. A user cannot undo an admin's hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Hold {
    User,
    Admin,
}

/// The part of a record that changes.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct State {
    pub progress: Progress,
    /// How to take up the gang again, while it runs.
    pub gang: Option<Seating>,
    /// The runs after which the job was requeued.
    pub earlier: Vec<Run>,
    pub fence: Option<Fence>,
    /// How many of an array's tasks have become jobs.
    pub tasks_issued: u32,
    pub usage: Usage,
    pub results: Option<Results>,
    pub notes: Vec<String>,
    pub unopened: Vec<String>,
    /// When the record goes, once its owner has been warned of that.
    pub expires_at: Option<Time>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Seating {
    /// For each of the run's nodes.
    pub ranks: Vec<u32>,
    pub cards: Vec<PeerCard>,
}

/// Nodes that may still be running the last attempt in a shared directory.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Fence {
    pub key: StepKey,
    pub nodes: Vec<String>,
    /// The end of that attempt's walltime.
    pub until: Option<Time>,
}

impl JobRecord {
    pub fn new(id: JobId, owner: String, spec: Arc<JobSpec>) -> Self {
        let held = spec.wishes.hold.then_some(Hold::User);
        Self {
            id,
            owner,
            spec,
            submitted_at: Time::now(),
            task: None,
            tweaks: Tweaks {
                held,
                ..Tweaks::default()
            },
            state: State::default(),
        }
    }

    pub fn resources(&self) -> Resources {
        let walltime = self.tweaks.limit.unwrap_or(self.spec.resources.walltime);
        Resources {
            walltime,
            ..self.spec.resources
        }
    }

    pub fn request(&self) -> Request<'_> {
        Request {
            owner: &self.owner,
            resources: self.resources(),
            wishes: &self.spec.wishes,
            submitted_at: self.tweaks.free_since.unwrap_or(self.submitted_at),
            requeueable: self.spec.mode == Mode::Batch { requeue: true },
            was_preempted: self.preemptions() > 0,
        }
    }

    pub fn preemptions(&self) -> usize {
        let ends = self
            .state
            .earlier
            .iter()
            .filter_map(|run| run.steps.last()?.end.as_ref());
        ends.filter(|end| end.ending.is_preemption()).count()
    }

    /// If it is an array itself, and not one of the tasks.
    pub fn array(&self) -> Option<&Array> {
        self.spec
            .wishes
            .array
            .as_ref()
            .filter(|_| self.task.is_none())
    }

    /// The jobs that must end before it can start.
    pub fn prerequisites(&self) -> impl Iterator<Item = JobId> {
        let dependencies = self.spec.wishes.dependencies.iter().map(|it| it.job);
        dependencies.chain(self.spec.files.input_from.iter().copied())
    }

    pub fn info(&self, policy: &Policy) -> JobInfo {
        JobInfo {
            details: Some(self.details()),
            ..self.outline(policy)
        }
    }

    pub fn outline(&self, policy: &Policy) -> JobInfo {
        let (partition, account) = policy.whereabouts(&self.owner, &self.spec.wishes);
        let state = &self.state;
        JobInfo {
            id: self.id,
            name: self.spec.name.clone(),
            kind: match self.spec.step.program {
                Program::Script(_) => JobKind::Script,
                Program::Allocation => JobKind::Allocation,
                _ => JobKind::Program,
            },
            owner: self.owner.clone(),
            partition: partition.into(),
            account: account.into(),
            resources: self.resources(),
            array: self.array().map(|tasks| ArrayInfo {
                tasks: tasks.clone(),
                issued: state.tasks_issued,
            }),
            task: self.task,
            submitted_at: self.submitted_at,
            progress: state.progress.clone(),
            requeues: state.earlier.len() as u32,
            usage: state.usage,
            details: None,
        }
    }

    pub fn details(&self) -> Details {
        let state = &self.state;
        Details {
            args: self.spec.step.args.clone(),
            files: self.spec.files.clone(),
            dependencies: self.spec.wishes.dependencies.clone(),
            constraint: self.spec.wishes.constraint.clone(),
            results: state.results,
            notes: state.notes.clone(),
            unopened: state.unopened.clone(),
            expires_at: state.expires_at.filter(|_| self.has_unfetched_results()),
            trace: self.spec.step.manner.trace.clone(),
        }
    }

    /// Names the step that runs now.
    pub fn key(&self) -> Option<StepKey> {
        let Progress::Running(run) = &self.state.progress else {
            return None;
        };
        Some(StepKey {
            job: self.id,
            attempt: run.attempt,
            step: run.steps.last().map_or(StepId(0), |step| step.id),
        })
    }

    pub fn has_unfetched_results(&self) -> bool {
        self.state.results.is_some_and(|results| !results.fetched)
    }

    /// The manifests of its inputs and results.
    pub fn manifests(&self) -> impl Iterator<Item = BlobHash> + use<> {
        let results = self.state.results.map(|results| results.manifest);
        self.spec.files.inputs().into_iter().chain(results)
    }

    pub fn end(&mut self, end: End) {
        let run = self.close_run(&end);
        self.state.progress = Progress::Ended { run, end };
    }

    pub fn requeue(&mut self, end: &End) {
        let run = self.close_run(end);
        self.state.earlier.extend(run);
        self.state.progress = Progress::default();
    }

    fn close_run(&mut self, end: &End) -> Option<Run> {
        self.state.gang = None;
        let mut run = self.state.progress.run().cloned()?;
        for step in &mut run.steps {
            step.end.get_or_insert_with(|| end.clone());
        }
        Some(run)
    }
}

/// Takes from `job` what only its owner and admins may know.
pub(crate) fn redact(job: &mut JobInfo) {
    job.details = None;
    let (run, end) = match &mut job.progress {
        Progress::Waiting { .. } => (None, None),
        Progress::Running(run) => (Some(run), None),
        Progress::Ended { run, end } => (run.as_mut(), Some(end)),
    };
    let steps = run.into_iter().flat_map(|run| &mut run.steps);
    for end in steps.filter_map(|step| step.end.as_mut()).chain(end) {
        redact_ending(&mut end.ending);
    }
}

pub(crate) fn redact_ending(ending: &mut Ending) {
    match ending {
        Ending::RankFailed {
            summary, backtrace, ..
        } => {
            (*summary, *backtrace) = ("failed".into(), Vec::new());
        }
        Ending::Deadlock { summary, lines } => {
            (*summary, *lines) = ("its owner can see where".into(), Vec::new());
        }
        Ending::NotStarted { reason, .. } | Ending::RunnerBroke { reason, .. } => {
            *reason = "its owner can see why".into();
        }
        _ => {}
    }
}
