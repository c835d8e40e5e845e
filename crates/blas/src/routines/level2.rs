//! Level 2: a matrix and vectors.

use super::call::{Call, Result, Value};
use super::fortran::{Function, transposition};
use super::matrix::{Half, Matrix, Storage, Triangle, swapped_if};
use super::plain::columns;
use super::vector::{Real, Vector};

type Outcome = Result<Option<Value>>;

/// OpenBLAS copies whole vectors into a buffer of a fixed size, 32 MiB or more, without checking that
/// they fit. No library sees a vector that is longer than this.
const LONGEST: usize = 1 << 18;

/// How a routine's matrix is stored.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Full,
    Band,
    Packed,
}

fn library<T: Real>(call: &Call, a: &Matrix<T>) -> Option<Function> {
    let band = match a.storage {
        Storage::Band(below, above) => below + above,
        Storage::Full | Storage::Packed(_) => 0,
    };
    (call.own()).filter(|_| a.rows.max(a.columns).max(band) <= LONGEST)
}

/// A symmetric or triangular matrix's order, its diagonals beside the main one if it is a band,
/// and its storage.
fn square(call: &mut Call, form: Form, half: Half) -> Result<(usize, Option<usize>, Storage)> {
    let n = call.size()?;
    Ok(match form {
        Form::Full => (n, None, Storage::Full),
        Form::Packed => (n, None, Storage::Packed(half)),
        Form::Band => {
            let k = call.size()?;
            let (below, above) = swapped_if(half == Half::Upper, (k, 0));
            (n, Some(k), Storage::Band(below, above))
        }
    })
}

/// GEMV and GBMV.
pub(super) fn general_product<T: Real>(mut call: Call, form: Form) -> Outcome {
    let transposed = call.layout()? != call.transposed()?;
    let shape = call.sizes()?;
    let band = (form == Form::Band).then(|| call.sizes()).transpose()?;
    let storage = band.map_or(Storage::Full, |(below, above)| Storage::Band(below, above));
    let (alpha, a) = (call.scalar(), call.matrix::<T>(shape, storage)?);
    let (outputs, inputs) = swapped_if(transposed, shape);
    let (x, beta, y) = (call.vector(inputs)?, call.scalar(), call.vector(outputs)?);
    let letter = transposition(transposed);
    match library(&call, &a) {
        _ if a.is_empty() => {}
        // SAFETY: the arguments of GEMV, and with a band of GBMV.
        Some(own) => unsafe { own.call(&[&letter, &shape, &band, &alpha, &a, &x, &beta, &y]) },
        None => columns::general_product(alpha, a, transposed, x, beta, y),
    }
    Ok(None)
}

/// SYMV, SBMV and SPMV.
pub(super) fn symmetric_product<T: Real>(mut call: Call, form: Form) -> Outcome {
    call.layout()?;
    let half = call.half()?;
    let (n, k, storage) = square(&mut call, form, half)?;
    let (alpha, a) = (call.scalar(), call.matrix::<T>((n, n), storage)?);
    let (x, beta, y) = (call.vector(n)?, call.scalar(), call.vector(n)?);
    match library(&call, &a) {
        _ if a.is_empty() => {}
        // SAFETY: the arguments of the routine for this form.
        Some(own) => unsafe { own.call(&[&half, &n, &k, &alpha, &a, &x, &beta, &y]) },
        None => columns::symmetric_product(alpha, a, half, x, beta, y),
    }
    Ok(None)
}

/// TRMV, TBMV and TPMV; TRSV, TBSV and TPSV.
pub(super) fn triangular<T: Real>(
    mut call: Call,
    form: Form,
    plain: fn(Matrix<T>, Triangle, Vector<T>),
) -> Outcome {
    let (by_rows, mut triangle) = (call.layout()?, call.triangle()?);
    triangle.transposed ^= by_rows;
    let (n, k, storage) = square(&mut call, form, triangle.half)?;
    let (a, x) = (call.matrix((n, n), storage)?, call.vector(n)?);
    match library(&call, &a) {
        _ if a.is_empty() => {}
        // SAFETY: the arguments of either routine for this form.
        Some(own) => unsafe { own.call(&[&triangle, &n, &k, &a, &x]) },
        None => plain(a, triangle, x),
    }
    Ok(None)
}

/// GER.
pub(super) fn general_update<T: Real>(mut call: Call) -> Outcome {
    let (by_rows, shape, alpha) = (call.layout()?, call.sizes()?, call.scalar());
    let (m, n) = swapped_if(by_rows, shape);
    let (x, y) = swapped_if(by_rows, (call.vector::<T>(m)?, call.vector(n)?));
    let a = call.matrix(shape, Storage::Full)?;
    match library(&call, &a) {
        _ if a.is_empty() || alpha == 0.0 => {}
        // SAFETY: GER's arguments.
        Some(own) => unsafe { own.call(&[&shape, &alpha, &x, &y, &a]) },
        None => columns::update(alpha, x, y, a, None),
    }
    Ok(None)
}

/// SYR and SPR, of rank 1; SYR2 and SPR2, of rank 2.
pub(super) fn symmetric_update<T: Real>(mut call: Call, form: Form, rank: u8) -> Outcome {
    call.layout()?;
    let half = call.half()?;
    let (n, _, storage) = square(&mut call, form, half)?;
    let (alpha, x) = (call.scalar(), call.vector::<T>(n)?);
    let y = (rank == 2).then(|| call.vector(n)).transpose()?;
    let a = call.matrix((n, n), storage)?;
    match library(&call, &a) {
        _ if a.is_empty() || alpha == 0.0 => {}
        // SAFETY: the arguments of the routine for this form and rank.
        Some(own) => unsafe { own.call(&[&half, &n, &alpha, &x, &y, &a]) },
        None => {
            columns::update(alpha, x, y.unwrap_or(x), a, Some(half));
            if let Some(y) = y {
                columns::update(alpha, y, x, a, Some(half));
            }
        }
    }
    Ok(None)
}
