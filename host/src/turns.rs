//! Lets one task do the work for a blob while others that want the same wait.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use gangway_wire::blob::BlobHash;
use tokio::sync::{Mutex, OwnedMutexGuard};

#[derive(Default)]
pub(crate) struct Turns(parking_lot::Mutex<HashMap<BlobHash, Weak<Mutex<()>>>>);

impl Turns {
    pub(crate) async fn take(&self, hash: BlobHash) -> OwnedMutexGuard<()> {
        let turn = {
            let mut turns = self.0.lock();
            turns.retain(|_, turn| turn.strong_count() > 0);
            let turn = turns.get(&hash).and_then(Weak::upgrade).unwrap_or_default();
            turns.insert(hash, Arc::downgrade(&turn));
            turn
        };
        turn.lock_owned().await
    }
}
