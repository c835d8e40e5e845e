//! Factors a panel, recursively, on every thread of every rank in its grid column.
//!
//! Each thread has some of the rows below the top, and its own copy of the top. All run the same
//! steps, and meet only to elect each pivot. A pivot's row is exchanged across the whole panel.

use std::ops::Range;

use faer::prelude::{Reborrow, ReborrowMut};
use faer::{Mat, MatMut};
use gangway_blas::{Blas, Team};
use gangway_wire::hpl::{Factorisation, Variant};
use pulp::Arch;

use super::election::{Candidate, Delegate, Election, Voter};
use super::panel::Panel;
use super::{Solver, workspace};
use crate::grid::Axis;
use crate::{Result, talk};

/// Each thread repeats the work on the top, so it must have enough rows of its own to pay for that.
const FEWEST_ROWS_FOR_A_THREAD: usize = 128;

impl Solver<'_> {
    pub(super) fn factor(&mut self, panel: &Panel) -> Result<()> {
        let (down, rows) = (&self.grid.down, self.dimensions.rows);
        // SAFETY: the panel has been fetched, and is not sent or uploaded before this returns.
        let top = unsafe { workspace::message(panel.memory, panel.top_span()) };
        talk::finish(down, down.broadcast(&top, rows.owner(panel.start)))?;
        // SAFETY: as above.
        let (pivots, top, below) = unsafe { panel.parts() };

        let (blas, team) = (&self.engine.blas, &self.engine.team);
        let threads = (below.nrows() / FEWEST_ROWS_FOR_A_THREAD).clamp(1, team.threads());
        let shares: Vec<_> = Team::shares(below.nrows(), threads).skip(1).collect();
        let election = Election::new(shares.len() + 1, panel.width);
        let (mut own, mut others) = (below, Vec::new());
        for (seat, share) in shares.into_iter().enumerate().rev() {
            let theirs;
            (own, theirs) = own.split_at_row_mut(share.start);
            others.push((seat + 1, share.start, theirs, top.to_owned()));
        }
        let rules = Rules {
            blas,
            variant: self.variant,
            rows,
            start: panel.start,
            arch: Arch::new(),
        };
        let first_below = panel.rows_below.start;
        let help = |(seat, offset, below, mut top): (_, usize, MatMut<f64>, Mat<f64>)| {
            let voter = election.voter(seat, None);
            rules.factor(voter, top.as_mut(), below, first_below + offset, false);
        };
        let mut delegate = Delegate::new(down, panel.width)?;
        let elected = team.alongside(others, help, || {
            let voter = election.voter(0, Some(&mut delegate));
            rules.factor(voter, top, own, first_below, panel.top_rows.is_some())
        });
        for (pivot, row) in pivots.iter_mut().zip(elected) {
            *pivot = row as f64;
        }
        delegate.outcome()
    }
}

/// What is the same for all threads of a rank.
#[derive(Clone, Copy)]
struct Rules<'a> {
    blas: &'a Blas,
    variant: Variant,
    rows: Axis,
    start: usize,
    arch: Arch,
}

impl Rules<'_> {
    /// Gives the pivots' global rows.
    fn factor(
        self,
        voter: Voter,
        mut top: MatMut<f64>,
        mut below: MatMut<f64>,
        first_below: usize,
        speaks_for_top: bool,
    ) -> Vec<usize> {
        let width = top.ncols();
        let mut part = Part {
            rules: self,
            voter,
            top: top.rb_mut(),
            below: below.rb_mut(),
            first_below,
            speaks_for_top,
            pivots: Vec::with_capacity(width),
        };
        part.factor(0..width);
        part.pivots
    }
}

/// One thread's part of the panel.
struct Part<'a, 'v> {
    rules: Rules<'a>,
    voter: Voter<'v>,
    top: MatMut<'a, f64>,
    below: MatMut<'a, f64>,
    /// The local index of the first row of `below`.
    first_below: usize,
    /// Copies of the top may differ in rounding, so only one of them offers pivots.
    speaks_for_top: bool,
    pivots: Vec<usize>,
}

impl Part<'_, '_> {
    /// Factors `columns`, to which all earlier columns have been applied.
    fn factor(&mut self, columns: Range<usize>) {
        let variant = self.rules.variant;
        let smallest = variant.min_columns as usize;
        let (order, step) = match columns.len() {
            1 => return self.eliminate(columns.start),
            width if width <= smallest => (variant.base, 1),
            width => {
                let pieces = width
                    .div_ceil(smallest)
                    .div_ceil(variant.divisions as usize);
                (variant.recursive, pieces * smallest)
            }
        };
        for start in columns.clone().step_by(step) {
            let end = columns.end.min(start + step);
            let (before, piece, after) = (columns.start..start, start..end, end..columns.end);
            match order {
                Factorisation::Left => {
                    self.solve(&before, &piece);
                    self.subtract_from_all_under(start, &before, &piece);
                    self.factor(piece);
                }
                Factorisation::Crout => {
                    self.subtract_from_all_under(start, &before, &piece);
                    self.factor(piece.clone());
                    self.subtract_from_top(piece.clone(), &before, &after);
                    self.solve(&piece, &after);
                }
                Factorisation::Right => {
                    self.factor(piece.clone());
                    self.solve(&piece, &after);
                    self.subtract_from_all_under(end, &piece, &after);
                }
            }
        }
    }

