//! Many short runs that lie close together are read, or patched and written back, a stretch at a
//! time, since copying the gaps costs less than a system call for each run.

use std::io;
use std::os::unix::fs::FileExt;

use super::Storage;
use crate::datatype::Runs;

const STRETCH: usize = 256 << 10;
/// A system call takes about as long as copying this much.
const WORTH_A_CALL: i64 = 4 << 10;
const MIN_RUNS: usize = 64;

pub(super) struct Sieve<'a> {
    file: &'a dyn Storage,
    start: u64,
    bytes: Vec<u8>,
    /// How many of the bytes the file had.
    present: usize,
    /// How many must be written back.
    patched: usize,
}

impl<'a> Sieve<'a> {
    /// `None` if the runs are too few or too far apart.
    pub fn for_runs(file: &'a dyn Storage, runs: &Runs) -> Option<Self> {
        let (mut count, mut last) = (0, None);
        for (start, _) in runs.iter() {
            let step = start.wrapping_sub(last.replace(start).unwrap_or(start));
            count += if (0..=WORTH_A_CALL).contains(&step) {
                1
            } else {
                -(MIN_RUNS as i64)
            };
        }
        (count >= MIN_RUNS as i64).then(|| Self {
            file,
            start: 0,
            bytes: Vec::new(),
            present: 0,
            patched: 0,
        })
    }

    /// Where `offset` is among the bytes, after loading them if need be.
    fn reach(&mut self, offset: u64) -> io::Result<usize> {
        if !(self.start..self.start + self.bytes.len() as u64).contains(&offset) {
            self.flush()?;
            self.bytes.resize(STRETCH, 0);
            (self.start, self.present) = (offset, 0);
            while let read @ 1.. = self.file.for_reading().read_at(
                &mut self.bytes[self.present..],
                offset + self.present as u64,
            )? {
                self.present += read;
            }
            self.bytes[self.present..].fill(0);
        }
        Ok((offset - self.start) as usize)
    }

    pub fn read_at(&mut self, into: &mut [u8], offset: u64) -> io::Result<usize> {
        let at = self.reach(offset)?.min(self.present);
        let len = into.len().min(self.present - at);
        into[..len].copy_from_slice(&self.bytes[at..at + len]);
        Ok(len)
    }

    /// Nothing else may write the file until [`Self::flush`].
    pub fn write_at(&mut self, from: &[u8], offset: u64) -> io::Result<usize> {
        let at = self.reach(offset)?;
        let len = from.len().min(STRETCH - at);
        self.bytes[at..at + len].copy_from_slice(&from[..len]);
        self.patched = self.patched.max(at + len);
        Ok(len)
    }

    pub fn flush(&mut self) -> io::Result<()> {
        let patched = std::mem::take(&mut self.patched);
        self.file.write_all_at(&self.bytes[..patched], self.start)
    }
}
