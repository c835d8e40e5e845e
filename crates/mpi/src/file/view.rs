//! The bytes of a file that one rank sees.

use rustix::io::Errno;

use crate::datatype::Runs;
use crate::{Datatype, Error, Result};

/// Copies of `tile` laid end to end from byte `start`. Their data, in order, is the view's stream.
#[derive(Clone)]
pub struct View {
    pub start: i64,
    pub tile: Datatype,
}

impl View {
    /// Where stream bytes `skip..skip + len` lie in the file.
    pub(super) fn runs(&self, skip: usize, len: usize) -> Result<Runs> {
        let too_far = Error::File(Errno::FBIG.raw_os_error());
        let end = skip.checked_add(len).ok_or(too_far)?;
        let span = self.tile.span(end.div_ceil(self.tile.size().max(1)));
        (span.ok().and_then(|span| self.start.checked_add(span.end))).ok_or(too_far)?;
        let len = if self.tile.size() == 0 { 0 } else { len };
        Ok(Runs::of(&self.tile, self.start, skip, len))
    }

    /// Where byte `at` of the stream lies in the file.
    pub fn file_offset(&self, at: usize) -> Result<i64> {
        let first = self.runs(at, 1)?.iter().next();
        Ok(first.map_or(self.start, |(offset, _)| offset))
    }

    /// How much of the stream lies in a file of `size` bytes.
    pub fn len_within(&self, size: i64) -> usize {
        let is_inside = |at| self.file_offset(at).is_ok_and(|offset| offset < size);
        // A view's offsets never go down, so the answer can be bisected.
        let (mut low, mut high) = (0, if self.tile.size() == 0 { 0 } else { 1 << 62 });
        while low < high {
            let middle = low + (high - low) / 2;
            if is_inside(middle) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        low
    }
}
