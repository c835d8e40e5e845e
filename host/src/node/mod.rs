//! The node daemon: dials the controller, offers its machine, and runs its shares of gangs.
//!
//! `share` follows one share from its order to its last report, and `prepare` gets it ready.
//! `native` decides whether a kernel may run, and `leases` gives it its GPUs.

mod leases;
mod native;
mod prepare;
mod share;

use std::collections::HashMap;
use std::io;
use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use gangway_wire::cluster::Credentials;
use gangway_wire::frame;
use gangway_wire::link::{self, LinkError, Patience};
use gangway_wire::protocol::{NodeOffer, NodeRequest, Order, Reply, Request, StepKey};
use parking_lot::Mutex;
use quinn::{Connection, RecvStream, SendStream};
use tokio::process::ChildStdin;

use self::leases::Leases;
use crate::compiler::ModuleCache;

const REDIAL_PAUSE: Duration = Duration::from_secs(1);

pub struct Config {
    pub offer: NodeOffer,
    pub credentials: Credentials,
    pub patience: Patience,
    pub cache: Arc<ModuleCache>,
    /// Where a module waits to be compiled.
    pub downloads: PathBuf,
    pub files: FileAccess,
    /// The address on which other nodes' runners reach this one's.
    pub bind: IpAddr,
    /// Whether the ranks' threads may outnumber the machine's cores.
    pub crowded: bool,
}

/// Which directories this node gives to jobs, whatever the controller asks.
pub enum FileAccess {
    /// Only a private one for each job, made in this directory.
    Scratch(PathBuf),
    /// Those that the job names, since its submitter is the node's operator.
    Submitter,
}

/// Why a node did not join its cluster.
#[derive(Debug, thiserror::Error)]
pub enum JoinError {
    #[error("cannot reach the controller: {0}")]
    Link(#[from] LinkError),
    #[error("lost the controller while joining: {0}")]
    Io(#[from] io::Error),
    #[error("the controller refused the node: {0}")]
    Refused(String),
}

/// A node that has joined a cluster.
pub struct Node {
    config: Arc<Config>,
    connection: Connection,
}

/// What the shares that were ordered over one connection have in common.
struct Session {
    config: Arc<Config>,
    connection: Connection,
    /// These outlast the connection, as a runner may for a moment.
    leases: Leases,
    /// The pipes to ranks 0 whose input has yet to come.
    inputs: Mutex<HashMap<StepKey, ChildStdin>>,
}

impl Node {
    /// Returns once the controller counts this node in.
    pub async fn join(config: Config) -> Result<Self, JoinError> {
        let connection = dial(&config).await?;
        Ok(Self {
            config: Arc::new(config),
            connection,
        })
    }

    /// Takes orders for ever, joining again whenever the connection is lost.
    pub async fn serve(self) {
        let Self {
            config,
            mut connection,
        } = self;
        let leases = Leases::default();
        loop {
            let session = Arc::new(Session {
                config: Arc::clone(&config),
                connection,
                leases: leases.clone(),
                inputs: Mutex::default(),
            });
            while let Ok((send, recv)) = session.connection.accept_bi().await {
                tokio::spawn(Arc::clone(&session).obey(send, recv));
            }
            connection = loop {
                tokio::time::sleep(REDIAL_PAUSE).await;
                match dial(&config).await {
                    Ok(connection) => break connection,
                    Err(error) => tracing::warn!("{}: {error}", config.offer.name),
                }
            };
        }
    }
}

async fn dial(config: &Config) -> Result<Connection, JoinError> {
    let connection = link::dial(&config.credentials, config.patience).await?;
    // Every CPU may hold a share with its input.
    connection.set_max_concurrent_bi_streams(config.offer.cpus.saturating_mul(2).max(64).into());
    let join = Request::Node(NodeRequest::Join(config.offer.clone()));
    match frame::read(&mut link::open(&connection, &join).await?.1).await? {
        Reply::Done => Ok(connection),
        Reply::Refused(reason) => Err(JoinError::Refused(reason)),
        _ => Err(JoinError::Refused("its answer made no sense".into())),
    }
}

impl Session {
    async fn obey(self: Arc<Self>, send: SendStream, mut recv: RecvStream) {
        match frame::read(&mut recv).await {
            Ok(Order::Prepare(share)) => share::follow(&self, &share, send, recv).await,
            Ok(Order::Input(key)) => {
                let pipe = self.inputs.lock().remove(&key);
                if let Some(mut pipe) = pipe {
                    // A rank need not read all of its input.
                    let _ = tokio::io::copy(&mut recv, &mut pipe).await;
                }
            }
            Err(error) => tracing::debug!("an order was cut short: {error}"),
        }
    }
}
