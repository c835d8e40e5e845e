//! Starting sends and receives, and taking them back.

use std::sync::Arc;

use super::Port;
use crate::local::{EAGER_LIMIT, Message};
use crate::matching::{Envelope, Pattern};
use crate::request::Transfer;
use crate::{Buffer, Fabric, Request, SendMode, Status};

/// A message that has left the queue, so that only [`Port::accept`] can receive it.
pub struct Claimed {
    envelope: Envelope,
    message: Message,
}

impl Claimed {
    pub fn status(&self) -> Status {
        Status::of_receive(self.envelope, self.message.len(), usize::MAX)
    }
}

impl Port {
    #[inline]
    pub(crate) fn send(
        &self,
        to: u32,
        envelope: Envelope,
        payload: &Buffer,
        mode: SendMode,
    ) -> Request {
        self.note_activity();
        let fabric = self.fabric();
        match (to as usize) < fabric.world.size() {
            true => self.gauge().count_to(to, payload.len()),
            false => self.gauge().count(payload.len()),
        }
        match fabric.neighbours.find(to) {
            Some(mailbox) => {
                (fabric.neighbours).send(self.0.mailbox, mailbox, envelope, payload, mode)
            }
            None => {
                let network = fabric.network.as_ref();
                let network = network.expect("Fabric::new checks the placement");
                network.with_link(fabric.node_of(to), |link| {
                    link.send(self.0.mailbox, to, envelope, payload, mode)
                })
            }
        }
    }

    #[inline(always)]
    pub(crate) fn send_at_once(&self, to: u32, envelope: Envelope, payload: &Buffer) -> bool {
        let neighbours = &self.fabric().neighbours;
        let send = |mailbox| neighbours.send_at_once(self.0.mailbox, mailbox, envelope, payload);
        let is_sent = neighbours.find(to).is_some_and(send);
        if is_sent {
            self.gauge().count_to(to, payload.len());
        }
        is_sent
    }

    /// `from` is the world rank of the pattern's source.
    #[inline(always)]
    pub(crate) fn receive_at_once(
        &self,
        from: u32,
        pattern: &Pattern,
        buffer: &Buffer,
    ) -> Option<Status> {
        let neighbours = &self.fabric().neighbours;
        let is_likely = buffer.len() <= EAGER_LIMIT && neighbours.find(from).is_some();
        if !is_likely || neighbours.crowded || self.has_tasks() {
            return None;
        }
        self.mailbox().receive_unposted(pattern, buffer)
    }

    #[inline]
    pub(crate) fn receive(&self, pattern: Pattern, buffer: Buffer) -> Request {
        self.note_activity();
        let receive = Transfer::new(buffer, self.0.mailbox);
        let mut mailbox = self.mailbox().open();
        let Some((envelope, message)) = mailbox.take_message(&pattern) else {
            mailbox.keep_receive(pattern, receive.clone());
            return Request::of_transfer(receive);
        };
        // The network's lock is taken before a mailbox's, never after.
        drop(mailbox);
        self.deliver(Claimed { envelope, message }, receive)
    }

    pub(crate) fn probe(&self, pattern: &Pattern) -> Option<Status> {
        self.mailbox().open().peek_message(pattern)
    }

    pub(crate) fn claim(&self, pattern: &Pattern) -> Option<Claimed> {
        let (envelope, message) = self.mailbox().open().take_message(pattern)?;
        Some(Claimed { envelope, message })
    }

    pub fn accept(&self, claimed: Claimed, buffer: Buffer) -> Request {
        self.note_activity();
        self.deliver(claimed, Transfer::new(buffer, self.0.mailbox))
    }

    #[inline]
    fn deliver(&self, Claimed { envelope, message }: Claimed, receive: Arc<Transfer>) -> Request {
        let Fabric {
            neighbours,
            network,
            ..
        } = self.fabric();
        match (message, network) {
            (Message::Buffered { bytes, from_node }, network) => {
                Buffer::lend(&bytes, |payload| receive.fill(envelope, payload));
                if let (Some(node), Some(network)) = (from_node, network) {
                    network.refund(node, Message::cost(bytes.len()));
                }
            }
            (Message::Local(send), _) => {
                neighbours.copy(self.0.mailbox, envelope, send, receive.clone())
            }
            (Message::Remote { node, offer, len }, network) => {
                let network = network.as_ref().expect("the message came through it");
                network.with_link(node, |link| {
                    link.accept(offer, envelope, len, receive.clone())
                });
            }
        }
        Request::of_transfer(receive)
    }

    /// Ends a send or receive that nothing has matched. Either way the request then completes
    /// without help from another rank, and its status tells which came first.
    pub fn cancel(&self, request: &Request) {
        let Some(transfer) = request.unfinished_transfer() else {
            return;
        };
        let fabric = self.fabric();
        let is_it =
            |it: &Message| matches!(it, Message::Local(send) if Arc::ptr_eq(send, transfer));
        let mut own = self.mailbox().open();
        // A message that is already in the ring has come in time.
        own.catch_up();
        let was_a_receive = own.withdraw_receive(transfer);
        drop(own);
        if request.status().is_some() {
            return;
        }
        if was_a_receive || fabric.neighbours.withdraw(is_it) {
            transfer.complete(Status::CANCELLED);
        } else if let Some(network) = &fabric.network {
            for node in fabric.nodes().into_iter().filter(|&it| it != fabric.node) {
                if network.with_link(node, |link| link.withdraw(transfer)) {
                    break;
                }
            }
        }
    }
}
