//! The quick way for a blocking send or receive of predefined values, to or from a rank on this node.
//!
//! It makes no request. Whatever it does not see through, mistakes included, takes the usual way.

use gangway_abi::constants::*;
use gangway_mpi::{Buffer, Comm, Status};

use super::call::{Call, IN_PLACE, Pointer};
use super::predefined;

impl Call<'_> {
    #[inline]
    pub(super) fn send_at_once(
        &mut self,
        (buf, count, datatype): (Pointer, i32, i32),
        to: i32,
        tag: i32,
        comm: i32,
    ) -> Option<()> {
        let payload = (self.plain_buffer(buf, count, datatype)).filter(|_| self.rank.may_hurry)?;
        let send = |comm: &Comm| {
            comm.send_at_once(peer(comm, to)?, tag, &payload)
                .then_some(())
        };
        (tag >= 0).then(|| self.with_communicator(comm, |it| send(&it.comm)).ok()?)?
    }

    #[inline]
    pub(super) fn receive_at_once(
        &mut self,
        (buf, count, datatype): (Pointer, i32, i32),
        from: i32,
        tag: i32,
        comm: i32,
    ) -> Option<Status> {
        let buffer = (self.plain_buffer(buf, count, datatype)).filter(|_| self.rank.may_hurry)?;
        let tag = match tag {
            MPI_ANY_TAG => None,
            0.. => Some(tag),
            _ => return None,
        };
        let receive = |comm: &Comm| comm.receive_at_once(peer(comm, from)?, tag, &buffer);
        self.with_communicator(comm, |it| receive(&it.comm)).ok()?
    }

    /// `count` predefined values with no gaps, if they lie in the guest's memory.
    #[inline(always)]
    pub(super) fn plain_buffer(&self, at: Pointer, count: i32, datatype: i32) -> Option<Buffer> {
        let len = u32::try_from(count).ok()?;
        let len = len.checked_mul(predefined::plain_size(datatype)?)?;
        let start = self.memory.range(at, len.into()).ok()?;
        // SAFETY: the guest's memory stays in place until the process exits, and is never borrowed.
        (at > IN_PLACE).then(|| unsafe { Buffer::from_raw(start, len as usize) })
    }
}

#[inline]
fn peer(comm: &Comm, rank: i32) -> Option<usize> {
    (usize::try_from(rank).ok()).filter(|&rank| rank < comm.peers().size())
}
