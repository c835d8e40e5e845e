//! What clients and nodes ask of a controller, and what it answers.

use std::net::SocketAddr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{InputChunk, LinkSpeed, Output, StepKey, StepOver, StepRequest};
use crate::blob::BlobHash;
use crate::job::{InnerStep, JobId, JobInfo, StepId};
use crate::member::{Invitee, Member, Secret, Token};
use crate::node::{Booking, NodeInfo, NodeOffer, PartitionInfo};
use crate::profile::Profile;
use crate::spec::JobSpec;
use crate::timeline::Timeline;
use crate::units::{Time, Walltime};

/// Opens a conversation with the controller. Any may be answered by [`Reply::Refused`] or [`Reply::Busy`].
#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    /// Makes the connection's key a member. It is all that a stranger may ask. `name` is the name
    /// that a node wants; a user's is in the invitation. Answered by `Member`.
    Enrol {
        secret: Secret,
        name: Option<String>,
    },
    Client(ClientRequest),
    Admin(AdminRequest),
    Node(NodeRequest),
}

/// For users and admins.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum ClientRequest {
    /// Answered by `Member`.
    WhoAmI,
    /// The blob's bytes follow. Answered by `Done` once it is on disk.
    PutBlob { hash: BlobHash, size: u64 },
    /// One of the blobs of the job's owner. Answered by `Blob`, and then the bytes.
    GetBlob { job: JobId, hash: BlobHash },
    /// Asks whether every node can work in `dir`, in which the client has made a file named `marker`.
    /// Answered by `Done` if so, and otherwise by `NotShared`.
    Locate { dir: String, marker: String },
    /// Answered by `Missing`, or by `Accepted` once the job is on disk. The client picks `nonce` at
    /// random, and the same one never makes a second job.
    Submit { nonce: u128, spec: Box<JobSpec> },
    /// Checks a job as `Submit` would, but for its blobs, and queues nothing. Answered by a `Job` with
    /// the id 0, and the reason and expected start that it would have.
    Test(Box<JobSpec>),
    /// Answered by `Terms`.
    Terms { account: Option<String> },
    /// Keeps a waiting job from starting, or lets it go. Answered by `Done`.
    Hold { job: JobId, held: bool },
    /// Answered by a `Job` for each task that the array has issued, or for that one, then `Done`.
    Tasks { array: JobId, index: Option<u32> },
    /// Answered by `Bookings`.
    Bookings,
    /// Answered by `Partitions`.
    Partitions,
    /// Answered by the `Output`s from the cursor `from`, which starts at 0.
    Logs { job: JobId, from: u64, until: Until },
    /// For a foreground job that has started. Answered by `Done` once rank 0's pipe has the chunk,
    /// by `Again` if its node is out of reach, and by `Refused` once it takes no more.
    Input { job: JobId, chunk: InputChunk },
    /// Answered by a `Job` for each job that has not ended, then `Done`.
    Queue,
    /// Answered by a `Job` for each of the last `limit` ended jobs that match, oldest first, then `Done`.
    History {
        owner: Option<String>,
        since: Option<Time>,
        limit: u32,
    },
    /// Answered by a `Job` for each of the caller's whose results will soon expire unfetched, then `Done`.
    Expiring,
    /// Answered by `Job`.
    Status(JobId),
    /// Answered by `Job` once the job's end is on disk.
    Wait(JobId),
    /// Ends the job, and is then answered like `Wait`.
    Cancel(JobId),
    /// Notes that the job's results are with their owner. Answered by `Done`.
    Fetched(JobId),
    /// Answered by `Nodes`.
    Nodes,
    /// Answered by a `Step` for each inner step of the job's last attempt, then `Done`.
    Steps(JobId),
    /// In the caller's own allocation. Answered by `Again` until that can take steps.
    Step {
        job: JobId,
        nonce: u128,
        request: StepRequest,
    },
    /// Those of an allocation. Answered by `Again`, or by `Variables`.
    Variables(JobId),
    /// Ends an allocation, whose holder's command gave this code. Then answered like `Wait`.
    Relinquish { job: JobId, exit_code: u8 },
    /// Of a step, or else of the one that runs or ran longest. Answered by a `Profile` for each of
    /// its nodes that has one, then `Done`.
    Profile { job: JobId, step: Option<StepId> },
    /// Answered by a `Timeline` for each that the job's ended steps left, then `Done`.
    Timelines(JobId),
}

