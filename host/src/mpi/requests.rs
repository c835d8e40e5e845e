//! What a request handle stands for, from its making to its end.

use std::collections::VecDeque;
use std::rc::Rc;
use std::time::{Duration, Instant};

use gangway_abi::constants::*;
use gangway_mpi::{Mark, Quest, Request, Status};

use super::call::{Blame, Call, Pointer};
use super::fault::{Fault, Result, natural};
use super::generalized::Generalized;
use super::point_to_point::Persistent;
use super::strict::check_type;

/// With this many freed requests under way, a rank that frees another waits for the oldest.
const MOST_ABANDONED: usize = 16_384;
/// But no longer than this, since a correct program may send them all before any is received.
const THROTTLE: Duration = Duration::from_micros(200);

/// The requests that were freed before they ended, the oldest first. No handle limits them.
#[derive(Default)]
pub(super) struct Abandoned(VecDeque<Request>);

impl Abandoned {
    /// Gives a request to wait for, if the rank is too far ahead.
    fn add(&mut self, request: Request) -> Option<Request> {
        self.0.push_back(request);
        while (self.0.pop_front_if(|oldest| oldest.status().is_some())).is_some() {}
        (self.0.len() > MOST_ABANDONED).then(|| self.0.pop_front())?
    }
}

#[derive(Clone)]
pub(super) struct Pending {
    /// `None` while a persistent request is idle.
    pub request: Option<Request>,
    pub role: Role,
    /// The object that it was started on.
    blame: Blame,
    /// What the call that started it was after.
    quest: Quest,
}

#[derive(Clone)]
pub(super) enum Role {
    /// A send, or a receive with what it expects.
    Once(Mark),
    /// A collective, or an access to a window or a file, none of which can be cancelled.
    Binding,
    Persistent(Rc<Persistent>),
    Generalized(Rc<Generalized>),
}

impl Call<'_> {
    #[inline]
    pub(super) fn hand_out(&self, at: Pointer, request: Request, expected: Mark) -> Result {
        self.hand_out_as(at, Some(request), Role::Once(expected))
    }

    #[inline]
    pub(super) fn hand_out_as(&self, at: Pointer, request: Option<Request>, role: Role) -> Result {
        let pending = Pending {
            request,
            role,
            blame: self.blame,
            quest: self.rank.gauge.quest(),
        };
        self.write(at, self.rank.requests.insert(pending)?)
    }

    /// `None` if the handle is null, or that of an idle persistent request.
    #[inline]
    pub(super) fn active_request(&self, handle: i32) -> Result<Option<(Request, Quest)>> {
        match handle {
            MPI_REQUEST_NULL => Ok(None),
            _ => (self.rank.requests).with(handle, |it| Some((it.request.clone()?, it.quest))),
        }
    }

    /// Ends a request that has completed with `status`, whose handle lies at `at`. Gives the status
    /// to report.
    #[inline]
    pub(super) fn retire(&mut self, at: Pointer, handle: i32, status: Status) -> Result<Status> {
        let is_plain = |it: &Pending| matches!(it.role, Role::Once(Mark::ANY));
        if status.error.is_none() && self.rank.requests.discard_if(handle, is_plain) {
            self.write(at, MPI_REQUEST_NULL)?;
            return Ok(status);
        }
        self.retire_with_care(at, handle, status)
    }

    #[inline(never)]
    fn retire_with_care(&mut self, at: Pointer, handle: i32, status: Status) -> Result<Status> {
        let (role, blame) = self.rank.requests.with(handle, |pending| {
            pending.request = None;
            (pending.role.clone(), pending.blame)
        })?;
        if !matches!(role, Role::Persistent(_)) {
            self.rank.requests.remove(handle)?;
            self.write(at, MPI_REQUEST_NULL)?;
        }
        let checked = match role {
            Role::Generalized(generalized) => Ok(generalized.query_and_free(self)?),
            Role::Once(expected) => check_type(status, expected),
            Role::Persistent(persistent) => check_type(status, persistent.expected()),
            Role::Binding => Ok(status),
        };
        if !checked.as_ref().is_ok_and(|status| status.error.is_none()) {
            self.blame = blame;
        }
        checked
    }

    fn pending(&mut self, handle: i32) -> Result<Pending> {
        let pending = self.rank.requests.get(handle)?;
        self.blame = pending.blame;
        Ok(pending)
    }
}

pub(super) fn start(call: &mut Call, at: Pointer) -> Result {
    let handle = call.read(at)?;
    let pending = call.pending(handle)?;
    let (Role::Persistent(persistent), None) = (pending.role, pending.request) else {
        let cause = "only a persistent request that is not active can be started";
        return Err(Fault::new(MPI_ERR_REQUEST, cause));
    };
    let request = persistent.start(call)?;
    let started = (Some(request), call.rank.gauge.quest());
    (call.rank.requests).with(handle, |it| (it.request, it.quest) = started)
}

pub(super) fn startall(call: &mut Call, count: i32, requests: Pointer) -> Result {
    let count = call.read_array::<i32>(requests, natural(count)?)?.len();
    (0..count).try_for_each(|index| start(call, requests + 4 * index as Pointer))
}

pub(super) fn cancel(call: &mut Call, at: Pointer) -> Result {
    let Pending { request, role, .. } = call.pending(call.read(at)?)?;
    let request =
        request.ok_or_else(|| Fault::new(MPI_ERR_REQUEST, "the request is not active"))?;
    match role {
        Role::Generalized(generalized) => generalized.cancel(call, request.status().is_some())?,
        Role::Once(_) | Role::Persistent(_) => call.rank.port.cancel(&request),
        Role::Binding => {}
    }
    Ok(())
}

pub(super) fn free(call: &mut Call, at: Pointer) -> Result {
    let handle = call.read(at)?;
    let Pending { request, role, .. } = call.pending(handle)?;
    call.write(at, MPI_REQUEST_NULL)?;
    match role {
        Role::Generalized(generalized) => {
            let is_complete = request.is_some_and(|request| request.status().is_some());
            generalized.abandon(call, handle, is_complete)
        }
        _ => {
            call.rank.requests.remove(handle)?;
            let oldest = request.and_then(|it| call.rank.abandoned.borrow_mut().add(it));
            if let Some(oldest) = oldest {
                let began = Instant::now();
                while call.test(|| oldest.status())?.is_none() && began.elapsed() < THROTTLE {}
            }
            Ok(())
        }
    }
}

pub(super) fn get_status(call: &mut Call, handle: i32, flag: Pointer, status: Pointer) -> Result {
    let mut found = Some(Status::default());
    if let Some((request, _)) = call.active_request(handle)? {
        let role = call.pending(handle)?.role;
        found = call.test(|| request.status())?;
        if let (Some(_), Role::Generalized(generalized)) = (found, role) {
            found = Some(generalized.query(call)?);
        }
    }
    call.write_flag(flag, found.is_some())?;
    found.map_or(Ok(()), |result| call.report(status, result))
}
