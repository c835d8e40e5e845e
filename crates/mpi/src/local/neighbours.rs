//! The ranks of one node, and how a message moves from one of them to another.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::board::Boards;
use super::ring::MAX_PAYLOAD;
use super::{Mailbox, Message, SharedCopy};
use crate::matching::Envelope;
use crate::request::Transfer;
use crate::{Buffer, Gauge, Request, SendMode, Status};

/// Up to this size, a message that comes before its receive is buffered, at the price of a second copy.
pub(crate) const EAGER_LIMIT: usize = 16 << 10;
/// From this size, a copy lasts long enough to wake a sleeping rank to help.
const WORTH_WAKING: usize = 1 << 20;

pub(crate) struct Neighbours {
    mailboxes: Box<[Mailbox]>,
    /// The mailbox of each world rank that lives here.
    mailbox_of: Box<[Option<usize>]>,
    /// Ranks outnumber cores, so none has a core to spin on or to help with.
    pub crowded: bool,
    pub boards: Boards,
    /// One for each mailbox: the ranks', and then the agent's if there is a network.
    gauges: Box<[Arc<Gauge>]>,
    ranks: usize,
    pub has_agent: AtomicBool,
    is_halted: AtomicBool,
}

impl Neighbours {
    /// The first `ranks` of the `placement` are the world.
    pub fn new(placement: &[u32], ranks: usize, node: u32, crowded: bool) -> Self {
        let mut mailboxes = Vec::new();
        let mut add_mailbox = || {
            mailboxes.push(Mailbox::new(placement.len()));
            mailboxes.len() - 1
        };
        let mailbox_of = placement
            .iter()
            .map(|&home| (home == node).then(&mut add_mailbox))
            .collect();
        let gauge = |_| Arc::new(Gauge::new(ranks as u32));
        Self {
            gauges: mailboxes.iter().map(gauge).collect(),
            ranks: placement[..ranks].iter().filter(|&&it| it == node).count(),
            has_agent: false.into(),
            is_halted: false.into(),
            mailboxes: mailboxes.into(),
            mailbox_of,
            crowded,
            boards: Boards::default(),
        }
    }

    #[inline]
    pub fn find(&self, world_rank: u32) -> Option<usize> {
        *self.mailbox_of.get(world_rank as usize)?
    }

    #[inline]
    pub fn mailbox(&self, index: usize) -> &Mailbox {
        &self.mailboxes[index]
    }

    pub fn gauge(&self, mailbox: usize) -> &Arc<Gauge> {
        &self.gauges[mailbox]
    }

    pub fn gauges(&self) -> impl Iterator<Item = &Gauge> {
        self.gauges.iter().map(Arc::as_ref)
    }

    /// If some rank sleeps, and every other thread does too or has ended: a count that grows
    /// whenever one of them wakes.
    pub fn naps_if_still(&self) -> Option<u64> {
        let threads = self.ranks + usize::from(self.has_agent.load(Ordering::SeqCst));
        let (mut naps, mut is_blocked) = (0, false);
        for (index, mailbox) in self.mailboxes[..threads].iter().enumerate() {
            if self.gauges[index].has_ended() {
                naps += mailbox.doorbell().naps();
            } else {
                naps += mailbox.doorbell().nap()?;
                is_blocked |= index < self.ranks;
            }
        }
        is_blocked.then_some(naps)
    }

    /// Wakes every rank, to find that it waits in vain.
    pub fn halt(&self) {
        self.is_halted.store(true, Ordering::SeqCst);
        self.mailboxes.iter().for_each(|it| it.doorbell().ring());
    }

    pub fn is_halted(&self) -> bool {
        self.is_halted.load(Ordering::SeqCst)
    }

    /// Takes an unmatched message back from whichever rank here it was sent to.
    pub fn withdraw(&self, is_it: impl Fn(&Message) -> bool) -> bool {
        (self.mailboxes.iter()).any(|mailbox| mailbox.open().withdraw_message(&is_it))
    }

