//! A node's windows, and what its agent does to them for ranks elsewhere.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::exposure::{Action, Exposure, Lock};
use crate::agent::Client;
use crate::comm::Lane;
use crate::datatype::Runs;
use crate::matching::{Envelope, Pattern};
use crate::{Buffer, Port, Request, Result, SendMode};

/// A window's id, and the world rank that exposes the memory.
pub(super) type Key = (u64, u32);

#[derive(Default)]
pub(crate) struct Exposures(pub(super) Mutex<HashMap<Key, Arc<Exposure>>>);

#[derive(Serialize, Deserialize)]
pub(crate) struct WindowOrder {
    pub(super) key: Key,
    pub(super) task: Task,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Task {
    /// If it fetches, the answer is the data; or nothing, if it failed.
    Access {
        action: Action,
        runs: Runs,
        fetches: bool,
    },
    /// The answer is whether an access has failed since the last one.
    Confirm,
    Lock(Lock),
    Unlock,
}

impl Exposures {
    pub fn serve(&self, client: &Client, order: WindowOrder, payload: Result<Buffer>) {
        // A window that has been freed behaves as one with no memory.
        let exposure = self.0.lock().get(&order.key).cloned().unwrap_or_default();
        match order.task {
            Task::Access {
                action,
                runs,
                fetches,
            } => {
                let fetched = payload.and_then(|operand| {
                    access(client.port, &exposure, action, &runs, &operand, fetches)
                });
                if fetches {
                    client.answer(&fetched.unwrap_or(Buffer::EMPTY));
                } else if fetched.is_err() {
                    exposure.failed.lock().insert(client.rank);
                }
            }
            Task::Confirm => client.answer_with(exposure.failed.lock().remove(&client.rank).into()),
            Task::Lock(lock) => {
                let has_it = exposure.lock(client.rank, lock);
                client.port.grant_lock(has_it.then_some(client.rank));
            }
            Task::Unlock => client.port.grant_lock(exposure.unlock()),
        }
    }
}

fn access(
    port: &Port,
    exposure: &Exposure,
    action: Action,
    runs: &Runs,
    operand: &Buffer,
    fetches: bool,
) -> Result<Buffer> {
    let target = exposure.view(0, 1, &runs.datatype()?)?;
    if action == Action::Get {
        return Ok(target);
    }
    let fetched = fetches.then(|| port.scratch(target.len())).transpose()?;
    exposure.apply(action, &target, operand, fetched.as_ref())?;
    Ok(fetched.unwrap_or(Buffer::EMPTY))
}

impl Port {
    pub(super) fn grant_lock(&self, ranks: impl IntoIterator<Item = u32>) {
        let envelope = Envelope {
            context: Lane::LockGrant.of(0),
            source: self.world_rank(),
            tag: 0,
        };
        for rank in ranks {
            self.send(rank, envelope, &Buffer::EMPTY, SendMode::Standard);
        }
    }

    /// A rank waits for one lock at a time, so any grant is the one.
    pub(super) fn lock_grant(&self) -> Request {
        let pattern = Pattern {
            context: Lane::LockGrant.of(0),
            source: None,
            tag: None,
        };
        self.receive(pattern, Buffer::EMPTY)
    }
}
