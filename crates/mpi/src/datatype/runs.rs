//! Part of a datatype's layout as plain numbers, for a window or a file on another node.

use serde::{Deserialize, Serialize};

use crate::{Block, Datatype, Element, Result, Scalar};

/// Stretches of bytes, in message order.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Runs(Vec<Series>);

/// `count` runs of `len` bytes, `stride` apart. A regular layout takes few of these.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Series {
    start: i64,
    len: usize,
    count: usize,
    stride: i64,
}

impl Series {
    fn start_of(&self, run: usize) -> i64 {
        (self.start).wrapping_add(self.stride.wrapping_mul(run as i64))
    }
}

impl Runs {
    /// Where message bytes `skip..skip + len` lie, in an array of `datatype` at `origin`.
    pub fn of(datatype: &Datatype, origin: i64, skip: usize, len: usize) -> Self {
        let mut runs = Self::default();
        if len > 0 {
            datatype.walk(origin, skip, len, &mut |start, len| runs.push(start, len));
        }
        runs
    }

    fn push(&mut self, start: i64, len: usize) {
        match self.0.last_mut() {
            Some(last) if last.count == 1 && last.start.wrapping_add(last.len as i64) == start => {
                last.len += len;
            }
            Some(last)
                if last.len == len && (last.count == 1 || last.start_of(last.count) == start) =>
            {
                if last.count == 1 {
                    last.stride = start.wrapping_sub(last.start);
                }
                last.count += 1;
            }
            _ => self.0.push(Series {
                start,
                len,
                count: 1,
                stride: 0,
            }),
        }
    }

    /// The start and length of each run.
    pub fn iter(&self) -> impl Iterator<Item = (i64, usize)> {
        (self.0.iter()).flat_map(|it| (0..it.count).map(|run| (it.start_of(run), it.len)))
    }

    /// A type of bytes, one item of which covers the runs.
    pub fn datatype(&self) -> Result<Datatype> {
        let byte = Datatype::of(Element::Scalar(Scalar::Byte));
        let blocks = self.0.iter().map(|series| {
            let (count, datatype) = match series.count {
                1 => (series.len, byte.clone()),
                runs => (1, byte.strided(runs, series.len, series.stride)?),
            };
            Ok(Block {
                displacement: series.start,
                count,
                datatype,
            })
        });
        Datatype::indexed(blocks.collect::<Result<_>>()?)
    }
}
