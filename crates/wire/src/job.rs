//! A job's ids, its states, and what the controller tells about it.

use std::fmt;
use std::num::ParseIntError;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::blob::BlobHash;
use crate::limits::Breach;
use crate::spec::{Files, Resources};
use crate::units::{Size, Time, Walltime};
use crate::wishes::{Array, Constraint, Dependency};

macro_rules! id {
    ($(#[$doc:meta])* $name:ident($number:ty)) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(pub $number);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        impl FromStr for $name {
            type Err = ParseIntError;

            fn from_str(text: &str) -> Result<Self, ParseIntError> {
                text.parse().map(Self)
            }
        }
    };
}

id! {
    /// Names a job. A cluster counts from 1 and never uses a number twice.
    JobId(u64)
}
id! {
    /// Names a step within its job, counting from 0.
    StepId(u32)
}
id! {
    /// Counts the times that a job was given nodes, from 1.
    Attempt(u32)
}

/// What follows an id that `qsub` prints, where PBS has its server's name.
pub const PBS_SUFFIX: &str = ".gangway";

/// What Gangway's commands exit with when the code is not a rank's own.
pub mod exit {
    /// A native kernel got a wrong answer.
    pub const CHECK_FAILED: u8 = 1;
    pub const REFUSED: u8 = 2;
    pub const WALLTIME: u8 = 124;
    pub const ENDED_BY_GANGWAY: u8 = 125;
}

/// Where a job is in its life. It is shown under Slurm's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JobState {
    Pending,
    Running,
    Completed,
    Failed,
    Cancelled,
    Timeout,
    NodeFail,
    /// Only ever a step's, since its job is queued again.
    Preempted,
}

impl fmt::Display for JobState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Pending => "PENDING",
            Self::Running => "RUNNING",
            Self::Completed => "COMPLETED",
            Self::Failed => "FAILED",
            Self::Cancelled => "CANCELLED",
            Self::Timeout => "TIMEOUT",
            Self::NodeFail => "NODE_FAIL",
            Self::Preempted => "PREEMPTED",
        })
    }
}

/// Why a job or a step is over.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    Completed,
    RankFailed {
        rank: u32,
        node: String,
        exit_code: u8,
        summary: String,
        backtrace: Vec<String>,
    },
    TimedOut(Walltime),
    Cancelled {
        by: String,
    },
    /// The `gangway run` that the job belonged to went away.
    Abandoned,
    /// A node could not get ready, so no rank ran.
    NotStarted {
        node: String,
        reason: String,
    },
    RunnerBroke {
        node: String,
        reason: String,
    },
    NodeLost {
        node: String,
    },
    /// It can never be met.
    DependencyFailed(Dependency),
    Preempted {
        by: JobId,
    },
    /// Some of an array's tasks did not complete. The code is the highest of theirs.
    TasksFailed {
        failed: u32,
        exit_code: u8,
    },
    /// The job whose results it was waiting for did not complete.
    InputFailed {
        job: JobId,
    },
    OverLimit {
        node: String,
        breach: Breach,
    },
    /// A job's script, or the command that held its allocation, did not exit with 0.
    ScriptFailed {
        exit_code: u8,
    },
    Deadlock {
        summary: String,
        /// What the ranks were blocked in, a group of them to a line.
        lines: Vec<String>,
    },
}

impl Ending {
    pub fn state(&self) -> JobState {
        match self {
            Self::Completed => JobState::Completed,
            Self::RankFailed { .. } | Self::NotStarted { .. } | Self::RunnerBroke { .. } => {
                JobState::Failed
            }
            Self::TasksFailed { .. } | Self::OverLimit { .. } | Self::ScriptFailed { .. } => {
                JobState::Failed
            }
            Self::Deadlock { .. } => JobState::Failed,
            Self::DependencyFailed(_) => JobState::Cancelled,
            Self::Preempted { .. } => JobState::Preempted,
            Self::TimedOut(_) => JobState::Timeout,
            Self::Cancelled { .. } | Self::Abandoned | Self::InputFailed { .. } => {
                JobState::Cancelled
            }
            Self::NodeLost { .. } => JobState::NodeFail,
        }
    }

    pub fn exit_code(&self) -> u8 {
        match self {
            Self::Completed => 0,
            Self::RankFailed { exit_code, .. }
            | Self::TasksFailed { exit_code, .. }
            | Self::ScriptFailed { exit_code } => *exit_code,
            Self::TimedOut(_) => exit::WALLTIME,
            _ => exit::ENDED_BY_GANGWAY,
        }
    }

    pub fn is_preemption(&self) -> bool {
        matches!(self, Self::Preempted { .. })
    }

    /// The failed rank's frames, innermost first.
    pub fn backtrace(&self) -> &[String] {
        match self {
            Self::RankFailed { backtrace, .. } => backtrace,
            _ => &[],
        }
    }

    pub fn deadlock(&self) -> &[String] {
        match self {
            Self::Deadlock { lines, .. } => lines,
            _ => &[],
        }
    }

    /// The lines that follow its own words in a report.
    pub fn particulars(&self) -> Vec<String> {
        [self.backtrace(), self.deadlock()].concat()
    }
}

