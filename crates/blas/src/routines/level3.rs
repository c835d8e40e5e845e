//! Level 3: matrices. A large call is cut into strips, one for each of the rank's threads.

use std::ops::Range;

use super::call::{Call, Result, Value};
use super::fortran::{Function, side, transposition};
use super::matrix::{Half, Storage, Triangle, View, swapped_if};
use super::plain::tiles;
use super::vector::Real;
use crate::Team;

type Outcome = Result<Option<Value>>;

/// The fewest multiplications that repay waking a thread.
const WORTH_A_THREAD: usize = 1 << 21;

fn threads(team: &Team, sizes: [usize; 3]) -> usize {
    let work = sizes.into_iter().fold(1, usize::saturating_mul);
    (work / WORTH_A_THREAD).clamp(1, team.threads())
}

/// Reads a matrix that has `shape` once it is transposed as asked.
fn view<T: Real>(call: &mut Call, shape: (usize, usize), transposed: bool) -> Result<View<T>> {
    let stored = call.matrix(swapped_if(transposed, shape), Storage::Full)?;
    Ok(View::of(stored).transposed_if(transposed))
}

/// Does all there is to do if `c` is empty or nothing is added to it, and says whether that was so.
fn is_trivial<T: Real>(
    alpha: f64,
    inner: usize,
    beta: f64,
    c: View<T>,
    half: Option<Half>,
) -> bool {
    let adds_nothing = alpha == 0.0 || inner == 0;
    if adds_nothing && !c.stored.is_empty() {
        tiles::scale(beta, c, half);
    }
    adds_nothing || c.stored.is_empty()
}

/// `c = alpha · a · b + beta · c`, on this thread.
fn product<T: Real>(gemm: Option<Function>, alpha: f64, [a, b, c]: [View<T>; 3], beta: f64) {
    let (shape, k) = (c.shape(), a.shape().1);
    assert!(a.shape() == (shape.0, k) && b.shape() == (k, shape.1) && !c.transposed);
    let letters = (transposition(a.transposed), transposition(b.transposed));
    match gemm {
        _ if is_trivial(alpha, k, beta, c, None) => {}
        // SAFETY: GEMM's arguments.
        Some(gemm) => unsafe {
            gemm.call(&[
                &letters,
                &shape,
                &k,
                &alpha,
                &(a.stored, b.stored),
                &beta,
                &c.stored,
            ])
        },
        None => tiles::product(
            alpha,
            k,
            |i, l| a.get(i, l),
            |l, j| b.get(l, j),
            beta,
            c,
            None,
        ),
    }
}

pub(super) fn gemm<T: Real>(mut call: Call) -> Outcome {
    let by_rows = call.layout()?;
    let transposed = (call.transposed()?, call.transposed()?);
    let ((m, n), k, alpha) = (call.sizes()?, call.size()?, call.scalar());
    // By rows, the product's transpose is wanted, so the factors change places.
    let shapes = swapped_if(by_rows, ((m, k), (k, n)));
    let first = view::<T>(&mut call, shapes.0, transposed.0)?;
    let (a, b) = swapped_if(by_rows, (first, view(&mut call, shapes.1, transposed.1)?));
    let (beta, c) = (call.scalar(), view(&mut call, (m, n), false)?);
    let (gemm, threads) = (call.own(), threads(call.team, [m, n, k]));
    call.team.each(Team::shares(m.max(n), threads), |strip| {
        let operands = match m > n {
            true => [a.rows(strip.clone()), b, c.rows(strip)],
            false => [a, b.columns(strip.clone()), c.columns(strip)],
        };
        product(gemm, alpha, operands, beta);
    });
    Ok(None)
}

/// Runs `work` on strips of some matrices of one shape, cut so that a square matrix on the left, or
/// on the right, acts on each strip alone.
fn in_strips<T: Real, const N: usize>(
    team: &Team,
    on_left: bool,
    matrices: [View<T>; N],
    work: impl Fn([View<T>; N]) + Sync,
) {
    let (len, order) = swapped_if(on_left, matrices[0].shape());
    let strips = Team::shares(len, threads(team, [len, order, order]));
    team.each(strips, |strip| {
        work(matrices.map(|matrix| match on_left {
            true => matrix.columns(strip.clone()),
            false => matrix.rows(strip.clone()),
        }));
    });
}

