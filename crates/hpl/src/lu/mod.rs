//! Right-looking LU with partial pivoting and look-ahead, on any [`Device`].
//!
//! `[A|b]` stays on the device, stored by rows. Each panel comes to the host to be factored, travels
//! along its grid row, and goes back to update what is to its right. `b` is updated with the rest,
//! so `L` is never needed again and is not kept.
//!
//! | Module | Holds |
//! |---|---|
//! | `workspace` | a rank's memory, and how much of it a problem takes |
//! | `panel` | where a panel and its parts lie |
//! | `factor`, `election` | the recursive factorisation of a panel; agreeing on each pivot |
//! | `broadcast` | HPL's six ways to send a panel along a grid row |
//! | `update`, `exchange` | applying a panel to later columns; moving pivot rows between ranks |
//! | `substitute` | solves `Ux = b` |
//!
//! [`Device`]: gangway_blas::device::Device

mod broadcast;
mod election;
mod exchange;
mod factor;
mod panel;
mod substitute;
mod update;
mod workspace;

use std::collections::VecDeque;
use std::time::Instant;

use gangway_blas::device::{Ticket, Tile, Work};
use gangway_mpi::Builtin;
use gangway_wire::hpl::{Problem, Variant};

use self::broadcast::Broadcast;
use self::panel::Panel;
pub use self::workspace::Footprint;
pub(crate) use self::workspace::padded;
use self::workspace::{Dimensions, Workspace};
use crate::{Engine, Grid, Result, talk};

pub struct Solution {
    /// The slowest rank's time to factor and solve.
    pub seconds: f64,
    /// The entries of `x` that go with this rank's columns of `A`.
    pub x: Vec<f64>,
}

/// Generates the problem and solves it. All of the grid must call this.
///
/// `progress` is called with 0 as the clock starts, and then with the number of columns factored.
/// After an error the device is left as it is, since messages may still use its memory.
pub fn solve(
    engine: &mut Engine,
    grid: &Grid,
    problem: &Problem,
    mut progress: impl FnMut(usize),
) -> Result<Solution> {
    let block = problem.block as usize;
    let dimensions = Dimensions::new(problem, grid.rows(block), grid.columns(block));
    let mut solver = Solver {
        space: Workspace::allocate(engine.device.as_mut(), &dimensions)?,
        engine,
        grid,
        dimensions,
        variant: problem.variant,
    };
    solver.generate()?;
    talk::finish(&grid.all, grid.all.barrier())?;
    progress(0);
    let started = Instant::now();
    solver.factor_all(&mut progress)?;
    let x = solver.substitute()?;
    let seconds = started.elapsed().as_secs_f64();
    engine.device.clear()?;
    let seconds = talk::combine(&grid.all, Builtin::Max, &[seconds])?[0];
    Ok(Solution { seconds, x })
}

struct Solver<'a> {
    engine: &'a mut Engine,
    grid: &'a Grid,
    dimensions: Dimensions,
    variant: Variant,
    space: Workspace,
}

