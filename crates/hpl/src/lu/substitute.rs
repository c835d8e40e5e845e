//! Solves `Ux = b` from the last block of rows to the first.

use gangway_blas::device::Work;
use gangway_mpi::Builtin;

use super::{Solver, workspace};
use crate::{Result, talk};

impl Solver<'_> {
    /// Gives the entries of `x` that go with this rank's columns.
    pub(super) fn substitute(&mut self) -> Result<Vec<f64>> {
        let share = self.dimensions;
        let (size, width, memory) = (share.size, share.width(), self.space.slots[0].memory);
        let idle = self.engine.device.fence()?;
        self.engine.device.wait(idle)?;
        // With -1 for the column of `b`, a row times `x` is what its diagonal block must cancel.
        let mut x = vec![-1.0; width];
        let mut new = share.columns.locals(size..size + 1);
        for start in (0..size).step_by(share.rows.block).rev() {
            // SAFETY: each part of `x` is written once, before its one upload.
            unsafe {
                workspace::on_host(memory, new.clone()).copy_from_slice(&x[new.clone()]);
                self.engine.device.upload(memory, new)?;
            }
            let end = size.min(start + share.rows.block);
            new = share.columns.locals(start..end);
            if share.rows.holds(start) {
                self.solve_block(start, end, &mut x[new.clone()])?;
            }
            if !new.is_empty() {
                talk::broadcast(
                    &self.grid.down,
                    share.rows.owner(start),
                    &mut x[new.clone()],
                )?;
            }
        }
        x.truncate(share.columns.local(size));
        Ok(x)
    }

    /// The grid row of rows `start..end` calls this. `x` is empty but on the diagonal.
    fn solve_block(&mut self, start: usize, end: usize, x: &mut [f64]) -> Result<()> {
        let share = self.dimensions;
        let (height, width, memory) = (end - start, share.width(), self.space.slots[0].memory);
        let rows = self.space.matrix.rows(share.rows.locals(start..end));
        let (own, solved) = (
            share.columns.locals(start..end),
            share.columns.local(end)..width,
        );
        // After `x`, the slot holds the rows' sums and then the diagonal block.
        let results = width..width + height * (1 + own.len());
        if !solved.is_empty() {
            self.submit(Work::MultiplyVector {
                y: memory.array.tile(width, 1, height, height),
                a: rows.columns(solved.clone()),
                x: memory
                    .array
                    .tile(0, 1, width, width)
                    .columns(solved.clone()),
            })?;
        }
        self.submit(Work::Copy {
            to: (memory.array).tile(width + height, height, own.len(), own.len()),
            from: rows.columns(own),
        })?;
        // SAFETY: the host waits for the ticket, and is done with the numbers before the next block.
        let (sums, diagonal) = unsafe {
            let ready = self.engine.device.download(memory, results.clone())?;
            self.engine.device.wait(ready)?;
            workspace::on_host(memory, results).split_at_mut(height)
        };
        if solved.is_empty() {
            sums.fill(0.0);
        }
        let sums = talk::combine(&self.grid.across, Builtin::Sum, sums)?;
        for i in (0..x.len()).rev() {
            let row = &diagonal[i * height..][..height];
            let known: f64 = row[i + 1..]
                .iter()
                .zip(&x[i + 1..])
                .map(|(u, x)| u * x)
                .sum();
            x[i] = -(sums[i] + known) / row[i];
        }
        Ok(())
    }
}
