//! Requests for operations that the guest carries out itself.

use std::cell::Cell;
use std::rc::Rc;

use gangway_abi::constants::*;
use gangway_mpi::{Error, Request, Status};

use super::call::{Call, Pointer};
use super::fault::{Fault, Result, callback_result};
use super::requests::{Pending, Role};
use super::status::{decode, encode};

pub(super) struct Generalized {
    on_query: Pointer,
    on_free: Pointer,
    on_cancel: Pointer,
    state: Pointer,
    /// The guest freed its handle before completing it.
    is_abandoned: Cell<bool>,
}

fn as_error(code: i32) -> Option<Error> {
    (code != MPI_SUCCESS).then_some(Error::Callback(code))
}

impl Generalized {
    pub fn query(&self, call: &mut Call) -> Result<Status> {
        let (words, code) =
            call.by_reference(encode(&Status::default()), |call, status| {
                match self.on_query {
                    0 => Ok(MPI_SUCCESS),
                    query => {
                        call.call_guest("gangway_call_request_query", (query, self.state, status))
                    }
                }
            })?;
        Ok(Status {
            error: as_error(code),
            ..decode(words)
        })
    }

    fn free(&self, call: &mut Call) -> Result<i32> {
        match self.on_free {
            0 => Ok(MPI_SUCCESS),
            free => call.call_guest("gangway_call_request_free", (free, self.state)),
        }
    }

    pub fn query_and_free(&self, call: &mut Call) -> Result<Status> {
        let status = self.query(call)?;
        let error = as_error(self.free(call)?).or(status.error);
        Ok(Status { error, ..status })
    }

    pub fn cancel(&self, call: &mut Call, is_complete: bool) -> Result {
        if self.on_cancel == 0 {
            return Ok(());
        }
        let arguments = (self.on_cancel, self.state, i32::from(is_complete));
        callback_result(call.call_guest("gangway_call_request_cancel", arguments)?)
    }

    /// It goes when it has been both freed and completed, in either order.
    pub fn abandon(&self, call: &mut Call, handle: i32, is_complete: bool) -> Result {
        self.is_abandoned.set(true);
        if !is_complete {
            return Ok(());
        }
        call.rank.requests.remove(handle)?;
        callback_result(self.free(call)?)
    }
}

pub(super) fn start(
    call: &mut Call,
    on_query: Pointer,
    on_free: Pointer,
    on_cancel: Pointer,
    state: Pointer,
    request: Pointer,
) -> Result {
    let role = Role::Generalized(Rc::new(Generalized {
        on_query,
        on_free,
        on_cancel,
        state,
        is_abandoned: Cell::new(false),
    }));
    call.hand_out_as(request, Some(Request::promised()), role)
}

pub(super) fn complete(call: &mut Call, handle: i32) -> Result {
    let Pending {
        request: Some(request),
        role: Role::Generalized(generalized),
        ..
    } = call.rank.requests.get(handle)?
    else {
        let cause = "the request did not come from MPI_Grequest_start";
        return Err(Fault::new(MPI_ERR_REQUEST, cause));
    };
    request.fulfil(Status::default());
    if generalized.is_abandoned.get() {
        generalized.abandon(call, handle, true)?;
    }
    Ok(())
}
