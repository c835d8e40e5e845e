//! What a controller tells a node to do, and what the node reports.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{InputChunk, Output};
use crate::blob::BlobHash;
use crate::collectives::History;
use crate::gang::{Outcome, PeerCard};
use crate::job::{Attempt, JobId, StepId, Usage};
use crate::native::{Gpus, Kernel};
use crate::profile::NodeProfile;
use crate::spec::{Files, StepSpec};
use crate::timeline::Timeline;
use crate::units::Size;

/// Names one step of one attempt of a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct StepKey {
    pub job: JobId,
    pub attempt: Attempt,
    pub step: StepId,
}

impl StepKey {
    /// The key of the job's own step, in which any others run.
    pub fn outer(self) -> Self {
        let step = StepId(0);
        Self { step, ..self }
    }

    pub fn is_inner(self) -> bool {
        self != self.outer()
    }
}

/// Opens a conversation with a node.
#[derive(Debug, Serialize, Deserialize)]
pub enum Order {
    /// Follows a share, which is first prepared if it is given and the node does not hold it yet.
    /// [`Cue`]s follow, and [`Report`]s come back, with the output from the cursor `from`.
    ///
    /// A share outlives this stream and its connection. It lasts until it is discarded.
    Follow {
        key: StepKey,
        share: Option<Box<Share>>,
        from: u64,
    },
    /// Answered by a `bool`: whether rank 0 still takes input.
    Input { key: StepKey, chunk: InputChunk },
    /// The manifest of a share's results, or a file in it. Answered by a `Result<u64, String>` with
    /// the blob's size, and then its bytes.
    GetResult { key: StepKey, hash: BlobHash },
    /// Kills the share if need be, and deletes all that the node keeps for it. Not answered.
    Discard(StepKey),
    /// Answered by a `Result<(), String>`: whether `dir` is under the node's shared root for `user`,
    /// can be written, and holds a file named `marker`.
    Locate {
        user: String,
        dir: String,
        marker: String,
    },
    /// Measures a link as ranks would use it. The node answers with a `Result<PeerCard, String>`, is
    /// sent the `[PeerCard; 2]` of the pair, and answers with a `Result<LinkSpeed, String>`.
    Measure,
    /// Answered by an `Option<NodeProfile>` of a share that runs.
    Profile(StepKey),
}

/// One node's share of a gang.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Share {
    pub key: StepKey,
    pub owner: String,
    pub job_name: String,
    /// If the job is an array's task: the array, and its index there.
    pub task: Option<(JobId, u32)>,
    pub step: StepSpec,
    pub files: Files,
    /// The manifests to stage into the working directory. A later one wins where paths clash.
    /// For an inner step they are the whole directory, except on the node of its job's script.
    pub inputs: Vec<BlobHash>,
    /// This node's index in the gang.
    pub node: u32,
    /// The index of each rank's node.
    pub placement: Vec<u32>,
    /// The names of the gang's nodes, for the one that evaluates a script.
    pub hosts: Vec<String>,
    pub cpus_per_rank: u32,
    pub memory_per_rank: Size,
    /// Whether the scheduler set that memory aside.
    pub memory_is_reserved: bool,
    pub gpus: Gpus,
    /// The native code that the job asks for.
    pub kernel: Option<Kernel>,
    /// Whether [`Order::Input`]s will come. Otherwise the input is empty.
    pub has_input: bool,
}

impl Share {
    /// How many of the gang's ranks are on this node.
    pub fn ranks(&self) -> usize {
        let homes = self.placement.iter();
        homes.filter(|&&node| node == self.node).count()
    }
}

/// Tells a node what to do with a share. Each may come again, and then means nothing.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Cue {
    Start {
        peers: Vec<PeerCard>,
        time_left: Option<Duration>,
        /// Counts the changes to the time limit. A higher one than before does move the deadline.
        revision: u32,
    },
    Stop,
}

/// What a node says about a share, in this order. Each [`Order::Follow`] hears it from the start.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Report {
    /// The only report if the node does not hold the share.
    Unknown,
    /// Left out if the share never got ready. A gang on one node has no card.
    Ready(Option<PeerCard>),
    /// `next` is the cursor from which to go on.
    Output {
        output: Output,
        next: u64,
    },
    /// The runner is gone, its cores and devices are free, and all its output was sent.
    Ended {
        end: ShareEnd,
        ago: Duration,
        usage: Usage,
    },
    Timeline(Box<Timeline>),
    /// The last report.
    Collected {
        /// The manifest of what the share made or changed in a staged directory, if anything.
        results: Option<BlobHash>,
        /// Sentences for the job's owner, such as one about a file that could not be collected.
        notes: Vec<String>,
        /// The paths that ranks most recently failed to open, each with the cause.
        unopened: Vec<String>,
        sighting: Option<Box<Sighting>>,
    },
}

/// What a runner last saw of its ranks.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Sighting {
    pub profile: NodeProfile,
    /// Only after a deadlock.
    pub histories: Vec<History>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ShareEnd {
    NotReady {
        reason: String,
    },
    /// Not ready, through a fault of the node's that would fail any job.
    Unfit {
        reason: String,
    },
    Finished(Outcome),
    TimedOut,
    Stopped,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct LinkSpeed {
    /// Half the round trip of a short message.
    pub latency: Duration,
    /// Of long messages, in the slower direction.
    pub bytes_per_second: f64,
}
