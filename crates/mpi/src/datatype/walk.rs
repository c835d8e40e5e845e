//! Finds the runs of memory behind any stretch of a message.

use super::{Datatype, Shape};

impl Datatype {
    /// Calls `visit(address, length)` for each run of message bytes `skip..skip + len`, in an array
    /// of this type at `origin`. Steps on the way may wrap; the runs themselves lie in the span.
    #[inline]
    pub(crate) fn walk(
        &self,
        origin: i64,
        skip: usize,
        len: usize,
        visit: &mut impl FnMut(i64, usize),
    ) {
        match self.contiguous_from() {
            Some(start) => visit(origin.wrapping_add(start).wrapping_add(skip as i64), len),
            None => pieces(self.size(), skip, len, |item, skip, len| {
                self.walk_item(step(origin, item, self.extent()), skip, len, visit);
            }),
        }
    }

    fn walk_item(&self, origin: i64, skip: usize, len: usize, visit: &mut impl FnMut(i64, usize)) {
        let measures = &self.0.measures;
        match &self.0.shape {
            Shape::Strided {
                stride,
                count,
                item,
            } if !measures.dense => {
                pieces(count * item.size(), skip, len, |block, skip, len| {
                    item.walk(step(origin, block, *stride), skip, len, visit);
                });
            }
            Shape::Blocks(blocks) if !measures.dense => {
                let first = blocks.partition_point(|(before, _)| *before <= skip) - 1;
                let end = skip + len;
                for (before, block) in blocks[first..]
                    .iter()
                    .take_while(|(before, _)| *before < end)
                {
                    let from = skip.max(*before);
                    let to = end.min(before + block.count * block.datatype.size());
                    let origin = origin.wrapping_add(block.displacement);
                    block.datatype.walk(origin, from - before, to - from, visit);
                }
            }
            _ => visit(
                origin
                    .wrapping_add(measures.data.start)
                    .wrapping_add(skip as i64),
                len,
            ),
        }
    }

    /// How many basic values a message of `len` bytes holds, unless it ends inside one.
    pub fn values_in(&self, len: usize) -> Option<usize> {
        if len == 0 {
            return Some(0);
        }
        let whole = len.checked_div(self.size())? * self.0.measures.values;
        let rest = len % self.size();
        let partial = match &self.0.shape {
            _ if rest == 0 => 0,
            Shape::Basic => return None,
            Shape::Strided { item, .. } => item.values_in(rest)?,
            Shape::Blocks(blocks) => blocks
                .iter()
                .take_while(|(before, _)| *before < rest)
                .map(|(before, block)| {
                    let item = &block.datatype;
                    item.values_in((rest - before).min(block.count * item.size()))
                })
                .sum::<Option<usize>>()?,
        };
        Some(whole + partial)
    }

    /// How many bytes the first `values` basic values of a message take.
    pub fn len_of_values(&self, values: usize) -> Option<usize> {
        let per_item = self.0.measures.values;
        if values == 0 || per_item == 0 {
            return Some(0);
        }
        let whole = (values / per_item).checked_mul(self.size())?;
        let mut rest = values % per_item;
        let partial = match &self.0.shape {
            Shape::Basic => rest * self.size() / per_item,
            Shape::Strided { item, .. } => item.len_of_values(rest)?,
            Shape::Blocks(blocks) => (blocks.iter())
                .map(|(_, block)| {
                    let taken = rest.min(block.count * block.datatype.0.measures.values);
                    rest -= taken;
                    block.datatype.len_of_values(taken)
                })
                .sum::<Option<usize>>()?,
        };
        whole.checked_add(partial)
    }
}

#[inline]
fn step(origin: i64, index: usize, stride: i64) -> i64 {
    origin.wrapping_add((index as i64).wrapping_mul(stride))
}

/// Cuts `skip..skip + len` at multiples of `size`, calling `piece(index, skip, len)` for each part.
#[inline]
fn pieces(size: usize, skip: usize, mut len: usize, mut piece: impl FnMut(usize, usize, usize)) {
    let (mut index, mut skip) = (skip / size, skip % size);
    while len > 0 {
        let take = len.min(size - skip);
        piece(index, skip, take);
        (index, skip, len) = (index + 1, 0, len - take);
    }
}
