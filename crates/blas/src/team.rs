//! The threads of one rank. A BLAS's own threads would serialise the calls of different ranks.

use std::ops::Range;
use std::sync::Arc;

use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};

/// The calling thread, and its helpers. Clones share them.
#[derive(Clone)]
pub struct Team {
    helpers: Option<Arc<ThreadPool>>,
}

impl Team {
    /// `threads` counts the caller.
    pub fn new(threads: usize) -> Result<Self, ThreadPoolBuildError> {
        let pool = || ThreadPoolBuilder::new().num_threads(threads - 1).build();
        let helpers = (threads > 1).then(pool).transpose()?.map(Arc::new);
        Ok(Self { helpers })
    }

    pub fn threads(&self) -> usize {
        1 + (self.helpers.as_ref()).map_or(0, |pool| pool.current_num_threads())
    }

    /// Runs `lead` on this thread, and `work` on a helper for each of `parts`. They all run at once,
    /// so they may wait for each other, as long as there are fewer parts than threads.
    pub fn alongside<P: Send, T>(
        &self,
        parts: impl IntoIterator<Item = P>,
        work: impl Fn(P) + Sync,
        lead: impl FnOnce() -> T,
    ) -> T {
        let Some(pool) = &self.helpers else {
            parts.into_iter().for_each(work);
            return lead();
        };
        pool.in_place_scope(|scope| {
            for part in parts {
                scope.spawn(|_| work(part));
            }
            lead()
        })
    }

    /// Runs `work` on every part, the first of them on this thread.
    pub fn each<P: Send>(&self, parts: impl IntoIterator<Item = P>, work: impl Fn(P) + Sync) {
        let mut parts = parts.into_iter();
        let first = parts.next();
        self.alongside(parts, &work, || first.map(&work));
    }

    /// Cuts `0..len` into at most `count` nearly equal ranges that start on cache lines of `f64`.
    pub fn shares(len: usize, count: usize) -> impl Iterator<Item = Range<usize>> + Clone {
        let share = len.div_ceil(count).next_multiple_of(8).max(8);
        (0..len)
            .step_by(share)
            .map(move |start| start..len.min(start + share))
    }
}
