//! Limits how many threads are inside a library at once.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

/// Short beside the calls that can fill a gate.
const PAUSE: Duration = Duration::from_micros(200);

pub(crate) struct Gate {
    free: AtomicUsize,
}

impl Gate {
    /// Each level 2 or 3 call takes a buffer from a table in OpenBLAS. Before 0.3.25, it corrupts the
    /// heap once that is full. `config` is what `openblas_get_config` gives.
    pub(super) fn for_openblas(config: &str) -> Option<Self> {
        let version = config.split_whitespace().nth(1).unwrap_or_default();
        let version: Vec<u32> = version.split('.').map_while(|it| it.parse().ok()).collect();
        let mut words = config.split_whitespace();
        let threads = words.find_map(|word| word.strip_prefix("MAX_THREADS=")?.parse().ok());
        let buffers = threads.map_or(0, |threads: usize| 2 * threads).max(50);
        (version[..] < [0, 3, 25][..]).then(|| Self {
            free: AtomicUsize::new(buffers - 1),
        })
    }

    /// Runs `call` once there is room behind `gate`, or at once if there is no gate.
    pub(crate) fn pass<R>(gate: Option<&Self>, call: impl FnOnce() -> R) -> R {
        let Some(Self { free }) = gate else {
            return call();
        };
        let take = |free: usize| free.checked_sub(1);
        while (free.fetch_update(Ordering::Acquire, Ordering::Relaxed, take)).is_err() {
            std::thread::sleep(PAUSE);
        }
        let result = call();
        free.fetch_add(1, Ordering::Release);
        result
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_old_openblas_is_limited_and_by_its_table() {
        let room = |config| Gate::for_openblas(config).map(|gate| gate.free.into_inner());
        assert_eq!(room("OpenBLAS 0.3.21 Zen MAX_THREADS=64"), Some(127));
        assert_eq!(room("OpenBLAS 0.3.9.dev SINGLE_THREADED"), Some(49));
        assert_eq!(room("OpenBLAS 0.3.25 Zen MAX_THREADS=64"), None);
    }

    #[test]
    fn no_more_threads_are_inside_than_there_is_room_for() {
        let (free, inside) = (AtomicUsize::new(2), AtomicUsize::new(0));
        let gate = Gate { free };
        let call = || {
            assert!(inside.fetch_add(1, Ordering::SeqCst) < 2);
            std::thread::sleep(PAUSE);
            inside.fetch_sub(1, Ordering::SeqCst);
        };
        std::thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| (0..10).for_each(|_| Gate::pass(Some(&gate), call)));
            }
        });
    }
}
