//! What runners say to each other. Every frame starts with a header of one size, little-endian.

use bytes::{Buf, BufMut};

use crate::matching::Envelope;
use crate::watch::Tally;

pub(crate) const HEADER_LEN: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Frame {
    /// A whole message, whose bytes follow.
    Eager {
        to: u32,
        envelope: Envelope,
        len: u64,
    },
    /// A message that stays with its sender until it is accepted.
    Offer {
        to: u32,
        envelope: Envelope,
        len: u64,
        offer: u64,
    },
    /// A receive has matched the offer, and has room for `len` bytes of it.
    Accept {
        offer: u64,
        len: u64,
    },
    /// The accepted bytes follow. This alone travels on the bulk stream.
    Data {
        offer: u64,
    },
    /// Eager messages of this cost have been received, so as much may be sent again.
    Credit {
        cost: u64,
    },
    /// Every rank on the sender's node has ended.
    Goodbye,
    /// The sender would cancel an offer. If it has been accepted, there is no answer.
    Withdraw {
        offer: u64,
    },
    /// The offer will never be accepted.
    Withdrawn {
        offer: u64,
    },
    /// The first node asks for a tally, once the receiver is still.
    Census,
    Tally(Tally),
    /// The gang is deadlocked.
    Halt,
}

impl Frame {
    /// Whether its arrival can lead to a rank's waking. Data is counted apart, when it is whole.
    pub fn is_stirring(self) -> bool {
        use Frame::{Accept, Eager, Offer, Withdraw, Withdrawn};
        matches!(
            self,
            Eager { .. } | Offer { .. } | Accept { .. } | Withdraw { .. } | Withdrawn { .. }
        )
    }

    pub fn encode(self) -> [u8; HEADER_LEN] {
        let none = Envelope {
            context: 0,
            source: 0,
            tag: 0,
        };
        let (kind, to, envelope, len, offer) = match self {
            Self::Eager { to, envelope, len } => (0, to, envelope, len, 0),
            Self::Offer {
                to,
                envelope,
                len,
                offer,
            } => (1, to, envelope, len, offer),
            Self::Accept { offer, len } => (2, 0, none, len, offer),
            Self::Data { offer } => (3, 0, none, 0, offer),
            Self::Credit { cost } => (4, 0, none, cost, 0),
            Self::Goodbye => (5, 0, none, 0, 0),
            Self::Withdraw { offer } => (6, 0, none, 0, offer),
            Self::Withdrawn { offer } => (7, 0, none, 0, offer),
            Self::Census => (8, 0, none, 0, 0),
            Self::Tally(tally) => {
                let context = tally.naps;
                (
                    9,
                    0,
                    Envelope { context, ..none },
                    tally.sent,
                    tally.received,
                )
            }
            Self::Halt => (10, 0, none, 0, 0),
        };
        let mut header = [0; HEADER_LEN];
        let mut rest = &mut header[..];
        rest.put_u32_le(kind);
        rest.put_u32_le(to);
        rest.put_u64_le(envelope.context);
        rest.put_u32_le(envelope.source);
        rest.put_i32_le(envelope.tag);
        rest.put_u64_le(len);
        rest.put_u64_le(offer);
        header
    }

    pub fn decode(header: &[u8; HEADER_LEN]) -> Option<Self> {
        let mut rest = &header[..];
        let (kind, to) = (rest.get_u32_le(), rest.get_u32_le());
        let envelope = Envelope {
            context: rest.get_u64_le(),
            source: rest.get_u32_le(),
            tag: rest.get_i32_le(),
        };
        let (len, offer) = (rest.get_u64_le(), rest.get_u64_le());
        Some(match kind {
            0 => Self::Eager { to, envelope, len },
            1 => Self::Offer {
                to,
                envelope,
                len,
                offer,
            },
            2 => Self::Accept { offer, len },
            3 => Self::Data { offer },
            4 => Self::Credit { cost: len },
            5 => Self::Goodbye,
            6 => Self::Withdraw { offer },
            7 => Self::Withdrawn { offer },
            8 => Self::Census,
            9 => Self::Tally(Tally {
                naps: envelope.context,
                sent: len,
                received: offer,
            }),
            10 => Self::Halt,
            _ => return None,
        })
    }
}
