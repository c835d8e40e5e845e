//! Checks a device against plain loops.

use std::ops::Range;

use super::{Device, DeviceError, Mirror, Result, Tile, Work};

/// Rows and columns: empty, single, and on either side of the sizes that kernels work in.
const SHAPES: [(usize, usize); 8] = [
    (0, 5),
    (5, 0),
    (1, 1),
    (2, 300),
    (32, 256),
    (33, 7),
    (131, 65),
    (260, 259),
];
const ARENA_LEN: usize = 1 << 18;
/// Far above the rounding of doubles, and far below that of anything less.
const TOLERANCE: f64 = 1e-11;

/// Checks every kind of work, the transfers and the tickets, and then clears the device.
///
/// It also makes the device compile its kernels, which would otherwise spoil the first timing.
pub fn self_test(device: &mut dyn Device) -> Result<()> {
    let outcome = Trial::new(device).and_then(|mut trial| {
        trial.transfers()?;
        SHAPES
            .into_iter()
            .try_for_each(|shape| trial.every_work(shape))
    });
    outcome.and(device.clear())
}

/// Tiles are cut from one mirror, and all that they span is compared, so that stray writes show.
struct Trial<'a> {
    device: &'a mut dyn Device,
    arena: Mirror,
    /// What the arena should hold, as far as it is used.
    expected: Vec<f64>,
    random: u64,
}

fn at(tile: Tile, row: usize, column: usize) -> usize {
    tile.offset + row * tile.stride + column
}

fn places(tile: Tile) -> impl Iterator<Item = (usize, usize)> {
    (0..tile.rows).flat_map(move |row| (0..tile.columns).map(move |column| (row, column)))
}

impl<'a> Trial<'a> {
    fn new(device: &'a mut dyn Device) -> Result<Self> {
        device.allocate(0)?;
        device.allocate_mirror(0)?;
        let arena = device.allocate_mirror(ARENA_LEN)?;
        Ok(Self {
            device,
            arena,
            expected: Vec::new(),
            random: 1,
        })
    }

    fn below(&mut self, limit: usize) -> usize {
        self.random ^= self.random << 13;
        self.random ^= self.random >> 7;
        self.random ^= self.random << 17;
        (self.random % limit as u64) as usize
    }

    /// A tile of numbers below `scale`, with gaps before it, after it and between its rows.
    fn tile(&mut self, rows: usize, columns: usize, scale: f64) -> Tile {
        let (offset, stride) = (
            self.expected.len() + 1 + self.below(4),
            columns + self.below(4),
        );
        while self.expected.len() < offset + (rows + 1) * stride {
            let fraction = self.below(1 << 52) as f64 / (1u64 << 51) as f64 - 1.0;
            self.expected.push(scale * fraction);
        }
        self.arena.array.tile(offset, rows, columns, stride)
    }

    fn every_work(&mut self, (rows, columns): (usize, usize)) -> Result<()> {
        for depth in [0, 1, 37] {
            let [c, a, b] = [(rows, columns), (depth, rows), (depth, columns)]
                .map(|(m, n)| self.tile(m, n, 1.0));
            self.check(Work::SubtractProduct { c, a, b })?;
        }

        // A small triangle keeps the solution near 1.
        let (l_transposed, b) = (self.tile(rows, rows, 0.1), self.tile(rows, columns, 1.0));
        self.check(Work::SolveUnitLower { l_transposed, b })?;

        if columns > 0 {
            let [y, a, x] =
                [(1, rows), (rows, columns), (1, columns)].map(|(m, n)| self.tile(m, n, 1.0));
            self.check(Work::MultiplyVector { y, a, x })?;
        }

        let (from, to) = (self.tile(rows, columns, 1.0), self.tile(rows, columns, 1.0));
        self.check(Work::Copy { from, to })?;

        let (from, to) = (self.tile(rows, columns, 1.0), self.tile(columns, rows, 1.0));
        self.check(Work::Transpose { from, to })?;

        let moves: Vec<_> = (0..rows)
            .map(|row| [self.below(rows) as u32, (rows - row) as u32])
            .collect();
        let (from, to) = (
            self.tile(rows, columns, 1.0),
            self.tile(rows + 2, columns, 1.0),
        );
        self.check(Work::CopyRows {
            from,
            to,
            moves: &moves,
        })?;

        let a = self.tile(rows, columns, 1.0);
        let moves: Vec<_> = (0..rows as u32 / 2)
            .map(|pair| [2 * pair + 1, 2 * pair])
            .collect();
        self.check(Work::CopyRows {
            from: a,
            to: a,
            moves: &moves,
        })?;

        let swaps: Vec<_> = (0..rows)
            .map(|row| [row as u32, self.below(rows) as u32])
            .collect();
        let a = self.tile(rows, columns, 1.0);
        self.check(Work::SwapRows { a, swaps: &swaps })
    }

