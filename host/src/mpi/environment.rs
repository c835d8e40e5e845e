//! Starting and ending MPI, and what it tells about itself.

use std::sync::LazyLock;
use std::time::Instant;

use gangway_abi::constants::*;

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

/// Waiting for all the ranks lets every transfer end before any rank reuses its buffers.
pub(super) fn finalize(call: &mut Call) -> Result {
    call.strip(MPI_COMM_SELF)?;
    call.strip(MPI_COMM_WORLD)?;
    let world = call.comm(MPI_COMM_WORLD)?;
    call.declare(&world);
    if !call.finish(world.have_all_agreed())? {
        // Every rank does this, so it is reported like any other disagreement.
        call.wait_until(|| None::<()>)?;
    }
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

pub(super) fn alloc_mem(call: &mut Call, size: i32, _info: i32, base: Pointer) -> Result {
    let size = u64::try_from(size).map_err(|_| Fault::new(MPI_ERR_SIZE, "the size is negative"))?;
    let memory = call.allocate(size)?;
    call.write(base, memory)
}

pub(super) fn free_mem(call: &mut Call, base: Pointer) -> Result {
    call.free(base)
}

/// It is there for a profiler to replace.
pub(super) fn pcontrol(_: &mut Call, _level: i32, _rest: Pointer) -> Result {
    Ok(())
}
