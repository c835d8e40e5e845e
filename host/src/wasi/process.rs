//! Arguments, variables and randomness.

use rustix::rand::{GetRandomFlags, getrandom};

use super::Wasi;
use super::errno::{Errno, Result};

impl Wasi {
    pub(super) fn measure_strings(&self, strings: &[String], count: u32, size: u32) -> Result {
        let bytes: usize = strings.iter().map(|string| string.len() + 1).sum();
        let bytes = u32::try_from(bytes).map_err(|_| Errno::OVERFLOW)?;
        self.memory.write(count, strings.len() as u32)?;
        Ok(self.memory.write(size, bytes)?)
    }

    /// Lays the strings out at `buffer`, each with a NUL, and their addresses at `pointers`.
    pub(super) fn copy_strings(&self, strings: &[String], pointers: u32, buffer: u32) -> Result {
        let mut addresses = Vec::new();
        let mut bytes = Vec::new();
        for string in strings {
            // Were this to wrap, the copy below would fail.
            addresses.push(buffer.wrapping_add(bytes.len() as u32));
            bytes.extend(string.bytes().chain([0]));
        }
        self.memory.write_slice(buffer, &bytes)?;
        Ok(self.memory.write_slice(pointers, &addresses)?)
    }

    pub(super) fn random_get(&self, buffer: u32, len: u32) -> Result {
        self.memory.range(buffer, len.into())?;
        let mut scratch = [0; 4096];
        let mut done = 0;
        while done < len {
            let wanted = scratch.len().min((len - done) as usize);
            let got = getrandom(&mut scratch[..wanted], GetRandomFlags::empty())?;
            self.memory.write_slice(buffer + done, &scratch[..got])?;
            done += got as u32;
        }
        Ok(())
    }
}
