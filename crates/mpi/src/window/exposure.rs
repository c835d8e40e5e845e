//! The memory that one rank shows in one window. Any thread of its node may work on it.

use std::collections::{BTreeMap, HashSet, VecDeque};

use parking_lot::{Mutex, RwLock};
use serde::{Deserialize, Serialize};

use crate::datatype::Runs;
use crate::{Buffer, Builtin, Datatype, Element, Error, Result};

/// What an access does to its target. Any of them may first fetch what was there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Action {
    Put,
    Get,
    // These are atomic with respect to each other.
    Inspect,
    Replace,
    Combine(Builtin, Element),
    /// The operand is the new value, and then the one that the target must hold to get it.
    CompareAndSwap,
}

impl Action {
    pub(super) fn writes(self) -> bool {
        !matches!(self, Self::Get | Self::Inspect)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Lock {
    Shared,
    Exclusive,
}

#[derive(Default)]
pub(super) struct Exposure {
    shown: RwLock<Shown>,
    atomic: Mutex<()>,
    queue: Mutex<LockQueue>,
    /// Ranks on other nodes that have yet to be told of an access that failed.
    pub failed: Mutex<HashSet<u32>>,
}

struct Shown {
    /// From displacement 0 on.
    memory: Buffer,
    /// The start and end of each part of it that may be accessed. They do not overlap.
    parts: BTreeMap<i64, i64>,
}

impl Default for Shown {
    fn default() -> Self {
        Self {
            memory: Buffer::EMPTY,
            parts: BTreeMap::new(),
        }
    }
}

impl Shown {
    /// Whether every byte from `start` to `end` is in some part.
    fn covers(&self, mut start: i64, end: i64) -> bool {
        while start < end {
            match self.parts.range(..=start).next_back() {
                Some((_, &reach)) if reach > start => start = reach,
                _ => return false,
            }
        }
        true
    }
}

/// First come, first served, so that readers cannot starve a writer.
#[derive(Default)]
struct LockQueue {
    holders: usize,
    is_exclusive: bool,
    waiting: VecDeque<(u32, Lock)>,
}

impl LockQueue {
    fn try_take(&mut self, lock: Lock) -> bool {
        let is_free = self.holders == 0 || lock == Lock::Shared && !self.is_exclusive;
        if is_free {
            self.holders += 1;
            self.is_exclusive = lock == Lock::Exclusive;
        }
        is_free
    }
}

impl Exposure {
    /// Opens the bytes of `memory` from `start` on. Every call's `memory` begins at the same place.
    pub fn attach(&self, start: i64, memory: Buffer) -> Result<()> {
        let (mut shown, end) = (self.shown.write(), memory.len() as i64);
        let before = shown.parts.range(..end.max(start + 1)).next_back();
        if before.is_some_and(|(_, &reach)| reach > start) {
            return Err(Error::AlreadyAttached);
        }
        shown.parts.insert(start, end);
        if memory.len() > shown.memory.len() {
            shown.memory = memory;
        }
        Ok(())
    }

    pub fn detach(&self, start: i64) -> Result<()> {
        let removed = self.shown.write().parts.remove(&start);
        removed.map(drop).ok_or(Error::NotAttached)
    }

    /// `count` items of `datatype` at `origin`, if all their data is open to access.
    pub fn view(&self, origin: i64, count: usize, datatype: &Datatype) -> Result<Buffer> {
        let (shown, span) = (self.shown.read(), datatype.span(count)?);
        let view = shown.memory.overlay(origin, count, datatype);
        let is_open = |view: &Buffer| {
            let is_covered = |(start, len)| shown.covers(start, start + len as i64);
            u32::try_from(view.len()).is_ok()
                && (shown.covers(origin + span.start, origin + span.end)
                    || (Runs::of(datatype, origin, 0, view.len()).iter()).all(is_covered))
        };
        view.filter(is_open).ok_or(Error::OutsideWindow)
    }

    /// `target` comes from [`Self::view`].
    pub fn apply(
        &self,
        action: Action,
        target: &Buffer,
        operand: &Buffer,
        fetched: Option<&Buffer>,
    ) -> Result<()> {
        let _atomic = (!matches!(action, Action::Put | Action::Get)).then(|| self.atomic.lock());
        if let Some(fetched) = fetched {
            fetched.copy_from(target)?;
        }
        let (sent, room) = (operand.len(), target.len());
        match action {
            Action::Get | Action::Inspect => Ok(()),
            Action::Put | Action::Replace => target.copy_from(operand),
            Action::Combine(op, element) if sent <= room => {
                op.update(element, &target.slice(0..sent), operand)
            }
            Action::CompareAndSwap if sent == 2 * room => {
                if target.to_vec::<u8>() != operand.slice(room..sent).to_vec::<u8>() {
                    return Ok(());
                }
                target.copy_from(&operand.slice(0..room))
            }
            _ => Err(Error::Truncated { sent, room }),
        }
    }

    /// Returns whether `rank` has the lock now. If not, a later [`Self::unlock`] names it.
    pub fn lock(&self, rank: u32, lock: Lock) -> bool {
        let mut queue = self.queue.lock();
        let is_taken = queue.waiting.is_empty() && queue.try_take(lock);
        if !is_taken {
            queue.waiting.push_back((rank, lock));
        }
        is_taken
    }

    /// Gives the ranks that now have the lock, and must be told.
    pub fn unlock(&self) -> Vec<u32> {
        let mut queue = self.queue.lock();
        queue.holders = queue.holders.saturating_sub(1);
        let mut granted = Vec::new();
        while let Some(&(rank, lock)) = queue.waiting.front()
            && queue.try_take(lock)
        {
            queue.waiting.pop_front();
            granted.push(rank);
        }
        granted
    }
}