    /// Does the work on the tiles that were cut since the last check.
    fn check(&mut self, work: Work) -> Result<()> {
        let used = 0..self.expected.len();
        self.fill_host();
        // SAFETY: the tiles are apart, the download follows the work, and the host waits for it.
        let done = unsafe {
            self.device.upload(self.arena, used.clone())?;
            self.device.submit(work)?;
            self.device.download(self.arena, used)?
        };
        perform(work, &mut self.expected);
        self.device.wait(done)?;
        self.compare(|| {
            let mut name = format!("{work:?}");
            name.truncate(name.find(' ').unwrap_or(name.len()));
            name
        })
    }

    /// Sends rows one at a time through an array that has no mirror, and waits only at the end.
    fn transfers(&mut self) -> Result<()> {
        let (rows, columns) = (40, 1001);
        let (from, to) = (self.tile(rows, columns, 1.0), self.tile(rows, columns, 1.0));
        let between = self.device.allocate(columns)?.tile(0, 1, columns, columns);
        let span = |tile: Tile| -> Range<usize> { tile.offset..tile.offset + columns };
        self.fill_host();
        let mut tickets = Vec::new();
        // SAFETY: each row is transferred once, and the host waits before it looks.
        unsafe {
            for row in 0..rows {
                let (from, to) = (from.rows(row..row + 1), to.rows(row..row + 1));
                self.device.upload(self.arena, span(from))?;
                self.device.submit(Work::Copy { from, to: between })?;
                tickets.push(self.device.fence()?);
                self.device.submit(Work::Copy { from: between, to })?;
                tickets.push(self.device.download(self.arena, span(to))?);
            }
            self.device.upload(self.arena, 3..3)?;
            let all = self.device.download(self.arena, 3..3)?;
            self.device.wait(all)?;
        }
        perform(Work::Copy { from, to }, &mut self.expected);
        self.compare(|| "a chain of transfers".into())?;
        // A ticket stays good after later ones are due.
        tickets.push(self.device.fence()?);
        tickets
            .into_iter()
            .rev()
            .try_for_each(|ticket| self.device.wait(ticket))
    }

    fn fill_host(&mut self) {
        assert!(self.expected.len() <= ARENA_LEN);
        let start = self.arena.host.cast::<f64>().as_ptr();
        // SAFETY: the device is idle, and the arena is long enough.
        unsafe { start.copy_from(self.expected.as_ptr(), self.expected.len()) };
    }

    /// Frees the tiles too.
    fn compare(&mut self, name: impl Fn() -> String) -> Result<()> {
        let start = self.arena.host.cast::<f64>().as_ptr();
        // SAFETY: the device is idle, and `fill_host` wrote this much.
        let found = unsafe { std::slice::from_raw_parts(start, self.expected.len()) };
        for (found, expected) in found.iter().zip(self.expected.drain(..)) {
            if found.is_nan() || (found - expected).abs() > TOLERANCE {
                return Err(DeviceError::Failed {
                    call: "the device's self-test",
                    cause: format!("{} gave {found} in place of {expected}", name()),
                });
            }
        }
        Ok(())
    }
}

fn perform(work: Work, numbers: &mut [f64]) {
    match work {
        Work::SubtractProduct { c, a, b } => {
            for (i, j) in places(c) {
                for k in 0..a.rows {
                    numbers[at(c, i, j)] -= numbers[at(a, k, i)] * numbers[at(b, k, j)];
                }
            }
        }
        Work::SolveUnitLower { l_transposed, b } => {
            for (i, j) in places(b) {
                for k in 0..i {
                    numbers[at(b, i, j)] -= numbers[at(l_transposed, k, i)] * numbers[at(b, k, j)];
                }
            }
        }
        Work::MultiplyVector { y, a, x } => {
            for i in 0..a.rows {
                let terms = (0..a.columns).map(|j| numbers[at(a, i, j)] * numbers[at(x, 0, j)]);
                numbers[at(y, 0, i)] = terms.sum();
            }
        }
        Work::Copy { from, to } => {
            places(from).for_each(|(i, j)| numbers[at(to, i, j)] = numbers[at(from, i, j)]);
        }
        Work::Transpose { from, to } => {
            places(from).for_each(|(i, j)| numbers[at(to, j, i)] = numbers[at(from, i, j)]);
        }
        Work::CopyRows { from, to, moves } => {
            for [i, j] in moves.iter().map(|pair| pair.map(|row| row as usize)) {
                numbers.copy_within(at(from, i, 0)..at(from, i, from.columns), at(to, j, 0));
            }
        }
        Work::SwapRows { a, swaps } => {
            for [i, j] in swaps.iter().map(|pair| pair.map(|row| row as usize)) {
                (0..a.columns).for_each(|column| numbers.swap(at(a, i, column), at(a, j, column)));
            }
        }
    }
}
