//! Accepts connections, and lets each key ask what its role allows.

use std::io;
use std::sync::Arc;

use gangway_wire::blob::{BlobHash, CHUNK_BYTES};
use gangway_wire::identity::Fingerprint;
use gangway_wire::protocol::{NodeOffer, NodeRequest, Reply, Request};
use gangway_wire::{frame, link};
use quinn::{Connection, Endpoint, Incoming, RecvStream, SendStream};
use tokio::io::BufReader;

use super::requests::{self, Refusal};
use super::{Core, Role, Scope};

pub(super) async fn accept_all(core: Arc<Core>, endpoint: Endpoint) {
    while let Some(incoming) = endpoint.accept().await {
        tokio::spawn(serve_peer(Arc::clone(&core), incoming));
    }
}

async fn serve_peer(core: Arc<Core>, incoming: Incoming) {
    let address = incoming.remote_address();
    let connection = match link::accept(incoming).await {
        Ok(connection) => connection,
        Err(error) => return tracing::debug!("turned {address} away: {error:?}"),
    };
    // Conversations outlive their connection, so that none stops half-way through a change.
    while let Ok((send, recv)) = connection.accept_bi().await {
        tokio::spawn(converse(Arc::clone(&core), connection.clone(), send, recv));
    }
}

async fn converse(
    core: Arc<Core>,
    connection: Connection,
    mut send: SendStream,
    mut recv: RecvStream,
) {
    let _in_progress = core.conversations.subscribe();
    let role = Fingerprint::of_peer(&connection).and_then(|key| core.members.get(&key));
    let answered = match (role, frame::read(&mut recv).await) {
        (_, Err(error)) => Err(error.into()),
        (Some(Role::Admin), Ok(Request::Client(request))) => {
            let user = match core.scope {
                Scope::Cluster { .. } => "admin",
                Scope::Embedded { .. } => "you",
            };
            requests::answer(&core, user, request, &mut send, recv).await
        }
        (Some(Role::Node(name)), Ok(Request::Node(NodeRequest::Join(offer))))
            if offer.name == *name =>
        {
            join(&core, offer, connection, &mut send).await
        }
        (Some(Role::Node(_)), Ok(Request::Node(NodeRequest::GetModule(hash)))) => {
            send_module(&core, hash, &mut send)
                .await
                .map_err(Refusal::from)
        }
        _ => Err(Refusal::WrongRole),
    };
    if let Err(refusal) = answered {
        let _ = frame::write(&mut send, &Reply::Refused(refusal.to_string())).await;
    }
    let _ = send.finish();
    let _ = send.stopped().await;
}

async fn join(
    core: &Arc<Core>,
    offer: NodeOffer,
    connection: Connection,
    send: &mut SendStream,
) -> Result<(), Refusal> {
    let name = offer.name.clone();
    let node = core.update(|queue| queue.on_node_joined(offer, connection.clone()));
    let core = Arc::clone(core);
    tokio::spawn(async move {
        let cause = connection.closed().await;
        if cause != quinn::ConnectionError::LocallyClosed {
            tracing::warn!("lost contact with {name}: {cause}");
        }
        core.update(|queue| queue.on_node_lost(node, &connection));
    });
    Ok(frame::write(send, &Reply::Done).await?)
}

async fn send_module(core: &Core, hash: BlobHash, send: &mut SendStream) -> io::Result<()> {
    let file = tokio::fs::File::open(core.modules.path(hash)).await?;
    let size = file.metadata().await?.len();
    frame::write(send, &Reply::Blob { size }).await?;
    tokio::io::copy_buf(&mut BufReader::with_capacity(CHUNK_BYTES, file), send).await?;
    Ok(())
}