impl Solver<'_> {
    /// Keeps `depth` panels factored ahead of the update, so that nobody waits for the next one.
    fn factor_all(&mut self, progress: &mut impl FnMut(usize)) -> Result<()> {
        let Dimensions { size, columns, .. } = self.dimensions;
        let mut ahead = VecDeque::new();
        for start in (0..size).step_by(columns.block) {
            let panel = self.claim_panel(start)?;
            let fetched = if columns.holds(start) {
                for earlier in &ahead {
                    self.update(earlier, columns.locals(panel.columns()), None)?;
                }
                Some(self.fetch(&panel)?)
            } else {
                None
            };
            let rest = columns.locals(panel.columns().end..size + 1);
            let mut due = (ahead.len() == self.dimensions.depth)
                .then(|| ahead.pop_front())
                .flatten();
            // A GPU updates while the host factors. The host alone must factor first, for the others.
            if let Some(due) = due.take_if(|_| self.engine.device.is_asynchronous()) {
                self.update(&due, rest.clone(), None)?;
                self.retire(&due)?;
            }
            if let Some(fetched) = fetched {
                self.engine.device.wait(fetched)?;
                self.factor(&panel)?;
            }
            let broadcast = self.begin_broadcast(&panel);
            if let Some(due) = due {
                self.update(&due, rest.clone(), Some(&broadcast))?;
                self.retire(&due)?;
            }
            self.install(&panel, broadcast)?;
            progress(panel.columns().end);
            if self.dimensions.depth == 0 {
                self.update(&panel, rest, None)?;
                self.retire(&panel)?;
            } else {
                ahead.push_back(panel);
            }
        }
        for panel in &ahead {
            self.update(panel, columns.locals(size..size + 1), None)?;
        }
        (0..self.space.slots.len()).try_for_each(|slot| self.vacate(slot))
    }

    fn claim_panel(&mut self, start: usize) -> Result<Panel> {
        let slot = start / self.dimensions.columns.block % self.space.slots.len();
        self.vacate(slot)?;
        let memory = self.space.slots[slot].memory;
        Ok(Panel::new(&self.dimensions, start, slot, memory))
    }

    /// Waits until neither the device nor a message uses the slot.
    fn vacate(&mut self, slot: usize) -> Result<()> {
        let slot = &mut self.space.slots[slot];
        if let Some(sending) = slot.sending.take() {
            talk::finish(&self.grid.across, sending)?;
        }
        if let Some(last_use) = slot.last_use.take() {
            self.engine.device.wait(last_use)?;
        }
        Ok(())
    }

    fn retire(&mut self, panel: &Panel) -> Result<()> {
        self.space.slots[panel.slot].last_use = Some(self.engine.device.fence()?);
        Ok(())
    }

    /// Starts to bring the panel's columns to the host.
    fn fetch(&mut self, panel: &Panel) -> Result<Ticket> {
        let own = self.own_columns(panel);
        self.submit(Work::Transpose {
            from: own.rows(panel.rows_below.clone()),
            to: panel.below_transposed(),
        })?;
        if let Some(rows) = panel.top_rows.clone() {
            self.submit(Work::Transpose {
                from: own.rows(rows),
                to: panel.top_transposed(),
            })?;
        }
        // SAFETY: the slot was vacated, and the host leaves it alone until the ticket is due.
        Ok(unsafe { self.engine.device.download(panel.memory, panel.span()) }?)
    }

    fn begin_broadcast(&self, panel: &Panel) -> Broadcast {
        let root = self.dimensions.columns.owner(panel.start);
        // SAFETY: a receiver waits in `install` before it reads, and everyone in `vacate` before it writes.
        let message = unsafe { workspace::message(panel.memory, panel.span()) };
        let tag = (panel.start / self.dimensions.columns.block) as i32;
        Broadcast::begin(
            &self.grid.across,
            self.variant.broadcast,
            root,
            tag,
            message,
        )
    }

    /// Waits for the factored panel, and puts it on the device.
    fn install(&mut self, panel: &Panel, broadcast: Broadcast) -> Result<()> {
        self.space.slots[panel.slot].sending = Some(broadcast.receive(&self.grid.across)?);
        // SAFETY: the panel is whole, and from now on it is only read.
        unsafe { self.engine.device.upload(panel.memory, panel.span()) }?;
        match panel.top_rows.clone() {
            Some(rows) if self.dimensions.columns.holds(panel.start) => {
                self.submit(Work::Transpose {
                    from: panel.top_transposed(),
                    to: self.own_columns(panel).rows(rows),
                })
            }
            _ => Ok(()),
        }
    }

    fn own_columns(&self, panel: &Panel) -> Tile {
        let columns = self.dimensions.columns.locals(panel.columns());
        self.space.matrix.columns(columns)
    }

    fn submit(&mut self, work: Work) -> Result<()> {
        // SAFETY: the arrays are the workspace's. Only the device touches the matrix, and each
        // use of a mirror by the host first waits for the work before it.
        Ok(unsafe { self.engine.device.submit(work) }?)
    }
}