    /// Rings the doorbells of these mailboxes. The caller has made its work known, and fenced.
    #[inline]
    pub fn wake(&self, mailboxes: &[usize]) {
        for &mailbox in mailboxes {
            self.mailbox(mailbox).doorbell().ring_after_fence();
        }
    }

    /// A standard send that needs no request. Says whether it was made.
    #[inline(always)]
    pub fn send_at_once(
        &self,
        from: usize,
        to: usize,
        envelope: Envelope,
        payload: &Buffer,
    ) -> bool {
        let mailbox = self.mailbox(to);
        match payload.len() {
            0..=MAX_PAYLOAD => mailbox.try_push(envelope, payload),
            len if len > EAGER_LIMIT || self.crowded => false,
            _ => mailbox.try_lend(envelope, payload, self.mailbox(from)),
        }
    }

    /// Completes a transfer from any thread.
    pub fn complete(&self, transfer: &Transfer, status: Status) {
        transfer.complete(status);
        self.mailbox(transfer.owner).doorbell().ring();
    }

    #[inline]
    pub fn send(
        &self,
        from: usize,
        to: usize,
        envelope: Envelope,
        payload: &Buffer,
        mode: SendMode,
    ) -> Request {
        if mode == SendMode::Standard && self.send_at_once(from, to, envelope, payload) {
            return Request::SENT;
        }
        self.send_directly(from, to, envelope, payload, mode)
    }

    fn send_directly(
        &self,
        from: usize,
        to: usize,
        envelope: Envelope,
        payload: &Buffer,
        mode: SendMode,
    ) -> Request {
        let mailbox = self.mailbox(to);
        let mut open = mailbox.open();
        open.catch_up();
        let request = if let Some(receive) = open.take_receive(&envelope) {
            drop(open);
            let send = Transfer::new(payload.clone(), from);
            self.copy(from, envelope, send.clone(), receive);
            Request::of_transfer(send)
        } else if mode == SendMode::Standard && payload.len() <= EAGER_LIMIT && open.has_room() {
            let mut bytes = Vec::new();
            payload.append_to(0..payload.len(), &mut bytes);
            open.keep_message(
                envelope,
                Message::Buffered {
                    bytes,
                    from_node: None,
                },
            );
            drop(open);
            Request::SENT
        } else {
            let send = Transfer::new(payload.clone(), from);
            open.keep_message(envelope, Message::Local(send.clone()));
            drop(open);
            Request::of_transfer(send)
        };
        mailbox.doorbell().ring();
        request
    }

    /// Moves a matched message straight from the sender's memory to the receiver's.
    pub fn copy(
        &self,
        worker: usize,
        envelope: Envelope,
        send: Arc<Transfer>,
        receive: Arc<Transfer>,
    ) {
        let status = Status::of_receive(envelope, send.buffer.len(), receive.buffer.len());
        let partner = if worker == send.owner {
            receive.owner
        } else {
            send.owner
        };
        if status.len < SharedCopy::WORTHWHILE || self.crowded || partner == worker {
            receive.buffer.copy_range_from(&send.buffer, 0..status.len);
            return self.complete_both(&send, &receive, status);
        }
        let copy = Arc::new(SharedCopy::new(send, receive, status));
        self.mailbox(partner).invite(copy.clone());
        if status.len >= WORTH_WAKING {
            self.mailbox(partner).doorbell().ring();
        }
        self.work_on(worker, &copy);
    }

    pub fn work_on(&self, worker: usize, copy: &SharedCopy) {
        if copy.work(worker) {
            self.complete_both(&copy.send, &copy.receive, copy.status);
        }
    }

    fn complete_both(&self, send: &Transfer, receive: &Transfer, status: Status) {
        self.complete(receive, status);
        self.complete(send, Status::default());
    }
}
