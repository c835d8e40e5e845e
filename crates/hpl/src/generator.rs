//! HPL's matrix `[A|b]`: one linear congruential sequence, read down the columns.

use crate::grid::Axis;

const SEED: u64 = 100;
const STEP: Jump = Jump {
    multiplier: 6364136223846793005,
    increment: 1,
};

/// Some number of steps of the sequence, as one affine map.
#[derive(Clone, Copy)]
struct Jump {
    multiplier: u64,
    increment: u64,
}

impl Jump {
    fn apply(self, state: u64) -> u64 {
        (self.multiplier.wrapping_mul(state)).wrapping_add(self.increment)
    }

    fn then(self, next: Self) -> Self {
        Self {
            multiplier: self.multiplier.wrapping_mul(next.multiplier),
            increment: next.apply(self.increment),
        }
    }

    fn times(mut self, mut count: usize) -> Self {
        let mut total = Self {
            multiplier: 1,
            increment: 0,
        };
        while count > 0 {
            if count % 2 == 1 {
                total = total.then(self);
            }
            (self, count) = (self.then(self), count / 2);
        }
        total
    }
}

/// Makes one rank's part of any row. Column `size` is `b`.
pub(crate) struct Generator {
    /// From the state of a row's first entry to that of each local column.
    to_column: Vec<Jump>,
}

impl Generator {
    pub fn new(size: usize, columns: Axis) -> Self {
        let next_column = STEP.times(size);
        let locals = columns.locals(0..size + 1);
        Self {
            to_column: (locals.map(|local| next_column.times(columns.global(local)))).collect(),
        }
    }

    pub fn fill_row(&self, global_row: usize, entries: &mut [f64]) {
        let first = STEP.times(1 + global_row).apply(SEED);
        for (entry, jump) in entries.iter_mut().zip(&self.to_column) {
            *entry = 0.5 - jump.apply(first) as f64 / 2f64.powi(64);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_column_starts_as_hpls_does() {
        let generator = Generator::new(35, Axis::new(4, 1, 0));
        let known = [
            -5.159944193766641e-05,
            0.38413122531282284,
            0.4436836675989427,
        ];
        for (row, expected) in known.into_iter().enumerate() {
            let mut entry = [0.0];
            generator.fill_row(row, &mut entry);
            assert_eq!(entry, [expected]);
        }
    }
}