/// May hold a guest's text, so escape it before it reaches a terminal.
impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Completed => write!(f, "every rank finished"),
            Self::RankFailed {
                rank,
                node,
                summary,
                ..
            } => write!(f, "rank {rank} on {node} {summary}"),
            Self::DependencyFailed(dependency) => write!(
                f,
                "cancelled because its dependency {dependency} can never be met"
            ),
            Self::ScriptFailed { exit_code } => {
                write!(f, "its script exited with code {exit_code}")
            }
            Self::Deadlock { summary, .. } => write!(f, "deadlock: {summary}"),
            Self::Preempted { by } => write!(f, "was preempted by job {by}"),
            Self::TasksFailed { failed, .. } => write!(f, "{failed} of its tasks did not complete"),
            Self::TimedOut(limit) => write!(f, "reached its time limit of {limit}"),
            Self::Cancelled { by } => write!(f, "cancelled by {by}"),
            Self::Abandoned => write!(
                f,
                "cancelled because the command that it belonged to went away"
            ),
            Self::NotStarted { node, reason } => write!(f, "could not start on {node}: {reason}"),
            Self::RunnerBroke { node, reason } => {
                write!(f, "the runner on {node} failed: {reason}")
            }
            Self::OverLimit { node, breach } => f.write_str(&breach.describe(node)),
            Self::NodeLost { node } => write!(f, "lost contact with {node}"),
            Self::InputFailed { job } => write!(
                f,
                "cancelled because job {job}, whose results it needs, did not complete"
            ),
        }
    }
}

/// The attempt in which a job's gang started.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Run {
    pub attempt: Attempt,
    pub nodes: Vec<String>,
    pub started_at: Time,
    pub steps: Vec<StepInfo>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StepInfo {
    pub id: StepId,
    pub started_at: Time,
    pub end: Option<End>,
}

/// One of the steps that a script or the holder of an allocation has started.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct InnerStep {
    /// From 1, since the job's own step is 0.
    pub id: StepId,
    pub name: String,
    pub nodes: Vec<String>,
    pub ranks: u32,
    pub cpus_per_rank: u32,
    pub started_at: Time,
    pub end: Option<End>,
    pub usage: Usage,
}

impl InnerStep {
    /// What Slurm would call it.
    pub fn number(&self) -> u32 {
        self.id.0.saturating_sub(1)
    }
}

/// What a job's own step is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum JobKind {
    Program,
    Script,
    Allocation,
}

/// When and why a job or a step ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct End {
    pub at: Time,
    pub ending: Ending,
}

/// How far a job has come.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Progress {
    Waiting {
        reason: String,
        /// Unknown behind a job with no time limit, or while the nodes it needs are down.
        expected_start: Option<Time>,
    },
    Running(Run),
    /// `run` is absent if the job never started.
    Ended {
        run: Option<Run>,
        end: End,
    },
}

/// What a user may know about a job.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct JobInfo {
    pub id: JobId,
    pub name: String,
    pub kind: JobKind,
    pub owner: String,
    pub partition: String,
    /// The queue that it is charged to. Empty if it is in none.
    pub account: String,
    /// With the time limit as it now is.
    pub resources: Resources,
    /// If it is an array. One is running from its first task's start, on no nodes of its own.
    pub array: Option<ArrayInfo>,
    /// If it is an array's task: the array, and its index there.
    pub task: Option<(JobId, u32)>,
    pub submitted_at: Time,
    pub progress: Progress,
    /// How often it was queued again, having lost a node or been preempted.
    pub requeues: u32,
    /// Of the attempts that have ended.
    pub usage: Usage,
    /// For its owner and admins only.
    pub details: Option<Details>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ArrayInfo {
    pub tasks: Array,
    /// How many of them have become jobs of their own.
    pub issued: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Details {
    pub args: Vec<String>,
    pub files: Files,
    pub dependencies: Vec<Dependency>,
    pub constraint: Option<Constraint>,
    /// What it made or changed in a staged directory, once it has ended.
    pub results: Option<Results>,
    /// Sentences for its owner, such as one about two nodes that wrote the same name.
    pub notes: Vec<String>,
    /// If it did not complete, the paths that it last failed to open, each with the cause.
    pub unopened: Vec<String>,
    /// When results that were never fetched will be deleted, once that is near.
    pub expires_at: Option<Time>,
    /// The pattern for the file that takes its timeline, if it is traced.
    pub trace: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Results {
    pub manifest: BlobHash,
    pub files: u32,
    pub size: Size,
    pub fetched: bool,
}

/// What runners took from their machines.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    pub cpu: Duration,
    /// The most that any one node held.
    pub peak_memory: Size,
}

impl Usage {
    pub fn and(self, other: Self) -> Self {
        Self {
            cpu: self.cpu.saturating_add(other.cpu),
            peak_memory: self.peak_memory.max(other.peak_memory),
        }
    }
}

/// A job that waits, for a reason that is worked out on request.
impl Default for Progress {
    fn default() -> Self {
        Self::Waiting {
            reason: String::new(),
            expected_start: None,
        }
    }
}

impl Progress {
    pub fn state(&self) -> JobState {
        match self {
            Self::Waiting { .. } => JobState::Pending,
            Self::Running(_) => JobState::Running,
            Self::Ended { end, .. } => end.ending.state(),
        }
    }

    pub fn run(&self) -> Option<&Run> {
        match self {
            Self::Waiting { .. } => None,
            Self::Running(run) => Some(run),
            Self::Ended { run, .. } => run.as_ref(),
        }
    }

    pub fn end(&self) -> Option<&End> {
        match self {
            Self::Ended { end, .. } => Some(end),
            _ => None,
        }
    }

    /// What the job waits for, or why it ended other than well.
    pub fn reason(&self) -> Option<String> {
        match self {
            Self::Waiting { reason, .. } => Some(reason.clone()),
            Self::Ended { end, .. } if end.ending != Ending::Completed => {
                Some(end.ending.to_string())
            }
            _ => None,
        }
    }

    pub fn expected_start(&self) -> Option<Time> {
        match self {
            Self::Waiting { expected_start, .. } => *expected_start,
            _ => None,
        }
    }
}
