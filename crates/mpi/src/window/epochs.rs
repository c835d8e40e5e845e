//! The three ways to synchronise a window: fences, post and start, and locks.

use std::collections::BTreeMap;

use super::service::Task;
use super::{Lock, Window};
use crate::collective::finish;
use crate::{Buffer, Error, Group, Request, Result, SendMode};

/// Tags on the window's own communicator.
const POSTED: i32 = 0;
const COMPLETED: i32 = 1;

#[derive(Default)]
pub(super) struct Epochs {
    is_fenced: bool,
    /// The targets of `start`, sorted.
    started: Option<Vec<usize>>,
    /// After `post`: each origin's word that it has completed.
    posted: Option<Vec<Request>>,
    /// Each target that is locked, and whether its lock was really taken.
    locked: BTreeMap<usize, bool>,
    is_all_locked: bool,
}

fn require(holds: bool, complaint: &'static str) -> Result<()> {
    holds.then_some(()).ok_or(Error::Epoch(complaint))
}

impl Window {
    pub(super) fn check_may_access(&self, target: usize) -> Result<()> {
        let epochs = self.epochs.borrow();
        let is_started = |ranks: &Vec<usize>| ranks.binary_search(&target).is_ok();
        require(
            epochs.is_fenced
                || epochs.locked.contains_key(&target)
                || epochs.started.as_ref().is_some_and(is_started),
            "no fence, start or lock has opened access to the target",
        )
    }

    pub(super) fn check_no_epoch(&self) -> Result<()> {
        self.check_no_access_epoch()?;
        let is_posted = self.epochs.borrow().posted.is_some();
        require(!is_posted, "a post on the window has not been waited for")
    }

    fn check_no_access_epoch(&self) -> Result<()> {
        let epochs = self.epochs.borrow();
        require(
            epochs.locked.is_empty(),
            "a lock on the window is still held",
        )?;
        require(
            epochs.started.is_none(),
            "a start on the window has not been completed",
        )
    }

    /// Completes every rank's accesses. If it `opens`, more may follow.
    pub async fn fence(&self, opens: bool) -> Result<()> {
        self.check_no_access_epoch()?;
        let completed = self.complete(None, true).await;
        self.epochs.borrow_mut().is_fenced = opens;
        self.comm.barrier().await.and(completed)
    }

    fn ranks_of(&self, group: &Group) -> Result<Vec<usize>> {
        let ranks = group.ranks_in(self.comm.group()).into_iter();
        ranks.collect::<Option<_>>().ok_or(Error::NotASubgroup)
    }

    fn tell(&self, ranks: &[usize], tag: i32) {
        for &rank in ranks {
            (self.comm).send(rank, tag, &Buffer::EMPTY, SendMode::Standard);
        }
    }

    fn listen(&self, ranks: &[usize], tag: i32) -> Vec<Request> {
        let receive = |&rank| self.comm.receive(Some(rank), Some(tag), Buffer::EMPTY);
        ranks.iter().map(receive).collect()
    }

    /// Opens this rank's memory to `origins`.
    pub fn post(&self, origins: &Group) -> Result<()> {
        let (origins, mut epochs) = (self.ranks_of(origins)?, self.epochs.borrow_mut());
        require(
            epochs.posted.is_none(),
            "the last post has not been waited for",
        )?;
        epochs.posted = Some(self.listen(&origins, COMPLETED));
        self.tell(&origins, POSTED);
        Ok(())
    }

    /// Ends a [`Self::post`] if all its origins have completed. This makes no progress.
    pub fn try_end_post(&self) -> Result<bool> {
        let mut epochs = self.epochs.borrow_mut();
        let awaited = epochs.posted.as_mut();
        let awaited = awaited.ok_or(Error::Epoch("the window has no post to wait for"))?;
        while awaited.pop_if(|word| word.status().is_some()).is_some() {}
        Ok(epochs.posted.take_if(|left| left.is_empty()).is_some())
    }

    /// Waits until all `targets` have posted.
    pub async fn start(&self, targets: &Group) -> Result<()> {
        self.check_no_access_epoch()?;
        let mut targets = self.ranks_of(targets)?;
        targets.sort_unstable();
        finish(self.listen(&targets, POSTED)).await?;
        self.epochs.borrow_mut().started = Some(targets);
        Ok(())
    }

    pub async fn end_start(&self) -> Result<()> {
        let targets = self.epochs.borrow_mut().started.take();
        let targets = targets.ok_or(Error::Epoch("the window has no start to complete"))?;
        let completed = self.complete(None, true).await;
        self.tell(&targets, COMPLETED);
        completed
    }

    /// Waits for the lock. With `None`, the program vouches that it needs none.
    pub async fn lock(&self, target: usize, lock: Option<Lock>) -> Result<()> {
        let is_locked = self.epochs.borrow().locked.contains_key(&target);
        require(!is_locked, "the target is locked already")?;
        let port = self.comm.port();
        if let Some(lock) = lock {
            let has_it = match &self.targets[target].near {
                Some(exposure) => exposure.lock(port.world_rank(), lock),
                None => {
                    (self.order(target, Task::Lock(lock), &Buffer::EMPTY, &[])).map(|_| false)?
                }
            };
            finish((!has_it).then(|| port.lock_grant())).await?;
        }
        let mut epochs = self.epochs.borrow_mut();
        epochs.locked.insert(target, lock.is_some());
        Ok(())
    }

    pub async fn unlock(&self, target: usize) -> Result<()> {
        let is_all_locked = self.epochs.borrow().is_all_locked;
        require(
            !is_all_locked,
            "a lock on all ranks cannot be given up for one",
        )?;
        self.check_locked(Some(target))?;
        let completed = self.complete(Some(target), true).await;
        self.release(target).and(completed)
    }

    /// Takes the locks in rank order, so that two ranks that do this cannot block each other.
    pub async fn lock_all(&self, lock: Option<Lock>) -> Result<()> {
        self.check_no_access_epoch()?;
        for target in 0..self.comm.size() {
            self.lock(target, lock).await?;
        }
        self.epochs.borrow_mut().is_all_locked = true;
        Ok(())
    }

    pub async fn unlock_all(&self) -> Result<()> {
        let was_all_locked = std::mem::take(&mut self.epochs.borrow_mut().is_all_locked);
        require(was_all_locked, "the window has no lock on all ranks")?;
        let completed = self.complete(None, true).await;
        ((0..self.comm.size()).try_for_each(|target| self.release(target))).and(completed)
    }

    fn release(&self, target: usize) -> Result<()> {
        if self.epochs.borrow_mut().locked.remove(&target) != Some(true) {
            return Ok(());
        }
        match &self.targets[target].near {
            Some(exposure) => self.comm.port().grant_lock(exposure.unlock()),
            None => drop(self.order(target, Task::Unlock, &Buffer::EMPTY, &[])?),
        }
        Ok(())
    }

    /// Completes the accesses to `target`, or to all: here, and if `remotely`, there too.
    pub async fn flush(&self, target: Option<usize>, remotely: bool) -> Result<()> {
        self.check_locked(target)?;
        self.complete(target, remotely).await
    }

    fn check_locked(&self, target: Option<usize>) -> Result<()> {
        let locked = &self.epochs.borrow().locked;
        let is_locked = target.map_or(!locked.is_empty(), |rank| locked.contains_key(&rank));
        require(is_locked, "the target is not locked")
    }
}
