//! The buffers in which QUIC holds long messages until they are acknowledged. They are used again,
//! since fresh pages cost more than the encryption does.

use std::collections::VecDeque;
use std::sync::Arc;

use bytes::Bytes;

/// A little over one batch of packets.
pub(super) const PIECE: usize = 64 << 10;
pub(super) const MOST_KEPT: usize = 64;

/// Those that were handed out, the oldest first.
#[derive(Default)]
pub(super) struct Pieces(VecDeque<Piece>);

#[derive(Clone)]
struct Piece(Arc<Vec<u8>>);

impl AsRef<[u8]> for Piece {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Pieces {
    /// The `len` bytes or fewer that `fill` appends to an empty buffer.
    pub fn make(&mut self, len: usize, fill: impl FnOnce(&mut Vec<u8>)) -> Bytes {
        // QUIC's window counts bytes, so a short piece must not hold a long buffer.
        if len < PIECE / 2 {
            let mut bytes = Vec::with_capacity(len);
            fill(&mut bytes);
            return bytes.into();
        }
        let free = self.0.pop_front_if(|it| Arc::strong_count(&it.0) == 1);
        let mut piece = free.unwrap_or_else(|| Piece(Arc::new(Vec::with_capacity(PIECE))));
        let bytes = Arc::make_mut(&mut piece.0);
        bytes.clear();
        fill(bytes);
        if self.0.len() == MOST_KEPT {
            self.0.pop_front();
        }
        self.0.push_back(piece.clone());
        Bytes::from_owner(piece)
    }
}
