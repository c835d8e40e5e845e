//! How much memory tests need, and which test to run when none is given.

use gangway_wire::hpl::{
    Factorisation, Input, MAX_SIZE, Mapping, Problem, Shape, Tests, Threshold, Topology,
};
use gangway_wire::units::Size;

use crate::Footprint;

/// Below this, a run measures little but latency.
pub(crate) const SMALLEST_CHOSEN: u32 = 256;
/// The most that a BLAS packs on one thread.
const BLAS_BUFFERS: u64 = 32 << 20;
const RUNTIME: u64 = 8 << 20;
const GPU_DRIVER: u64 = 512 << 20;
/// The share of the time limit that a chosen run is planned to take.
const SHARE_OF_TIME: f64 = 0.7;
/// What generating and checking one entry costs one thread.
const SECONDS_FOR_AN_ENTRY: f64 = 5e-9;

/// The memory of one rank.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Need {
    pub host: Size,
    /// Zero without a GPU.
    pub device: Size,
}

impl Need {
    fn of(problem: &Problem, threads: u32, on_gpu: bool) -> Self {
        let Footprint { device, pinned } = Footprint::of(problem);
        let libraries = RUNTIME + u64::from(threads) * BLAS_BUFFERS.min(device);
        let (host, device) = match on_gpu {
            true => (pinned.saturating_add(GPU_DRIVER), device),
            false => (device, 0),
        };
        let whole_mebibytes = |bytes: u64| Size(bytes.div_ceil(1 << 20).saturating_mul(1 << 20));
        Self {
            host: whole_mebibytes(host.saturating_add(libraries)),
            device: whole_mebibytes(device),
        }
    }

    pub(crate) fn of_all(input: &Input, threads: u32, on_gpu: bool) -> Self {
        let needs = input
            .problems()
            .map(|problem| Self::of(&problem, threads, on_gpu));
        needs.fold(Self::default(), |most, need| Self {
            host: most.host.max(need.host),
            device: most.device.max(need.device),
        })
    }
}

/// What each rank needs for the largest of `tests`, which must be valid. Where the size is still to
/// be chosen, it is the least that is worth running.
pub fn memory_needed(tests: &Tests, ranks: u32, threads: u32, on_gpu: bool) -> Need {
    match tests {
        Tests::Listed(input) => Need::of_all(input, threads, on_gpu),
        Tests::Chosen { size } => {
            let input = best_input(size.unwrap_or(SMALLEST_CHOSEN), ranks, on_gpu);
            Need::of_all(&input, threads, on_gpu)
        }
    }
}

/// What the least of a gang's ranks has.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Means {
    pub ranks: u32,
    pub threads: u32,
    pub host: Size,
    /// Absent without a GPU.
    pub device: Option<Size>,
}

impl Means {
    pub fn need(&self, input: &Input) -> Need {
        Need::of_all(input, self.threads, self.device.is_some())
    }

    pub fn input(&self, size: u32) -> Input {
        best_input(size, self.ranks, self.device.is_some())
    }

    /// The largest N that fits the memory, and `seconds` at `flops` on each rank.
    pub fn largest_size(&self, flops: f64, seconds: f64) -> u32 {
        let fits = |size: u32| {
            let need = self.need(&self.input(size));
            let entries = f64::from(size).powi(2) * SECONDS_FOR_AN_ENTRY / f64::from(self.threads);
            need.host <= self.host
                && need.device <= self.device.unwrap_or_default()
                && (operations(size) / flops + entries) / f64::from(self.ranks)
                    <= SHARE_OF_TIME * seconds
        };
        let (mut size, mut too_large) = (SMALLEST_CHOSEN, MAX_SIZE);
        while too_large - size > 1 {
            match size.midpoint(too_large) {
                middle if fits(middle) => size = middle,
                middle => too_large = middle,
            }
        }
        size - size % self.input(size).blocks[0]
    }
}

/// HPL's count of the operations in a factorisation and a solve.
pub(crate) fn operations(size: u32) -> f64 {
    let size = f64::from(size);
    2.0 / 3.0 * size.powi(3) + 1.5 * size.powi(2)
}

pub(crate) fn best_input(size: u32, ranks: u32, on_gpu: bool) -> Input {
    // The squarest grid moves the least. Its rows are the fewer, since they meet at every pivot.
    let p = (1..=ranks.isqrt())
        .rfind(|&p| ranks.is_multiple_of(p))
        .unwrap_or(1);
    let shape = Shape { p, q: ranks / p };
    // Wider panels speed up DGEMM, but leave more to the panels and share the work less evenly.
    let block = match (on_gpu, size / shape.q.max(1)) {
        (true, 20_000..) => 512,
        (true, _) | (false, 8000..) => 256,
        (false, 3000..) => 192,
        (false, 1000..) => 128,
        (false, _) => 64,
    };
    Input {
        sizes: vec![size],
        blocks: vec![block],
        mapping: Mapping::RowMajor,
        shapes: vec![shape],
        threshold: Threshold(16.0),
        bases: vec![Factorisation::Right],
        min_columns: vec![2],
        divisions: vec![2],
        recursives: vec![Factorisation::Right],
        broadcasts: vec![Topology::ModifiedRing],
        depths: vec![1],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const GIB: u64 = 1 << 30;

    fn means(ranks: u32, host: u64, device: Option<u64>) -> Means {
        Means {
            ranks,
            threads: 1,
            host: Size(host),
            device: device.map(Size),
        }
    }

    #[test]
    fn with_time_to_spare_the_matrix_nearly_fills_the_memory_that_holds_it() {
        for (means, memory) in [
            (means(2, 8 * GIB, None), 16 * GIB),
            (means(96, 4 * GIB, None), 384 * GIB),
            (means(1, 4 * GIB, Some(78 * GIB)), 78 * GIB),
        ] {
            let size = means.largest_size(5e10, f64::INFINITY);
            let filled = f64::from(size).powi(2) * 8.0 / memory as f64;
            assert!((0.88..1.0).contains(&filled), "{means:?}: {filled}");
        }
    }

    #[test]
    fn a_time_limit_shrinks_the_problem() {
        let size = means(2, 8 * GIB, None).largest_size(5e10, 60.0);
        assert!((30.0..42.0).contains(&(operations(size) / 1e11)), "{size}");
    }

    #[test]
    fn grids_are_as_square_as_the_ranks_allow() {
        for (ranks, p, q) in [(1, 1, 1), (2, 1, 2), (7, 1, 7), (16, 4, 4), (96, 8, 12)] {
            assert_eq!(best_input(1000, ranks, false).shapes, [Shape { p, q }]);
        }
    }
}
