//! Everything that is addressed to one rank.
//!
//! Any thread may lock a mailbox and match on its owner's behalf. That is how a transfer completes
//! while its receiver computes, and why a sender never waits for room in a ring.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use gangway_wire::profile::Errand;
use parking_lot::{Mutex, MutexGuard};

use super::doorbell::Doorbell;
use super::ring::{MAX_PAYLOAD, Reader, Ring};
use super::{Apart, SharedCopy};
use crate::comm::Lane;
use crate::matching::{Envelope, Matcher, Pattern};
use crate::request::{self, Transfer};
use crate::{Buffer, Status};

/// Past this many unmatched bytes from its own node, a rank's senders wait for their receives.
const BUFFER_BUDGET: usize = 16 << 20;

/// For about a microsecond, a sender leaves it to the owner to fetch a message that was lent.
const SPINS_FOR_OWNER: u32 = 48;
/// For a few microseconds, a receive watches the ring before it is posted.
const SPINS_UNPOSTED: u32 = 128;

/// A message that no receive has matched yet.
pub(crate) enum Message {
    /// A copy, which lets the sender go on. Another node's is paid for with that node's credit.
    Buffered {
        bytes: Vec<u8>,
        from_node: Option<u32>,
    },
    /// Still in the memory of a sender on this node.
    Local(Arc<Transfer>),
    /// Still in the memory of a sender on another node.
    Remote { node: u32, offer: u64, len: usize },
}

impl Message {
    pub fn len(&self) -> usize {
        match self {
            Self::Buffered { bytes, .. } => bytes.len(),
            Self::Local(send) => send.buffer.len(),
            Self::Remote { len, .. } => *len,
        }
    }

    /// The memory that buffering `len` bytes takes, with the queue's entry and the allocator's share.
    pub const fn cost(len: usize) -> usize {
        len + 128
    }

    fn budgeted(&self) -> usize {
        match self {
            Self::Buffered {
                bytes,
                from_node: None,
            } => Self::cost(bytes.len()),
            _ => 0,
        }
    }
}

pub(crate) struct Mailbox {
    ring: Ring,
    queues: Apart<Mutex<Queues>>,
    signals: Apart<Signals>,
    invitation: Apart<Invitation>,
}

/// Read on every send, and seldom written.
#[derive(Default)]
struct Signals {
    doorbell: Doorbell,
    over_budget: AtomicBool,
}

/// What the owner watches while it waits, beside the ring: a large copy that it may help with.
#[derive(Default)]
struct Invitation {
    is_open: AtomicBool,
    copy: Mutex<Option<Arc<SharedCopy>>>,
    /// Counts the messages that were kept, which the owner would not see by watching the ring.
    kept: AtomicU32,
}

struct Queues {
    reader: Reader,
    waiting: Waiting,
}

struct Waiting {
    matcher: Matcher<Arc<Transfer>, Message>,
    buffered: usize,
}

impl Mailbox {
    pub fn new(ranks: usize) -> Self {
        let (ring, reader) = Ring::new();
        let waiting = Waiting {
            matcher: Matcher::new(ranks),
            buffered: 0,
        };
        Self {
            ring,
            queues: Apart(Mutex::new(Queues { reader, waiting })),
            signals: Apart::default(),
            invitation: Apart::default(),
        }
    }

    #[inline]
    pub fn doorbell(&self) -> &Doorbell {
        &self.signals.0.doorbell
    }

    /// Sends through the ring, if the message is small and there is room.
    #[inline(always)]
    pub fn try_push(&self, envelope: Envelope, payload: &Buffer) -> bool {
        let pushed = payload.len() <= MAX_PAYLOAD
            && !self.signals.0.over_budget.load(Ordering::Relaxed)
            // SAFETY: it is too short to be lent.
            && unsafe { self.ring.push(envelope, payload) }.is_some();
        if pushed {
            self.doorbell().ring();
        }
        pushed
    }

