//! Answers admins.

use std::sync::Arc;

use gangway_wire::protocol::{AdminRequest, Reply};
use quinn::SendStream;
use tokio::time::Instant;

use super::refusal::{Refusal, Result};
use super::{Core, netcheck};

pub(super) async fn answer(
    core: &Arc<Core>,
    admin: &str,
    request: AdminRequest,
    send: &mut SendStream,
) -> Result<Reply> {
    match request {
        AdminRequest::Invite { invitee, valid_for } => {
            return Ok(Reply::Token(core.invite(admin, invitee, valid_for).await?));
        }
        AdminRequest::Members => return Ok(Reply::Members(core.members.all())),
        AdminRequest::Revoke(name) => {
            if !core.revoke(&name).await? {
                return Err(Refusal::NoSuchMember(name));
            }
            forget(core, &name).await?;
        }
        AdminRequest::Drain { node, reason } => drain(core, node, Some(reason)).await?,
        AdminRequest::Resume(node) => drain(core, node, None).await?,
        AdminRequest::RemoveNode(name) => {
            let node = core
                .queue
                .lock()
                .nodes()
                .into_iter()
                .find(|node| node.offer.name == name);
            match node {
                None => return Err(Refusal::NoSuchNode(name)),
                Some(node) if node.up && !node.jobs.is_empty() => {
                    return Err(Refusal::NodeBusy(name));
                }
                Some(_) => core.revoke(&name).await?,
            };
            forget(core, &name).await?;
        }
        AdminRequest::Extend { job, limit } => core.extend(job, limit).await?,
        AdminRequest::Book(booking) => core.book(booking).await?,
        AdminRequest::Unbook(name) => core.unbook(name).await?,
        AdminRequest::Netcheck => netcheck::measure_all(core, send).await?,
    }
    Ok(Reply::Done)
}

pub(super) async fn drain(core: &Arc<Core>, name: String, reason: Option<String>) -> Result {
    if !core.store.save_drain(name.clone(), reason.clone()).await? {
        return Err(Refusal::NoSuchNode(name));
    }
    core.update(|queue| queue.change_node(&name, |node| node.drained = reason));
    Ok(())
}

/// Does nothing unless `name` is a node's. Whatever that node still runs is lost at once.
async fn forget(core: &Arc<Core>, name: &str) -> Result {
    core.update(|queue| {
        queue.on_node_away(name, None, Instant::now());
        queue.on_node_removed(name);
    });
    Ok(core.store.delete_node(name.into()).await?)
}
