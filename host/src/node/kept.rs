//! Keeps the runner of an array's task for the next task, since starting one costs more than a
//! short task does.
//!
//! A runner is confined once, so the scratch directories of an array's tasks share a parent.

use std::collections::{HashMap, VecDeque};
use std::convert::Infallible;
use std::io;
use std::os::fd::BorrowedFd;
use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::Duration;

use gangway_wire::job::JobId;
use gangway_wire::protocol::Share;
use gangway_wire::spec::{Place, Program};
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep_until};

use super::scratch::{Scratch, Tenancy};
use crate::runner::{Plan, Runner};

/// How long a runner waits for another task.
const KEEP_FOR: Duration = Duration::from_secs(1);

/// An array, and whose it is.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Series(String, JobId);

impl Series {
    /// Only for a task whose runner may be kept: one rank, with no native code and no input.
    pub fn of(share: &Share) -> Option<Self> {
        let is_simple = share.placement.len() == 1
            && matches!(share.step.program, Program::Module(_))
            && !matches!(&share.files.place, Place::Granted(grants) if !grants.is_empty())
            && share.kernel.is_none()
            && !share.has_input;
        let (array, _) = share.task.filter(|_| is_simple)?;
        Some(Self(share.owner.clone(), array))
    }
}

/// All that two tasks must have in common to be run by one runner.
pub(super) struct Kinship {
    series: Series,
    plan: Vec<u8>,
    /// The device and inode of the directory that the runner is confined to.
    ground: Option<(u64, u64)>,
    _parent: Option<Arc<Scratch>>,
}

impl Kinship {
    /// `parent` is kept from being deleted for as long as the runner is kept.
    pub fn new(
        series: Series,
        plan: &Plan,
        ground: Option<BorrowedFd>,
        parent: Option<Arc<Scratch>>,
    ) -> io::Result<Self> {
        let ground = ground.map(rustix::fs::fstat).transpose()?;
        Ok(Self {
            series,
            plan: plan.likeness()?,
            ground: ground.map(|found| (found.st_dev, found.st_ino)),
            _parent: parent,
        })
    }

    fn matches(&self, other: &Self) -> bool {
        self.series == other.series && self.ground == other.ground && self.plan == other.plan
    }
}

struct Idle {
    runner: Runner,
    kinship: Kinship,
    until: Instant,
}

#[derive(Default)]
pub(super) struct Kept {
    /// The longest idle first.
    idle: Mutex<VecDeque<Idle>>,
    added: Notify,
    parents: Mutex<HashMap<Series, Weak<Scratch>>>,
}

impl Kept {
    /// The directory for the scratch of an array's tasks. It is made at `path` if need be. Blocks.
    pub fn parent(&self, series: Series, path: PathBuf) -> io::Result<Arc<Scratch>> {
        let mut parents = self.parents.lock();
        if let Some(parent) = parents.get(&series).and_then(Weak::upgrade) {
            return Ok(parent);
        }
        let parent = Tenancy::begin(path)?.share();
        parents.retain(|_, parent| parent.strong_count() > 0);
        parents.insert(series, Arc::downgrade(&parent));
        Ok(parent)
    }

    /// A directory that an earlier task left empty, if one can be had without waiting.
    pub fn vacant_scratch(&self, series: &Series) -> Option<Tenancy> {
        let parent = self.parents.try_lock()?.get(series)?.upgrade()?;
        Tenancy::resume(parent)
    }

    pub fn take(&self, kinship: &Kinship) -> Option<Runner> {
        let mut idle = self.idle.lock();
        let fits = |it: &Idle| it.kinship.matches(kinship) && it.runner.is_waiting();
        let latest = idle.iter().rposition(fits)?;
        idle.remove(latest).map(|it| it.runner)
    }

    /// If more than `most` would then be idle, the longest idle goes.
    pub fn keep(&self, runner: Runner, kinship: Kinship, most: usize) {
        let (mut idle, until) = (self.idle.lock(), Instant::now() + KEEP_FOR);
        idle.push_back(Idle {
            runner,
            kinship,
            until,
        });
        if idle.len() > most {
            idle.pop_front().map(|it| tokio::spawn(it.runner.bury()));
        }
        self.added.notify_one();
    }

    pub async fn expire_regularly(&self) -> Infallible {
        loop {
            self.dismiss(|it| it.until <= Instant::now()).await;
            let next = self.idle.lock().front().map(|it| it.until);
            match next {
                Some(until) => sleep_until(until).await,
                None => self.added.notified().await,
            }
        }
    }

    /// Returns once they are dead.
    pub async fn dismiss_all(&self) {
        self.dismiss(|_| true).await;
    }

    async fn dismiss(&self, is_due: impl Fn(&Idle) -> bool) {
        let next = || self.idle.lock().pop_front_if(|it| is_due(it));
        while let Some(idle) = next() {
            idle.runner.bury().await;
        }
    }
}
