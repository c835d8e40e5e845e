//! Non-blocking operations.
//!
//! The host uses a buffer until its operation completes. The scope, not the request, keeps the
//! list of unfinished operations, and no caller ever owns a scope. So forgetting a request cannot
//! skip the wait.

use std::cell::RefCell;
use std::marker::PhantomData;

use gangway_abi::constants::MPI_REQUEST_NULL;

use crate::element::{count, start};
use crate::error::{check, expect_length};
use crate::held::{Held, Lent, Receiving};
use crate::layout::datatype;
use crate::op::Op;
use crate::sys::{self, Handle, RawStatus};
use crate::{Communicator, Element, Result, Source, Status, Tag};

/// Runs `body`, which may start operations, and then waits for those that it left unfinished.
///
/// It waits even if `body` fails or panics. It returns `body`'s error, or else the first among
/// those operations.
///
/// ```no_run
/// # let world = gangway_sdk::init()?;
/// let (next, mut incoming) = ((world.rank() + 1) % world.size(), [0_u32; 2]);
/// gangway_sdk::scope(|scope| {
///     scope.receive(&world, &mut incoming, gangway_sdk::Any, 0)?;
///     scope.send(&world, &[1_u32, 2], next, 0)?;
///     // Compute here, while the messages travel.
///     Ok(())
/// })?;
/// assert_eq!(incoming, [1, 2]);
/// # Ok::<(), gangway_sdk::Error>(())
/// ```
///
/// A buffer must outlive the scope:
///
/// ```compile_fail,E0597
/// # let world = gangway_sdk::init().unwrap();
/// gangway_sdk::scope(|scope| {
///     let mut buffer = [0_u8; 4];
///     scope.receive(&world, &mut buffer, 0, 0)?;
///     Ok(())
/// });
/// ```
///
/// Forgetting a request does not free its buffer:
///
/// ```compile_fail,E0505
/// # let world = gangway_sdk::init().unwrap();
/// let mut buffer = vec![0_u8; 4];
/// gangway_sdk::scope(|scope| {
///     std::mem::forget(scope.receive(&world, &mut buffer, 0, 0)?);
///     drop(buffer);
///     Ok(())
/// });
/// ```
///
/// Data cannot change while it is being sent:
///
/// ```compile_fail,E0506
/// # let world = gangway_sdk::init().unwrap();
/// let mut data = [0_u8; 4];
/// let data = &mut data;
/// gangway_sdk::scope(|scope| {
///     scope.send(&world, &data[..], 0, 0)?;
///     data[0] = 1;
///     Ok(())
/// });
/// ```
///
/// A request cannot leave its scope:
///
/// ```compile_fail,E0521
/// # let world = gangway_sdk::init().unwrap();
/// let mut escaped = None;
/// gangway_sdk::scope(|scope| {
///     escaped = Some(scope.barrier(&world)?);
///     Ok(())
/// });
/// ```
pub fn scope<'env, R>(body: impl FnOnce(&Scope<'env>) -> Result<R>) -> Result<R> {
    let scope = Scope {
        started: RefCell::default(),
        borrows: PhantomData,
    };
    let outcome = body(&scope);
    let finished = scope.finish();
    outcome.and_then(|value| finished.map(|()| value))
}

/// Starts operations on buffers that live for `'env`. See [`scope`].
#[derive(Debug)]
pub struct Scope<'env> {
    /// The host sets a handle to null when it reports the operation complete.
    started: RefCell<Vec<Handle>>,
    /// Invariant, so that `'env` cannot shrink to fit a shorter borrow.
    borrows: PhantomData<&'env mut &'env ()>,
}

/// An operation in progress. Dropping it leaves the waiting to its scope.
///
/// `H` is what it holds until then: the buffer that is being filled, if there is one.
#[derive(Debug)]
pub struct Request<'scope, H = ()> {
    started: &'scope RefCell<Vec<Handle>>,
    index: usize,
    /// Set once the host has reported it complete.
    outcome: Option<Result<Status>>,
    held: H,
}

