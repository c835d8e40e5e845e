//! The controller: serves clients and nodes, keeps the record, and carries out the policy.
//!
//! | Module | Holds |
//! |---|---|
//! | `sessions`, `members` | accepts connections; who holds each key, and how they got in |
//! | `lobby`, `allowance`, `quota` | what strangers may hold; what each member may have open, and may store |
//! | `requests`, `submission`, `following` | answers users; takes in jobs; streams their news |
//! | `admin`, `netcheck`, `mail` | answers admins; measures the links between nodes; tells owners by mail |
//! | `queue`, `roster` | the live jobs and the nodes, and the policy's view of them |
//! | `lifecycle`, `gates` | takes a job from submit to end, on disk first; what it waits for first |
//! | `arrays`, `steering`, `outlook` | issues an array's tasks; holds, extensions and bookings; reasons and expected starts |
//! | `attempt`, `gang`, `share`, `verdict` | one try at running a job; runs a step on its nodes; follows one of them; picks the true cause |
//! | `allocation`, `variables` | the inner steps of scripts and `salloc`; what Slurm would tell them |
//! | `profiles`, `deadlock` | where ranks' time went; the words for a deadlock |
//! | `logs`, `blobs`, `courier`, `harvest`, `housekeeping` | output; modules and files; bringing results in; merging them; what expires |

mod admin;
mod allocation;
mod allowance;
mod arrays;
mod attempt;
mod blobs;
mod courier;
mod deadlock;
mod following;
mod gang;
mod gates;
mod harvest;
mod housekeeping;
mod lifecycle;
mod lobby;
mod logs;
mod mail;
mod members;
mod netcheck;
mod outlook;
mod profiles;
mod queue;
mod quota;
mod refusal;
mod requests;
mod roster;
mod sessions;
mod share;
mod steering;
mod submission;
mod variables;
mod verdict;

use std::collections::HashMap;
use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use gangway_wire::identity::{Fingerprint, Identity};
use gangway_wire::job::JobId;
use gangway_wire::limits::Limits;
use gangway_wire::link::{self, LinkError, Patience};
use gangway_wire::member::Member;
use gangway_wire::units::Size;
use parking_lot::Mutex;
use rustix::process::{Resource, getrlimit, setrlimit};
use tokio::sync::{Notify, watch};

use self::allocation::Allocation;
use self::allowance::Allowances;
use self::blobs::Blobs;
use self::logs::Logs;
use self::mail::Mailer;
use self::members::Members;
use self::queue::Queue;
use self::quota::Quotas;
use crate::policy::{self, Policy};
use crate::store::Store;
pub use crate::store::StoreError;

pub(crate) const DATABASE: &str = "jobs.db";
pub(crate) const BLOBS: &str = "blobs";
pub(crate) const LOGS: &str = "logs";

/// How long a stopping controller lets its farewell travel.
const FAREWELL: Duration = Duration::from_millis(250);

/// Whom a controller serves, and so what it keeps.
#[derive(Clone, Debug)]
pub enum Scope {
    /// A cluster, whose jobs, logs and files are kept in this directory.
    Cluster { dir: PathBuf },
    /// One command in this process. Only modules are kept, and jobs may use the host's directories.
    Embedded { modules: PathBuf },
}

/// What an operator may change.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    /// How long a node may be silent before its jobs are lost. At least [`link::IDLE_TIMEOUT`].
    pub node_timeout: Duration,
    /// How long a `gangway run` may be away before its job is cancelled.
    pub run_timeout: Duration,
    /// How often a batch job is run again after losing a node.
    pub max_requeues: u32,
    /// How long ended jobs, and blobs that no job names, are kept.
    pub keep_for: Duration,
    /// With less free disk than this, new work is refused, and output and results wait on the nodes.
    pub min_free: Size,
    /// What a job reserves if it names no memory. Without it, such a job reserves none.
    pub default_mem_per_cpu: Option<Size>,
    /// The program that takes mail. Without it, none is sent.
    pub sendmail: Option<PathBuf>,
    /// The most that a job may ask for, where that is not the usual.
    pub ceilings: Limits,
    /// The most connections that are in their handshake, or whose key is not a member's.
    pub max_strangers: usize,
    /// Each command takes one.
    pub max_connections_per_user: usize,
    /// A command takes one or two, and up to 16 while it moves files.
    pub max_requests_per_user: usize,
    /// The disk that a user's files, logs and records may take before new work is refused.
    pub max_stored_per_user: Size,
    /// The memory that a user's jobs may take until they end.
    pub max_queue_memory_per_user: Size,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            node_timeout: Duration::from_secs(8),
            run_timeout: Duration::from_secs(60),
            max_requeues: 3,
            keep_for: Duration::from_secs(28 * 24 * 3600),
            min_free: Size(128 << 20),
            default_mem_per_cpu: None,
            sendmail: None,
            ceilings: Limits::default(),
            max_strangers: 1024,
            max_connections_per_user: 1024,
            max_requests_per_user: 4096,
            max_stored_per_user: Size(256 << 30),
            max_queue_memory_per_user: Size(512 << 20),
        }
    }
}

