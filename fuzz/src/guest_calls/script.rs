//! The input, in tokens of four bytes. Any bytes are a script, and a small change has a small effect.
//!
//! | Token | Bytes |
//! |---|---|
//! | the first | the gang's size; whether to skip the prologue; whether reductions are reproducible |
//! | a call | who makes it (below 128); the function (two bytes); the usual value of its numbers |
//! | a change to that call | 128, the element (three bits) and the parameter (four); a [`Source`]; a number (two bytes) |

use std::sync::LazyLock;

use super::functions::FUNCTIONS;
use super::seeds;

pub const TOKEN_BYTES: usize = 4;
pub const CHANGE: u8 = 0x80;
const GANG_SIZES: [usize; 4] = [2, 3, 1, 5];
const MOST_CALLS: usize = 64;

static PROLOGUE: LazyLock<Vec<Call>> = LazyLock::new(|| calls(&seeds::assemble(seeds::PROLOGUE)));

pub struct Script {
    pub ranks: usize,
    pub reproducible: bool,
    pub calls: Vec<Call>,
}

#[derive(Clone)]
pub struct Call {
    pub who: Who,
    /// An index into [`FUNCTIONS`].
    pub function: usize,
    pub usual: i64,
    pub changes: Vec<Change>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Who {
    All,
    First,
    Others,
    /// It is made only from a callback.
    Nobody,
}

#[derive(Clone, Copy)]
pub struct Change {
    pub parameter: usize,
    /// 0 is the argument itself, and the rest are what it points to.
    pub element: usize,
    pub source: Source,
    pub number: i16,
}

/// How a change's number becomes a value.
#[derive(Clone, Copy)]
pub enum Source {
    Plain,
    Extreme,
    /// One of `mpi.h`'s, of the parameter's type if there are any.
    Constant,
    /// A handle of the parameter's type that an earlier call gave, counting back.
    Made,
    /// Likewise, but of any type, and perhaps freed.
    AnyHandle,
    /// The low byte, plus the high byte for each rank.
    ByRank,
    /// This many ranks further round the gang.
    Neighbour,
    BeforeMemoryEnds,
    NearPowerOfTwo,
}

const WHO: [Who; 4] = [Who::All, Who::First, Who::Others, Who::Nobody];
pub const SOURCES: [Source; 9] = [
    Source::Plain,
    Source::Extreme,
    Source::Constant,
    Source::Made,
    Source::AnyHandle,
    Source::ByRank,
    Source::Neighbour,
    Source::BeforeMemoryEnds,
    Source::NearPowerOfTwo,
];

impl Script {
    pub fn decode(input: &[u8]) -> Self {
        let (&[size, bare, reproducible, _], rest) =
            input.split_first_chunk().unwrap_or((&[0; 4], &[]));
        let prologue = if bare == u8::MAX { &[] } else { &PROLOGUE[..] };
        Self {
            ranks: GANG_SIZES[usize::from(size) % GANG_SIZES.len()],
            reproducible: reproducible % 2 == 1,
            calls: [prologue, &calls(rest)].concat(),
        }
    }
}

fn calls(tokens: &[u8]) -> Vec<Call> {
    let mut calls = Vec::<Call>::new();
    for &[first, second, third, fourth] in tokens.as_chunks().0 {
        if first < CHANGE {
            calls.push(Call {
                // Mostly all, since a collective call by some ends the run.
                who: *WHO.get(usize::from(first % 16)).unwrap_or(&Who::All),
                function: usize::from(u16::from_le_bytes([second, third])) % FUNCTIONS.len(),
                usual: (fourth % 5).into(),
                changes: Vec::new(),
            });
        } else if let Some(call) = calls.last_mut() {
            let parameters = FUNCTIONS[call.function].parameters.len();
            call.changes.push(Change {
                parameter: usize::from(first % 16) % parameters.max(1),
                element: usize::from((first - CHANGE) / 16),
                source: SOURCES[usize::from(second) % SOURCES.len()],
                number: i16::from_le_bytes([third, fourth]),
            });
        }
    }
    calls.truncate(MOST_CALLS);
    calls
}
