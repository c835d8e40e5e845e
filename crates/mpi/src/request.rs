//! Operations in flight, and how they ended.

use std::cell::OnceCell;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll};

use crate::matching::Envelope;
use crate::{Buffer, Error, Mark, Result};

/// How an operation ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Status {
    /// The sender's rank and the tag, for a receive or a probe.
    pub origin: Option<(usize, i32)>,
    /// The bytes received.
    pub len: usize,
    pub error: Option<Error>,
    pub cancelled: bool,
    /// What the sender said that the message holds.
    pub mark: Mark,
}

impl Status {
    pub(crate) const CANCELLED: Self = Self {
        origin: None,
        len: 0,
        error: None,
        cancelled: true,
        mark: Mark::ANY,
    };

    /// The status of receiving `sent` bytes where there is room for `room`.
    #[inline]
    pub(crate) fn of_receive(envelope: Envelope, sent: usize, room: usize) -> Self {
        Self {
            origin: Some((envelope.sender() as usize, envelope.tag)),
            len: sent.min(room),
            error: (sent > room).then_some(Error::Truncated { sent, room }),
            cancelled: false,
            mark: envelope.mark(),
        }
    }

    #[inline]
    pub fn check(self) -> Result<Self> {
        self.error.map_or(Ok(self), Err)
    }
}

/// A send or receive that waits for its match. Whichever thread moves the data completes it.
#[derive(Debug)]
pub(crate) struct Transfer {
    pub buffer: Buffer,
    /// The mailbox of the rank that waits for it.
    pub owner: usize,
    status: OnceLock<Status>,
}

impl Transfer {
    #[inline]
    pub fn new(buffer: Buffer, owner: usize) -> Arc<Self> {
        Arc::new(Self {
            buffer,
            owner,
            status: OnceLock::new(),
        })
    }

    /// Another thread than the owner's must ring the owner's doorbell afterwards.
    #[inline]
    pub fn complete(&self, status: Status) {
        self.status.get_or_init(|| status);
    }

    /// Completes a receive with as much of `payload` as fits.
    #[inline]
    pub fn fill(&self, envelope: Envelope, payload: &Buffer) {
        self.complete(fill(&self.buffer, envelope, payload));
    }
}

/// Copies as much of `payload` as fits.
#[inline(always)]
pub(crate) fn fill(buffer: &Buffer, envelope: Envelope, payload: &Buffer) -> Status {
    let status = Status::of_receive(envelope, payload.len(), buffer.len());
    buffer.copy_range_from(payload, 0..status.len);
    status
}

/// An operation that has started. Dropping it does not stop the operation.
///
/// As a future it must be driven by [`crate::Port::block_on`] or [`crate::Port::spawn`].
#[derive(Clone, Debug)]
pub struct Request(Progress);

#[derive(Clone, Debug)]
enum Progress {
    Sent,
    Transfer(Arc<Transfer>),
    Task(Rc<OnceCell<Status>>),
}

impl Request {
    /// A send whose data has already been copied out.
    pub const SENT: Self = Self(Progress::Sent);

    #[inline]
    pub(crate) fn of_transfer(transfer: Arc<Transfer>) -> Self {
        Self(Progress::Transfer(transfer))
    }

    /// One that ends when its maker calls [`Self::fulfil`].
    pub fn promised() -> Self {
        Self(Progress::Task(Rc::default()))
    }

    pub fn ended(status: Status) -> Self {
        Self(Progress::Task(Rc::new(status.into())))
    }

    /// Ends a request that was [`Self::promised`], unless it has ended already.
    pub fn fulfil(&self, status: Status) {
        if let Progress::Task(ending) = &self.0 {
            ending.get_or_init(|| status);
        }
    }

    /// The send or receive, while it is under way.
    pub(crate) fn unfinished_transfer(&self) -> Option<&Arc<Transfer>> {
        match &self.0 {
            Progress::Transfer(transfer) if self.status().is_none() => Some(transfer),
            _ => None,
        }
    }

    /// How it ended, if it has. This makes no progress.
    #[inline]
    pub fn status(&self) -> Option<Status> {
        match &self.0 {
            Progress::Sent => Some(Status::default()),
            Progress::Transfer(transfer) => transfer.status.get().copied(),
            Progress::Task(status) => status.get().copied(),
        }
    }
}

impl Future for Request {
    type Output = Result<Status>;

    #[inline]
    fn poll(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<Self::Output> {
        self.status()
            .map_or(Poll::Pending, |status| Poll::Ready(status.check()))
    }
}
