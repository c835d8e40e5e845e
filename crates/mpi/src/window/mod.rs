//! One-sided communication.
//!
//! A rank works on the windows of its own node itself, at once. For the rest it gives orders to
//! their nodes' agents. So a target never has to call MPI for an access to complete.
//!
//! `exposure` is one rank's memory and lock, `service` is the agent's part, and `epochs` opens and
//! closes the times when access is allowed.

mod epochs;
mod exposure;
mod service;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use epochs::Epochs;
use exposure::Exposure;
pub use exposure::{Action, Lock};
pub(crate) use service::{Exposures, WindowOrder};
use service::{Key, Task};

use crate::agent::Order;
use crate::collective::finish;
use crate::datatype::Runs;
use crate::{Buffer, Comm, Datatype, Error, Request, Result};

/// A rank that has this many requests open with one target waits for them, which bounds its memory.
const MAX_OPEN_REQUESTS: usize = 1024;

pub struct Window {
    comm: Comm,
    own: Arc<Exposure>,
    targets: Vec<Target>,
    epochs: RefCell<Epochs>,
    /// By target, for those on other nodes.
    backlogs: RefCell<BTreeMap<usize, Backlog>>,
}

struct Target {
    /// The bytes that one step of a displacement counts.
    unit: i64,
    /// `None` for a dynamic window, whose bounds only its own node knows.
    size: Option<i64>,
    /// If it is on this node.
    near: Option<Arc<Exposure>>,
}

#[derive(Default)]
struct Backlog {
    requests: Vec<Request>,
    /// Those of the requests that fetch, with the length that tells of success.
    fetches: Vec<(Request, usize)>,
    /// Something was written, and no answer has shown that it arrived.
    is_unconfirmed: bool,
}

/// One operation on `count` items of `datatype` in the window of rank `target`.
pub struct Access<'a> {
    pub action: Action,
    pub target: usize,
    pub displacement: i64,
    pub count: usize,
    pub datatype: &'a Datatype,
    pub operand: Buffer,
    /// Gets what the target held before.
    pub fetched: Option<Buffer>,
}

impl Window {
    /// With no `memory`, the window is dynamic: see [`Self::attach`].
    pub async fn create(comm: &Comm, memory: Option<Buffer>, unit: i64) -> Result<Self> {
        let comm = comm.duplicate().await?;
        let (own, size) = (
            Arc::new(Exposure::default()),
            memory.as_ref().map(Buffer::len),
        );
        if let Some(memory) = memory {
            own.attach(0, memory)?;
        }
        let (port, id) = (comm.port().clone(), comm.id());
        let exposures = &port.fabric().shared.windows.0;
        (exposures.lock()).insert((id, port.world_rank()), own.clone());
        let shapes = (comm.collect([unit, size.map_or(-1, |size| size as i64)])).await?;
        let exposures = exposures.lock();
        let targets = (shapes.into_iter().zip(comm.group().world_ranks()))
            .map(|([unit, size], &rank)| Target {
                unit,
                size: (size >= 0).then_some(size),
                near: exposures.get(&(id, rank)).cloned(),
            })
            .collect();
        Ok(Self {
            comm,
            own,
            targets,
            epochs: RefCell::default(),
            backlogs: RefCell::default(),
        })
    }

    /// Once this returns, no rank touches this one's memory any more.
    pub async fn free(&self) -> Result<()> {
        self.check_no_epoch()?;
        self.fence(false).await?;
        let exposures = &self.comm.port().fabric().shared.windows.0;
        exposures.lock().remove(&self.key(self.comm.rank()));
        Ok(())
    }

    pub fn comm(&self) -> &Comm {
        &self.comm
    }

    /// Exposes the bytes of `memory` from `displacement` on. It must begin at displacement 0.
    pub fn attach(&self, displacement: u32, memory: Buffer) -> Result<()> {
        self.own.attach(displacement.into(), memory)
    }

    pub fn detach(&self, displacement: u32) -> Result<()> {
        self.own.detach(displacement.into())
    }

    fn key(&self, target: usize) -> Key {
        (self.comm.id(), self.comm.group().world_rank(target))
    }

