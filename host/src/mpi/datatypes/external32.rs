//! `external32`: big-endian values with no padding, in sizes that the standard fixes.

use gangway_abi::constants::*;
use gangway_mpi::{Buffer, Datatype, Element};

use super::Type;
use crate::mpi::predefined;

/// How many values are converted at a time.
const BATCH: usize = 1024;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::mpi) enum Direction {
    Store,
    Load,
}

/// The bytes of each number in a predefined type: in memory, and stored.
fn numbers(handle: i32) -> Vec<(usize, usize)> {
    let sizes = match predefined::datatype(handle).and_then(Datatype::element) {
        _ if handle == MPI_AINT => return vec![(4, 8)],
        _ if handle == MPI_WCHAR => return vec![(4, 2)],
        Some(Element::Scalar(value)) => vec![value.size()],
        Some(Element::Complex(part) | Element::Pair(part)) => vec![part.size(); 2],
        Some(Element::Located(value)) => vec![value.size(), size_of::<i32>()],
        None => Vec::new(),
    };
    sizes.into_iter().map(|size| (size, size)).collect()
}

pub(in crate::mpi) fn external32_size(handle: i32) -> usize {
    numbers(handle).iter().map(|number| number.1).sum()
}

/// Converts `count` items between `memory` and `stored`, as far as the latter holds whole values.
/// Gives the bytes of `memory` that this covered.
pub(in crate::mpi) fn transcode(
    ty: &Type,
    count: usize,
    memory: &Buffer,
    stored: &Buffer,
    direction: Direction,
) -> usize {
    let (mut in_memory, mut in_store, mut has_run_out) = (0, 0, false);
    let (mut from, mut to) = (Vec::new(), Vec::new());
    ty.for_each_named(count, &mut |handle, wanted| {
        let numbers = numbers(handle);
        let (size, stored_size) =
            (numbers.iter()).fold((0, 0), |sum, it| (sum.0 + it.0, sum.1 + it.1));
        let count = if has_run_out {
            0
        } else {
            wanted.min((stored.len() - in_store) / stored_size)
        };
        has_run_out = count < wanted;
        for first in (0..count).step_by(BATCH) {
            let batch = BATCH.min(count - first);
            let ends = [(memory, in_memory, size), (stored, in_store, stored_size)];
            let [source, target] = if direction == Direction::Store {
                ends
            } else {
                [ends[1], ends[0]]
            };
            from.resize(batch * source.2, 0);
            source.0.read(source.1, &mut from);
            to.clear();
            let mut rest = &from[..];
            for &(size, stored_size) in numbers.iter().cycle().take(batch * numbers.len()) {
                rest = match direction {
                    Direction::Store => store(rest.split_at(size), stored_size, &mut to),
                    Direction::Load => load(rest.split_at(stored_size), size, &mut to),
                };
            }
            target.0.write(target.1, &to);
            in_memory += batch * size;
            in_store += batch * stored_size;
        }
    });
    in_memory
}

/// The one type that widens on the way out, `MPI_Aint`, is signed.
fn store<'a>((number, rest): (&[u8], &'a [u8]), size: usize, to: &mut Vec<u8>) -> &'a [u8] {
    let sign = if number.last() >= Some(&0x80) {
        0xff
    } else {
        0
    };
    to.extend(
        (0..size)
            .rev()
            .map(|byte| number.get(byte).unwrap_or(&sign)),
    );
    rest
}

/// The one type that widens on the way in, `wchar_t`, is not.
fn load<'a>((number, rest): (&[u8], &'a [u8]), size: usize, to: &mut Vec<u8>) -> &'a [u8] {
    to.extend(number.iter().rev().chain(std::iter::repeat(&0)).take(size));
    rest
}
