//! The functions that Gangway leaves out on purpose. They link, and give an MPI error.

use gangway_abi::constants::*;
use gangway_abi::{Function, Import};
use wasmtime::{Caller, FuncType, Linker, Val, ValType};

use super::call::{Call, When};
use super::fault::Fault;
use crate::sandbox::Guest;

/// All of them take and give 32-bit values only.
pub(super) fn define(
    linker: &mut Linker<Guest>,
    function: &'static Function,
    import: &Import,
) -> wasmtime::Result<()> {
    let params = import.params.iter().map(|_| ValType::I32);
    let signature = FuncType::new(linker.engine(), params, [ValType::I32]);
    let body = move |caller: Caller<'_, Guest>, params: &[Val], results: &mut [Val]| {
        results[0] = Val::I32(refuse(caller, function, params)?);
        Ok(())
    };
    linker
        .func_new(import.module, import.name, signature, body)
        .map(drop)
}

fn refuse(
    caller: Caller<'_, Guest>,
    function: &'static Function,
    params: &[Val],
) -> wasmtime::Result<i32> {
    let name = function.name.as_str();
    let class = match name {
        // The tool interface has no error handlers.
        "MPI_T_init_thread" => return Ok(MPI_T_ERR_CANNOT_INIT),
        _ if name.starts_with("MPI_T_") => return Ok(MPI_T_ERR_NOT_INITIALIZED),
        _ if name.starts_with("MPI_Comm_spawn") => MPI_ERR_SPAWN,
        _ => MPI_ERR_UNSUPPORTED_OPERATION,
    };
    Call::run(
        caller,
        gangway_mpi::Function::named(name),
        When::Running,
        |call| {
            let comm =
                (function.params.iter().zip(params)).find(|(c_type, _)| *c_type == "MPI_Comm");
            if let Some((_, Val::I32(comm))) = comm {
                call.comm(*comm)?;
            }
            let cause =
                "a job has only the ranks that it was started with, and cannot reach others";
            Err(Fault::new(class, cause))
        },
    )
}
