//! The messages between this node and one other, as two byte streams each way. It knows no socket.
//!
//! Envelopes and short messages share the control stream, which keeps them in order. The data of long
//! messages has the bulk stream, so that it holds nothing up.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use bytes::Bytes;

use super::census::Census;
use super::frame::{Frame, HEADER_LEN};
use super::pieces::{PIECE, Pieces};
use crate::local::{Message, Neighbours};
use crate::matching::Envelope;
use crate::request::Transfer;
use crate::{Buffer, Request, SendMode, Status};

/// Up to this size, a message does not wait a round trip for its receive.
const EAGER_LIMIT: usize = 64 << 10;
/// Credit goes back in lumps of at least this, which is well below the least that a link has.
pub(super) const REFUND_AT: usize = 128 << 10;

/// The peer broke the protocol.
#[derive(Debug)]
pub(super) struct Violation;

/// The data of a long message, on its way out or in.
struct Flow {
    transfer: Arc<Transfer>,
    status: Status,
    moved: usize,
    len: usize,
}

pub(crate) struct Link {
    peer: u32,
    neighbours: Arc<Neighbours>,
    /// How much of a node's memory the other may fill with unmatched messages.
    full_credit: usize,
    /// What we may still send eagerly.
    credit: usize,
    /// What the peer may still send eagerly.
    peer_credit: usize,
    /// Credit that is the peer's again, but has not been sent.
    owed: usize,
    offers_made: u64,
    offered: HashMap<u64, Arc<Transfer>>,
    accepted: HashMap<u64, Flow>,
    control_out: Vec<u8>,
    bulk_out: VecDeque<(u64, Flow)>,
    /// The start of a frame whose rest has not come.
    control_in: Vec<u8>,
    bulk_header_in: Vec<u8>,
    bulk_in: Option<Flow>,
    pub(super) peer_is_done: bool,
    pub(super) census: Census,
}

impl Link {
    pub(super) fn new(peer: u32, neighbours: Arc<Neighbours>, full_credit: usize) -> Self {
        Self {
            peer,
            neighbours,
            full_credit,
            credit: full_credit,
            peer_credit: full_credit,
            owed: 0,
            offers_made: 0,
            offered: HashMap::new(),
            accepted: HashMap::new(),
            control_out: Vec::new(),
            bulk_out: VecDeque::new(),
            control_in: Vec::new(),
            bulk_header_in: Vec::new(),
            bulk_in: None,
            peer_is_done: false,
            census: Census::default(),
        }
    }

    pub fn send(
        &mut self,
        from: usize,
        to: u32,
        envelope: Envelope,
        payload: &Buffer,
        mode: SendMode,
    ) -> Request {
        let (len, cost) = (payload.len() as u64, Message::cost(payload.len()));
        if mode == SendMode::Standard && payload.len() <= EAGER_LIMIT && cost <= self.credit {
            self.credit -= cost;
            self.say(Frame::Eager { to, envelope, len });
            payload.append_to(0..payload.len(), &mut self.control_out);
            return Request::SENT;
        }
        let send = Transfer::new(payload.clone(), from);
        self.offers_made += 1;
        self.offered.insert(self.offers_made, send.clone());
        self.say(Frame::Offer {
            to,
            envelope,
            len,
            offer: self.offers_made,
        });
        Request::of_transfer(send)
    }

    /// Asks for the data of an offer that `receive` has matched.
    pub fn accept(
        &mut self,
        offer: u64,
        envelope: Envelope,
        offered_len: usize,
        receive: Arc<Transfer>,
    ) {
        let status = Status::of_receive(envelope, offered_len, receive.buffer.len());
        self.accepted.insert(
            offer,
            Flow {
                transfer: receive,
                status,
                moved: 0,
                len: status.len,
            },
        );
        self.say(Frame::Accept {
            offer,
            len: status.len as u64,
        });
    }

    /// Asks to cancel `send`. Returns whether it is an open offer on this link.
    pub fn withdraw(&mut self, send: &Arc<Transfer>) -> bool {
        let found = (self.offered.iter()).find(|(_, offered)| Arc::ptr_eq(offered, send));
        let Some((&offer, _)) = found else {
            return false;
        };
        self.say(Frame::Withdraw { offer });
        true
    }

    pub(super) fn refund(&mut self, cost: usize) {
        self.owed += cost;
        if self.owed >= REFUND_AT {
            let cost = std::mem::take(&mut self.owed);
            self.peer_credit += cost;
            self.say(Frame::Credit { cost: cost as u64 });
        }
    }

    pub(super) fn say(&mut self, frame: Frame) {
        self.census.sent += u64::from(frame.is_stirring());
        self.control_out.extend_from_slice(&frame.encode());
    }

    /// The next bytes for the control stream.
    pub(super) fn next_control(&mut self) -> Option<Bytes> {
        (!self.control_out.is_empty()).then(|| std::mem::take(&mut self.control_out).into())
    }

    pub(super) fn has_bulk(&self) -> bool {
        !self.bulk_out.is_empty()
    }