    fn order(
        &self,
        target: usize,
        task: Task,
        payload: &Buffer,
        answers: &[&Buffer],
    ) -> Result<Vec<Request>> {
        let (port, key) = (self.comm.port(), self.key(target));
        let order = Order::Window(WindowOrder { key, task });
        port.order(port.fabric().node_of(key.1), order, payload, answers)
    }

    /// Starts an access. The request completes when its buffers are this rank's again.
    pub async fn access(&self, access: Access<'_>) -> Result<Request> {
        let Access {
            action,
            target: rank,
            count,
            datatype,
            ref operand,
            ref fetched,
            ..
        } = access;
        self.check_may_access(rank)?;
        let len = access.checked_len()?;
        if len == 0 {
            return Ok(Request::SENT);
        }
        let target = &self.targets[rank];
        let origin = (access.displacement.checked_mul(target.unit)).ok_or(Error::OutsideWindow)?;
        if let Some(exposure) = &target.near {
            let view = exposure.view(origin, count, datatype)?;
            exposure.apply(action, &view, operand, fetched.as_ref())?;
            return Ok(Request::SENT);
        }
        let span = datatype.span(count)?;
        let end = target.size.unwrap_or(i64::MAX);
        if origin.saturating_add(span.start) < 0 || origin.saturating_add(span.end) > end {
            return Err(Error::OutsideWindow);
        }
        let task = Task::Access {
            action,
            runs: Runs::of(datatype, origin, 0, len),
            fetches: fetched.is_some(),
        };
        let requests = self.order(rank, task, operand, fetched.as_ref().as_slice())?;
        // An answer comes only after the operand has gone.
        let last_to_end = fetched.as_ref().map_or(requests.len() - 1, |_| 0);
        let request = requests[last_to_end].clone();
        let open = {
            let mut backlogs = self.backlogs.borrow_mut();
            let backlog = backlogs.entry(rank).or_default();
            backlog.is_unconfirmed |= action.writes() && fetched.is_none();
            (backlog.fetches).extend(fetched.as_ref().map(|_| (request.clone(), len)));
            (backlog.requests).extend(requests.into_iter().filter(|it| it.status().is_none()));
            backlog.requests.len().max(backlog.fetches.len())
        };
        if open >= MAX_OPEN_REQUESTS {
            self.complete(Some(rank), false).await?;
        }
        Ok(request)
    }

    /// Waits until the accesses to `target`, or to all, have ended here; and, if `remotely`, there.
    async fn complete(&self, target: Option<usize>, remotely: bool) -> Result<()> {
        let (mut requests, mut fetches, mut verdicts) = (Vec::new(), Vec::new(), Vec::new());
        let ranks = target.map_or(0..=usize::MAX, |rank| rank..=rank);
        for (&rank, backlog) in self.backlogs.borrow_mut().range_mut(ranks) {
            requests.append(&mut backlog.requests);
            fetches.append(&mut backlog.fetches);
            if remotely && std::mem::take(&mut backlog.is_unconfirmed) {
                let failed = Buffer::zeroed(size_of::<i64>())?;
                requests.extend(self.order(rank, Task::Confirm, &Buffer::EMPTY, &[&failed])?);
                verdicts.push(failed);
            }
        }
        finish(requests).await?;
        let came_short = |(fetch, len): &(Request, usize)| {
            fetch.status().is_some_and(|status| status.len < *len)
        };
        if fetches.iter().any(came_short) || verdicts.iter().any(|it| it.to_vec::<i64>() != [0]) {
            return Err(Error::OutsideWindow);
        }
        Ok(())
    }
}

impl Access<'_> {
    /// The bytes that it covers at the target, once the buffers are known to suit them.
    fn checked_len(&self) -> Result<usize> {
        let len = (self.datatype.size().checked_mul(self.count))
            .filter(|&len| u32::try_from(len).is_ok())
            .ok_or(Error::Overflow)?;
        let fits = |sent, room| match sent <= room {
            true => Ok(()),
            false => Err(Error::Truncated { sent, room }),
        };
        if self.action != Action::CompareAndSwap {
            fits(self.operand.len(), len)?;
        }
        if let Some(fetched) = &self.fetched {
            fits(len, fetched.len())?;
        }
        Ok(len)
    }
}
