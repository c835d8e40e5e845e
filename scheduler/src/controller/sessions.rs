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
use tokio::time::Instant;

use super::allocation::Allocation;
use super::allowance::{OpenRequest, Visit};
use super::lobby::{Lobby, Ticket, TurnedOut};
use super::refusal::{Refusal, Result, check_length};
use super::{Core, admin, requests};

/// Enough for a secret and a name.
const ENROLMENT_BYTES: usize = 1024;
/// Every node's offer must fit in the one reply that lists them.
const OFFER_BYTES: usize = 16 << 10;

pub(super) async fn accept_all(core: Arc<Core>, endpoint: Endpoint) {
    let lobby = Lobby::new(core.settings.max_strangers);
    while let Some(incoming) = endpoint.accept().await {
        if lobby.is_busy() && !incoming.remote_address_validated() {
            // This keeps nothing, so packets with forged addresses cannot fill the lobby.
            let _ = incoming.retry();
            continue;
        }
        let ticket = lobby.enter(incoming.remote_address().ip());
        tokio::spawn(serve_peer(Arc::clone(&core), incoming, ticket));
    }
}

async fn serve_peer(core: Arc<Core>, incoming: Incoming, mut ticket: Ticket) {
    let address = incoming.remote_address();
    let connection = match ticket.during(incoming.into_future()).await {
        Ok(Ok(connection)) => connection,
        other => return tracing::debug!("turned {address} away: {other:?}"),
    };
    let Some(key) = Fingerprint::of_peer(&connection) else {
        return;
    };
    let Some(member) = core.members.get(key) else {
        return match serve_stranger(&core, &connection, key, ticket).await {
            Ok(()) => connection.close(0u32.into(), b"the key is unknown, or was revoked"),
            Err(cause) => link::hang_up(&connection, cause),
        };
    };
    drop(ticket);
    let allowance = core.allowances.of(&member, &core.settings);
    let visit = match allowance.admit(connection.clone()) {
        Ok(visit) => visit,
        Err(busy) => return link::hang_up(&connection, busy),
    };
    if core.is_embedded {
        visit.widen();
    }
    tokio::select! {
        () = serve_member(&core, &visit, key) => {}
        () = core.members.without(key) => connection.close(0u32.into(), b"the key was revoked"),
    }
}

/// A stranger gets one short request, and so one guess at a token for each handshake.
async fn serve_stranger(
    core: &Core,
    connection: &Connection,
    key: Fingerprint,
    mut ticket: Ticket,
) -> Result<(), TurnedOut> {
    let hear = async {
        link::greet(connection).await.ok()?;
        let (send, mut recv) = connection.accept_bi().await.ok()?;
        Some((send, frame::read_up_to(&mut recv, ENROLMENT_BYTES).await))
    };
    let Some((mut send, request)) = ticket.during(hear).await? else {
        return Ok(());
    };
    let enrolled = match request {
        Ok(Request::Enrol { secret, name }) => core.enrol(key, secret, name).await,
        _ => Err(Refusal::Stranger),
    };
    let reply = enrolled.map_or_else(Reply::from, Reply::Member);
    let deliver = async {
        let _ = frame::write(&mut send, &reply).await;
        let _ = send.finish();
        let _ = send.stopped().await;
    };
    ticket.during(deliver).await
}

async fn serve_member(core: &Arc<Core>, visit: &Arc<Visit>, key: Fingerprint) {
    if let Err(error) = link::greet(&visit.connection).await {
        return tracing::debug!("turned {key} away: {error}");
    }
    while let Ok((mut send, recv)) = visit.connection.accept_bi().await {
        match visit.open_request() {
            // Conversations outlive their connection, so that none stops half-way through a change.
            Ok(open) => _ = tokio::spawn(converse(Arc::clone(core), open, key, send, recv)),
            // Not spawned, so that refusals which go unread cannot pile up.
            Err(busy) => _ = frame::write(&mut send, &Reply::from(Refusal::Busy(busy))).await,
        }
    }
}

async fn converse(
    core: Arc<Core>,
    open: OpenRequest,
    key: Fingerprint,
    mut send: SendStream,
    mut recv: RecvStream,
) {
    let allowance = &open.visit.allowance;
    let answered = async {
        let length = frame::read_length(&mut recv).await;
        let length = length.map_err(Refusal::Unreadable)?;
        let _room = allowance.room_for(length)?;
        let request = frame::read_body(&mut recv, length).await;
        let request = request.map_err(Refusal::Unreadable)?;
        let member = core.members.get(key).ok_or(Refusal::Stranger)?;
        answer(&core, &open.visit, member, request, &mut send, recv).await
    };
    if let Some(last) = (answered.await).unwrap_or_else(|refusal| Some(refusal.into()))
        && let Err(unsent) = allowance.reply(&mut send, last).await
    {
        let _ = frame::write(&mut send, &Reply::from(unsent)).await;
    }
}

/// Gives the last reply, unless there is none left to send.
async fn answer(
    core: &Arc<Core>,
    visit: &Visit,
    member: Member,
    request: Request,
    send: &mut SendStream,
    recv: RecvStream,
) -> Result<Option<Reply>> {
    Ok(Some(match (request, member.role) {
        (Request::Enrol { .. }, _) => Reply::Member(member),
        (Request::Client(request), Role::Admin | Role::User) => {
            return requests::answer(core, visit, &member, request, send, recv).await;
        }
        (Request::Admin(request), Role::Admin) => {
            admin::answer(core, &member.name, request, send).await?
        }
        (Request::Node(NodeRequest::Join { offer, holds }), Role::Node) => {
            let (name, connection) = (member.name, visit.connection.clone());
            join(core, NodeOffer { name, ..offer }, holds, connection).await?
        }
        (Request::Node(NodeRequest::GetBlob { key, hash }), Role::Node) => {
            send_blob(core, &member.name, key, hash, send).await?;
            return Ok(None);
        }
        (
            Request::Node(NodeRequest::Step {
                key,
                nonce,
                request,
            }),
            Role::Node,
        ) => match led_by(core, &member.name, key)? {
            Some(job) => return job.answer(&visit.allowance, nonce, request, send).await,
            None => Reply::Again,
        },
        (Request::Node(NodeRequest::PutBlob { key, hash, size }), Role::Node) => {
            match led_by(core, &member.name, key)? {
                Some(job) => {
                    requests::receive_blob(core, visit, job.owner(), hash, size, recv).await?
                }
                None => Reply::Again,
            }
        }
        (_, role) => return Err(Refusal::WrongRole(role)),
    }))
}

/// The job whose script `node` evaluates, if it is open for steps yet.
fn led_by(core: &Core, node: &str, key: StepKey) -> Result<Option<Arc<Allocation>>> {
    let not_led = || Refusal::NoAllocation(key.job);
    core.queue.lock().needs_of(key, node).ok_or_else(not_led)?;
    match core.allocations.lock().get(&key.job) {
        Some(job) if !job.is_led_by(key, node) => Err(not_led()),
        job => Ok(job.cloned()),
    }
}

async fn join(
    core: &Arc<Core>,
    offer: NodeOffer,
    mut holds: Vec<StepKey>,
    connection: Connection,
) -> Result<Reply> {
    let length = frame::encode(&offer)?.len();
    check_length(
        "the list of the node's features and devices",
        length,
        OFFER_BYTES,
    )?;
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
