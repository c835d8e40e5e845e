//! Checks a library before it is trusted. Small whole numbers make every right answer exact.

use faer::Mat;

use super::Blas;

/// Past the libraries' paths for small matrices, and a multiple of no kernel's tile.
const SHAPE: (usize, usize, usize) = (131, 101, 83);

pub(super) fn run(blas: &Blas) -> Result<(), String> {
    let (rows, columns, inner) = SHAPE;
    let pattern = |i: usize, j: usize| ((i * 7 + j * 13 + i * j) % 5) as f64 - 2.0;
    let a = Mat::from_fn(rows, inner, pattern);
    let b = Mat::from_fn(inner, columns, |i, j| pattern(j, i + 1));
    let mut c = Mat::from_fn(rows, columns, |i, j| {
        (0..inner).map(|k| a[(i, k)] * b[(k, j)]).sum()
    });
    blas.subtract_product(c.as_mut(), a.as_ref(), b.as_ref());
    if c != Mat::<f64>::zeros(rows, columns) {
        return Err("its DGEMM gave a wrong result".into());
    }

    // Ones below the diagonal make running sums. What is on and above it must not be read.
    let l = Mat::from_fn(inner, inner, |i, j| if i > j { 1.0 } else { 9.0 });
    let mut sums = Mat::from_fn(inner, columns, |i, j| (0..=i).map(|k| b[(k, j)]).sum());
    blas.solve_unit_lower(l.as_ref(), sums.as_mut());
    if sums != b {
        return Err("its DTRSM gave a wrong result".into());
    }
    Ok(())
}
