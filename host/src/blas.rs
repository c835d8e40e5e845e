//! The `blas` imports: a rank's calls into the node's BLAS. `gangway_blas::routines` checks them.

use std::num::NonZeroUsize;

use gangway_abi::{ValueType, blas, blas_imports};
use gangway_blas::routines::{Arena, Bound, Value};
use gangway_blas::{Blas, Team};
use wasmtime::{Caller, FuncType, Linker, Val, ValType, format_err};

use crate::sandbox::Guest;

/// The node's variable that names the library, in place of the one that is likely to be fastest.
const CHOICE: &str = "GANGWAY_BLAS";
/// How the names begin of the node's variables that find, choose and tune a library.
const VARIABLES: [&str; 5] = ["LD_LIBRARY_PATH", CHOICE, "OPENBLAS_", "MKL_", "BLIS_"];
/// GEMM's.
const MOST_ARGUMENTS: usize = 14;

/// The variables for a runner that will load a library. The node's others may be secrets.
pub(crate) fn environment() -> impl Iterator<Item = (std::ffi::OsString, std::ffi::OsString)> {
    let chosen = std::env::vars_os().filter(|(name, _)| {
        let name = name.as_encoded_bytes();
        (VARIABLES.iter()).any(|start| name.starts_with(start.as_bytes()))
    });
    chosen.chain(gangway_blas::ENVIRONMENT.map(|(name, value)| (name.into(), value.into())))
}

/// Call it before confinement, which hides the libraries.
pub(crate) fn load() -> wasmtime::Result<Blas> {
    let choice = std::env::var(CHOICE).unwrap_or_default();
    let name = (!choice.is_empty()).then(|| choice.parse()).transpose();
    let name = name.map_err(|cause| format_err!("the node's {CHOICE} is {choice:?}: {cause}"))?;
    Ok(Blas::load(name)?)
}

/// One rank's threads.
pub(crate) struct State {
    cpus: usize,
    /// Started by the first call, on the rank's thread, whose cores they inherit.
    team: Option<Team>,
}

impl State {
    pub(crate) fn new(cpus: u32) -> Self {
        Self {
            cpus: cpus.max(1) as usize,
            team: None,
        }
    }

    fn team(&mut self) -> wasmtime::Result<&Team> {
        Ok(match &mut self.team {
            Some(team) => team,
            none => {
                // Without a cluster, a job may ask for more CPUs than there are.
                let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
                none.insert(Team::new(self.cpus.min(cores))?)
            }
        })
    }
}

pub(crate) fn add_to_linker(linker: &mut Linker<Guest>, blas: &Blas) -> wasmtime::Result<()> {
    for (routine, import) in blas::routines().iter().zip(blas_imports()) {
        let bound = Bound::new(blas, routine)
            .ok_or_else(|| format_err!("the host has no {}", routine.name))?;
        let is_single = import.results == [ValueType::F32];
        let [params, results] = [import.params, import.results].map(|it| it.into_iter().map(lower));
        let signature = FuncType::new(linker.engine(), params, results);
        let function = move |caller: Caller<'_, Guest>, params: &[Val], results: &mut [Val]| {
            if let Some(result) = call(&bound, caller, params)? {
                results[0] = match result {
                    Value::Int(value) => value.into(),
                    Value::Real(value) if is_single => (value as f32).into(),
                    Value::Real(value) => value.into(),
                };
            }
            Ok(())
        };
        linker.func_new(import.module, import.name, signature, function)?;
    }
    Ok(())
}

fn lower(kind: ValueType) -> ValType {
    match kind {
        ValueType::I32 => ValType::I32,
        ValueType::I64 => ValType::I64,
        ValueType::F32 => ValType::F32,
        ValueType::F64 => ValType::F64,
    }
}

fn call(
    bound: &Bound,
    mut caller: Caller<'_, Guest>,
    params: &[Val],
) -> wasmtime::Result<Option<Value>> {
    let mut arguments = [Value::Int(0); MOST_ARGUMENTS];
    for (argument, param) in arguments.iter_mut().zip(params) {
        *argument = match *param {
            Val::F32(bits) => Value::Real(f32::from_bits(bits).into()),
            Val::F64(bits) => Value::Real(f64::from_bits(bits)),
            _ => Value::Int(param.unwrap_i32()),
        };
    }
    let guest = caller.data_mut();
    let size = guest.memory.size();
    // SAFETY: a range of guest memory stays mapped, and no reference points into it.
    let arena = unsafe { Arena::new(guest.memory.range(0, size as u64)?, size) };
    Ok(bound.call(
        arena.guarded(),
        guest.blas.team()?,
        &arguments[..params.len()],
    )?)
}
