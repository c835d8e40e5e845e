//! Requests, and the wait and test families.

use gangway_abi::constants::*;
use gangway_mpi::{Request, Status};

use super::call::{Call, Pointer};
use super::fault::{Fault, Result, natural};
use super::status::FROM_NOBODY;

#[derive(Clone)]
pub(super) enum Operation {
    Started(Request),
    /// A receive from `MPI_PROC_NULL`.
    FromNobody,
}

impl Operation {
    #[inline]
    pub fn status(&self) -> Option<Status> {
        match self {
            Self::Started(request) => request.status(),
            Self::FromNobody => Some(FROM_NOBODY),
        }
    }
}

/// What a request handle stands for.
#[derive(Clone)]
pub(super) struct Pending {
    operation: Operation,
    /// That of the communicator that it was started on.
    errhandler: i32,
}

impl Call<'_> {
    pub(super) fn hand_out(&self, request: Pointer, operation: Operation) -> Result {
        self.write(
            request,
            self.rank.requests.insert(Pending {
                operation,
                errhandler: self.errhandler,
            })?,
        )
    }

    /// Waits, or else tests once.
    fn look<T>(&mut self, blocking: bool, ready: impl FnMut() -> Option<T>) -> Result<Option<T>> {
        if blocking {
            self.wait_until(ready).map(Some)
        } else {
            self.test(ready)
        }
    }
}

/// A guest's array of requests.
struct Requests {
    at: Pointer,
    handles: Vec<i32>,
    /// Those that are not null, with their indices.
    active: Vec<(usize, Operation)>,
}

impl Requests {
    fn read(call: &Call, count: i32, at: Pointer) -> Result<Self> {
        let handles: Vec<i32> = call.read_array(at, natural(count)?)?;
        let active = (handles.iter().enumerate())
            .filter(|(_, handle)| **handle != MPI_REQUEST_NULL)
            .map(|(index, &handle)| Ok((index, call.rank.requests.get(handle)?.operation)))
            .collect::<Result<_>>()?;
        Ok(Self {
            at,
            handles,
            active,
        })
    }

    fn completed(&self) -> impl Iterator<Item = (usize, Status)> {
        self.active
            .iter()
            .filter_map(|(index, operation)| Some((*index, operation.status()?)))
    }

    /// Frees a completed request, and nulls the guest's handle.
    fn retire(&self, call: &mut Call, index: usize, status: &Status) -> Result {
        let pending = call.rank.requests.remove(self.handles[index])?;
        if status.error.is_some() {
            call.errhandler = pending.errhandler;
        }
        call.write(self.at + 4 * index as Pointer, MPI_REQUEST_NULL)
    }
}

fn report_many(call: &Call, at: Pointer, statuses: &[Status]) -> Result {
    call.write_statuses(at, statuses)?;
    match statuses.iter().find_map(|status| status.error) {
        Some(error) => Err(Fault::new(MPI_ERR_IN_STATUS, error)),
        None => Ok(()),
    }
}

/// The first request that is complete, if any is; with no index if all are null.
fn any(
    call: &mut Call,
    blocking: bool,
    count: i32,
    requests: Pointer,
) -> Result<Option<(Option<usize>, Status)>> {
    let requests = Requests::read(call, count, requests)?;
    if requests.active.is_empty() {
        return Ok(Some((None, Status::default())));
    }
    let Some((index, status)) = call.look(blocking, || requests.completed().next())? else {
        return Ok(None);
    };
    requests.retire(call, index, &status)?;
    Ok(Some((Some(index), status)))
}

/// Every status, if every request is complete.
fn all(
    call: &mut Call,
    blocking: bool,
    count: i32,
    requests: Pointer,
) -> Result<Option<Vec<Status>>> {
    let requests = Requests::read(call, count, requests)?;
    let mut unfinished = requests.active.iter().peekable();
    let all_done = || {
        while unfinished
            .next_if(|(_, operation)| operation.status().is_some())
            .is_some()
        {}
        unfinished.peek().is_none().then_some(())
    };
    if call.look(blocking, all_done)?.is_none() {
        return Ok(None);
    }
    let mut statuses = vec![Status::default(); requests.handles.len()];
    for (index, status) in requests.completed() {
        requests.retire(call, index, &status)?;
        statuses[index] = status;
    }
    Ok(Some(statuses))
}

pub(super) fn some<const BLOCKING: bool>(
    call: &mut Call,
    count: i32,
    requests: Pointer,
    out_count: Pointer,
    indices: Pointer,
    statuses: Pointer,
) -> Result {
    let requests = Requests::read(call, count, requests)?;
    if requests.active.is_empty() {
        return call.write(out_count, MPI_UNDEFINED);
    }
    // Without this, a request that is always complete would hide those whose messages are in the ring.
    call.rank.port.progress(call)?;
    call.look(BLOCKING, || requests.completed().next())?;
    let (mut done, mut results) = (Vec::new(), Vec::new());
    for (index, status) in requests.completed() {
        requests.retire(call, index, &status)?;
        done.push(index as i32);
        results.push(status);
    }
    call.write(out_count, done.len() as i32)?;
    call.write_array(indices, &done)?;
    report_many(call, statuses, &results)
}

pub(super) fn wait(call: &mut Call, request: Pointer, status: Pointer) -> Result {
    any(call, true, 1, request)?.map_or(Ok(()), |(_, result)| call.report(status, result))
}

pub(super) fn test(call: &mut Call, request: Pointer, flag: Pointer, status: Pointer) -> Result {
    let found = any(call, false, 1, request)?;
    call.write_flag(flag, found.is_some())?;
    found.map_or(Ok(()), |(_, result)| call.report(status, result))
}

pub(super) fn waitany(
    call: &mut Call,
    count: i32,
    requests: Pointer,
    index: Pointer,
    status: Pointer,
) -> Result {
    let (which, result) = any(call, true, count, requests)?.unwrap_or_default();
    call.write_or_undefined(index, which)?;
    call.report(status, result)
}

pub(super) fn testany(
    call: &mut Call,
    count: i32,
    requests: Pointer,
    index: Pointer,
    flag: Pointer,
    status: Pointer,
) -> Result {
    let found = any(call, false, count, requests)?;
    call.write_flag(flag, found.is_some())?;
    call.write_or_undefined(index, found.and_then(|(which, _)| which))?;
    found.map_or(Ok(()), |(_, result)| call.report(status, result))
}

pub(super) fn waitall(call: &mut Call, count: i32, requests: Pointer, statuses: Pointer) -> Result {
    let results = all(call, true, count, requests)?.unwrap_or_default();
    report_many(call, statuses, &results)
}

pub(super) fn testall(
    call: &mut Call,
    count: i32,
    requests: Pointer,
    flag: Pointer,
    statuses: Pointer,
) -> Result {
    let results = all(call, false, count, requests)?;
    call.write_flag(flag, results.is_some())?;
    report_many(call, statuses, &results.unwrap_or_default())
}

pub(super) fn request_free(call: &mut Call, request: Pointer) -> Result {
    call.rank.requests.remove(call.read(request)?)?;
    call.write(request, MPI_REQUEST_NULL)
}

pub(super) fn request_get_status(
    call: &mut Call,
    request: i32,
    flag: Pointer,
    status: Pointer,
) -> Result {
    let mut found = Some(Status::default());
    if request != MPI_REQUEST_NULL {
        let pending = call.rank.requests.get(request)?;
        call.errhandler = pending.errhandler;
        found = call.test(|| pending.operation.status())?;
    }
    call.write_flag(flag, found.is_some())?;
    found.map_or(Ok(()), |result| call.report(status, result))
}
