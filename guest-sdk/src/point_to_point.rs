//! Blocking sends, receives and probes.

use crate::element::{count, start, start_mut, zeroed};
use crate::error::check;
use crate::layout::datatype;
use crate::sys::{self, RawStatus};
use crate::{Communicator, Element, Result, Source, Status, Tag};

/// Messages between two ranks. Those with the same sender and tag arrive in the order sent.
impl Communicator<'_> {
    /// Sends `data` to rank `to`. A large message waits until it is received.
    pub fn send<T: Element>(&self, data: &[T], to: usize, tag: u32) -> Result<()> {
        let (count, to, tag) = (count(data)?, self.peer(to)?, Tag::from(tag).raw()?);
        let kind = datatype::<T>()?;
        // SAFETY: reads `count` elements of `data`, only until it returns.
        check(unsafe { sys::MPI_Send(start(data), count, kind, to, tag, self.handle) })
    }

    /// Sends `data` to rank `to`, and returns only once that rank has begun to receive it.
    pub fn send_synchronous<T: Element>(&self, data: &[T], to: usize, tag: u32) -> Result<()> {
        let (count, to, tag) = (count(data)?, self.peer(to)?, Tag::from(tag).raw()?);
        let kind = datatype::<T>()?;
        // SAFETY: reads `count` elements of `data`, only until it returns.
        check(unsafe { sys::MPI_Ssend(start(data), count, kind, to, tag, self.handle) })
    }

    /// Receives a message into the start of `buffer`. One that is longer is an error.
    ///
    /// ```no_run
    /// # use gangway_sdk::Any;
    /// # let world = gangway_sdk::init()?;
    /// let mut buffer = [0.0_f64; 100];
    /// let status = world.receive(&mut buffer, Any, 7)?;
    /// let received = &buffer[..status.count::<f64>()?];
    /// println!("rank {} sent {received:?}", status.source());
    /// # Ok::<(), gangway_sdk::Error>(())
    /// ```
    pub fn receive<T: Element>(
        &self,
        buffer: &mut [T],
        from: impl Into<Source>,
        tag: impl Into<Tag>,
    ) -> Result<Status> {
        let (count, from, tag) = (count(buffer)?, from.into().raw(self)?, tag.into().raw()?);
        let mut status = RawStatus::default();
        let kind = datatype::<T>()?;
        // SAFETY: writes at most `count` elements of `buffer`, only until it returns.
        check(unsafe {
            sys::MPI_Recv(
                start_mut(buffer),
                count,
                kind,
                from,
                tag,
                self.handle,
                &mut status,
            )
        })?;
        Ok(Status(status))
    }

    /// Receives a message of any length into a new vector.
    pub fn receive_vec<T: Element>(
        &self,
        from: impl Into<Source>,
        tag: impl Into<Tag>,
    ) -> Result<(Vec<T>, Status)> {
        let probed = self.probe(from, tag)?;
        let mut buffer = vec![zeroed(); probed.count::<T>()?];
        let status = self.receive(&mut buffer, probed.source(), probed.tag())?;
        Ok((buffer, status))
    }

    /// Sends to one rank while receiving from another under the same tag, so that a ring of ranks
    /// can all do so without deadlock.
    pub fn send_receive<T: Element>(
        &self,
        data: &[T],
        to: usize,
        buffer: &mut [T],
        from: impl Into<Source>,
        tag: u32,
    ) -> Result<Status> {
        let (to, from, tag) = (
            self.peer(to)?,
            from.into().raw(self)?,
            Tag::from(tag).raw()?,
        );
        let (sent, room) = (count(data)?, count(buffer)?);
        let (data, buffer) = (start(data), start_mut(buffer));
        let comm = self.handle;
        let mut status = RawStatus::default();
        let kind = datatype::<T>()?;
        // SAFETY: uses each slice within its own length, only until it returns.
        check(unsafe {
            sys::MPI_Sendrecv(
                data,
                sent,
                kind,
                to,
                tag,
                buffer,
                room,
                kind,
                from,
                tag,
                comm,
                &mut status,
            )
        })?;
        Ok(Status(status))
    }

    /// Waits for a message and describes it, without receiving it.
    pub fn probe(&self, from: impl Into<Source>, tag: impl Into<Tag>) -> Result<Status> {
        let (from, tag) = (from.into().raw(self)?, tag.into().raw()?);
        let mut status = RawStatus::default();
        // SAFETY: writes one status, to a local.
        check(unsafe { sys::MPI_Probe(from, tag, self.handle, &mut status) })?;
        Ok(Status(status))
    }

    /// Describes a message that has arrived, if there is one, without receiving it.
    pub fn try_probe(
        &self,
        from: impl Into<Source>,
        tag: impl Into<Tag>,
    ) -> Result<Option<Status>> {
        let (from, tag) = (from.into().raw(self)?, tag.into().raw()?);
        let (mut found, mut status) = (0, RawStatus::default());
        // SAFETY: writes one integer and one status, to locals.
        check(unsafe { sys::MPI_Iprobe(from, tag, self.handle, &mut found, &mut status) })?;
        Ok((found != 0).then_some(Status(status)))
    }
}
