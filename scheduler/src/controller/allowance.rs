//! What one member may have open at a time, over all their keys. Nothing here is shared between two
//! members, so one who floods or stalls uses up only their own.

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, OnceLock, Weak};
use std::time::Instant;

use gangway_wire::frame;
use gangway_wire::link::{self, WIDE_WINDOW};
use gangway_wire::member::{Member, Role};
use gangway_wire::protocol::Reply;
use gangway_wire::units::Size;
use parking_lot::Mutex;
use quinn::{Connection, SendStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, SemaphorePermit};

use super::Settings;
use super::refusal::Result;

/// A node needs one connection, but its attempts to reconnect overlap.
const NODE_CONNECTIONS: usize = 64;
const NODE_REQUESTS: usize = 4096;
/// More requests than these on one connection wait in their sender.
const NODE_STREAMS: u32 = 1024;
const USER_STREAMS: u32 = 256;
/// The bytes in flight, each way, on a user's connection that has carried no file.
const NARROW_WINDOW: u32 = 512 << 10;
const WIDE_CONNECTIONS: usize = 8;
/// Shorter messages are only counted, so that long ones leave room for a `cancel`.
const LONG_MESSAGE: usize = 16 << 10;
const LONG_MESSAGES: Size = Size(64 << 20);
const TURNS: usize = 4;

/// A limit that lifts once the member's other commands end.
#[derive(Debug, thiserror::Error)]
pub(super) enum Busy {
    #[error(
        "{0} has {1} connections in use, which is the limit; end some commands, or have an admin raise max_connections_per_user"
    )]
    Connections(String, usize),
    #[error(
        "{0} has {1} requests open, which is the limit; end some commands, or have an admin raise max_requests_per_user"
    )]
    Requests(String, usize),
    #[error(
        "the open requests and unread replies of {0} would take more than {LONG_MESSAGES}, which is the limit; try again once some have ended"
    )]
    MessageBytes(String),
}

/// By name, and by whether that is a node's.
#[derive(Default)]
pub(super) struct Allowances(Mutex<HashMap<(String, bool), Arc<Allowance>>>);

impl Allowances {
    pub fn of(&self, member: &Member, settings: &Settings) -> Arc<Allowance> {
        let is_node = member.role == Role::Node;
        let (max_connections, max_requests) = match is_node {
            true => (NODE_CONNECTIONS, NODE_REQUESTS),
            false => (
                settings.max_connections_per_user,
                settings.max_requests_per_user,
            ),
        };
        let new = || Allowance {
            name: member.name.clone(),
            is_node,
            max_connections,
            max_requests,
            visits: Mutex::default(),
            requests: Arc::new(Semaphore::new(max_requests)),
            message_bytes: Semaphore::new(LONG_MESSAGES.0 as usize),
            wide: Arc::new(Semaphore::new(WIDE_CONNECTIONS)),
            work: Turns(Semaphore::new(TURNS)),
            listings: Turns(Semaphore::new(TURNS)),
            counting: Default::default(),
        };
        let mut all = self.0.lock();
        let known = all.entry((member.name.clone(), is_node));
        Arc::clone(known.or_insert_with(|| Arc::new(new())))
    }
}

pub(super) struct Allowance {
    name: String,
    is_node: bool,
    max_connections: usize,
    max_requests: usize,
    visits: Mutex<Vec<Weak<Visit>>>,
    requests: Arc<Semaphore>,
    message_bytes: Semaphore,
    wide: Arc<Semaphore>,
    /// For what takes much time or memory, or a lock that others need. Never held for the client.
    pub work: Turns,
    /// For lists of jobs, which stay in memory until the client has read them.
    pub listings: Turns,
    /// Held from counting the user's jobs to adding one, if their number is limited.
    pub counting: tokio::sync::Mutex<()>,
}

/// Lets a few go at a time, and the rest wait.
pub(super) struct Turns(Semaphore);

impl Turns {
    pub async fn take(&self) -> impl Sized {
        self.0.acquire().await
    }
}

