//! The node's part in a job that has inner steps.
//!
//! The job's own share is their [`Home`] on each node. On the first node of a script, `caller` asks
//! the controller for each step. `mirror` keeps the staged directories of the job's nodes alike.

pub(super) mod caller;
pub(super) mod mirror;

use std::sync::Arc;

use gangway_wire::protocol::StepKey;
use tokio::sync::{Mutex, OwnedMutexGuard};

use super::Site;
use super::held::Held;
use super::prepare::Workplace;
use super::scratch::Scratch;

/// What a job's own share lends to its inner steps.
pub(super) struct Home {
    /// Held while a step has a runner.
    turn: Arc<Mutex<()>>,
    /// If the job is staged: its directory, and the bytes and files that it started with.
    staged: Option<(Arc<Scratch>, [u64; 2])>,
    /// Whether the job's script runs here, and so this directory is the one that the others follow.
    has_script: bool,
}

impl Home {
    pub fn new(workplace: &Workplace, has_script: bool) -> Arc<Self> {
        Arc::new(Self {
            turn: Arc::default(),
            has_script,
            staged: match workplace {
                Workplace::Staged(staged) => Some((staged.scratch.share(), staged.inputs.weight())),
                _ => None,
            },
        })
    }

    /// Waits for the turn of the inner step `key`. Gives nothing if its job is over.
    pub async fn enter(site: &Site, key: StepKey) -> Option<(Arc<Self>, OwnedMutexGuard<()>)> {
        let outer = site.shares.get(key.outer())?;
        let home = outer.look(|state| state.home.clone())?;
        let turn = Arc::clone(&home.turn).lock_owned().await;
        outer.look(|state| !state.stopped).then_some((home, turn))
    }

    /// Returns once no step of the share `key` has a runner, nor ever will.
    pub async fn close(site: &Site, key: StepKey, outer: &Held) {
        let Some(home) = outer.look(|state| state.home.clone()) else {
            return;
        };
        outer.update(|state| state.stopped = true);
        let inner = site
            .shares
            .keys()
            .into_iter()
            .filter(|it| it.outer() == key);
        for held in inner.filter_map(|key| site.shares.get(key)) {
            held.update(|state| state.stopped = true);
        }
        drop(home.turn.lock().await);
    }
}
