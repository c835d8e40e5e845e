//! Why the controller did not do as asked. The client shows the text to its user.

use std::io;

use gangway_abi::ModuleError;
use gangway_wire::job::JobId;
use gangway_wire::manifest::ManifestError;
use gangway_wire::member::{BadName, Role};
use gangway_wire::spec::SpecError;
use gangway_wire::units::Walltime;
use gangway_wire::wishes::Dependency;

use super::StoreError;
use crate::policy::Misfit;

pub(super) type Result<T = ()> = std::result::Result<T, Refusal>;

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
        "a user may have {limit} jobs and array tasks in the queue; you have {have}, and this adds {more}"
    )]
    TooManyJobs { limit: u64, have: u64, more: u64 },
    #[error("the booking must end in the future, and after it starts")]
    PastBooking,
    #[error("there is no booking {0}; `gangway book` lists them")]
    NoSuchBooking(String),
    #[error("job {0} takes no more input")]
    NoInput(JobId),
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