impl<'env> Scope<'env> {
    /// Starts sending `data` to rank `to`.
    pub fn send<T: Element>(
        &self,
        comm: &'env Communicator<'_>,
        data: &'env [T],
        to: usize,
        tag: u32,
    ) -> Result<Request<'_>> {
        let (count, to, tag) = (count(data)?, comm.peer(to)?, Tag::from(tag).raw()?);
        let kind = datatype::<T>()?;
        // SAFETY: `data` stays borrowed until the scope has waited for the request.
        self.start((), |request| unsafe {
            sys::MPI_Isend(start(data), count, kind, to, tag, comm.handle, request)
        })
    }

    /// Starts receiving a message into the start of `buffer`.
    pub fn receive<T: Element>(
        &self,
        comm: &'env Communicator<'_>,
        buffer: &'env mut [T],
        from: impl Into<Source>,
        tag: impl Into<Tag>,
    ) -> Result<Request<'_, Receiving<'env, T>>> {
        let (count, from, tag) = (count(buffer)?, from.into().raw(comm)?, tag.into().raw()?);
        let buffer = Lent::new(buffer);
        let start = buffer.start;
        let kind = datatype::<T>()?;
        // SAFETY: `buffer` stays borrowed until the request, or else the scope, has waited.
        self.start(Receiving(buffer), |request| unsafe {
            sys::MPI_Irecv(start, count, kind, from, tag, comm.handle, request)
        })
    }

    /// Starts a barrier, which completes once every rank has started it.
    pub fn barrier(&self, comm: &'env Communicator<'_>) -> Result<Request<'_>> {
        // SAFETY: writes only the request's handle.
        self.start((), |request| unsafe {
            sys::MPI_Ibarrier(comm.handle, request)
        })
    }

    /// Starts a [`Communicator::broadcast`].
    pub fn broadcast<T: Element>(
        &self,
        comm: &'env Communicator<'_>,
        buffer: &'env mut [T],
        root: usize,
    ) -> Result<Request<'_, Lent<'env, T>>> {
        let (count, root) = (count(buffer)?, comm.peer(root)?);
        let buffer = Lent::new(buffer);
        let start = buffer.start;
        let kind = datatype::<T>()?;
        // SAFETY: `buffer` stays borrowed until the request, or else the scope, has waited.
        self.start(buffer, |request| unsafe {
            sys::MPI_Ibcast(start, count, kind, root, comm.handle, request)
        })
    }

    /// Starts a [`Communicator::all_reduce`].
    pub fn all_reduce<T: Element, O: Op<T>>(
        &self,
        comm: &'env Communicator<'_>,
        data: &'env [T],
        result: &'env mut [T],
        op: O,
    ) -> Result<Request<'_, Lent<'env, T>>> {
        expect_length("result", result, data.len())?;
        let (count, result) = (count(data)?, Lent::new(result));
        let (data, start) = (start(data), result.start);
        let (kind, op) = (datatype::<T>()?, op.handle()?);
        // SAFETY: both have `count` elements, and stay borrowed until the request, or else the
        // scope, has waited.
        self.start(result, |request| unsafe {
            sys::MPI_Iallreduce(data, start, count, kind, op, comm.handle, request)
        })
    }

    /// Waits until one of `requests` completes, removes it, and gives the position that it had
    /// with what it yields. Gives `None` if there are no requests.
    pub fn wait_any<H: Held>(
        &self,
        requests: &mut Vec<Request<'_, H>>,
    ) -> Result<Option<(usize, H::Output)>> {
        if requests.is_empty() {
            return Ok(None);
        }
        let position = match requests
            .iter()
            .position(|request| request.outcome.is_some())
        {
            Some(position) => position,
            None => complete_one(requests)?,
        };
        Ok(Some((position, requests.remove(position).wait()?)))
    }

    pub(crate) fn start<H>(
        &self,
        held: H,
        call: impl FnOnce(*mut Handle) -> i32,
    ) -> Result<Request<'_, H>> {
        let mut started = self.started.borrow_mut();
        // The slot comes first, so that nothing can fail between starting and recording.
        let index = started.len();
        started.push(MPI_REQUEST_NULL);
        check(call(&mut started[index]))?;
        Ok(Request {
            started: &self.started,
            index,
            outcome: None,
            held,
        })
    }

    fn finish(&self) -> Result<()> {
        let mut first_error = Ok(());
        for mut handle in self.started.take() {
            if handle != MPI_REQUEST_NULL {
                first_error = first_error.and(wait_for(&mut handle).map(drop));
            }
        }
        first_error
    }
}

/// Reached with work left only by a panic that unwinds.
impl Drop for Scope<'_> {
    fn drop(&mut self) {
        let _ = self.finish();
    }
}

impl<H: Held> Request<'_, H> {
    /// Whether the operation has completed, so that [`wait`](Self::wait) would return at once.
    pub fn test(&mut self) -> bool {
        if self.outcome.is_none() {
            let handle = &mut self.started.borrow_mut()[self.index];
            let (mut done, mut status) = (0, RawStatus::default());
            // SAFETY: writes one handle, one integer and one status, all borrowed here.
            let tested = check(unsafe { sys::MPI_Test(handle, &mut done, &mut status) });
            if done != 0 || tested.is_err() {
                self.outcome = Some(tested.map(|()| Status(status)));
            }
        }
        self.outcome.is_some()
    }

    /// Waits for the operation. A receive yields the part of its buffer that was filled, with the
    /// message's status; a broadcast or a reduction yields its buffer.
    pub fn wait(self) -> Result<H::Output> {
        let status = match self.outcome {
            Some(outcome) => outcome?,
            None => wait_for(&mut self.started.borrow_mut()[self.index])?,
        };
        // SAFETY: the host has reported the operation complete.
        unsafe { self.held.release(status) }
    }
}

fn wait_for(handle: &mut Handle) -> Result<Status> {
    let mut status = RawStatus::default();
    // SAFETY: writes one handle and one status, both borrowed here.
    check(unsafe { sys::MPI_Wait(handle, &mut status) })?;
    Ok(Status(status))
}

/// Waits until one of the unfinished `requests` completes, and gives its position.
fn complete_one<H>(requests: &mut [Request<'_, H>]) -> Result<usize> {
    let mut handles: Vec<Handle> = requests
        .iter()
        .map(|request| request.started.borrow()[request.index])
        .collect();
    let (count, mut position, mut status) = (count(&handles)?, -1, RawStatus::default());
    // SAFETY: `handles` has `count` elements; the rest are locals.
    let waited =
        check(unsafe { sys::MPI_Waitany(count, handles.as_mut_ptr(), &mut position, &mut status) });
    for (request, handle) in requests.iter().zip(handles) {
        request.started.borrow_mut()[request.index] = handle;
    }
    match usize::try_from(position) {
        Ok(position) => {
            requests[position].outcome = Some(waited.map(|()| Status(status)));
            Ok(position)
        }
        Err(_) => Err(waited.expect_err("MPI_Waitany succeeded without completing a request")),
    }
}
