//! Why the controller did not do as asked. The client shows the text to its user.

use std::io;

use gangway_abi::ModuleError;
use gangway_wire::job::JobId;
use gangway_wire::manifest::ManifestError;
use gangway_wire::member::{BadName, Role};
use gangway_wire::protocol::Reply;
use gangway_wire::spec::SpecError;
use gangway_wire::units::{Size, Walltime};
use gangway_wire::wishes::Dependency;

use super::StoreError;
use super::allocation::TooBig;
use super::allowance::Busy;
use super::quota::OverQuota;
use crate::policy::Misfit;

pub(super) type Result<T = (), E = Refusal> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub(super) enum Refusal {
    #[error("this key is unknown to the cluster, or was revoked; ask an admin for a token")]
    Stranger,
    #[error("this key has the {0} role, which does not allow that request")]
    WrongRole(Role),
    #[error("job {0} belongs to {1}; only they and admins may do that")]
    NotYours(JobId, String),
    #[error("this node has no job that needs that blob")]
    NotNeeded,
    #[error("the token {0}; ask an admin for a new one")]
    Token(&'static str),
    #[error("the token is for {0}")]
    TokenFor(&'static str),
    #[error(
        "the name {0} is taken by a member with the {1} role; choose another, or have an admin remove that one"
    )]
    NameTaken(String, Role),
    #[error("{0} is part of the controller itself, and cannot be shut out while it runs")]
    Founder(String),
    #[error("there is no member or invitation named {0}; `gangway members` lists the members")]
    NoSuchMember(String),
    #[error("there is no node {0}; `gangway nodes` lists them")]
    NoSuchNode(String),
    #[error("{0} still runs jobs; drain it and wait, or cancel them")]
    NodeBusy(String),
    #[error(
        "there is no job {0}, or its record has expired; `gangway queue` and `gangway history` list the jobs"
    )]
    NoSuchJob(JobId),
    #[error("job {0} has ended")]
    HasEnded(JobId),
    #[error("job {0} has already been given its nodes, so it cannot be held")]
    NotWaiting(JobId),
    #[error("an admin holds job {0}, and only an admin can change that")]
    HeldByAdmin(JobId),
    #[error("job {0} has a time limit of {1}; give the whole new limit, which must be longer")]
    NotLonger(JobId, Walltime),
    #[error("job {0} is an array; extend its tasks, as {0}_INDEX")]
    ExtendArray(JobId),
    #[error("job {0} is not an array")]
    NotAnArray(JobId),
    #[error("only an admin may give a job a priority above 0")]
    Priority,
    #[error("--dependency {0}: there is no such job")]
    Dependency(Dependency),
    #[error("--dependency {0} can never be met, so the job would be cancelled at once")]
    NeverMet(Dependency),
    #[error(
        "a user may have {limit} jobs and array tasks in the queue; you have {have}, and this adds {more}; \
         wait for some to end, or have an admin raise max_queued_jobs_per_user"
    )]
    TooManyJobs { limit: u64, have: u64, more: u64 },
    #[error(
        "your jobs in the queue take {have} of the controller's memory, and {more} more would pass the \
         limit of {limit}; wait for some to end, or have an admin raise max_queue_memory_per_user"
    )]
    QueueMemory { limit: Size, have: Size, more: Size },
    #[error(
        "the inputs take {size} once staged, which passes the limit of {limit}; \
         stage less, or have an admin raise max_stored_per_user"
    )]
    LargeInputs { size: Size, limit: Size },
    #[error("its inputs and those from --input-from have over {0} files; pack them in archives")]
    TooManyInputs(usize),
    #[error("{what} takes {length} bytes, and may take {limit}; shorten it")]
    TooLong {
        what: &'static str,
        length: usize,
        limit: usize,
    },
    #[error("the controller cannot read the request: {0}")]
    Unreadable(io::Error),
    #[error(transparent)]
    Busy(#[from] Busy),
    #[error(transparent)]
    Quota(#[from] OverQuota),
    #[error("the booking must end in the future, and after it starts")]
    PastBooking,
    #[error("there is no booking {0}; `gangway book` lists them")]
    NoSuchBooking(String),
    #[error("job {0} takes no more input")]
    NoInput(JobId),
    #[error("job {0} is not an allocation of yours; `salloc` makes one")]
    NoAllocation(JobId),
    #[error("the step has not begun")]
    NoSuchStep,
    #[error("a step cannot have steps of its own")]
    NestedStep,
    #[error("the job has run {0} steps, which is the most that one may; use an array")]
    TooManySteps(u32),
    #[error(transparent)]
    TooBig(#[from] TooBig),
    #[error("--input-from {0}: {1}")]
    InputFrom(JobId, &'static str),
    #[error(
        "--dir and --dir-ro work only without a cluster, whose nodes do not share this machine's \
         directories; stage files with --input, or use `gangway run --local`"
    )]
    HostDirectories,
    #[error(transparent)]
    Name(#[from] BadName),
    #[error(transparent)]
    Module(#[from] ModuleError),
    #[error(transparent)]
    Manifest(#[from] ManifestError),
    #[error(transparent)]
    Spec(#[from] SpecError),
    #[error(transparent)]
    Misfit(#[from] Misfit),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("the controller failed: {0}")]
    Io(#[from] io::Error),
}

impl From<Refusal> for Reply {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Busy(_) => Self::Busy(refusal.to_string()),
            _ => Self::Refused(refusal.to_string()),
        }
    }
}

pub(super) fn check_length(what: &'static str, length: usize, limit: usize) -> Result {
    let too_long = Refusal::TooLong {
        what,
        length,
        limit,
    };
    (length <= limit).then_some(()).ok_or(too_long)
}
