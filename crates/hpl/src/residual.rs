//! HPL's test of a solution. The matrix is generated again, a row at a time.

use gangway_blas::Team;
use gangway_mpi::Builtin;
use gangway_wire::hpl::Problem;
use parking_lot::Mutex;

use crate::generator::Generator;
use crate::{Grid, Result, talk};

/// HPL's epsilon is the unit round-off.
pub(crate) const EPSILON: f64 = f64::EPSILON / 2.0;

/// The norms that HPL reports. They are infinity norms unless their name says otherwise.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Norms {
    /// Of `Ax - b`.
    pub residual: f64,
    pub a: f64,
    pub a_one: f64,
    pub x: f64,
    pub x_one: f64,
    pub b: f64,
    /// What is compared with the threshold. It is NaN if any entry of the residual is.
    pub scaled_residual: f64,
}

impl Norms {
    /// All of the grid must call this. `x` has the entries of this rank's columns.
    pub fn measure(team: &Team, grid: &Grid, problem: &Problem, x: &[f64]) -> Result<Self> {
        let (size, block) = (problem.size as usize, problem.block as usize);
        if size == 0 {
            return Ok(Self::default());
        }
        let (rows, columns) = (grid.rows(block), grid.columns(block));
        let generator = Generator::new(size, columns);
        // For each row: its part of `Ax - b`, of the sum of magnitudes, and of `b`.
        let mut row_sums = vec![[0.0; 3]; rows.local(size)];
        let column_sums = Mutex::new(vec![0.0; x.len()]);
        let share = row_sums.len().div_ceil(team.threads()).max(1);
        team.each(row_sums.chunks_mut(share).enumerate(), |(part, sums)| {
            // Where `b` is another rank's, the last entry stays zero.
            let mut entries = vec![0.0; x.len() + 1];
            let mut magnitudes = vec![0.0; x.len()];
            for (local, [residual, magnitude, b]) in (part * share..).zip(sums) {
                generator.fill_row(rows.global(local), &mut entries);
                for ((entry, x), column_sum) in entries.iter().zip(x).zip(&mut magnitudes) {
                    *residual += entry * x;
                    *magnitude += entry.abs();
                    *column_sum += entry.abs();
                }
                *b = entries[x.len()];
                *residual -= *b;
            }
            for (sum, part) in column_sums.lock().iter_mut().zip(magnitudes) {
                *sum += part;
            }
        });

        let row_sums = talk::combine(&grid.across, Builtin::Sum, row_sums.as_flattened())?;
        let column_sums = talk::combine(&grid.down, Builtin::Sum, &column_sums.into_inner())?;
        let over_rows = |which: usize| largest(row_sums.iter().skip(which).step_by(3));
        let mine = [0, 1, 2].map(over_rows).into_iter();
        let mine: Vec<_> = mine.chain([largest(&column_sums), largest(x)]).collect();
        let all = talk::combine(&grid.all, Builtin::Max, &mine)?;
        let (residual, a, b, a_one, x_inf) = (all[0], all[1], all[2], all[3], all[4]);
        let x_part = x.iter().map(|entry| entry.abs()).sum();
        Ok(Self {
            residual,
            a,
            a_one,
            x: x_inf,
            x_one: talk::combine(&grid.across, Builtin::Sum, &[x_part])?[0],
            b,
            scaled_residual: match residual.is_finite() {
                true => residual / (EPSILON * (a * x_inf + b) * size as f64),
                false => f64::NAN,
            },
        })
    }
}

/// The largest magnitude. NaN counts as infinite, since a maximum would drop it.
fn largest<'a>(values: impl IntoIterator<Item = &'a f64>) -> f64 {
    let magnitude = |value: &f64| {
        if value.is_nan() {
            f64::INFINITY
        } else {
            value.abs()
        }
    };
    values.into_iter().map(magnitude).fold(0.0, f64::max)
}