    /// Has the owner copy a longer message straight out of the sender's memory, if there is room.
    /// That moves fewer cache lines than opening its mailbox does. If the owner is busy, the sender
    /// does the matching after all. Meanwhile it serves its `own`, in case they are sending to each other.
    pub fn try_lend(&self, envelope: Envelope, payload: &Buffer, own: &Self) -> bool {
        if payload.as_run().is_none() || self.signals.0.over_budget.load(Ordering::Relaxed) {
            return false;
        }
        // SAFETY: it is one run, and we wait for the reader.
        let Some(position) = (unsafe { self.ring.push(envelope, payload) }) else {
            return false;
        };
        let mut spins = 0;
        while !self.ring.has_passed(position) {
            own.collect();
            std::hint::spin_loop();
            spins += 1;
            if spins > SPINS_FOR_OWNER {
                match self.queues.0.try_lock() {
                    Some(queues) => OpenMailbox {
                        mailbox: self,
                        queues,
                    }
                    .catch_up(),
                    None if spins > 8 * SPINS_FOR_OWNER => self.open().catch_up(),
                    None => {}
                }
            }
        }
        self.doorbell().ring();
        true
    }

    /// For the owner: receives what comes through the ring within a moment, with no [`Transfer`].
    #[inline(always)]
    pub fn receive_unposted(&self, pattern: &Pattern, buffer: &Buffer) -> Option<Status> {
        let Invitation { is_open, kept, .. } = &self.invitation.0;
        let kept_before = kept.load(Ordering::Relaxed);
        if self
            .open()
            .queues
            .waiting
            .matcher
            .peek_message(pattern)
            .is_some()
        {
            return None;
        }
        let is_quiet = || kept.load(Ordering::Relaxed) == kept_before;
        for _ in 0..SPINS_UNPOSTED {
            if self.ring.has_mail() {
                let mut open = self.open();
                let (Queues { reader, waiting }, mut status) = (&mut *open.queues, None);
                // One that was kept meanwhile may be the first that fits.
                if !is_quiet() {
                    return None;
                }
                self.ring.pop(reader, |envelope, payload| {
                    if pattern.accepts(&envelope) && !waiting.matcher.has_receive(&envelope) {
                        status = Some(request::fill(buffer, envelope, payload));
                    } else {
                        waiting.deliver(self, envelope, payload, None);
                    }
                });
                if status.is_some() {
                    return status;
                }
            } else if !is_quiet() || is_open.load(Ordering::Relaxed) {
                return None;
            }
            std::hint::spin_loop();
        }
        None
    }

    /// Matches the next message in the ring. Returns whether there was one.
    #[inline]
    pub fn collect(&self) -> bool {
        self.ring.has_mail() && self.open().collect()
    }

    #[inline]
    pub fn open(&self) -> OpenMailbox<'_> {
        OpenMailbox {
            mailbox: self,
            queues: self.queues.0.lock(),
        }
    }

    pub fn invite(&self, copy: Arc<SharedCopy>) {
        *self.invitation.0.copy.lock() = Some(copy);
        self.invitation.0.is_open.store(true, Ordering::Release);
    }

    #[inline]
    pub fn take_invitation(&self) -> Option<Arc<SharedCopy>> {
        let Invitation { is_open, copy, .. } = &self.invitation.0;
        if !is_open.load(Ordering::Acquire) {
            return None;
        }
        is_open.store(false, Ordering::Relaxed);
        copy.lock().take()
    }
}

/// A locked mailbox. Another thread than the owner's rings the doorbell when it has let go.
pub(crate) struct OpenMailbox<'a> {
    mailbox: &'a Mailbox,
    queues: MutexGuard<'a, Queues>,
}

