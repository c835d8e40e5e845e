//! Accepts connections, and lets each key ask what its role allows.

use std::sync::Arc;
use std::time::Duration;

use gangway_wire::blob::BlobHash;
use gangway_wire::identity::Fingerprint;
use gangway_wire::member::{Member, Role};
use gangway_wire::node::NodeOffer;
use gangway_wire::protocol::{NodeRequest, Reply, Request, StepKey};
use gangway_wire::{frame, link};
use quinn::{Connection, Endpoint, Incoming, RecvStream, SendStream};
use tokio::time::{Instant, timeout};

use super::refusal::{Refusal, Result};
use super::{Core, admin, requests};

/// How long a key that is not a member's may stay connected.
const STRANGERS_TIME: Duration = Duration::from_secs(10);
/// A member's connection may carry this many conversations at once, and a stranger's only a few.
const MEMBERS_STREAMS: u32 = 1024;

pub(super) async fn accept_all(core: Arc<Core>, endpoint: Endpoint) {
    while let Some(incoming) = endpoint.accept().await {
        tokio::spawn(serve_peer(Arc::clone(&core), incoming));
    }
}

async fn serve_peer(core: Arc<Core>, incoming: Incoming) {
    let address = incoming.remote_address();
    let connection = match timeout(STRANGERS_TIME, link::accept(incoming)).await {
        Ok(Ok(connection)) => connection,
        other => return tracing::debug!("turned {address} away: {other:?}"),
    };
    let Some(key) = Fingerprint::of_peer(&connection) else {
        return;
    };
    let shut_out = async {
        if core.members.get(key).is_none() {
            tokio::time::sleep(STRANGERS_TIME).await;
        }
        connection.set_max_concurrent_bi_streams(MEMBERS_STREAMS.into());
        core.members.without(key).await;
    };
    // Conversations outlive their connection, so that none stops half-way through a change.
    let serve = async {
        while let Ok((send, recv)) = connection.accept_bi().await {
            tokio::spawn(converse(
                Arc::clone(&core),
                connection.clone(),
                key,
                send,
                recv,
            ));
        }
    };
    tokio::select! {
        () = serve => {}
        () = shut_out => connection.close(0u32.into(), b"the key was revoked"),
    }
}

async fn converse(
    core: Arc<Core>,
    connection: Connection,
    key: Fingerprint,
    mut send: SendStream,
    mut recv: RecvStream,
) {
    let Ok(request) = frame::read(&mut recv).await else {
        return;
    };
    let answered = match (request, core.members.get(key)) {
        (Request::Enrol { secret, name }, _) => core
            .enrol(key, secret, name)
            .await
            .map(Reply::Member)
            .map(Some),
        (_, None) => Err(Refusal::Stranger),
        (
            Request::Client(request),
            Some(
                user @ Member {
                    role: Role::Admin | Role::User,
                    ..
                },
            ),
        ) => requests::answer(&core, &user, request, &mut send, recv).await,
        (
            Request::Admin(request),
            Some(Member {
                role: Role::Admin,
                name,
                ..
            }),
        ) => admin::answer(&core, &name, request, &mut send)
            .await
            .map(Some),
        (
            Request::Node(request),
            Some(Member {
                role: Role::Node,
                name,
                ..
            }),
        ) => match request {
            NodeRequest::Join { offer, holds } => {
                join(&core, NodeOffer { name, ..offer }, holds, connection)
                    .await
                    .map(Some)
            }
            NodeRequest::GetBlob { key, hash } => send_blob(&core, &name, key, hash, &mut send)
                .await
                .map(|()| None),
        },
        (_, Some(member)) => Err(Refusal::WrongRole(member.role)),
    };
    let last = answered.unwrap_or_else(|refusal| Some(Reply::Refused(refusal.to_string())));
    if let Some(last) = last {
        let _ = frame::write(&mut send, &last).await;
    }
}

async fn join(
    core: &Arc<Core>,
    offer: NodeOffer,
    mut holds: Vec<StepKey>,
    connection: Connection,
) -> Result<Reply> {
    let name = offer.name.clone();
    if let Err(error) = core.store.save_offer(offer.clone()).await {
        // A refusal would be final, and make the node kill its jobs.
        tracing::error!("cannot record {name}: {error}");
        return Ok(Reply::Again);
    }
    core.update(|queue| {
        holds.retain(|&key| queue.needs_of(key, &name).is_some());
        queue.on_node_joined(offer, connection.clone());
    });
    tracing::info!("{name} is up");
    core.roll_call.send_replace(());
    let core = Arc::clone(core);
    tokio::spawn(async move {
        let cause = connection.closed().await;
        let silent_for = match cause {
            quinn::ConnectionError::TimedOut => link::IDLE_TIMEOUT,
            _ => Duration::ZERO,
        };
        if cause != quinn::ConnectionError::LocallyClosed {
            tracing::warn!("lost contact with {name}: {cause}");
        }
        let lost_at = Instant::now() + core.settings.node_timeout.saturating_sub(silent_for);
        core.update(|queue| queue.on_node_away(&name, Some(&connection), lost_at));
    });
    Ok(Reply::Joined { keep: holds })
}

async fn send_blob(
    core: &Core,
    node: &str,
    key: StepKey,
    hash: BlobHash,
    send: &mut SendStream,
) -> Result {
    let needs = core.queue.lock().needs_of(key, node);
    let needs = needs
        .filter(|needs| needs.includes(hash))
        .ok_or(Refusal::NotNeeded)?;
    Ok(core.blobs.send(&needs.owner, hash, send).await?)
}