    /// The next bytes for the bulk stream. A send is complete once its last bytes are taken.
    pub(super) fn next_bulk(&mut self, pieces: &mut Pieces) -> Option<Bytes> {
        let (offer, flow) = self.bulk_out.front_mut()?;
        let end = flow.len.min(flow.moved + PIECE - HEADER_LEN);
        let piece = pieces.make(HEADER_LEN + end - flow.moved, |piece| {
            if flow.moved == 0 {
                piece.extend_from_slice(&Frame::Data { offer: *offer }.encode());
            }
            flow.transfer.buffer.append_to(flow.moved..end, piece);
        });
        flow.moved = end;
        if end == flow.len {
            self.neighbours.complete(&flow.transfer, flow.status);
            self.bulk_out.pop_front();
        }
        Some(piece)
    }

    pub(super) fn on_control(&mut self, bytes: &[u8]) -> Result<(), Violation> {
        let mut held = std::mem::take(&mut self.control_in);
        if held.is_empty() {
            held.extend_from_slice(self.on_whole_frames(bytes)?);
        } else {
            held.extend_from_slice(bytes);
            let used = held.len() - self.on_whole_frames(&held)?.len();
            held.drain(..used);
        }
        self.control_in = held;
        Ok(())
    }

    /// Returns the bytes that do not yet make a whole frame.
    fn on_whole_frames<'a>(&mut self, mut bytes: &'a [u8]) -> Result<&'a [u8], Violation> {
        while let Some((header, rest)) = bytes.split_first_chunk() {
            let frame = Frame::decode(header).ok_or(Violation)?;
            let payload_len = match frame {
                Frame::Eager { len, .. } if len > EAGER_LIMIT as u64 => return Err(Violation),
                Frame::Eager { len, .. } => len as usize,
                _ => 0,
            };
            let Some((payload, rest)) = rest.split_at_checked(payload_len) else {
                break;
            };
            self.on_frame(frame, payload).ok_or(Violation)?;
            bytes = rest;
        }
        Ok(bytes)
    }

    fn on_frame(&mut self, frame: Frame, payload: &[u8]) -> Option<()> {
        self.census.received += u64::from(frame.is_stirring());
        match frame {
            Frame::Eager { to, envelope, .. } => {
                let cost = Message::cost(payload.len());
                self.peer_credit = self.peer_credit.checked_sub(cost)?;
                let mailbox = self.neighbours.mailbox(self.neighbours.find(to)?);
                let received = mailbox.open().deliver(envelope, payload, self.peer);
                mailbox.doorbell().ring();
                if received {
                    self.refund(cost);
                }
            }
            Frame::Offer {
                to,
                envelope,
                len,
                offer,
            } => {
                let len = usize::try_from(len).ok()?;
                let mailbox = self.neighbours.mailbox(self.neighbours.find(to)?);
                let mut open = mailbox.open();
                if let Some(receive) = open.take_receive(&envelope) {
                    drop(open);
                    self.accept(offer, envelope, len, receive);
                } else {
                    open.keep_message(
                        envelope,
                        Message::Remote {
                            node: self.peer,
                            offer,
                            len,
                        },
                    );
                    drop(open);
                    mailbox.doorbell().ring();
                }
            }
            Frame::Accept { offer, len } => {
                let transfer = self.offered.remove(&offer)?;
                let len = usize::try_from(len)
                    .ok()
                    .filter(|&len| len <= transfer.buffer.len())?;
                self.census.sent += 1;
                self.bulk_out.push_back((
                    offer,
                    Flow {
                        transfer,
                        status: Status::default(),
                        moved: 0,
                        len,
                    },
                ));
            }
            Frame::Credit { cost } => {
                self.credit = self
                    .credit
                    .checked_add(usize::try_from(cost).ok()?)
                    .filter(|&sum| sum <= self.full_credit)?;
            }
            Frame::Withdraw { offer } => {
                let wanted = (self.peer, offer);
                if self.neighbours.withdraw(
                    |it| matches!(*it, Message::Remote { node, offer, .. } if (node, offer) == wanted),
                ) {
                    self.say(Frame::Withdrawn { offer });
                }
            }
            Frame::Withdrawn { offer } => {
                let send = self.offered.remove(&offer)?;
                self.neighbours.complete(&send, Status::CANCELLED);
            }
            Frame::Goodbye => self.peer_is_done = true,
            Frame::Census => self.census.is_asked = true,
            Frame::Tally(tally) => self.census.answer = Some(tally),
            Frame::Halt => self.neighbours.halt(),
            Frame::Data { .. } => return None,
        }
        Some(())
    }

    pub(super) fn on_bulk(&mut self, mut bytes: &[u8]) -> Result<(), Violation> {
        loop {
            let Some(flow) = &mut self.bulk_in else {
                let (part, rest) =
                    bytes.split_at(bytes.len().min(HEADER_LEN - self.bulk_header_in.len()));
                self.bulk_header_in.extend_from_slice(part);
                bytes = rest;
                let Some(header) = self.bulk_header_in.first_chunk() else {
                    return Ok(());
                };
                let Some(Frame::Data { offer }) = Frame::decode(header) else {
                    return Err(Violation);
                };
                self.bulk_in = Some(self.accepted.remove(&offer).ok_or(Violation)?);
                self.bulk_header_in.clear();
                continue;
            };
            let (part, rest) = bytes.split_at(bytes.len().min(flow.len - flow.moved));
            flow.transfer.buffer.write(flow.moved, part);
            flow.moved += part.len();
            bytes = rest;
            if flow.moved < flow.len {
                return Ok(());
            }
            self.neighbours.complete(&flow.transfer, flow.status);
            self.bulk_in = None;
            self.census.received += 1;
        }
    }
}