impl OpenMailbox<'_> {
    #[inline]
    fn collect(&mut self) -> bool {
        let Queues { reader, waiting } = &mut *self.queues;
        self.mailbox.ring.pop(reader, |envelope, payload| {
            waiting.deliver(self.mailbox, envelope, payload, None);
        })
    }

    /// Matches all that is in the ring now, so that a message that bypasses it overtakes none.
    pub fn catch_up(&mut self) {
        for _ in 0..self.mailbox.ring.backlog(&self.queues.reader) {
            while !self.collect() {
                // A writer is between claiming its slot and filling it.
                std::thread::yield_now();
            }
        }
    }

    /// Gives a message from another node to its receive, or else keeps a copy and returns false.
    pub fn deliver(&mut self, envelope: Envelope, payload: &[u8], from_node: u32) -> bool {
        let waiting = &mut self.queues.waiting;
        Buffer::lend(payload, |payload| {
            waiting.deliver(self.mailbox, envelope, payload, Some(from_node))
        })
    }

    pub fn has_room(&self) -> bool {
        self.queues.waiting.buffered <= BUFFER_BUDGET
    }

    pub fn keep_message(&mut self, envelope: Envelope, message: Message) {
        self.queues.waiting.keep(self.mailbox, envelope, message);
    }

    #[inline]
    pub fn take_message(&mut self, pattern: &Pattern) -> Option<(Envelope, Message)> {
        let waiting = &mut self.queues.waiting;
        let (envelope, message) = waiting.matcher.take_message(pattern)?;
        waiting.set_buffered(self.mailbox, waiting.buffered - message.budgeted());
        Some((envelope, message))
    }

    pub fn peek_message(&self, pattern: &Pattern) -> Option<Status> {
        let (envelope, message) = self.queues.waiting.matcher.peek_message(pattern)?;
        Some(Status::of_receive(envelope, message.len(), usize::MAX))
    }

    #[inline]
    pub fn keep_receive(&mut self, pattern: Pattern, receive: Arc<Transfer>) {
        self.queues.waiting.matcher.keep_receive(pattern, receive);
    }

    /// The tag of a user's message that the receive of this `errand` would take, but for that.
    pub fn stray_tag(&self, errand: Errand) -> Option<i32> {
        // Only in the world is the errand's peer the pattern's source too.
        let is_its = |it: &&Pattern| match it.context == Lane::PointToPoint.of(0) {
            true => (it.source, it.tag) == (errand.peer, errand.tag),
            false => Lane::PointToPoint.holds(it.context) && it.tag == errand.tag,
        };
        let matcher = &self.queues.waiting.matcher;
        let any_tag = |pattern: &Pattern| Pattern {
            tag: None,
            ..*pattern
        };
        let mut patterns = matcher.patterns().filter(is_its).map(any_tag);
        patterns.find_map(|pattern| Some(matcher.peek_message(&pattern)?.0.tag))
    }

    /// Returns whether `receive` was still unmatched.
    pub fn withdraw_receive(&mut self, receive: &Arc<Transfer>) -> bool {
        let matcher = &mut self.queues.waiting.matcher;
        (matcher.withdraw_receive(|kept| Arc::ptr_eq(kept, receive))).is_some()
    }

    /// Returns whether such a message was still unmatched. It must not be a buffered one.
    pub fn withdraw_message(&mut self, is_it: impl Fn(&Message) -> bool) -> bool {
        (self.queues.waiting.matcher.withdraw_message(is_it)).is_some()
    }

    pub fn take_receive(&mut self, envelope: &Envelope) -> Option<Arc<Transfer>> {
        self.queues.waiting.matcher.take_receive(envelope)
    }
}

impl Waiting {
    #[inline]
    fn deliver(
        &mut self,
        mailbox: &Mailbox,
        envelope: Envelope,
        payload: &Buffer,
        from_node: Option<u32>,
    ) -> bool {
        let Some(receive) = self.matcher.take_receive(&envelope) else {
            let mut bytes = Vec::new();
            payload.append_to(0..payload.len(), &mut bytes);
            self.keep(mailbox, envelope, Message::Buffered { bytes, from_node });
            return false;
        };
        receive.fill(envelope, payload);
        true
    }

    fn keep(&mut self, mailbox: &Mailbox, envelope: Envelope, message: Message) {
        self.set_buffered(mailbox, self.buffered + message.budgeted());
        self.matcher.keep_message(envelope, message);
        // Only the holder of the lock writes it.
        let kept = &mailbox.invitation.0.kept;
        kept.store(
            kept.load(Ordering::Relaxed).wrapping_add(1),
            Ordering::Relaxed,
        );
    }

    fn set_buffered(&mut self, mailbox: &Mailbox, buffered: usize) {
        let over_budget = buffered > BUFFER_BUDGET;
        if over_budget != (self.buffered > BUFFER_BUDGET) {
            mailbox
                .signals
                .0
                .over_budget
                .store(over_budget, Ordering::Relaxed);
        }
        self.buffered = buffered;
    }
}
