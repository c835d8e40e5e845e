//! The wait and test families.

use gangway_abi::constants::*;
use gangway_mpi::{Quest, Request, Status};

use super::call::{Call, Pointer};
use super::fault::{Fault, Result, natural};

/// A guest's array of requests.
struct Requests {
    at: Pointer,
    handles: Vec<i32>,
    /// Those that are neither null nor idle, with their indices.
    active: Vec<(usize, Request, Quest)>,
}

impl Requests {
    fn read(call: &Call, count: i32, at: Pointer) -> Result<Self> {
        let handles: Vec<i32> = call.read_array(at, natural(count)?)?;
        let mut active = Vec::new();
        for (index, &handle) in handles.iter().enumerate() {
            active.extend(
                call.active_request(handle)?
                    .map(|(request, quest)| (index, request, quest)),
            );
        }
        Ok(Self {
            at,
            handles,
            active,
        })
    }

    fn completed(&self) -> impl Iterator<Item = (usize, Status)> {
        self.active
            .iter()
            .filter_map(|(index, request, _)| Some((*index, request.status()?)))
    }

    /// A rank that waits for any of them is shown as waiting for the first.
    fn any_completed(&self, call: &mut Call, blocking: bool) -> Result<Option<(usize, Status)>> {
        if let Some(&(.., quest)) = self.active.first().filter(|_| blocking) {
            call.rank.gauge.pursue(quest);
        }
        call.look(blocking, || self.completed().next())
    }

    #[inline]
    fn retire(&self, call: &mut Call, index: usize, status: Status) -> Result<Status> {
        call.retire(self.at + 4 * index as Pointer, self.handles[index], status)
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
    let Some((index, status)) = requests.any_completed(call, blocking)? else {
        return Ok(None);
    };
    Ok(Some((Some(index), requests.retire(call, index, status)?)))
}

/// Every status, if every request is complete.
fn all(
    call: &mut Call,
    blocking: bool,
    count: i32,
    requests: Pointer,
) -> Result<Option<Vec<Status>>> {
    let requests = Requests::read(call, count, requests)?;
    let (mut unfinished, gauge) = (requests.active.iter().peekable(), &call.rank.gauge);
    let all_done = || {
        while unfinished
            .next_if(|(_, request, _)| request.status().is_some())
            .is_some()
        {}
        if let Some(&&(.., quest)) = unfinished.peek().filter(|_| blocking) {
            gauge.pursue(quest);
        }
        unfinished.peek().is_none().then_some(())
    };
    if call.look(blocking, all_done)?.is_none() {
        return Ok(None);
    }
    let mut statuses = vec![Status::default(); requests.handles.len()];
    for (index, status) in requests.completed() {
        statuses[index] = requests.retire(call, index, status)?;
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
    requests.any_completed(call, BLOCKING)?;
    let (mut done, mut results) = (Vec::new(), Vec::new());
    for (index, status) in requests.completed() {
        results.push(requests.retire(call, index, status)?);
        done.push(index as i32);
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
