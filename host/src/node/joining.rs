//! Gets the node counted in by its controller, at first and after each lost connection.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use gangway_wire::frame;
use gangway_wire::link::{self, LinkError};
use gangway_wire::node::NodeOffer;
use gangway_wire::protocol::{NodeRequest, Reply, Request, StepKey};
use quinn::Connection;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};

use super::Site;

/// A controller that restarts is back in moments, so the first tries come thick and fast.
const EAGER_FOR: Duration = Duration::from_secs(10);
const EAGER_PAUSE: Duration = Duration::from_millis(200);
const LATER_PAUSE: Duration = Duration::from_secs(1);

/// Why a node did not join its cluster.
#[derive(Debug, thiserror::Error)]
pub enum JoinError {
    #[error("cannot use the node's directory {dir}: {cause}")]
    Dir { dir: PathBuf, cause: io::Error },
    #[error("cannot reach the controller: {0}")]
    Link(LinkError),
    #[error("lost the controller while joining: {0}")]
    Io(io::Error),
    #[error("the controller cannot take the node in just now")]
    NotNow,
    #[error("the controller refused the node: {0}")]
    Refused(String),
}

impl From<LinkError> for JoinError {
    fn from(error: LinkError) -> Self {
        Self::Link(error)
    }
}

impl JoinError {
    /// Whether only an operator can mend it, so that another try is no use.
    pub fn is_final(&self) -> bool {
        matches!(
            self,
            Self::Dir { .. }
                | Self::Refused(_)
                | Self::Link(LinkError::WrongKey | LinkError::Version { .. })
        )
    }
}

/// Gives those of the shares that the node `holds` which still count.
pub(super) async fn announce(
    connection: &Connection,
    offer: &NodeOffer,
    holds: Vec<StepKey>,
) -> Result<Vec<StepKey>, JoinError> {
    // Every CPU may hold a share with its input, while the results of earlier ones are taken.
    connection.set_max_concurrent_bi_streams(offer.cpus.saturating_mul(4).max(1024).into());
    let offer = offer.clone();
    let join = Request::Node(NodeRequest::Join { offer, holds });
    let reply = async { frame::read(&mut link::open(connection, &join).await?.1).await };
    match reply.await.map_err(JoinError::Io)? {
        Reply::Joined { keep } => Ok(keep),
        Reply::Again | Reply::Busy(_) => Err(JoinError::NotNow),
        Reply::Refused(reason) => Err(JoinError::Refused(reason)),
        _ => Err(JoinError::Refused("its answer made no sense".into())),
    }
}

/// Returns once the shares that no longer count are dead, or with an error that is final.
pub(super) async fn rejoin(site: &Arc<Site>) -> Result<Connection, JoinError> {
    let (offer, lost_at) = (&site.config.offer, Instant::now());
    // They overlap, since one that meets silence backs off, and one over a long link takes time.
    let mut dials = JoinSet::new();
    let (mut next_dial, mut last_complaint) = (lost_at, String::new());
    loop {
        let dialled = tokio::select! {
            biased;
            Some(Ok(dialled)) = dials.join_next() => dialled,
            () = sleep_until(next_dial) => {
                let site = Arc::clone(site);
                dials.spawn(async move { link::dial(&site.config.credentials, site.config.patience).await });
                let is_eager = lost_at.elapsed() < EAGER_FOR;
                next_dial = Instant::now() + if is_eager { EAGER_PAUSE } else { LATER_PAUSE };
                continue;
            }
        };
        let join = async {
            let connection = dialled?;
            let keep = announce(&connection, offer, site.shares.keys()).await?;
            site.shares.keep_only(&keep).await;
            tracing::info!("{} has joined again", offer.name);
            Ok::<_, JoinError>(connection)
        };
        let complaint = match join.await {
            Err(error) if !error.is_final() => error.to_string(),
            settled => return settled,
        };
        if complaint != last_complaint {
            tracing::warn!("{}: {complaint}; it keeps trying", offer.name);
            last_complaint = complaint;
        }
    }
}
