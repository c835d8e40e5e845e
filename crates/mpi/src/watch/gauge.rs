//! What one rank is doing now. Only its own thread writes it, so no update needs a locked instruction.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::time::Instant;

use gangway_wire::collectives::History;
use gangway_wire::profile::{self, Call, Doing, Errand, MAX_BINS, Site};
use parking_lot::Mutex;

use super::Function;
use super::spans::Spans;

/// An optional [`Errand`] in one word.
#[derive(Clone, Copy, Default)]
pub struct Quest(u64);

impl Quest {
    const RECEIVE: u64 = 1 << 62;
    const SEND: u64 = 2 << 62;

    /// `peer` is a rank of the world.
    #[inline]
    pub fn send(peer: u32, tag: i32) -> Self {
        Self::pack(Self::SEND, Some(peer), Some(tag))
    }

    #[inline]
    pub fn receive(peer: Option<u32>, tag: Option<i32>) -> Self {
        Self::pack(Self::RECEIVE, peer, tag)
    }

    #[inline]
    fn pack(way: u64, peer: Option<u32>, tag: Option<i32>) -> Self {
        let peer = peer.map_or(0, |rank| u64::from(rank) + 1);
        Self(way | peer << 32 | u64::from(tag.unwrap_or(-1).cast_unsigned()))
    }

    pub(crate) fn errand(self) -> Option<Errand> {
        (self.0 != 0).then(|| Errand {
            is_send: self.0 & Self::SEND != 0,
            peer: ((self.0 << 2 >> 34) as u32).checked_sub(1),
            tag: Some(self.0 as i32).filter(|&tag| tag >= 0),
        })
    }
}

/// The call that another was made in, or none.
#[must_use]
pub struct Outer(u32);

#[repr(align(128))]
pub struct Gauge {
    function: AtomicU32,
    is_waiting: AtomicBool,
    quest: AtomicU64,
    pub(super) sent: AtomicU64,
    shift: u32,
    pub(super) spans: OnceLock<Box<Spans>>,
    /// The bytes for each bin of ranks.
    pub(super) traffic: [AtomicU64; MAX_BINS as usize],
    pub(super) memory: AtomicU64,
    has_ended: AtomicBool,
    pub(super) ended_at: OnceLock<Instant>,
    /// Where a deadlock stopped the rank.
    pub(super) stuck: Mutex<Option<(Call, Vec<History>)>>,
}

impl Gauge {
    pub(crate) fn new(ranks: u32) -> Self {
        Self {
            function: Function::NONE.into(),
            is_waiting: false.into(),
            quest: 0.into(),
            sent: 0.into(),
            shift: profile::bin_shift(ranks),
            spans: OnceLock::new(),
            traffic: std::array::from_fn(|_| 0.into()),
            memory: 0.into(),
            has_ended: false.into(),
            ended_at: OnceLock::new(),
            stuck: Mutex::default(),
        }
    }

    #[inline]
    pub fn enter(&self, function: Function) -> Outer {
        let outer = Outer(self.function.load(Relaxed));
        self.function.store(function.id, Relaxed);
        if let Some(spans) = self.spans.get() {
            spans.open(function.id, self.sent.load(Relaxed));
        }
        outer
    }

    #[inline]
    pub fn leave(&self, outer: Outer) {
        if let Some(spans) = self.spans.get() {
            spans.close(self.quest().errand(), self.sent.load(Relaxed));
        }
        self.function.store(outer.0, Relaxed);
        self.pursue(Quest::default());
    }

    #[inline]
    pub fn is_traced(&self) -> bool {
        self.spans.get().is_some()
    }

    #[inline]
    pub(crate) fn is_in_call(&self) -> bool {
        self.function.load(Relaxed) != Function::NONE
    }

    #[inline]
    pub fn pursue(&self, quest: Quest) {
        self.quest.store(quest.0, Relaxed);
    }

    #[inline]
    pub fn quest(&self) -> Quest {
        Quest(self.quest.load(Relaxed))
    }

    #[inline]
    pub(crate) fn set_waiting(&self, is_waiting: bool) {
        self.is_waiting.store(is_waiting, Relaxed);
    }

    pub(super) fn is_waiting(&self) -> bool {
        self.is_waiting.load(Relaxed)
    }

    #[inline]
    pub(crate) fn count(&self, bytes: usize) {
        add(&self.sent, bytes);
    }

    /// `to` must be a rank of the world.
    #[inline]
    pub(crate) fn count_to(&self, to: u32, bytes: usize) {
        self.count(bytes);
        add(
            &self.traffic[((to >> self.shift) % MAX_BINS) as usize],
            bytes,
        );
    }

    pub fn note_memory(&self, bytes: u64) {
        self.memory.store(bytes, Relaxed);
    }

    pub fn end(&self) {
        self.ended_at.get_or_init(Instant::now);
        self.has_ended.store(true, Release);
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.has_ended.load(Acquire)
    }

    fn call(&self) -> Option<Call> {
        let id = self.function.load(Relaxed);
        (id != Function::NONE).then(|| Call {
            function: Function::name_of(id).into(),
            is_waiting: self.is_waiting(),
            errand: self.quest().errand(),
            site: None,
        })
    }

    pub(super) fn doing(&self) -> Doing {
        match (&*self.stuck.lock(), self.call()) {
            (Some((call, _)), _) => Doing::Calling(call.clone()),
            _ if self.has_ended() => Doing::Ended,
            (None, call) => call.map_or(Doing::Computing, Doing::Calling),
        }
    }

    /// Keeps the present call, since the rank is about to unwind from it.
    pub(crate) fn stick(&self, stray_tag: Option<i32>, histories: Vec<History>) {
        let site = Site {
            stray_tag,
            ..Site::default()
        };
        let call = self.call().map(|call| Call {
            is_waiting: true,
            site: Some(site),
            ..call
        });
        let mut stuck = self.stuck.lock();
        *stuck = stuck.take().or(call.map(|call| (call, histories)));
    }

    /// Adds to what is known of the site, and says whether the rank is stuck at all.
    pub fn describe_site(&self, describe: impl FnOnce(&mut Site)) -> bool {
        let mut stuck = self.stuck.lock();
        let site = stuck.as_mut().and_then(|(call, _)| call.site.as_mut());
        site.map(describe).is_some()
    }
}

#[inline]
fn add(sum: &AtomicU64, bytes: usize) {
    sum.store(sum.load(Relaxed).wrapping_add(bytes as u64), Relaxed);
}
