//! The collectives, each a future that sends and receives in its own [`Round`].
//!
//! A collective must first be polled in the same order on every rank. Arguments that matter only at
//! the root are ignored elsewhere. Where a rank's own data is an `Option`, `None` means that it
//! already lies in the receive buffer.

mod across;
mod allgather;
mod alltoall;
mod broadcast;
mod by_node;
mod direct;
mod gather;
mod reduce;
mod scan;
mod tree;

use std::ops::Range;

pub(crate) use by_node::ByNode;

use crate::matching::{Envelope, Pattern};
use crate::{Buffer, Comm, Group, Port, Reduction, Request, Result, SendMode};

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
    fn envelope(&self) -> Envelope {
        Envelope {
            context: self.context,
            source: self.port.world_rank(),
            tag: self.tag,
        }
    }

    #[inline]
    fn pattern(&self, from: usize) -> Pattern {
        Pattern {
            context: self.context,
            source: Some(self.group.world_rank(from)),
            tag: Some(self.tag),
        }
    }

    #[inline]
    pub fn send(&self, to: usize, payload: &Buffer) -> Request {
        let to = self.group.world_rank(to);
        (self.port).send(to, self.envelope(), payload, SendMode::Standard)
    }

    #[inline]
    pub fn receive(&self, from: usize, buffer: &Buffer) -> Request {
        self.port.receive(self.pattern(from), buffer.clone())
    }

    #[inline]
    pub async fn exchange(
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

    /// A new context, from the group's first member.
    pub async fn agree_on_context(&self) -> Result<u64> {
        let context = Buffer::copy_of(&[self.port.new_context()])?;
        self.broadcast_down_tree(&context, 0).await?;
        Ok(context.to_vec()[0])
    }

    /// The same call's traffic, with another group. `rank` is this rank's place in it, if any.
    fn among<'b>(&self, group: &'b Group, rank: usize) -> Round<'b>
    where
        'a: 'b,
    {
        Round::new(self.port, group, rank, self.context, self.tag)
    }
}

/// Waits for all of them, even after an error, so that none still uses its buffer.
#[inline]
pub(crate) async fn finish(requests: impl IntoIterator<Item = Request>) -> Result<()> {
    let mut result = Ok(());
    for request in requests {
        result = result.and(request.await.map(drop));
    }
    result
}

/// A long reduction goes a segment at a time, which bounds its work space and keeps that in the cache.
fn segments(len: usize, op: &Reduction) -> impl Iterator<Item = Range<usize>> {
    const SEGMENT: usize = 2 << 20;
    let step = (SEGMENT / op.item()).max(1) * op.item();
    (0..len.max(1))
        .step_by(step)
        .map(move |at| at..len.min(at + step))
}

/// A segment of a result that only some ranks have room for.
fn segment_of(result: &Buffer, segment: Range<usize>) -> Buffer {
    match result.is_empty() {
        true => Buffer::EMPTY,
        false => result.slice(segment),
    }
}

/// 1, 2, 4 and so on, below `limit`.
#[inline]
fn doublings(limit: usize) -> impl DoubleEndedIterator<Item = usize> {
    (0..limit.next_power_of_two().ilog2()).map(|step| 1 << step)
}

impl Comm {
    /// A dissemination barrier: log₂ n steps. On an intercommunicator it spans both groups.
    pub async fn barrier(&self) -> Result<()> {
        let both = self.is_inter().then(|| self.both_sides());
        let round = both.as_ref().unwrap_or(self).next_round();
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

    /// Sends and receives any buffers, each with a rank among [`Self::peers`]. Those between two
    /// ranks pair up in order. It counts as a collective: every rank calls it, if only with none.
    pub async fn swap(
        &self,
        outgoing: &[(usize, Buffer)],
        incoming: &[(usize, Buffer)],
    ) -> Result<()> {
        let round = self.next_round().among(self.peers(), 0);
        let receives = (incoming.iter()).map(|(from, buffer)| round.receive(*from, buffer));
        let sends = (outgoing.iter()).map(|(to, payload)| round.send(*to, payload));
        finish(receives.chain(sends).collect::<Vec<_>>()).await
    }
}