    /// Turns rows `done` of `columns` into `U`.
    fn solve(&mut self, done: &Range<usize>, columns: &Range<usize>) {
        let rows = self.top.rb_mut().subrows_mut(done.start, done.len());
        let (left, right) = rows.split_at_col_mut(columns.start);
        let l = left.rb().subcols(done.start, done.len());
        (self.rules.blas).solve_unit_lower(l, right.subcols_mut(0, columns.len()));
    }

    /// Applies the columns `done` to `rows` of the top, in `columns`.
    fn subtract_from_top(
        &mut self,
        rows: Range<usize>,
        done: &Range<usize>,
        columns: &Range<usize>,
    ) {
        let (_, u, l, target) = self.top.rb_mut().split_at_mut(rows.start, columns.start);
        self.rules.blas.subtract_product(
            target.submatrix_mut(0, 0, rows.len(), columns.len()),
            l.rb().submatrix(0, done.start, rows.len(), done.len()),
            u.rb().submatrix(done.start, 0, done.len(), columns.len()),
        );
    }

    /// Applies the columns `done` to every row from `first_row` down, in `columns`.
    fn subtract_from_all_under(
        &mut self,
        first_row: usize,
        done: &Range<usize>,
        columns: &Range<usize>,
    ) {
        self.subtract_from_top(first_row..self.top.nrows(), done, columns);
        let (l, target) = self.below.rb_mut().split_at_col_mut(columns.start);
        self.rules.blas.subtract_product(
            target.subcols_mut(0, columns.len()),
            l.rb().subcols(done.start, done.len()),
            (self.top.rb()).submatrix(done.start, columns.start, done.len(), columns.len()),
        );
    }

    /// Finds a column's pivot, moves its row to the diagonal, and divides what is under it.
    fn eliminate(&mut self, column: usize) {
        let Rules {
            rows, start, arch, ..
        } = self.rules;
        let in_top = (self.speaks_for_top)
            .then(|| largest(arch, &entries(self.top.rb_mut(), column)[column..]))
            .flatten()
            .map(|(at, magnitude)| Candidate::new(magnitude, start + column + at));
        let in_below = largest(arch, entries(self.below.rb_mut(), column))
            .map(|(at, magnitude)| Candidate::new(magnitude, rows.global(self.first_below + at)));
        let mine = in_top.max(in_below);

        let width = self.top.ncols();
        let place = |row: usize| match row - start {
            at if at < width => Place::Top(at),
            _ => Place::Below(rows.local(row) - self.first_below),
        };
        let (top, below) = (self.top.rb(), self.below.rb());
        let (winner, pivot_row) = self.voter.elect(mine, |row, entries| {
            let row = match place(row) {
                Place::Top(at) => top.row(at),
                Place::Below(at) => below.row(at),
            };
            entries
                .iter_mut()
                .zip(row.iter())
                .for_each(|(entry, value)| *entry = *value);
        });

        let is_mine = mine.is_some_and(|mine| mine.row() == winner);
        match (winner - start < width || is_mine).then(|| place(winner)) {
            Some(Place::Top(at)) => {
                (0..width).for_each(|j| self.top[(at, j)] = self.top[(column, j)])
            }
            Some(Place::Below(at)) => {
                (self.below.rb_mut().row_mut(at)).copy_from(self.top.rb().row(column))
            }
            None => {}
        }
        (0..width).for_each(|j| self.top[(column, j)] = pivot_row[j]);
        self.pivots.push(winner);

        // A singular matrix is left to fail the residual test.
        let scale = self.top[(column, column)].recip();
        let under = &mut entries(self.top.rb_mut(), column)[column + 1..];
        for part in [under, entries(self.below.rb_mut(), column)] {
            arch.dispatch(|| part.iter_mut().for_each(|entry| *entry *= scale));
        }
    }
}

enum Place {
    Top(usize),
    Below(usize),
}

fn entries(matrix: MatMut<'_, f64>, column: usize) -> &mut [f64] {
    let column = matrix.col_mut(column).try_as_col_major_mut();
    column.expect("a panel is stored by columns").as_slice_mut()
}

/// The first place of the largest magnitude, and its bits, which sort as magnitudes do.
fn largest(arch: Arch, values: &[f64]) -> Option<(usize, u64)> {
    const RUN: usize = 256;
    let magnitude = |value: &f64| value.abs().to_bits().cast_signed();
    // A maximum of integers is vectorised, and the search for its place is kept to one run.
    let (run, best) = arch.dispatch(
        #[inline(always)]
        || {
            let mut best = (0, -1);
            for (run, values) in values.chunks(RUN).enumerate() {
                let most = values.iter().map(magnitude).fold(0, i64::max);
                if most > best.1 {
                    best = (run, most);
                }
            }
            best
        },
    );
    let at = values[run * RUN..]
        .iter()
        .position(|value| magnitude(value) == best)?;
    Some((run * RUN + at, best.cast_unsigned()))
}
