//! Measures DGEMM on all ranks at once: the speed that the LU is judged against.

use std::time::{Duration, Instant};

use gangway_blas::device::{Device, Work};
use gangway_mpi::Comm;

use crate::generator::Generator;
use crate::grid::Axis;
use crate::lu::padded;
use crate::{Result, talk};

const ROUNDS: usize = 3;
const SMALLEST: usize = 128;
/// A product that takes this long is large enough to run at full speed.
const LONG_ENOUGH: Duration = Duration::from_millis(100);

/// This rank's best of a few rounds, in operations a second, on square matrices that fit in `bytes`.
pub(crate) fn measure(world: &Comm, device: &mut dyn Device, bytes: u64) -> Result<f64> {
    let largest = (bytes / (2 * size_of::<f64>() as u64)).isqrt() as usize;
    let mut order = SMALLEST;
    let mut product = prepare(device, order)?;
    // The first call may compile kernels, or map buffers.
    multiply(device, product)?;
    while padded(2 * order) <= largest && multiply(device, product)? < LONG_ENOUGH {
        order *= 2;
        product = prepare(device, order)?;
        multiply(device, product)?;
    }
    // Long enough for ranks that share a core to share it here too.
    let round = LONG_ENOUGH.mul_f64(if order < 1024 { 0.5 } else { 3.0 });
    let mut best = 0.0f64;
    for _ in 0..ROUNDS {
        talk::finish(world, world.barrier())?;
        let (started, mut products) = (Instant::now(), 0.0);
        while started.elapsed() < round {
            multiply(device, product)?;
            products += 1.0;
        }
        best = best.max(products * 2.0 * (order as f64).powi(3) / started.elapsed().as_secs_f64());
    }
    device.clear()?;
    Ok(best)
}

/// Fills the operands with random numbers, since zeros draw less power and so run faster.
fn prepare(device: &mut dyn Device, order: usize) -> Result<Work<'static>> {
    device.clear()?;
    let stride = padded(order);
    let mut square = || {
        device
            .allocate(order * stride)
            .map(|it| it.tile(0, order, order, stride))
    };
    let (a, c) = (square()?, square()?);
    let mut band = device.allocate_mirror(SMALLEST * order)?;
    let generator = Generator::new(order, Axis::new(1, 1, 0));
    // SAFETY: the mirror is new, and the host is done with it before the device starts.
    unsafe {
        for (row, entries) in band.host.as_mut().chunks_mut(order).enumerate() {
            generator.fill_row(row, entries);
        }
        device.upload(band, 0..SMALLEST * order)?;
        let from = band.array.tile(0, SMALLEST, order, order);
        for first in (0..order).step_by(SMALLEST) {
            for to in [a, c].map(|square| square.rows(first..first + SMALLEST)) {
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
