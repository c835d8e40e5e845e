//! How much of the disk each user's files, logs and records take. It is counted afresh at each start.

use std::collections::HashMap;
use std::sync::Arc;

use gangway_wire::units::Size;
use parking_lot::Mutex;

use super::Core;
use super::refusal::Result;

/// What the bytes are for.
#[derive(Clone, Copy)]
pub(super) enum Claim {
    /// An upload or a submit, which can be refused at no loss.
    NewWork,
    /// Output and results, which cannot be sent again, and so may take the user to twice the limit.
    Outcome,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "{owner} keeps {used} on the controller, and {more} more would pass {}the limit of {limit}; \
     wait for old jobs to expire, or have an admin raise max_stored_per_user",
    if *.is_doubled { "twice " } else { "" }
)]
pub(super) struct OverQuota {
    owner: String,
    used: Size,
    more: Size,
    limit: Size,
    is_doubled: bool,
}

pub(super) struct Quotas {
    limit: Size,
    used: Mutex<HashMap<String, u64>>,
}

/// Bytes that count against their owner, and stop counting when this is dropped unless it is kept.
pub(super) struct Charge {
    quotas: Arc<Quotas>,
    pub owner: String,
    bytes: u64,
}

impl Charge {
    pub fn keep(mut self) {
        self.bytes = 0;
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.quotas.release(&self.owner, self.bytes);
    }
}

impl Quotas {
    pub fn new(limit: Size) -> Arc<Self> {
        let used = Mutex::default();
        Arc::new(Self { limit, used })
    }

    pub fn check(&self, owner: &str, bytes: u64, claim: Claim) -> Result<(), OverQuota> {
        self.with(owner, |used| self.judge(owner, *used, bytes, claim))
    }

    pub fn reserve(
        self: &Arc<Self>,
        owner: &str,
        bytes: u64,
        claim: Claim,
    ) -> Result<Charge, OverQuota> {
        self.with(owner, |used| {
            self.judge(owner, *used, bytes, claim)?;
            *used = used.saturating_add(bytes);
            Ok(self.charge(owner, bytes))
        })
    }

    /// For what must be kept whatever the limit.
    pub fn impose(self: &Arc<Self>, owner: &str, bytes: u64) -> Charge {
        self.add(owner, bytes);
        self.charge(owner, bytes)
    }

    pub fn add(&self, owner: &str, bytes: u64) {
        self.with(owner, |used| *used = used.saturating_add(bytes));
    }

    pub fn release(&self, owner: &str, bytes: u64) {
        self.with(owner, |used| *used = used.saturating_sub(bytes));
    }

    fn charge(self: &Arc<Self>, owner: &str, bytes: u64) -> Charge {
        Charge {
            quotas: Arc::clone(self),
            owner: owner.into(),
            bytes,
        }
    }

    fn with<T>(&self, owner: &str, act: impl FnOnce(&mut u64) -> T) -> T {
        let mut all = self.used.lock();
        match all.get_mut(owner) {
            Some(used) => act(used),
            None => act(all.entry(owner.into()).or_default()),
        }
    }

    fn judge(&self, owner: &str, used: u64, more: u64, claim: Claim) -> Result<(), OverQuota> {
        let is_doubled = matches!(claim, Claim::Outcome);
        if used.saturating_add(more) <= self.limit.0.saturating_mul(1 + u64::from(is_doubled)) {
            return Ok(());
        }
        Err(OverQuota {
            owner: owner.into(),
            used: Size(used),
            more: Size(more),
            limit: self.limit,
            is_doubled,
        })
    }
}

impl Core {
    /// Call it before anything is written.
    pub(super) async fn count_stored(&self) -> Result {
        for (owner, bytes) in self.blobs.take_stock()? {
            self.quotas.add(&owner, bytes);
        }
        let logs = self.logs.sizes()?;
        for (job, owner, bytes) in self.store.job_sizes().await? {
            let log = logs.get(&job).copied().unwrap_or(0);
            self.quotas.add(&owner, bytes + log);
        }
        Ok(())
    }
}
