//! Givens rotations, and their modified form, which needs no square root.

use crate::routines::vector::{Real, Vector};

/// A modified rotation's weights are kept within the square of this, and of its inverse.
const GAMMA: f64 = 4096.0;

/// Multiplies each pair of `x` and `y` by a 2×2 matrix, which is stored by columns.
pub fn apply<T: Real>([h11, h21, h12, h22]: [f64; 4], x: Vector<T>, y: Vector<T>) {
    for i in 0..x.len() {
        let (first, second) = (x.get(i), y.get(i));
        y.set(i, h21 * first + h22 * second);
        x.set(i, h11 * first + h12 * second);
    }
}

/// ROTG's `r`, `z`, `c` and `s`.
pub fn givens(a: f64, b: f64) -> [f64; 4] {
    if b == 0.0 {
        return [a, 0.0, 1.0, 0.0];
    }
    let a_leads = a.abs() > b.abs();
    let r = a.hypot(b).copysign(if a_leads { a } else { b });
    let (c, s) = (a / r, b / r);
    let z = match (a_leads, c == 0.0) {
        (true, _) => s,
        (false, true) => 1.0,
        (false, false) => 1.0 / c,
    };
    [r, z, c, s]
}

/// A 2×2 matrix, by what the BLAS stores of it. The flag that it stores first names the variant.
#[derive(Clone, Copy)]
pub enum Modified {
    Identity,
    Full([f64; 4]),
    /// With ones on the diagonal.
    OffDiagonal {
        h21: f64,
        h12: f64,
    },
    /// With -1 below the diagonal, and 1 above.
    Diagonal {
        h11: f64,
        h22: f64,
    },
}

impl Modified {
    pub fn load<T: Real>(param: Vector<T>) -> Self {
        let [flag, h11, h21, h12, h22] = std::array::from_fn(|index| param.get(index));
        match flag {
            -2.0 => Self::Identity,
            0.0 => Self::OffDiagonal { h21, h12 },
            ..0.0 => Self::Full([h11, h21, h12, h22]),
            _ => Self::Diagonal { h11, h22 },
        }
    }

    pub fn store<T: Real>(self, param: Vector<T>) {
        let (flag, stored): (f64, &[usize]) = match self {
            Self::Identity => (-2.0, &[]),
            Self::Full(_) => (-1.0, &[0, 1, 2, 3]),
            Self::OffDiagonal { .. } => (0.0, &[1, 2]),
            Self::Diagonal { .. } => (1.0, &[0, 3]),
        };
        param.set(0, flag);
        let matrix = self.matrix().unwrap_or_default();
        for &index in stored {
            param.set(1 + index, matrix[index]);
        }
    }

    pub fn matrix(self) -> Option<[f64; 4]> {
        match self {
            Self::Identity => None,
            Self::Full(matrix) => Some(matrix),
            Self::OffDiagonal { h21, h12 } => Some([1.0, h21, h12, 1.0]),
            Self::Diagonal { h11, h22 } => Some([h11, -1.0, 1.0, h22]),
        }
    }
}

/// ROTMG: the rotation that clears the second of `(√d1 · x1, √d2 · y1)`, and the new `d1`, `d2`
/// and `x1`.
pub fn modified([d1, d2, x1]: [f64; 3], y1: f64) -> ([f64; 3], Modified) {
    let (weighted_x, weighted_y) = (d1 * x1, d2 * y1);
    let (square_x, square_y) = (weighted_x * x1, weighted_y * y1);
    let impossible = ([0.0; 3], Modified::Full([0.0; 4]));
    if d1 < 0.0 {
        impossible
    } else if weighted_y == 0.0 {
        ([d1, d2, x1], Modified::Identity)
    } else if square_x.abs() > square_y.abs() {
        let (h21, h12) = (-y1 / x1, weighted_y / weighted_x);
        let growth = 1.0 - h12 * h21;
        let results = [d1 / growth, d2 / growth, x1 * growth];
        match growth > 0.0 {
            true => rescaled(results, Modified::OffDiagonal { h21, h12 }),
            false => impossible,
        }
    } else if square_y < 0.0 {
        impossible
    } else {
        let (h11, h22) = (weighted_x / weighted_y, x1 / y1);
        let growth = 1.0 + h11 * h22;
        let results = [d2 / growth, d1 / growth, y1 * growth];
        rescaled(results, Modified::Diagonal { h11, h22 })
    }
}

/// Moves what is extreme in each weight into its row of the matrix.
fn rescaled([d1, d2, x1]: [f64; 3], rotation: Modified) -> ([f64; 3], Modified) {
    let [(d1, top), (d2, bottom)] = [d1, d2].map(|mut weight| {
        let mut factor = 1.0;
        while weight != 0.0 && weight.abs() <= GAMMA.powi(-2) {
            (weight, factor) = (weight * GAMMA * GAMMA, factor / GAMMA);
        }
        while weight.is_finite() && weight.abs() >= GAMMA * GAMMA {
            (weight, factor) = (weight / (GAMMA * GAMMA), factor * GAMMA);
        }
        (weight, factor)
    });
    let rotation = match rotation.matrix() {
        Some([h11, h21, h12, h22]) if (top, bottom) != (1.0, 1.0) => {
            Modified::Full([h11 * top, h21 * bottom, h12 * top, h22 * bottom])
        }
        _ => rotation,
    };
    ([d1, d2, x1 * top], rotation)
}
