//! One count of the process's memory: all that Rust allocates, and the guests' linear memories.
//!
//! Counting in the allocator leaves no kind of object to forget.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use super::Spent;

/// What the system's allocator adds to each block.
const HEADER: usize = 16;
/// A thread keeps this much to itself, so that small blocks cost no shared write.
const PETTY_CASH: i64 = 64 << 10;

static USED: AtomicI64 = AtomicI64::new(0);
static LIMIT: AtomicI64 = AtomicI64::new(i64::MAX);

thread_local! {
    static UNREPORTED: Cell<i64> = const { Cell::new(0) };
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// Ends the process once it needs more than `bytes`.
///
/// The kernel is given a looser limit, which also holds for native code and for the gaps between
/// blocks. `uncounted` is the most that stacks and libraries map.
pub(crate) fn limit(bytes: u64, uncounted: u64) -> rustix::io::Result<()> {
    LIMIT.store(signed(bytes), Relaxed);
    let loose = bytes.saturating_add(bytes / 2).saturating_add(uncounted);
    let most = Some(loose.min(getrlimit(Resource::Data).maximum.unwrap_or(u64::MAX)));
    let limit = Rlimit {
        current: most,
        maximum: most,
    };
    setrlimit(Resource::Data, limit)
}

/// Counts `bytes` that are mapped rather than allocated, if there is room for them.
pub(crate) fn try_charge(bytes: u64) -> bool {
    let more =
        |used: i64| (used.checked_add(signed(bytes))).filter(|&it| it <= LIMIT.load(Relaxed));
    USED.fetch_update(Relaxed, Relaxed, more).is_ok()
}

/// To within each thread's petty cash.
pub(crate) fn used() -> u64 {
    USED.load(Relaxed).max(0).cast_unsigned()
}

pub(crate) fn refund(bytes: u64) {
    USED.fetch_sub(signed(bytes), Relaxed);
}

/// Small enough that a few of them add up without overflow.
#[inline]
fn signed(bytes: u64) -> i64 {
    bytes.min(1 << 56) as i64
}

#[inline]
fn cost(size: usize) -> i64 {
    signed((size + HEADER) as u64)
}

#[inline]
fn count(change: i64) {
    let unreported = UNREPORTED.get() + change;
    if unreported.abs() < PETTY_CASH {
        return UNREPORTED.set(unreported);
    }
    UNREPORTED.set(0);
    let used = USED.fetch_add(unreported, Relaxed) + unreported;
    if change > 0 && used > LIMIT.load(Relaxed) {
        Spent::Memory.end_process();
    }
}

/// Counts a block before it exists, since zeroing it could be what exhausts the machine.
#[inline]
fn paid_for(change: i64, allocate: impl FnOnce() -> *mut u8) -> *mut u8 {
    count(change);
    let block = allocate();
    if block.is_null() {
        if LIMIT.load(Relaxed) != i64::MAX {
            Spent::Memory.end_process();
        }
        count(-change);
    }
    block
}

struct Counting;

// SAFETY: every call goes to the system's allocator unchanged. Counting neither allocates nor unwinds.
unsafe impl GlobalAlloc for Counting {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        paid_for(cost(layout.size()), || unsafe { System.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        let allocate = || unsafe { System.alloc_zeroed(layout) };
        paid_for(cost(layout.size()), allocate)
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller's promise.
        let allocate = || unsafe { System.realloc(block, layout, size) };
        paid_for(cost(size) - cost(layout.size()), allocate)
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        count(-cost(layout.size()));
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(block, layout) }
    }
}
