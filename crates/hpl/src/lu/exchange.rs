//! Carries out a panel's row exchanges when the rows lie on several ranks.
//!
//! In sum, the exchanges make some rows *rise* to be `U`, and make as many rows of the top *sink*
//! into their places. Every rank of the grid column needs all that rise.

use std::collections::BTreeMap;
use std::ops::Range;

use gangway_blas::device::{Array, Mirror, Ticket, Tile, Work};
use gangway_mpi::Buffer;

use super::panel::Panel;
use super::{Solver, workspace};
use crate::grid::Axis;
use crate::{Result, talk};

/// Rows that travel, grouped by rank. Each pair of rows is a source and a destination.
struct Convoy {
    /// The places in the convoy that belong to each rank.
    groups: Vec<Range<usize>>,
    /// Local rows of the matrix that this rank puts in the convoy.
    boarding: Vec<[u32; 2]>,
    /// Places in the convoy that this rank takes rows from.
    leaving: Vec<[u32; 2]>,
}

pub(super) struct Exchange {
    /// The rank that holds the top.
    root: usize,
    height: usize,
    rising: Convoy,
    sinking: Convoy,
    /// Rows of the top that sink without leaving the root.
    sinking_here: Vec<[u32; 2]>,
}

/// A slice of columns whose rows are on their way to the host.
pub(super) struct Departure {
    pub target: Tile,
    /// Where the slice's rows lie in each of the workspace's arrays.
    offset: usize,
    on_host: Ticket,
}

impl Exchange {
    pub fn plan(panel: &Panel, pivots: &[usize], rows: Axis) -> Self {
        // For each global row that changes, where its new contents come from.
        let mut origins: BTreeMap<_, _> = panel.columns().map(|row| (row, row)).collect();
        for (row, &pivot) in panel.columns().zip(pivots) {
            let displaced = origins[&row];
            let risen = origins.insert(pivot, displaced).unwrap_or(pivot);
            origins.insert(row, risen);
        }
        let root = rows.owner(panel.start);
        let here = |row: usize| rows.holds(row).then(|| rows.local(row) as u32);
        let (rising, sinking): (Vec<_>, Vec<_>) =
            (origins.into_iter()).partition(|(to, _)| panel.columns().contains(to));
        let (near, far): (Vec<_>, Vec<_>) =
            (sinking.into_iter()).partition(|&(to, _)| rows.owner(to) == root);

        let rising = rising.into_iter().map(|(to, from)| {
            (
                rows.owner(from),
                here(from),
                Some((to - panel.start) as u32),
            )
        });
        let far = (far.into_iter()).map(|(to, from)| (rows.owner(to), here(from), here(to)));
        Self {
            root,
            height: panel.width,
            rising: Convoy::new(rising.collect(), rows.owners),
            sinking: Convoy::new(far.collect(), rows.owners),
            sinking_here: (near.into_iter())
                .filter_map(|(to, from)| Some([here(from)?, here(to)?]))
                .collect(),
        }
    }
}

impl Convoy {
    /// Each row has its group's rank, and where this rank takes it from and puts it, if it does.
    fn new(mut rows: Vec<(usize, Option<u32>, Option<u32>)>, ranks: usize) -> Self {
        rows.sort_by_key(|&(rank, ..)| rank);
        let edge = |rank| rows.partition_point(|&(other, ..)| other < rank);
        let places = || (0..).zip(&rows);
        Self {
            groups: (0..ranks).map(|rank| edge(rank)..edge(rank + 1)).collect(),
            boarding: places()
                .filter_map(|(at, row)| Some([row.1?, at]))
                .collect(),
            leaving: places()
                .filter_map(|(at, row)| Some([at, row.2?]))
                .collect(),
        }
    }

    fn all(&self) -> Range<usize> {
        0..self.groups.last().map_or(0, |last| last.end)
    }
}

/// The numbers of some rows of a slice that starts at `offset`.
fn span(offset: usize, width: usize, rows: &Range<usize>) -> Range<usize> {
    offset + rows.start * width..offset + rows.end * width
}

impl Solver<'_> {
    /// Takes this rank's travelling rows, in the columns `slice` of `target`, out of the matrix.
    pub(super) fn depart(
        &mut self,
        exchange: &Exchange,
        target: Tile,
        slice: Range<usize>,
    ) -> Result<Departure> {
        let (offset, width) = (slice.start * exchange.height, slice.len());
        let (target, me) = (target.columns(slice), self.dimensions.rows.me);
        let (up, down) = (self.space.rising, self.space.sinking);
        let mut board = |convoy: &Convoy, mirror: Mirror, rows: &Range<usize>| -> Result<Ticket> {
            self.submit(Work::CopyRows {
                from: target,
                to: mirror.array.tile(offset, exchange.height, width, width),
                moves: &convoy.boarding,
            })?;
            // SAFETY: the last exchange's messages are done, and its uploads precede this work.
            Ok(unsafe {
                self.engine
                    .device
                    .download(mirror, span(offset, width, rows))
            }?)
        };
        let (rising, sinking) = (&exchange.rising, &exchange.sinking);
        let sent_down = if me == exchange.root {
            sinking.all()
        } else {
            0..0
        };
        board(sinking, down, &sent_down)?;
        let on_host = board(rising, up, &rising.groups[me])?;
        self.submit(Work::CopyRows {
            from: target,
            to: target,
            moves: &exchange.sinking_here,
        })?;
        Ok(Departure {
            target,
            offset,
            on_host,
        })
    }

    /// Trades the rows with the other ranks, puts those that sank in place, and gives those that rose.
    pub(super) fn arrive(&mut self, exchange: &Exchange, departure: Departure) -> Result<Tile> {
        let Departure {
            target,
            offset,
            on_host,
        } = departure;
        let (width, me, comm) = (target.shape().1, self.dimensions.rows.me, &self.grid.down);
        let (rising, sinking) = (&exchange.rising, &exchange.sinking);
        let (up, down) = (self.space.rising, self.space.sinking);
        self.engine.device.wait(on_host)?;

        let messages = |convoy: &Convoy, mirror: Mirror| -> Vec<Buffer> {
            // SAFETY: the device is done with the slice, and the messages end before the uploads.
            let message = |rows| unsafe { workspace::message(mirror, span(offset, width, rows)) };
            convoy.groups.iter().map(message).collect()
        };
        let sunk = messages(sinking, down);
        let mine = (me != exchange.root).then(|| &sunk[me]);
        talk::finish(comm, comm.scatter_varied(&sunk, mine, exchange.root))?;
        talk::finish(comm, comm.allgather(None, &messages(rising, up)))?;

        let tile = |array: Array| array.tile(offset, exchange.height, width, width);
        let u = tile(self.space.pivot_rows);
        for (convoy, mirror, rows, to) in [
            (sinking, down, &sinking.groups[me], target),
            (rising, up, &rising.all(), u),
        ] {
            // SAFETY: the work that last read this part came before the ticket that was waited for.
            unsafe { self.engine.device.upload(mirror, span(offset, width, rows)) }?;
            let (from, moves) = (tile(mirror.array), &convoy.leaving);
            self.submit(Work::CopyRows { from, to, moves })?;
        }
        Ok(u)
    }
}
