//! The shares that a node holds. Each has a task that runs it, and conversations come and go.

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use gangway_wire::gang::PeerCard;
use gangway_wire::job::Usage;
use gangway_wire::journal::Journal;
use gangway_wire::protocol::{Cue, Output, ShareEnd, Sighting, StepKey};
use gangway_wire::timeline::Timeline;
use parking_lot::Mutex;
use tokio::process::ChildStdin;
use tokio::sync::watch;
use tokio::time::Instant;

use super::collect::Results;
use super::input::Input;
use super::steps::Home;
use crate::runner::Window;

/// Where a share's task and the conversations about it meet.
pub(super) struct Held {
    pub journal: Journal<Output>,
    pub input: tokio::sync::Mutex<Input<ChildStdin>>,
    state: watch::Sender<State>,
}

/// Nothing but the window is ever taken back, and only the start's deadline is replaced.
#[derive(Default)]
pub(super) struct State {
    pub start: Option<Start>,
    pub stopped: bool,
    pub discarded: bool,
    /// If inner steps may run in it.
    pub home: Option<Arc<Home>>,
    pub ready: Option<Option<PeerCard>>,
    /// Taken back when the runner stops, since a kept one goes on to show another task.
    pub window: Option<Arc<Window>>,
    /// Set once the runner is dead, and its cores and devices are free.
    pub ended: Option<Ended>,
    pub collected: Option<Arc<Collected>>,
}

#[derive(Clone)]
pub(super) struct Start {
    pub peers: Vec<PeerCard>,
    pub deadline: Option<Instant>,
    /// Of the time limit that `deadline` came from.
    pub revision: u32,
}

impl Start {
    pub fn time_left(&self) -> Option<Duration> {
        (self.deadline).map(|deadline| deadline.duration_since(Instant::now()))
    }
}

#[derive(Clone)]
pub(super) struct Ended {
    pub end: ShareEnd,
    pub at: Instant,
    pub usage: Usage,
}

#[derive(Default)]
pub(super) struct Collected {
    pub results: Option<Results>,
    pub notes: Vec<String>,
    pub unopened: Vec<String>,
    pub sighting: Option<Box<Sighting>>,
    pub timelines: Vec<Timeline>,
}

impl Held {
    /// With no `spool` file, the output waits in memory.
    pub fn new(spool: Option<PathBuf>) -> io::Result<Self> {
        Ok(Self {
            journal: match spool {
                Some(path) => Journal::on_disk(path, drop)?,
                None => Journal::in_memory(),
            },
            input: Input::new(None).into(),
            state: watch::Sender::default(),
        })
    }

    pub fn look<T>(&self, pick: impl FnOnce(&State) -> T) -> T {
        pick(&self.state.borrow())
    }

    pub fn update(&self, change: impl FnOnce(&mut State)) {
        self.state.send_modify(change);
    }

    /// Waits until `pick` finds something. Cancel-safe.
    pub async fn when<T>(&self, pick: impl Fn(&State) -> Option<T>) -> T {
        let mut changes = self.state.subscribe();
        loop {
            if let Some(found) = self.look(&pick) {
                return found;
            }
            // The sender is in `self`, so it cannot be gone.
            let _ = changes.changed().await;
        }
    }

    pub async fn until(&self, holds: impl Fn(&State) -> bool) {
        self.when(|state| holds(state).then_some(())).await;
    }

    pub fn cue(&self, cue: Cue) {
        self.update(|state| match cue {
            Cue::Start {
                peers,
                time_left,
                revision,
            } => {
                let deadline = time_left.and_then(|left| Instant::now().checked_add(left));
                let start = state.start.get_or_insert(Start {
                    peers,
                    deadline,
                    revision,
                });
                if revision > start.revision {
                    (start.deadline, start.revision) = (deadline, revision);
                }
            }
            Cue::Stop => state.stopped = true,
        });
    }

    pub fn discard(&self) {
        self.update(|state| (state.stopped, state.discarded) = (true, true));
    }
}

#[derive(Default)]
pub(super) struct Shares(Mutex<HashMap<StepKey, Arc<Held>>>);

impl Shares {
    pub fn keys(&self) -> Vec<StepKey> {
        self.0.lock().keys().copied().collect()
    }

    pub fn get(&self, key: StepKey) -> Option<Arc<Held>> {
        self.0.lock().get(&key).cloned()
    }

    /// A discarded share is not found, but only once its runner is dead.
    pub async fn find(&self, key: StepKey) -> Option<Arc<Held>> {
        let held = self.get(key)?;
        if !held.look(|state| state.discarded) {
            return Some(held);
        }
        self.forget(key, &held).await;
        None
    }

    pub fn get_or_begin(
        &self,
        key: StepKey,
        begin: impl FnOnce() -> io::Result<Arc<Held>>,
    ) -> io::Result<Arc<Held>> {
        let mut shares = self.0.lock();
        let held = shares.get(&key).cloned().map_or_else(begin, Ok)?;
        shares.insert(key, Arc::clone(&held));
        Ok(held)
    }

    /// Waits for the share to end. By then its key may name a new one, which stays.
    pub async fn forget(&self, key: StepKey, held: &Arc<Held>) {
        held.until(|state| state.ended.is_some()).await;
        let mut shares = self.0.lock();
        if shares.get(&key).is_some_and(|now| Arc::ptr_eq(now, held)) {
            shares.remove(&key);
        }
    }

    pub fn discard_all_but(&self, keep: &[StepKey]) -> Vec<(StepKey, Arc<Held>)> {
        let shares = self.0.lock();
        let others = shares.iter().filter(|(key, _)| !keep.contains(key));
        let discard = |(key, held): (&StepKey, &Arc<Held>)| {
            held.discard();
            (*key, Arc::clone(held))
        };
        others.map(discard).collect()
    }

    /// Returns once the runners of all the others are dead.
    pub async fn keep_only(&self, keep: &[StepKey]) {
        for (key, held) in self.discard_all_but(keep) {
            self.forget(key, &held).await;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::pin::pin;
    use std::task::{Context, Waker};

    use gangway_wire::job::{Attempt, JobId, StepId};

    use super::*;

    #[test]
    fn only_a_higher_revision_moves_the_deadline() {
        let held = Held::new(None).unwrap();
        let start = |seconds, revision| {
            let (peers, time_left) = (Vec::new(), Some(Duration::from_secs(seconds)));
            held.cue(Cue::Start {
                peers,
                time_left,
                revision,
            });
            held.look(|state| state.start.clone().unwrap().deadline.unwrap())
        };
        let first = start(10, 0);
        assert_eq!(start(1000, 0), first);
        let moved = start(1000, 2);
        assert!(moved >= first + Duration::from_secs(990));
        assert_eq!([start(10, 1), start(5000, 2)], [moved; 2]);
    }

    #[tokio::test]
    async fn a_discarded_share_is_unknown_only_once_it_has_ended() {
        let key = StepKey {
            job: JobId(1),
            attempt: Attempt(1),
            step: StepId(0),
        };
        let shares = Shares::default();
        let held = (shares.get_or_begin(key, || Held::new(None).map(Arc::new))).unwrap();
        held.discard();
        let mut found = pin!(shares.find(key));
        let mut context = Context::from_waker(Waker::noop());
        assert!(found.as_mut().poll(&mut context).is_pending());
        let (end, at, usage) = (ShareEnd::Stopped, Instant::now(), Usage::default());
        held.update(|state| state.ended = Some(Ended { end, at, usage }));
        assert!(found.await.is_none());
        assert_eq!(shares.keys(), []);
    }
}
