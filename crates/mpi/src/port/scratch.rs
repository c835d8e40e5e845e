//! Work buffers that collectives reuse, since fresh pages cost more than the copy that fills them.

use crate::{Buffer, Result};

const MAX_KEPT: usize = 4;
const MAX_KEPT_LEN: usize = 4 << 20;

#[derive(Default)]
pub(super) struct ScratchPool(Vec<Buffer>);

impl ScratchPool {
    pub fn take(&mut self, len: usize) -> Result<Buffer> {
        if len > MAX_KEPT_LEN {
            return Buffer::zeroed(len);
        }
        for buffer in &mut self.0 {
            if buffer.is_sole_owner() {
                if buffer.len() < len {
                    *buffer = Buffer::zeroed(len.next_power_of_two())?;
                }
                return Ok(buffer.slice(0..len));
            }
        }
        let buffer = Buffer::zeroed(len)?;
        if self.0.len() < MAX_KEPT {
            self.0.push(buffer.clone());
        }
        Ok(buffer)
    }
}
