//! Measures DGEMM on all ranks at once: the speed that the LU is judged against.

use std::time::{Duration, Instant};

use gangway_blas::device::{Device, Work};
use gangway_mpi::Comm;

use crate::generator::Generator;
use crate::grid::Axis;
use crate::lu::padded;
use crate::{Result, talk};

const ROUNDS: usize = 3;
const SMALLEST: usize = 512;
/// How many rows are generated. The rest are copies of them.
const BAND: usize = SMALLEST / FLATNESS;
/// A product that takes this long is large enough to run at full speed.
const LONG_ENOUGH: Duration = Duration::from_millis(150);

/// How many times longer the result's sides are than the dimension that is summed over. A BLAS is
/// at its best on such a product long before it is on a square one of the same cost.
const FLATNESS: usize = 8;

/// This rank's best of a few rounds, in operations a second, on matrices that fit in `bytes`.
pub(crate) fn measure(
    world: &Comm,
    device: &mut dyn Device,
    bytes: u64,
    deadline: Option<Instant>,
) -> Result<f64> {
    // All of this takes some 15 times as long, and must leave most of a short time limit.
    let left = deadline.map_or(Duration::MAX, |end| {
        end.saturating_duration_since(Instant::now())
    });
    let long_enough = LONG_ENOUGH.min(left / 200);
    let bytes_for =
        |order: usize| ((order + order / FLATNESS) * padded(order) * size_of::<f64>()) as u64;
    let mut order = SMALLEST;
    let mut product = prepare(device, order)?;
    // The first call may compile kernels, or map buffers.
    multiply(device, product)?;
    while bytes_for(2 * order) <= bytes && multiply(device, product)? < long_enough {
        order *= 2;
        product = prepare(device, order)?;
    }
    let operations = 2.0 * (order as f64).powi(3) / FLATNESS as f64;
    // Long enough for ranks that share a core to share it here too.
    let round = long_enough.mul_f64(if order < 2048 { 0.3 } else { 2.0 });
    let mut best = 0.0f64;
    for _ in 0..ROUNDS {
        talk::finish(world, world.barrier())?;
        let (started, mut products) = (Instant::now(), 0.0);
        while products == 0.0 || started.elapsed() < round {
            multiply(device, product)?;
            products += 1.0;
        }
        best = best.max(products * operations / started.elapsed().as_secs_f64());
    }
    device.clear()?;
    Ok(best)
}

/// Fills the operands with random numbers, since zeros draw less power and so run faster.
fn prepare(device: &mut dyn Device, order: usize) -> Result<Work<'static>> {
    device.clear()?;
    let stride = padded(order);
    let mut rows = |count| {
        device
            .allocate(count * stride)
            .map(|it| it.tile(0, count, order, stride))
    };
    let (a, c) = (rows(order / FLATNESS)?, rows(order)?);
    let mut band = device.allocate_mirror(BAND * order)?;
    let generator = Generator::new(order, Axis::new(1, 1, 0));
    // SAFETY: the mirror is new, and the host is done with it before the device starts.
    unsafe {
        for (row, entries) in band.host.as_mut().chunks_mut(order).enumerate() {
            generator.fill_row(row, entries);
        }
        device.upload(band, 0..BAND * order)?;
        let from = band.array.tile(0, BAND, order, order);
        for matrix in [a, c] {
            for first in (0..matrix.shape().0).step_by(BAND) {
                let to = matrix.rows(first..first + BAND);
                device.submit(Work::Copy { from, to })?;
            }
        }
    }
    let filled = device.fence()?;
    device.wait(filled)?;
    Ok(Work::SubtractProduct { c, a, b: a })
}

fn multiply(device: &mut dyn Device, product: Work) -> Result<Duration> {
    let started = Instant::now();
    // SAFETY: the arrays are those of the last `prepare`, and only the device touches them.
    unsafe { device.submit(product) }?;
    let done = device.fence()?;
    device.wait(done)?;
    Ok(started.elapsed())
}
