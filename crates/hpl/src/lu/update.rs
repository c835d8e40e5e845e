//! Applies a factored panel to later columns: exchange rows, solve for `U`, and subtract `L · U`.

use std::ops::Range;

use gangway_blas::device::{Tile, Work};
use gangway_mpi::BuiltinOnly;

use super::Solver;
use super::broadcast::Broadcast;
use super::exchange::Exchange;
use super::panel::Panel;
use crate::Result;

/// On a GPU, rows are exchanged a slice of columns at a time, behind the update of the slice before.
const SLICES: usize = 6;
/// While others wait for this rank to relay a panel, it looks for it after this many rows.
const ROWS_BETWEEN_LOOKS: usize = 512;

impl Solver<'_> {
    /// `columns` are local. The ranks of a grid column must call this together.
    pub(super) fn update(
        &mut self,
        panel: &Panel,
        columns: Range<usize>,
        broadcast: Option<&Broadcast>,
    ) -> Result<()> {
        if columns.is_empty() {
            return Ok(());
        }
        // SAFETY: only installed panels are applied.
        let pivots = unsafe { panel.pivots() };
        let target = self.space.matrix.columns(columns);
        if self.dimensions.rows.owners == 1 {
            let swap = |(row, pivot)| [row as u32, pivot as u32];
            let swaps: Vec<_> = panel.columns().zip(pivots).map(swap).collect();
            self.submit(Work::SwapRows {
                a: target,
                swaps: &swaps,
            })?;
            return self.finish_update(panel, target, target.rows(panel.columns()), broadcast);
        }

        let exchange = Exchange::plan(panel, &pivots, self.dimensions.rows);
        let width = target.shape().1;
        let step = match self.engine.device.is_asynchronous() {
            true => width.div_ceil(SLICES).next_multiple_of(panel.width),
            false => width,
        };
        let slices = (0..width)
            .step_by(step)
            .map(|start| start..width.min(start + step));
        let departures = slices.map(|slice| self.depart(&exchange, target, slice));
        for departure in departures.collect::<Result<Vec<_>>>()? {
            let target = departure.target;
            let u = self.arrive(&exchange, departure)?;
            self.finish_update(panel, target, u, broadcast)?;
            if let Some(rows) = panel.top_rows.clone() {
                self.submit(Work::Copy {
                    from: u,
                    to: target.rows(rows),
                })?;
            }
        }
        Ok(())
    }

    /// `u` holds the pivot rows of `target`'s columns.
    fn finish_update(
        &mut self,
        panel: &Panel,
        target: Tile,
        u: Tile,
        broadcast: Option<&Broadcast>,
    ) -> Result<()> {
        let l_transposed = panel.top_transposed();
        self.submit(Work::SolveUnitLower { l_transposed, b: u })?;
        let (below, l) = (
            target.rows(panel.rows_below.clone()),
            panel.below_transposed(),
        );
        let (mut start, height) = (0, panel.rows_below.len());
        while start < height {
            self.grid.across.port().progress(&mut BuiltinOnly)?;
            let end = match broadcast.is_some_and(Broadcast::is_awaited) {
                true => height.min(start + ROWS_BETWEEN_LOOKS),
                false => height,
            };
            self.submit(Work::SubtractProduct {
                c: below.rows(start..end),
                a: l.columns(start..end),
                b: u,
            })?;
            start = end;
        }
        Ok(())
    }
}
