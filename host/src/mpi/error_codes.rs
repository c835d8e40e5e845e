//! Error codes and their texts. Every predefined code is its own class.

use gangway_abi::constants::*;
use gangway_abi::{ConstantGroup, constant_name};

use super::call::{Call, Pointer};
use super::fault::{Fault, Result, require};

const MAX_ADDED: usize = 1 << 16;

pub(super) struct AddedCode {
    class: i32,
    text: Vec<u8>,
}

fn no_such_code(code: i32) -> Fault {
    Fault::new(MPI_ERR_ARG, format_args!("{code} is not an error code"))
}

fn predefined(code: i32) -> Option<&'static str> {
    constant_name(ConstantGroup::ErrorClass, code)
        .or_else(|| constant_name(ConstantGroup::Tool, code).filter(|it| it.contains("_ERR_")))
}

impl Call<'_> {
    pub(super) fn last_error_code(&self) -> i32 {
        MPI_ERR_LASTCODE + self.rank.added_codes.borrow().len() as i32
    }

    fn with_added<R>(&self, code: i32, act: impl FnOnce(&mut AddedCode) -> R) -> Result<R> {
        let index = code.wrapping_sub(MPI_ERR_LASTCODE + 1).cast_unsigned() as usize;
        let mut added = self.rank.added_codes.borrow_mut();
        added
            .get_mut(index)
            .map(act)
            .ok_or_else(|| no_such_code(code))
    }

    pub(super) fn error_text(&self, code: i32) -> Result<Vec<u8>> {
        match predefined(code) {
            Some(name) => Ok(format!("{name}: {}", meaning(code)).into()),
            None => self.with_added(code, |added| added.text.clone()),
        }
    }

    fn class_of_code(&self, code: i32) -> Result<i32> {
        predefined(code).map_or_else(|| self.with_added(code, |added| added.class), |_| Ok(code))
    }

    /// With no `class`, the code is a class of its own.
    fn add_code(&self, class: Option<i32>, at: Pointer) -> Result {
        let code = self.last_error_code() + 1;
        let mut added = self.rank.added_codes.borrow_mut();
        let cause = format_args!("a rank may add at most {MAX_ADDED} error codes");
        require(added.len() < MAX_ADDED, MPI_ERR_NO_MEM, cause)?;
        added.push(AddedCode {
            class: class.unwrap_or(code),
            text: Vec::new(),
        });
        self.write(at, code)
    }
}

pub(super) fn string(call: &mut Call, code: i32, text: Pointer, len: Pointer) -> Result {
    call.write_text(text, len, call.error_text(code)?, MPI_MAX_ERROR_STRING)
}

pub(super) fn class(call: &mut Call, code: i32, class: Pointer) -> Result {
    call.write(class, call.class_of_code(code)?)
}

pub(super) fn add_class(call: &mut Call, class: Pointer) -> Result {
    call.add_code(None, class)
}

pub(super) fn add_code(call: &mut Call, class: i32, code: Pointer) -> Result {
    call.add_code(Some(call.class_of_code(class)?), code)
}

pub(super) fn add_string(call: &mut Call, code: i32, text: Pointer) -> Result {
    let text = call.read_start_of_text(text, MPI_MAX_ERROR_STRING as usize - 1)?;
    call.with_added(code, |added| added.text = text)
}

fn meaning(class: i32) -> &'static str {
    match class {
        MPI_SUCCESS => "no error",
        MPI_ERR_BUFFER => "invalid buffer",
        MPI_ERR_COUNT => "invalid count",
        MPI_ERR_TYPE => "invalid datatype",
        MPI_ERR_TAG => "invalid tag",
        MPI_ERR_COMM => "invalid communicator",
        MPI_ERR_RANK => "invalid rank",
        MPI_ERR_REQUEST => "invalid request",
        MPI_ERR_ROOT => "invalid root",
        MPI_ERR_GROUP => "invalid group",
        MPI_ERR_OP => "invalid operation",
        MPI_ERR_TOPOLOGY => "invalid topology",
        MPI_ERR_DIMS => "invalid dimensions",
        MPI_ERR_ARG => "invalid argument",
        MPI_ERR_TRUNCATE => "message longer than the receive buffer",
        MPI_ERR_PENDING => "the request has not completed",
        MPI_ERR_IN_STATUS => "see the error in each status",
        MPI_ERR_ACCESS => "permission denied, or outside the job's directories",
        MPI_ERR_AMODE => "invalid access mode",
        MPI_ERR_ASSERT => "invalid assertion",
        MPI_ERR_BAD_FILE => "invalid file name",
        MPI_ERR_BASE => "invalid base address",
        MPI_ERR_CONVERSION => "a conversion function failed",
        MPI_ERR_DISP => "invalid displacement",
        MPI_ERR_DUP_DATAREP => "the data representation is registered already",
        MPI_ERR_FILE_EXISTS => "the file exists",
        MPI_ERR_FILE_IN_USE => "the file is in use",
        MPI_ERR_FILE => "invalid file handle",
        MPI_ERR_INFO_KEY => "invalid info key",
        MPI_ERR_INFO_NOKEY => "no such info key",
        MPI_ERR_INFO_VALUE => "invalid info value",
        MPI_ERR_INFO => "invalid info object",
        MPI_ERR_IO => "input or output failed",
        MPI_ERR_KEYVAL => "invalid attribute key",
        MPI_ERR_LOCKTYPE => "invalid lock type",
        MPI_ERR_NO_MEM => "out of memory",
        MPI_ERR_NOT_SAME => "the ranks' arguments differ",
        MPI_ERR_NO_SPACE => "no space left",
        MPI_ERR_NO_SUCH_FILE => "no such file",
        MPI_ERR_QUOTA => "quota exceeded",
        MPI_ERR_READ_ONLY => "the file or its directory is read-only",
        MPI_ERR_RMA_ATTACH => "the memory cannot be attached",
        MPI_ERR_RMA_CONFLICT => "conflicting accesses to a window",
        MPI_ERR_RMA_RANGE => "access outside a window",
        MPI_ERR_RMA_SHARED => "ranks cannot share memory",
        MPI_ERR_RMA_SYNC => "wrong synchronisation of a window",
        MPI_ERR_RMA_FLAVOR => "wrong kind of window",
        MPI_ERR_SIZE => "invalid size",
        MPI_ERR_WIN => "invalid window",
        MPI_ERR_UNSUPPORTED_DATAREP => "unknown data representation",
        MPI_ERR_UNSUPPORTED_OPERATION => "the operation is not offered",
        MPI_ERR_SPAWN | MPI_ERR_PORT | MPI_ERR_NAME | MPI_ERR_SERVICE => {
            "a job cannot start or reach other processes"
        }
        MPI_T_ERR_CANNOT_INIT | MPI_T_ERR_NOT_INITIALIZED => "the tool interface is not offered",
        _ => "other error",
    }
}
