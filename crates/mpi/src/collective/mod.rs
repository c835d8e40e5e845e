//! The collectives, each a future that sends and receives in its own [`Round`].
//!
//! A collective must first be polled in the same order on every rank. Arguments that matter only at
//! the root are ignored elsewhere. Where a rank's own data is an `Option`, `None` means that it
//! already lies in the receive buffer.

mod allgather;
mod alltoall;
mod broadcast;
mod gather;
mod reduce;
mod scan;
mod tree;

use crate::matching::{Envelope, Pattern};
use crate::{Buffer, Comm, Group, Port, Request, Result, SendMode};

/// One collective call's traffic. Its messages between two ranks arrive in the order sent.
#[derive(Clone, Copy)]
pub(crate) struct Round<'a> {
    port: &'a Port,
    group: &'a Group,
    rank: usize,
    size: usize,
    context: u64,
    tag: i32,
}

impl<'a> Round<'a> {
    #[inline]
    pub fn new(port: &'a Port, group: &'a Group, rank: usize, context: u64, tag: i32) -> Self {
        Self {
            port,
            group,
            rank,
            size: group.size(),
            context,
            tag,
        }
    }

    pub fn tag(&self) -> i32 {
        self.tag
    }

    /// Senders go by world rank, since rounds among different subgroups may share a context and tag.
    #[inline]
    fn send(&self, to: usize, payload: &Buffer) -> Request {
        let envelope = Envelope {
            context: self.context,
            source: self.port.world_rank(),
            tag: self.tag,
        };
        self.port.send(
            self.group.world_rank(to),
            envelope,
            payload,
            SendMode::Standard,
        )
    }

    #[inline]
    fn receive(&self, from: usize, buffer: &Buffer) -> Request {
        let source = Some(self.group.world_rank(from));
        self.port.receive(
            Pattern {
                context: self.context,
                source,
                tag: Some(self.tag),
            },
            buffer.clone(),
        )
    }

    #[inline]
    async fn exchange(
        &self,
        to: usize,
        payload: &Buffer,
        from: usize,
        buffer: &Buffer,
    ) -> Result<()> {
        let receive = self.receive(from, buffer);
        finish([self.send(to, payload), receive]).await
    }

    /// The rank `distance` ahead, around the ring.
    #[inline]
    fn ahead(&self, distance: usize) -> usize {
        (self.rank + distance) % self.size
    }

    #[inline]
    fn behind(&self, distance: usize) -> usize {
        (self.rank + self.size - distance) % self.size
    }

    /// Makes a communicator of this round's group, with a context from its first member.
    pub async fn found_communicator(&self) -> Result<Comm> {
        let context = Buffer::copy_of(&[self.port.new_context()])?;
        self.broadcast_down_tree(&context, 0).await?;
        Ok(Comm::new(
            self.port.clone(),
            context.to_vec()[0],
            self.group.clone(),
            self.rank,
        ))
    }
}

/// Waits for all of them, even after an error, so that none still uses its buffer.
#[inline]
async fn finish(requests: impl IntoIterator<Item = Request>) -> Result<()> {
    let mut result = Ok(());
    for request in requests {
        result = result.and(request.await.map(drop));
    }
    result
}

/// 1, 2, 4 and so on, below `limit`.
#[inline]
fn doublings(limit: usize) -> impl DoubleEndedIterator<Item = usize> {
    (0..limit.next_power_of_two().ilog2()).map(|step| 1 << step)
}

impl Comm {
    /// A dissemination barrier: log₂ n steps.
    pub async fn barrier(&self) -> Result<()> {
        let round = self.next_round();
        for distance in doublings(round.size) {
            round
                .exchange(
                    round.ahead(distance),
                    &Buffer::EMPTY,
                    round.behind(distance),
                    &Buffer::EMPTY,
                )
                .await?;
        }
        Ok(())
    }
}