pub struct Config {
    pub listen: SocketAddr,
    /// The host and port that tokens carry. Otherwise the address that is listened on.
    pub advertise: Option<String>,
    pub identity: Identity,
    /// Members that need no invitation, are not stored, and cannot be revoked.
    pub founders: Vec<Member>,
    pub scope: Scope,
    pub settings: Settings,
    pub scheduling: policy::Settings,
}

/// Why a controller could not start.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("cannot listen on {address}: {cause}")]
    Listen {
        address: SocketAddr,
        cause: LinkError,
    },
    #[error("cannot use the directory {dir}: {cause}")]
    Directory { dir: PathBuf, cause: io::Error },
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// What the controller's tasks share.
struct Core {
    queue: Mutex<Queue>,
    /// Of the running jobs that have inner steps.
    allocations: Mutex<HashMap<JobId, Arc<Allocation>>>,
    store: Store,
    blobs: Blobs,
    logs: Logs,
    members: Members,
    mailer: Mailer,
    allowances: Allowances,
    quotas: Arc<Quotas>,
    settings: Settings,
    is_embedded: bool,
    /// Where members find this controller, and how they know it.
    advertised: String,
    key: Fingerprint,
    /// Changes when a node joins or is lost.
    roll_call: watch::Sender<()>,
    booked: Notify,
    /// Held while a hold, an extension or a booking is on its way to the disk.
    steering: tokio::sync::Mutex<()>,
}

/// Each transfer holds a file open, and the usual soft limit is below what one user may have.
fn allow_all_open_files() {
    let mut limit = getrlimit(Resource::Nofile);
    limit.current = limit.maximum;
    if let Err(error) = setrlimit(Resource::Nofile, limit) {
        tracing::warn!("cannot raise the limit on open files: {error}");
    }
}

/// A controller that runs on the current tokio runtime.
pub struct Controller {
    endpoint: quinn::Endpoint,
    address: SocketAddr,
}

impl Controller {
    /// Recovers the record, takes up the jobs that were running, and starts to listen.
    pub async fn start(config: Config) -> Result<Self, StartError> {
        let (Scope::Cluster { dir } | Scope::Embedded { modules: dir }) = &config.scope;
        let unusable = |cause| StartError::Directory {
            dir: dir.clone(),
            cause,
        };
        let is_embedded = matches!(config.scope, Scope::Embedded { .. });
        let (blobs, logs, store, patience) = if is_embedded {
            let blobs = Blobs::unshared(dir.clone());
            (
                blobs,
                Logs::in_memory(),
                Store::in_memory()?,
                Patience::SameProcess,
            )
        } else {
            (
                Blobs::by_owner(dir.join(BLOBS), config.settings.min_free).map_err(unusable)?,
                Logs::on_disk(dir.join(LOGS)).map_err(unusable)?,
                Store::open(&dir.join(DATABASE))?,
                Patience::Network,
            )
        };
        let deaf = |cause| StartError::Listen {
            address: config.listen,
            cause,
        };
        let endpoint = link::listen(config.listen, &config.identity, patience).map_err(deaf)?;
        let address = endpoint.local_addr().map_err(|cause| deaf(cause.into()))?;
        let core = Arc::new(Core {
            queue: Mutex::new(Queue::new(Policy::new(config.scheduling))),
            members: Members::new(config.founders, store.members().await?),
            mailer: Mailer::new(config.settings.sendmail.clone()),
            allowances: Allowances::default(),
            allocations: Mutex::default(),
            quotas: Quotas::new(match is_embedded {
                true => Size(u64::MAX),
                false => config.settings.max_stored_per_user,
            }),
            store,
            blobs,
            logs,
            settings: config.settings,
            is_embedded,
            advertised: (config.advertise).unwrap_or_else(|| link::dialable(address).to_string()),
            key: config.identity.fingerprint(),
            roll_call: watch::Sender::new(()),
            booked: Notify::new(),
            steering: Default::default(),
        });
        core.recover().await.map_err(|error| match error {
            refusal::Refusal::Store(error) => error.into(),
            other => unusable(io::Error::other(other)),
        })?;
        if !is_embedded {
            allow_all_open_files();
            tokio::spawn(Arc::clone(&core).watch_bookings());
            tokio::spawn(housekeeping::keep_house(Arc::clone(&core)));
        }
        tokio::spawn(sessions::accept_all(core, endpoint.clone()));
        Ok(Self { endpoint, address })
    }

    /// The address that is listened on.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Hangs up. Running jobs run on, and the next controller on this directory takes them up.
    /// The runtime must be stopped straight afterwards, or they would be counted as lost.
    pub async fn shut_down(self) {
        self.endpoint.close(0u32.into(), b"the controller stopped");
        let _ = tokio::time::timeout(FAREWELL, self.endpoint.wait_idle()).await;
    }
}
