//! Buffered sends. The copies are kept in the host, and the attached buffer sets their limit.

use gangway_abi::constants::*;
use gangway_mpi::{Buffer, Request};

use super::call::{Call, Pointer};
use super::fault::{Result, natural, require};

/// What each message counts for beyond its bytes.
const OVERHEAD: usize = 64;

#[derive(Default)]
pub(super) struct Attached {
    address: Pointer,
    size: usize,
    /// Each send that may be under way, and what it counts for.
    sends: Vec<(Request, usize)>,
    used: usize,
}

impl Attached {
    fn forget_delivered(&mut self) {
        self.sends.retain(|(send, _)| send.status().is_none());
        self.used = self.sends.iter().map(|(_, cost)| cost).sum();
    }
}

impl Call<'_> {
    /// Has `send` send a copy of `payload`.
    pub(super) fn send_buffered(
        &mut self,
        payload: &Buffer,
        send: impl FnOnce(&Buffer) -> Request,
    ) -> Result {
        let (attached, cost) = (&self.rank.send_buffer, payload.len() + OVERHEAD);
        let room = || attached.borrow().size - attached.borrow().used;
        if cost > room() {
            self.rank.port.progress(self)?;
            attached.borrow_mut().forget_delivered();
        }
        require(
            cost <= room(),
            MPI_ERR_BUFFER,
            format_args!(
                "a buffered send needs {cost} bytes, and MPI_Buffer_attach has left room for {}",
                room()
            ),
        )?;
        let copy = Buffer::zeroed(payload.len())?;
        copy.copy_from(payload)?;
        let request = send(&copy);
        if request.status().is_none() {
            let mut attached = attached.borrow_mut();
            attached.sends.push((request, cost));
            attached.used += cost;
        }
        Ok(())
    }
}

pub(super) fn attach(call: &mut Call, address: Pointer, size: i32) -> Result {
    let size = call.bytes(address, natural(size)?)?.len();
    let mut attached = call.rank.send_buffer.borrow_mut();
    require(
        attached.size == 0,
        MPI_ERR_BUFFER,
        "a buffer is attached already",
    )?;
    (attached.address, attached.size) = (address, size);
    Ok(())
}

pub(super) fn detach(call: &mut Call, address: Pointer, size: Pointer) -> Result {
    let attached = call.rank.send_buffer.take();
    for (send, _) in attached.sends {
        call.finish(send)?;
    }
    call.write(address, attached.address)?;
    call.write(size, attached.size as i32)
}
