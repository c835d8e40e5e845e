//! The controller: serves clients and nodes, keeps the record, and carries out the policy.
//!
//! | Module | Holds |
//! |---|---|
//! | `sessions` | accepts connections, and lets each key ask what its role allows |
//! | `requests` | answers clients |
//! | `queue` | the live jobs and nodes, and the policy's view of them |
//! | `lifecycle` | takes a job from submit to end, on disk first |
//! | `gang` | launches one step on its nodes, in two phases |
//! | `verdict` | picks the true cause from the nodes' reports |
//! | `output` | carries output to the log and to an attached client |

mod gang;
mod lifecycle;
mod output;
mod queue;
mod requests;
mod sessions;
mod verdict;

use std::collections::HashMap;
use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use gangway_wire::blob::BlobStore;
use gangway_wire::identity::{Fingerprint, Identity};
use gangway_wire::link::{self, LinkError, Patience};
use parking_lot::Mutex;
use tokio::sync::watch;

use self::output::Logs;
use self::queue::Queue;
use crate::policy::Policy;
use crate::store::Store;
pub use crate::store::StoreError;

/// How long a stopping controller lets its last replies travel.
const FAREWELL: Duration = Duration::from_millis(250);

/// What the holder of a key may do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Role {
    /// Submit jobs, and see and cancel everyone's.
    Admin,
    /// Join as the node of this name, and fetch modules.
    Node(String),
}

/// Whom a controller serves, and so what it keeps.
#[derive(Clone, Debug)]
pub enum Scope {
    /// A cluster, whose jobs, logs and modules are kept in this directory.
    Cluster { dir: PathBuf },
    /// One command in this process. Only modules are kept, and jobs may use the host's directories.
    Embedded { modules: PathBuf },
}

pub struct Config {
    pub listen: SocketAddr,
    pub identity: Identity,
    /// The keys that may connect.
    pub members: HashMap<Fingerprint, Role>,
    pub scope: Scope,
    pub policy: Box<dyn Policy>,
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
    store: Store,
    /// Holds only modules that passed the check.
    modules: BlobStore,
    logs: Option<Logs>,
    members: HashMap<Fingerprint, Role>,
    scope: Scope,
    /// Each conversation holds a receiver until its peer has the last reply.
    conversations: watch::Sender<()>,
}

/// A controller that runs on the current tokio runtime.
pub struct Controller {
    core: Arc<Core>,
    endpoint: quinn::Endpoint,
    address: SocketAddr,
}

impl Controller {
    /// Recovers the record and starts to listen. No job starts before [`Controller::open_queue`].
    pub async fn start(config: Config) -> Result<Self, StartError> {
        let Config {
            listen,
            identity,
            members,
            scope,
            policy,
        } = config;
        let (Scope::Cluster { dir } | Scope::Embedded { modules: dir }) = &scope;
        let unusable = |cause| StartError::Directory {
            dir: dir.clone(),
            cause,
        };
        let (modules, logs, store, patience) = match &scope {
            Scope::Cluster { dir } => (
                BlobStore::open(&dir.join("blobs")).map_err(unusable)?,
                Some(Logs::open(dir.join("logs")).map_err(unusable)?),
                Store::open(&dir.join("jobs.db"))?,
                Patience::Network,
            ),
            Scope::Embedded { modules } => (
                BlobStore::open(modules).map_err(unusable)?,
                None,
                Store::in_memory()?,
                Patience::SameProcess,
            ),
        };
        let queue = Mutex::new(Queue::new(policy));
        let core = Arc::new(Core {
            queue,
            store,
            modules,
            logs,
            members,
            scope,
            conversations: watch::Sender::new(()),
        });

        let known = Arc::clone(&core);
        let deaf = |cause| StartError::Listen {
            address: listen,
            cause,
        };
        let accept = move |key| known.members.contains_key(&key);
        let endpoint = link::listen(listen, &identity, accept, patience).map_err(deaf)?;
        let address = endpoint.local_addr().map_err(|cause| deaf(cause.into()))?;
        if matches!(core.scope, Scope::Cluster { .. }) {
            core.recover().await?;
        }
        tokio::spawn(sessions::accept_all(Arc::clone(&core), endpoint.clone()));
        Ok(Self {
            core,
            endpoint,
            address,
        })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Lets jobs start. Call it once the expected nodes have joined, or small jobs would overtake
    /// recovered ones that need them all.
    pub fn open_queue(&self) {
        self.core.update(Queue::open);
    }

    /// Ends the running jobs and hangs up. Waiting jobs stay on record for the next start.
    pub async fn shut_down(self) {
        self.core.interrupt_all().await;
        let _ = tokio::time::timeout(FAREWELL, self.core.conversations.closed()).await;
        self.endpoint.close(0u32.into(), b"the controller stopped");
        let _ = tokio::time::timeout(FAREWELL, self.endpoint.wait_idle()).await;
    }
}
