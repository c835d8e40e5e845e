//! Error handlers: what becomes of a call that fails.

use gangway_abi::constants::*;
use gangway_abi::{ConstantGroup, constant_name};

use super::call::{Blame, Call, Pointer};
use super::fault::{Fatal, Fault, Result, require};
use super::kinds::Handled;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Errhandler {
    noun: &'static str,
    function: Pointer,
}

fn is_predefined(handle: i32) -> bool {
    matches!(
        handle,
        MPI_ERRORS_ARE_FATAL | MPI_ERRORS_ABORT | MPI_ERRORS_RETURN
    )
}

impl Call<'_> {
    /// The code for the guest, or else the end of the rank, with the error class as its exit code.
    #[cold]
    pub(super) fn raise(&mut self, function: &str, fault: Fault) -> wasmtime::Result<i32> {
        let (code, cause) = match fault {
            Fault::End(error) => {
                let name = || self.name_of_communicator(self.blame.object);
                let gauge = &self.rank.gauge;
                gauge.describe_site(|site| {
                    site.communicator = site.communicator.take().or_else(name)
                });
                return Err(error);
            }
            Fault::Mpi { class, cause } => (class, cause),
        };
        let Blame { object, errhandler } = self.blame;
        if errhandler == MPI_ERRORS_RETURN {
            return Ok(code);
        }
        let Ok(handler) = self.rank.errhandlers.get(errhandler) else {
            let name = constant_name(ConstantGroup::ErrorClass, code).unwrap_or("MPI_ERR_UNKNOWN");
            return Err(wasmtime::Error::new(Fatal {
                exit_code: code as u8,
                summary: format!("failed in {function}: {cause} ({name})"),
            }));
        };
        let called = self.by_reference([object, code], |call, at| {
            call.call_guest::<_, ()>("gangway_call_errhandler", (handler.function, at, at + 4))
        });
        match called {
            Err(Fault::End(error)) => Err(error),
            _ => Ok(code),
        }
    }
}

/// A handler holds nothing but its function, so one handle serves for all that are made of it.
pub(super) fn create<K: Handled>(call: &mut Call, function: Pointer, at: Pointer) -> Result {
    require(function != 0, MPI_ERR_ARG, "the function is NULL")?;
    let handler = Errhandler {
        noun: K::NOUN,
        function,
    };
    let mut known = call.rank.known_errhandlers.borrow_mut();
    let handle = match known.get(&handler) {
        Some(&handle) => handle,
        None => call.rank.errhandlers.insert(handler)?,
    };
    known.insert(handler, handle);
    call.write(at, handle)
}

pub(super) fn free(call: &mut Call, at: Pointer) -> Result {
    let handle = call.read(at)?;
    if !is_predefined(handle) {
        call.rank.errhandlers.get(handle)?;
    }
    call.write(at, MPI_ERRHANDLER_NULL)
}

pub(super) fn set<K: Handled>(call: &mut Call, object: i32, errhandler: i32) -> Result {
    K::check(call, object)?;
    if !is_predefined(errhandler) {
        let noun = call.rank.errhandlers.get(errhandler)?.noun;
        let cause = format_args!("the error handler was made for a {noun}, not a {}", K::NOUN);
        require(noun == K::NOUN, MPI_ERR_ARG, cause)?;
    }
    K::set_errhandler(call, object, errhandler)
}

pub(super) fn get<K: Handled>(call: &mut Call, object: i32, at: Pointer) -> Result {
    K::check(call, object)?;
    call.write(at, call.blame.errhandler)
}

/// Succeeds if the handler returns.
pub(super) fn invoke<K: Handled>(call: &mut Call, object: i32, code: i32) -> Result {
    K::check(call, object)?;
    let text = call.error_text(code).unwrap_or_default();
    let cause = format!("it raised error {code}, \"{}\"", text.escape_ascii());
    let raised = call.raise("a call to its error handler", Fault::new(code, cause));
    raised.map(drop).map_err(Fault::End)
}