impl Allowance {
    /// At the limit, the connection that has been idle for longest makes way. It is likely that of a
    /// command which has exited, and any other dials again.
    pub fn admit(self: Arc<Self>, connection: Connection) -> Result<Arc<Visit>, Busy> {
        let mut visits = self.visits.lock();
        if visits.len() >= self.max_connections {
            visits.retain(|visit| visit.strong_count() > 0);
        }
        if visits.len() >= self.max_connections {
            let full = || Busy::Connections(self.name.clone(), self.max_connections);
            let idle = (visits.iter().enumerate()).filter_map(|(index, visit)| {
                let visit = visit.upgrade()?;
                Some((visit.idle_since()?, index, visit))
            });
            // A node's own connection carries orders, which do not count as its requests.
            let idlest = idle.filter(|_| !self.is_node).min_by_key(|it| it.0);
            let (_, index, visit) = idlest.ok_or_else(full)?;
            link::hang_up(
                &visit.connection,
                "this connection was idle, and made way for another under max_connections_per_user",
            );
            visits.swap_remove(index);
        }
        let (streams, window) = match self.is_node {
            true => (NODE_STREAMS, WIDE_WINDOW),
            false => (USER_STREAMS, NARROW_WINDOW),
        };
        connection.set_max_concurrent_bi_streams(streams.into());
        link::set_window(&connection, window);
        let visit = Arc::new(Visit {
            connection,
            allowance: Arc::clone(&self),
            activity: Mutex::new((0, Instant::now())),
            wide: OnceLock::new(),
        });
        visits.push(Arc::downgrade(&visit));
        Ok(visit)
    }

    /// Sets aside the memory for a request or a reply of `length` bytes.
    pub fn room_for(&self, length: usize) -> Result<Option<SemaphorePermit<'_>>, Busy> {
        let room = || self.message_bytes.try_acquire_many(length as u32);
        let room = (length > LONG_MESSAGE).then(room).transpose();
        room.map_err(|_| Busy::MessageBytes(self.name.clone()))
    }

    pub async fn wait_for_room(&self, length: usize) -> Option<SemaphorePermit<'_>> {
        self.message_bytes.acquire_many(length as u32).await.ok()
    }

    /// The reply counts until the client has taken it.
    pub async fn reply(&self, to: &mut SendStream, reply: Reply) -> Result {
        let frame = frame::encode(&reply)?;
        drop(reply);
        let _room = self.room_for(frame.len())?;
        Ok(to.write_all(&frame).await.map_err(io::Error::from)?)
    }
}

/// A member's connection. It counts until it has closed and its last request has ended.
pub(super) struct Visit {
    pub connection: Connection,
    pub allowance: Arc<Allowance>,
    /// How many requests are open, and when the last one ended.
    activity: Mutex<(usize, Instant)>,
    wide: OnceLock<OwnedSemaphorePermit>,
}

impl Visit {
    fn idle_since(&self) -> Option<Instant> {
        let (open, since) = *self.activity.lock();
        (open == 0).then_some(since)
    }

    /// Gives the connection room to carry files at speed, if few of the member's others have it.
    pub fn widen(&self) {
        if self.wide.get().is_none()
            && let Ok(permit) = Arc::clone(&self.allowance.wide).try_acquire_owned()
            && self.wide.set(permit).is_ok()
        {
            link::set_window(&self.connection, WIDE_WINDOW);
        }
    }

    pub fn open_request(self: &Arc<Self>) -> Result<OpenRequest, Busy> {
        let allowance = &self.allowance;
        let permit = (Arc::clone(&allowance.requests).try_acquire_owned())
            .map_err(|_| Busy::Requests(allowance.name.clone(), allowance.max_requests))?;
        self.activity.lock().0 += 1;
        Ok(OpenRequest {
            visit: Arc::clone(self),
            _permit: permit,
        })
    }
}

/// Counts a request for as long as it lasts.
pub(super) struct OpenRequest {
    pub visit: Arc<Visit>,
    _permit: OwnedSemaphorePermit,
}

impl Drop for OpenRequest {
    fn drop(&mut self) {
        let mut activity = self.visit.activity.lock();
        *activity = (activity.0 - 1, Instant::now());
    }
}
