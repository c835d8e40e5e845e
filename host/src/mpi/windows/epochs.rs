//! Synchronising windows. Assertions are checked, and only two of them change anything.

use std::sync::atomic::{Ordering, fence as memory_fence};

use gangway_abi::constants::*;
use gangway_mpi::Lock;

use crate::mpi::call::{Call, Pointer};
use crate::mpi::fault::{Fault, Result, require};

/// Whether `assertions` include `one`.
fn asserts(assertions: i32, one: i32) -> Result<bool> {
    const ALL: i32 = MPI_MODE_NOCHECK
        | MPI_MODE_NOPRECEDE
        | MPI_MODE_NOPUT
        | MPI_MODE_NOSTORE
        | MPI_MODE_NOSUCCEED;
    let cause = format_args!("{assertions:#x} is not a set of assertions");
    require(assertions & !ALL == 0, MPI_ERR_ASSERT, cause)?;
    Ok(assertions & one != 0)
}

fn lock_to_take(kind: i32, assertions: i32) -> Result<Option<Lock>> {
    let lock = match kind {
        MPI_LOCK_SHARED => Lock::Shared,
        MPI_LOCK_EXCLUSIVE => Lock::Exclusive,
        _ => {
            return Err(Fault::new(
                MPI_ERR_LOCKTYPE,
                format_args!("{kind} is not a kind of lock"),
            ));
        }
    };
    Ok((!asserts(assertions, MPI_MODE_NOCHECK)?).then_some(lock))
}

impl Call<'_> {
    /// Programs poll a window in a loop of calls that never wait, and the rank that they wait for
    /// may need their core, or their part in a collective.
    fn let_others_on(&mut self) -> Result {
        self.test(|| None::<()>).map(drop)
    }
}

pub(in crate::mpi) fn fence(call: &mut Call, assertions: i32, win: i32) -> Result {
    let win = call.win(win)?;
    call.finish(win.window.fence(!asserts(assertions, MPI_MODE_NOSUCCEED)?))
}

pub(in crate::mpi) fn post(call: &mut Call, group: i32, assertions: i32, win: i32) -> Result {
    let win = call.win(win)?;
    asserts(assertions, 0)?;
    Ok(win.window.post(&call.group(group)?)?)
}

pub(in crate::mpi) fn start(call: &mut Call, group: i32, assertions: i32, win: i32) -> Result {
    let win = call.win(win)?;
    asserts(assertions, 0)?;
    call.finish(win.window.start(&call.group(group)?))
}

pub(in crate::mpi) fn complete(call: &mut Call, win: i32) -> Result {
    let win = call.win(win)?;
    call.finish(win.window.end_start())
}

/// Whether the post has ended.
fn end_post(call: &mut Call, blocking: bool, win: i32) -> Result<bool> {
    let win = call.win(win)?;
    let ended = || Some(win.window.try_end_post()).filter(|it| *it != Ok(false));
    Ok(call.look(blocking, ended)?.unwrap_or(Ok(false))?)
}

pub(in crate::mpi) fn wait(call: &mut Call, win: i32) -> Result {
    end_post(call, true, win).map(drop)
}

pub(in crate::mpi) fn test(call: &mut Call, win: i32, flag: Pointer) -> Result {
    let has_ended = end_post(call, false, win)?;
    call.write_flag(flag, has_ended)
}

pub(in crate::mpi) fn lock(
    call: &mut Call,
    kind: i32,
    rank: i32,
    assertions: i32,
    win: i32,
) -> Result {
    let win = call.win(win)?;
    let lock = lock_to_take(kind, assertions)?;
    (win.target(rank)?).map_or(Ok(()), |target| call.finish(win.window.lock(target, lock)))
}

pub(in crate::mpi) fn unlock(call: &mut Call, rank: i32, win: i32) -> Result {
    let win = call.win(win)?;
    if let Some(target) = win.target(rank)? {
        call.finish(win.window.unlock(target))?;
    }
    call.let_others_on()
}

pub(in crate::mpi) fn lock_all(call: &mut Call, assertions: i32, win: i32) -> Result {
    let win = call.win(win)?;
    call.finish(
        win.window
            .lock_all(lock_to_take(MPI_LOCK_SHARED, assertions)?),
    )
}

pub(in crate::mpi) fn unlock_all(call: &mut Call, win: i32) -> Result {
    let win = call.win(win)?;
    call.finish(win.window.unlock_all())?;
    call.let_others_on()
}

pub(in crate::mpi) fn flush<const REMOTELY: bool>(call: &mut Call, rank: i32, win: i32) -> Result {
    let win = call.win(win)?;
    if let Some(target) = win.target(rank)? {
        call.finish(win.window.flush(Some(target), REMOTELY))?;
    }
    call.let_others_on()
}

pub(in crate::mpi) fn flush_all<const REMOTELY: bool>(call: &mut Call, win: i32) -> Result {
    let win = call.win(win)?;
    call.finish(win.window.flush(None, REMOTELY))?;
    call.let_others_on()
}

pub(in crate::mpi) fn sync(call: &mut Call, win: i32) -> Result {
    call.win(win)?;
    memory_fence(Ordering::SeqCst);
    call.let_others_on()
}