/// Which of a job's wishes the cluster can meet, of those that it could do without.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Terms {
    /// Whether the caller may charge the queue that was asked about.
    pub takes_account: bool,
    pub sends_mail: bool,
}

/// How long [`ClientRequest::Logs`] goes on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Until {
    /// To the end of what is written so far, and then `Done`.
    Now,
    /// To the job's end. A `Job` comes if it has to wait, when it starts or is requeued, and last of
    /// all when it has ended. A foreground job is cancelled once its owner has not followed it for a while.
    End,
}

/// For admins. Answered by `Done` unless it says otherwise.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum AdminRequest {
    /// Answered by `Token`.
    Invite {
        invitee: Invitee,
        valid_for: Duration,
    },
    /// Answered by `Members`.
    Members,
    /// Shuts out every key and invitation of this user or node, at once.
    Revoke(String),
    /// The node finishes its jobs, and takes no more.
    Drain {
        node: String,
        reason: String,
    },
    Resume(String),
    /// Forgets a node that runs nothing, and revokes its key.
    RemoveNode(String),
    /// Raises a job's time limit to this, counted from its start, whatever its partition allows.
    Extend {
        job: JobId,
        limit: Walltime,
    },
    /// Replaces any booking of the same name. Jobs that already run are not stopped.
    Book(Booking),
    Unbook(String),
    /// Answered by a `Link` for each pair of nodes that are up, then `Done`.
    Netcheck,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum NodeRequest {
    /// Answered by `Again`, or by `Joined`. The node then takes [`super::Order`]s for as long as the connection lasts.
    Join {
        offer: NodeOffer,
        holds: Vec<StepKey>,
    },
    /// A blob that this share needs: its module, a manifest of its inputs, or a file in one.
    /// Answered by `Blob`, and then the bytes.
    GetBlob { key: StepKey, hash: BlobHash },
    /// For the script that this share evaluates. Answered by `Again` until the job can take steps.
    Step {
        key: StepKey,
        nonce: u128,
        request: StepRequest,
    },
    /// A blob that such a step is missing. Its bytes follow. Answered by `Again` or `Done`.
    PutBlob {
        key: StepKey,
        hash: BlobHash,
        size: u64,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Reply {
    Done,
    Refused(String),
    Again,
    Member(Member),
    Members(Vec<Member>),
    Token(Token),
    /// Of the shares that the node holds, those that still count. It must kill and discard the
    /// others before it takes any order.
    Joined {
        keep: Vec<StepKey>,
    },
    /// Some of the blobs that the job names. Those in its manifest are asked for once that is here.
    Missing(Vec<BlobHash>),
    Blob {
        size: u64,
    },
    /// With a reason if a node has a shared root that should have served.
    NotShared(Option<String>),
    Accepted(JobId),
    Terms(Terms),
    /// `next` is the cursor from which to go on.
    Output {
        output: Output,
        next: u64,
    },
    Job(Box<JobInfo>),
    Nodes(Vec<NodeInfo>),
    Bookings(Vec<Booking>),
    Partitions(Vec<PartitionInfo>),
    Link(Box<LinkReport>),
    /// The sender has too much open to be answered. The request may be made again later.
    Busy(String),
    Step(Box<InnerStep>),
    StepOver(Box<StepOver>),
    Variables(Vec<(String, String)>),
    Profile(Box<Profile>),
    Timeline(StepId, Box<Timeline>),
}

/// How the ranks of two nodes reach each other.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LinkReport {
    pub nodes: [String; 2],
    /// The UDP addresses that were tried, where the nodes could bind one.
    pub addresses: [Option<SocketAddr>; 2],
    pub speed: Result<LinkSpeed, String>,
}
