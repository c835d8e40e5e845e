//! Brings a share's results from its node into the controller's store.

use std::collections::{HashMap, HashSet};
use std::io;
use std::sync::Arc;

use gangway_wire::blob::{self, BlobHash};
use gangway_wire::job::Ending;
use gangway_wire::manifest::Manifest;
use gangway_wire::protocol::{Order, StepKey};
use gangway_wire::{frame, link};
use quinn::Connection;
use tokio::sync::watch;
use tokio::task::JoinSet;

use super::Core;
use super::quota::Claim;

/// Small files wait mostly for the disk, which syncs many about as fast as one.
const AT_ONCE: usize = 16;

#[derive(Clone)]
pub(super) struct Courier {
    pub core: Arc<Core>,
    pub connection: Connection,
    pub key: StepKey,
    pub owner: String,
    pub stop: watch::Receiver<Option<Ending>>,
}

impl Courier {
    /// A job waits for room on the controller's disk, unless it has been cancelled.
    pub fn give_up(&self, error: io::Error) -> io::Result<io::Error> {
        match *self.stop.borrow() {
            Some(_) => Ok(error),
            None => Err(error),
        }
    }

    /// Gives the part of the manifest `hash` whose files are now here.
    pub async fn bring_in(&self, hash: BlobHash, notes: &mut Vec<String>) -> io::Result<Manifest> {
        let listed = match self.pull(hash).await? {
            Ok(()) => (self.core.blobs.manifest(&self.owner, hash).await)
                .map_err(|error| error.to_string()),
            Err(cause) => Err(cause),
        };
        let listed = listed.unwrap_or_else(|cause| {
            notes.push(format!("the results were lost: {cause}"));
            Manifest::default()
        });
        let hashes: HashSet<_> = listed.files().map(|(_, hash, _)| hash).collect();
        let (mut hashes, mut pulls, mut lost) =
            (hashes.into_iter(), JoinSet::new(), HashMap::new());
        loop {
            for hash in hashes.by_ref().take(AT_ONCE - pulls.len()) {
                let courier = self.clone();
                pulls.spawn(async move { (hash, courier.pull(hash).await) });
            }
            let Some(pulled) = pulls.join_next().await else {
                break;
            };
            let (hash, result) = pulled?;
            lost.extend(result?.err().map(|cause| (hash, cause)));
        }
        let mut here = listed.clone();
        for (path, hash, _) in listed.files() {
            if let Some(cause) = lost.get(&hash) {
                notes.push(format!("{path} was lost: {cause}"));
                here.remove(path);
            }
        }
        Ok(here)
    }

    /// The inner error is one that another try would not mend.
    async fn pull(&self, hash: BlobHash) -> io::Result<Result<(), String>> {
        if self.core.blobs.of(&self.owner)?.renew(hash) {
            return Ok(Ok(()));
        }
        let order = Order::GetResult {
            key: self.key,
            hash,
        };
        let (_, mut recv) = link::open(&self.connection, &order).await?;
        let size = match frame::read::<Result<u64, String>>(&mut recv).await? {
            Ok(size) => size,
            Err(cause) => return Ok(Err(cause)),
        };
        // Waiting for the owner's files to expire would keep the job's nodes from everyone else.
        let charge =
            match (self.core.quotas).reserve(&self.owner, blob::on_disk(size), Claim::Outcome) {
                Ok(charge) => charge,
                Err(over) => return Ok(Err(over.to_string())),
            };
        let receive = async {
            self.core.blobs.check_room(size)?;
            self.core.blobs.receive(charge, hash, size, recv).await
        };
        match receive.await {
            Ok(()) => Ok(Ok(())),
            Err(error) if self.connection.close_reason().is_some() => Err(error),
            Err(error) if error.kind() == io::ErrorKind::InvalidData => Ok(Err(error.to_string())),
            Err(error) => Ok(Err(self.give_up(error)?.to_string())),
        }
    }
}