pub(super) fn symm<T: Real>(mut call: Call) -> Outcome {
    call.layout()?;
    let (on_left, half, shape) = (call.on_left()?, call.half()?, call.sizes()?);
    let (order, alpha) = (swapped_if(on_left, shape).1, call.scalar());
    let a = view::<T>(&mut call, (order, order), false)?;
    let b = view(&mut call, shape, false)?;
    let (beta, c) = (call.scalar(), view(&mut call, shape, false)?);
    if is_trivial(alpha, order, beta, c, None) {
        return Ok(None);
    }
    let (own, side) = (call.own(), side(on_left));
    in_strips(call.team, on_left, [b, c], |[b, c]| match own {
        // SAFETY: SYMM's arguments.
        Some(symm) => unsafe {
            symm.call(&[
                &side,
                &half,
                &c.shape(),
                &alpha,
                &(a.stored, b.stored),
                &beta,
                &c.stored,
            ])
        },
        None => {
            let [b, c] = [b, c].map(|matrix| matrix.transposed_if(!on_left));
            let mirrored = |i, l| a.transposed_if(!half.holds(i, l)).get(i, l);
            tiles::product(alpha, order, mirrored, |l, j| b.get(l, j), beta, c, None);
        }
    });
    Ok(None)
}

/// TRMM and TRSM. `plain` takes the triangle on the left.
pub(super) fn triangular<T: Real>(
    mut call: Call,
    plain: fn(f64, View<T>, Triangle, View<T>),
) -> Outcome {
    call.layout()?;
    let (on_left, triangle, shape) = (call.on_left()?, call.triangle()?, call.sizes()?);
    let (order, alpha) = (swapped_if(on_left, shape).1, call.scalar());
    let a = view(&mut call, (order, order), false)?;
    let b = view(&mut call, shape, false)?;
    if is_trivial(alpha, order, 0.0, b, None) {
        return Ok(None);
    }
    let (own, side) = (call.own(), side(on_left));
    in_strips(call.team, on_left, [b], |[b]| match own {
        // SAFETY: the arguments of either routine.
        Some(own) => unsafe {
            own.call(&[&side, &triangle, &b.shape(), &alpha, &a.stored, &b.stored])
        },
        None => {
            let transposed = triangle.transposed == on_left;
            let triangle = Triangle {
                transposed,
                ..triangle
            };
            plain(alpha, a, triangle, b.transposed_if(!on_left));
        }
    });
    Ok(None)
}

/// SYRK, with one factor, and SYR2K, with two.
pub(super) fn symmetric_update<T: Real>(mut call: Call, factors: u8) -> Outcome {
    let (by_rows, half) = (call.layout()?, call.half()?);
    let transposed = call.transposed()? != by_rows;
    let (n, k, alpha) = (call.size()?, call.size()?, call.scalar());
    let a = view::<T>(&mut call, (n, k), transposed)?;
    let b = (factors == 2).then(|| view(&mut call, (n, k), transposed));
    let b = b.transpose()?;
    let (beta, c) = (call.scalar(), view(&mut call, (n, n), false)?);
    if is_trivial(alpha, k, beta, c, Some(half)) {
        return Ok(None);
    }
    // Each term is one factor by the other's transpose, and only the first scales what was there.
    let terms = [Some((a, b.unwrap_or(a), beta)), b.map(|b| (b, a, 1.0))];
    let (own, gemm, letter) = (call.own(), call.gemm(), transposition(transposed));
    let strips = equal_areas(n, half, threads(call.team, [n, n / 2, k]));
    call.team.each(strips, |strip| {
        let of_strip = |factor: View<T>| factor.rows(strip.clone());
        let square = c.block(strip.clone(), strip.clone());
        if let Some(own) = own {
            let (a, b) = (of_strip(a).stored, b.map(|b| of_strip(b).stored));
            let sizes = (strip.len(), k);
            // SAFETY: the arguments of SYRK, and with `b` of SYR2K.
            unsafe {
                own.call(&[
                    &half,
                    &letter,
                    &sizes,
                    &alpha,
                    &a,
                    &b,
                    &beta,
                    &square.stored,
                ])
            }
        }
        let beside = match half {
            Half::Upper => 0..strip.start,
            Half::Lower => strip.end..n,
        };
        for (left, right, beta) in terms.into_iter().flatten() {
            let (top, right) = (of_strip(left), of_strip(right).transposed_if(true));
            if own.is_none() {
                let (top, right) = (|i, l| top.get(i, l), |l, j| right.get(l, j));
                tiles::product(alpha, k, top, right, beta, square, Some(half));
            }
            let rectangle = c.block(beside.clone(), strip.clone());
            product(
                gemm,
                alpha,
                [left.rows(beside.clone()), right, rectangle],
                beta,
            );
        }
    });
    Ok(None)
}

/// Cuts the columns of a triangle into at most `count` strips with about as many cells each.
fn equal_areas(order: usize, half: Half, count: usize) -> impl Iterator<Item = Range<usize>> {
    let edge = move |index| (order as f64 * (index as f64 / count as f64).sqrt()) as usize;
    let strips = (0..count).map(move |index| match half {
        Half::Upper => edge(index)..edge(index + 1),
        Half::Lower => order - edge(index + 1)..order - edge(index),
    });
    strips.filter(|strip| !strip.is_empty())
}
