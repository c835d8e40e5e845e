//! The messages that clients and nodes exchange with a controller.
//!
//! Each conversation has a QUIC stream of its own, and its first [frame](crate::frame) says what it
//! is. So a slow reader holds up nobody else, and a late message cannot reach a newer attempt.
//! A change to any type here needs a new [`VERSION`].

use std::time::Duration;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::blob::BlobHash;
use crate::gang::{Outcome, PeerCard, Stream};
use crate::gpu::DeviceInfo;
use crate::job::{Attempt, JobId, JobInfo, StepId};
use crate::native::{DeviceSet, Gpus, Kernels};
use crate::spec::{Files, JobSpec, StepSpec};
use crate::units::Size;

/// Both ends state this before anything else, and go on only if they agree.
pub const VERSION: u32 = 2;

/// Opens a conversation with the controller.
#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    Client(ClientRequest),
    Node(NodeRequest),
}

/// Any of these may be answered by [`Reply::Refused`].
#[derive(Debug, Serialize, Deserialize)]
pub enum ClientRequest {
    /// The module's bytes follow. Answered by `Done`.
    PutModule { hash: BlobHash, size: u64 },
    /// Answered by `NeedModule`, or by `Accepted` once the job is on disk.
    Submit(JobSpec),
    /// Like `Submit`, but the job lives no longer than the stream. `Job` follows if it has to
    /// wait, then `Started`, `Output`s, and a last `Job`. What the client sends on is rank 0's input.
    Run(JobSpec),
    /// Answered by a `Job` for each job that has not ended, then `Done`.
    Queue,
    /// Answered by `Job`.
    Status(JobId),
    /// Answered by `Job` once the job's end is on disk.
    Wait(JobId),
    /// Ends the job, and is then answered like `Wait`.
    Cancel(JobId),
    /// Answered by the `Output`s so far, then `Done`.
    Logs(JobId),
    /// Answered by `Nodes`.
    Nodes,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum NodeRequest {
    /// Answered by `Done`. The node then takes [`Order`]s for as long as the connection lasts.
    Join(NodeOffer),
    /// Answered by `Blob`, and then the module's bytes.
    GetModule(BlobHash),
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Reply {
    Done,
    Refused(String),
    NeedModule,
    Blob { size: u64 },
    Accepted(JobId),
    Started,
    Output(Output),
    Job(Box<JobInfo>),
    Nodes(Vec<NodeInfo>),
}

/// Whole lines that a job's ranks wrote.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Output {
    pub stream: Stream,
    pub bytes: Bytes,
}

/// What a node brings to the cluster.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NodeOffer {
    pub name: String,
    pub cpus: u32,
    pub memory: Size,
    pub kernels: Kernels,
    pub devices: Vec<DeviceInfo>,
}

impl NodeOffer {
    /// The devices that `--gpu` may choose.
    pub fn gpus(&self) -> impl Iterator<Item = &DeviceInfo> {
        self.devices.iter().filter(|device| device.is_gpu)
    }

    pub fn gpu_count(&self) -> u32 {
        self.gpus().count() as u32
    }

    pub fn device_set(&self) -> DeviceSet {
        self.devices.iter().map(|device| device.id).collect()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NodeInfo {
    pub offer: NodeOffer,
    pub up: bool,
    pub cpus_used: u32,
    pub memory_reserved: Size,
    pub gpus_used: u32,
    pub jobs: Vec<JobId>,
}

impl NodeInfo {
    /// The node's state, under Slurm's name.
    pub fn state(&self) -> &'static str {
        match self.cpus_used {
            _ if !self.up => "DOWN",
            0 => "IDLE",
            used if used < self.offer.cpus => "MIXED",
            _ => "ALLOCATED",
        }
    }
}

/// Names one step of one attempt of a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct StepKey {
    pub job: JobId,
    pub attempt: Attempt,
    pub step: StepId,
}

/// Opens a conversation with a node.
#[derive(Debug, Serialize, Deserialize)]
pub enum Order {
    /// Get ready to run a share of a gang. [`Cue`]s follow, and [`Report`]s come back.
    Prepare(Box<Share>),
    /// The rest of the stream is rank 0's standard input.
    Input(StepKey),
}

/// One node's share of a gang.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Share {
    pub key: StepKey,
    pub step: StepSpec,
    pub files: Files,
    /// This node's index in the gang.
    pub node: u32,
    /// The index of each rank's node.
    pub placement: Vec<u32>,
    pub cpus_per_rank: u32,
    pub memory_per_rank: Size,
    pub gpus: Gpus,
    /// Whether an [`Order::Input`] will come. Otherwise the input is empty.
    pub has_input: bool,
}

/// Tells a node what to do with a share. The end of the stream means `Stop`.
#[derive(Debug, Serialize, Deserialize)]
pub enum Cue {
    Start {
        peers: Vec<PeerCard>,
        time_left: Option<Duration>,
    },
    Stop,
}

/// What a node says about a share.
#[derive(Debug, Serialize, Deserialize)]
pub enum Report {
    /// A gang on one node has no card.
    Ready(Option<PeerCard>),
    Output(Output),
    /// The last report: the runner is gone, and all its output was sent.
    Ended(ShareEnd),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ShareEnd {
    NotReady { reason: String },
    Finished(Outcome),
    TimedOut,
    Stopped,
}
