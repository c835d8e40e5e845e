//! The node daemon: dials the controller, offers its machine, and runs its shares of gangs.
//!
//! | Module | Job |
//! |---|---|
//! | `joining`, `orders` | reach the controller, and hold its conversations |
//! | `held` | what is known of each share, which outlasts every connection |
//! | `share`, `prepare`, `vigil` | the task that sees a share from its order to its discarding |
//! | `steps` | the inner steps of scripts and allocations |
//! | `kept` | runners that wait for an array's next task |
//! | `input`, `output`, `output_files` | rank 0's input; the journal; `-o` and `-e` in a shared directory |
//! | `fetch`, `staging`, `scratch`, `collect`, `hashes` | files on their way into a private directory, and out |
//! | `shared_root` | users' own directories |
//! | `native`, `leases`, `processor` | whether a kernel may run; who has which core and GPU |
//! | `ports`, `measure` | the sockets that ranks use, and how fast they are |
//! | `housekeeping` | the node's own directory |

mod collect;
mod fetch;
mod hashes;
mod held;
mod housekeeping;
mod input;
mod joining;
mod kept;
mod leases;
mod measure;
mod native;
mod orders;
mod output;
mod output_files;
mod ports;
mod prepare;
mod processor;
mod scratch;
mod share;
mod shared_root;
mod staging;
mod steps;
mod vigil;

use std::io;
use std::net::{IpAddr, UdpSocket};
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use gangway_wire::cluster::Credentials;
use gangway_wire::link::{self, Patience};
use gangway_wire::node::NodeOffer;
use parking_lot::Mutex;
use quinn::Connection;
use tokio::sync::{Notify, RwLock, watch};
use tokio::task::JoinSet;

use self::held::Shares;
use self::housekeeping::Premises;
pub use self::joining::JoinError;
use self::kept::Kept;
use self::leases::Leases;
use self::ports::BindError;
pub use self::processor::{processor_features, usable_cores};
use crate::compiler::ModuleCache;
use crate::runner::Blank;
use crate::turns::Turns;

pub struct Config {
    pub offer: NodeOffer,
    pub credentials: Credentials,
    pub patience: Patience,
    pub dir: NodeDir,
    pub cache: Arc<ModuleCache>,
    /// Where other nodes' ranks reach this one's. By default, the address that routes to the controller.
    pub rank_address: Option<IpAddr>,
    /// The UDP ports for that. Each share of a gang that spans nodes takes one. By default, any.
    pub rank_ports: Option<RangeInclusive<u16>>,
    /// The cores to pin ranks to, the best first. With none, ranks are not pinned.
    pub cores: Vec<usize>,
    /// Whether the ranks' threads may outnumber the machine's cores.
    pub crowded: bool,
    /// Cached blobs and compiled code that go unused for this long are deleted.
    pub keep_for: Duration,
    /// Whether HPL on a GPU is confined, on a node that has a directory of its own.
    pub confines_drivers: bool,
    /// Whether a module is about to be run, so that its runner should start while the node joins.
    pub expects_module: bool,
}

/// Where a node keeps things, and so which directories it gives to jobs, whatever it is told.
pub enum NodeDir {
    /// Its own, for `scratch/`, `spool/` and `blobs/`. Jobs get scratch, or part of the shared root.
    Cluster(PathBuf),
    /// Jobs get the directories that they name, since their submitter is the node's operator.
    /// A module waits in `downloads` to be compiled.
    Embedded { downloads: PathBuf },
}

/// A node that has joined a cluster. Dropping it kills its runners.
pub struct Node(Arc<Site>);

/// What all of a node's tasks have in common.
struct Site {
    config: Config,
    /// An embedded node has none.
    premises: Option<Premises>,
    /// The latest, which may have been lost.
    connection: watch::Sender<Connection>,
    shares: Shares,
    kept: Kept,
    spare: Mutex<Option<Blank>>,
    leases: Leases,
    fetching: Turns,
    /// Read by shares that prepare, so that nothing expires under them.
    caches: RwLock<()>,
    /// Told when a cache is about to grow.
    downloaded: Notify,
}

impl Node {
    /// Tries once, and returns when the controller counts this node in.
    pub async fn join(config: Config) -> Result<Self, JoinError> {
        let premises = match &config.dir {
            NodeDir::Cluster(dir) => {
                let (own, dir) = (dir.clone(), dir.clone());
                let premises = off_thread(move || Premises::take_over(&own)).await;
                Some(premises.map_err(|cause| JoinError::Dir { dir, cause })?)
            }
            NodeDir::Embedded { .. } => None,
        };
        // If it fails, so will the share's own try, which can say so.
        let spare = config
            .expects_module
            .then(Blank::spare)
            .and_then(Result::ok);
        let connection = link::dial(&config.credentials, config.patience).await?;
        joining::announce(&connection, &config.offer, Vec::new()).await?;
        Ok(Self(Arc::new(Site {
            leases: Leases::new(config.cores.clone()),
            config,
            premises,
            connection: watch::Sender::new(connection),
            shares: Shares::default(),
            kept: Kept::default(),
            spare: Mutex::new(spare),
            fetching: Turns::default(),
            caches: RwLock::default(),
            downloaded: Notify::new(),
        })))
    }

    /// Takes orders, and joins again whenever the connection is lost. Returns only an error that
    /// [is final](JoinError::is_final), once every runner is dead.
    pub async fn serve(self) -> JoinError {
        let site = &self.0;
        let take_orders = async {
            loop {
                site.obey_while_connected().await;
                match joining::rejoin(site).await {
                    Ok(connection) => drop(site.connection.send_replace(connection)),
                    Err(error) => break error,
                }
            }
        };
        let error = tokio::select! {
            error = take_orders => error,
            never = housekeeping::expire_regularly(site) => match never {},
            never = site.kept.expire_regularly() => match never {},
        };
        site.shares.keep_only(&[]).await;
        site.kept.dismiss_all().await;
        error
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        self.0.shares.discard_all_but(&[]);
    }
}

impl Site {
    async fn obey_while_connected(self: &Arc<Self>) {
        let connection = self.connection.borrow().clone();
        let mut conversations = JoinSet::new();
        let cause = loop {
            tokio::select! {
                accepted = connection.accept_bi() => match accepted {
                    Ok((send, recv)) => conversations.spawn(orders::obey(Arc::clone(self), send, recv)),
                    Err(cause) => break cause,
                },
                Some(_) = conversations.join_next() => continue,
            };
        };
        // Or a stale order could start a share after the next join has listed them.
        conversations.shutdown().await;
        if self.premises.is_some() {
            tracing::warn!("{} lost the controller: {cause}", self.config.offer.name);
        }
    }

    /// Waits while the controller is away.
    async fn connected(&self) -> io::Result<Connection> {
        let mut connections = self.connection.subscribe();
        let open = connections.wait_for(|it| it.close_reason().is_none()).await;
        Ok(open.map_err(io::Error::other)?.clone())
    }

    fn bind_for_ranks(&self) -> Result<UdpSocket, BindError> {
        let address = match self.config.rank_address {
            Some(address) => address,
            None => ports::address_towards(self.connection.borrow().remote_address())?,
        };
        ports::bind(address, self.config.rank_ports.clone())
    }
}

/// Keeps a slow disk from holding up the thread that enforces walltimes.
async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    tokio::task::spawn_blocking(work).await?
}
