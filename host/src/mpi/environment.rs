//! Starting and ending MPI, and what it tells about itself.

use std::sync::LazyLock;
use std::time::Instant;

use gangway_abi::constants::*;
use gangway_abi::{ConstantGroup, constant_name};

use super::call::{Call, Pointer};
use super::fault::{Fault, Result};
use super::{Fatal, Phase};

pub(super) const TICK: f64 = 1e-9;

pub(super) fn wtime() -> f64 {
    static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);
    EPOCH.elapsed().as_secs_f64()
}

fn start(call: &mut Call, thread_level: i32) -> Result {
    if call.rank.phase.get() != Phase::Fresh {
        return Err(Fault::new(
            MPI_ERR_OTHER,
            "MPI may be initialised only once",
        ));
    }
    call.rank.phase.set(Phase::Running { thread_level });
    call.rank.world.comm.announce(true);
    Ok(())
}

pub(super) fn init(call: &mut Call, _argc: Pointer, _argv: Pointer) -> Result {
    start(call, MPI_THREAD_SINGLE)
}

pub(super) fn init_thread(
    call: &mut Call,
    _argc: Pointer,
    _argv: Pointer,
    required: i32,
    provided: Pointer,
) -> Result {
    start(
        call,
        if required >= MPI_THREAD_FUNNELED {
            MPI_THREAD_FUNNELED
        } else {
            MPI_THREAD_SINGLE
        },
    )?;
    query_thread(call, provided)
}

pub(super) fn query_thread(call: &mut Call, provided: Pointer) -> Result {
    match call.rank.phase.get() {
        Phase::Running { thread_level } => call.write(provided, thread_level),
        Phase::Fresh | Phase::Finalized => call.write(provided, MPI_THREAD_SINGLE),
    }
}

pub(super) fn is_thread_main(call: &mut Call, flag: Pointer) -> Result {
    call.write_flag(flag, true)
}

/// The barrier lets every transfer end before any rank reuses its buffers.
pub(super) fn finalize(call: &mut Call) -> Result {
    let world = call.comm(MPI_COMM_WORLD)?;
    call.finish(world.barrier())?;
    call.rank.phase.set(Phase::Finalized);
    Ok(())
}

pub(super) fn initialized(call: &mut Call, flag: Pointer) -> Result {
    call.write_flag(flag, call.rank.phase.get() != Phase::Fresh)
}

pub(super) fn finalized(call: &mut Call, flag: Pointer) -> Result {
    call.write_flag(flag, call.rank.phase.get() == Phase::Finalized)
}

/// An aborted job never looks like a success, even if its code is a multiple of 256.
pub(super) fn abort(_: &mut Call, _comm: i32, code: i32) -> Result {
    let fatal = Fatal {
        exit_code: (code as u8).max(1),
        summary: format!("called MPI_Abort with code {code}"),
    };
    Err(Fault::End(wasmtime::Error::new(fatal)))
}

pub(super) fn get_version(call: &mut Call, version: Pointer, subversion: Pointer) -> Result {
    call.write(version, MPI_VERSION)?;
    call.write(subversion, MPI_SUBVERSION)
}

pub(super) fn get_library_version(call: &mut Call, text: Pointer, len: Pointer) -> Result {
    call.write_text(
        text,
        len,
        concat!("Gangway ", env!("CARGO_PKG_VERSION")),
        MPI_MAX_LIBRARY_VERSION_STRING,
    )
}

pub(super) fn get_processor_name(call: &mut Call, name: Pointer, len: Pointer) -> Result {
    call.write_text(name, len, &call.rank.processor_name, MPI_MAX_PROCESSOR_NAME)
}

fn error_name(code: i32) -> Result<&'static str> {
    constant_name(ConstantGroup::ErrorClass, code)
        .ok_or_else(|| Fault::new(MPI_ERR_ARG, format_args!("{code} is not an error code")))
}

pub(super) fn error_string(call: &mut Call, code: i32, text: Pointer, len: Pointer) -> Result {
    let meaning = match code {
        MPI_SUCCESS => ": no error",
        MPI_ERR_BUFFER => ": invalid buffer",
        MPI_ERR_COUNT => ": invalid count",
        MPI_ERR_TYPE => ": invalid datatype",
        MPI_ERR_TAG => ": invalid tag",
        MPI_ERR_COMM => ": invalid communicator",
        MPI_ERR_RANK => ": invalid rank",
        MPI_ERR_REQUEST => ": invalid request",
        MPI_ERR_ROOT => ": invalid root",
        MPI_ERR_GROUP => ": invalid group",
        MPI_ERR_OP => ": invalid operation",
        MPI_ERR_ARG => ": invalid argument",
        MPI_ERR_TRUNCATE => ": message longer than the receive buffer",
        MPI_ERR_IN_STATUS => ": see the error in each status",
        MPI_ERR_NO_MEM => ": out of memory",
        _ => "",
    };
    call.write_text(
        text,
        len,
        &[error_name(code)?, meaning].concat(),
        MPI_MAX_ERROR_STRING,
    )
}

/// Every code is its own class.
pub(super) fn error_class(call: &mut Call, code: i32, class: Pointer) -> Result {
    error_name(code)?;
    call.write(class, code)
}

pub(super) fn alloc_mem(call: &mut Call, size: i32, _info: i32, base: Pointer) -> Result {
    let size = u64::try_from(size).map_err(|_| Fault::new(MPI_ERR_SIZE, "the size is negative"))?;
    let memory = call.allocate(size)?;
    call.write(base, memory)
}

pub(super) fn free_mem(call: &mut Call, base: Pointer) -> Result {
    call.free(base)
}
