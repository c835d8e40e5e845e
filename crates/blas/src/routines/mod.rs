//! The real BLAS for callers that nobody trusts: each routine of `gangway_abi::blas`, on arguments
//! that are checked before any library sees them.
//!
//! | Module | Holds |
//! |---|---|
//! | `call` | reads and checks a call's arguments |
//! | `vector`, `matrix` | the operands that it yields; `vector` alone touches their memory |
//! | `level1`, `level2`, `level3` | each routine's arguments, and who does its work |
//! | `fortran` | calls into a library |
//! | `plain` | the work that no library does |

mod call;
mod fortran;
mod level1;
mod level2;
mod level3;
mod matrix;
mod plain;
mod vector;

use gangway_abi::blas::Routine;

use self::call::{Call, Result};
pub use self::call::{Refusal, Value};
use self::fortran::Function;
use self::level2::Form::{Band, Full, Packed};
pub use self::vector::Arena;
use self::vector::Real;
use crate::{Blas, Team};

type Body = fn(Call<'_>) -> Result<Option<Value>>;

/// A routine that is bound to a BLAS.
#[derive(Clone, Copy)]
pub struct Bound {
    routine: &'static Routine,
    body: Body,
    /// The library's routine of this name, and its GEMM of this precision.
    own: Option<Function>,
    gemm: Option<Function>,
}

impl Bound {
    /// Gives nothing for a routine that is not in the table.
    pub fn new(blas: &Blas, routine: &'static Routine) -> Option<Self> {
        let name = routine.name.as_str();
        let (precision, family) = name.trim_start_matches('i').split_at_checked(1)?;
        let body = match (name, precision) {
            ("sdsdot", _) => level1::wide_dot::<true>,
            ("dsdot", _) => level1::wide_dot::<false>,
            (_, "s") => body::<f32>(family)?,
            (_, "d") => body::<f64>(family)?,
            _ => return None,
        };
        let takes_matrix = routine.params.iter().any(|param| param.name == "layout");
        Some(Self {
            routine,
            body,
            own: Function::find(blas, name, takes_matrix),
            gemm: Function::find(blas, &format!("{precision}gemm"), true),
        })
    }

    /// Runs it on `arguments`, whose pointers are addresses in `arena`. A refused call has changed
    /// nothing.
    ///
    /// # Panics
    /// If the arguments' number and kinds are not those of the routine's prototype.
    pub fn call(&self, arena: Arena, team: &Team, arguments: &[Value]) -> Result<Option<Value>> {
        (self.body)(Call::new(self, arena, team, arguments))
    }
}

fn body<T: Real>(family: &str) -> Option<Body> {
    Some(match family {
        "rotg" => level1::rotg::<T>,
        "rotmg" => level1::rotmg::<T>,
        "rot" => level1::rot::<T>,
        "rotm" => level1::rotm::<T>,
        "swap" => level1::swap::<T>,
        "scal" => level1::scal::<T>,
        "copy" => level1::copy::<T>,
        "axpy" => level1::axpy::<T>,
        "dot" => level1::dot::<T>,
        "nrm2" => level1::nrm2::<T>,
        "asum" => level1::asum::<T>,
        "amax" => level1::iamax::<T>,
        "gemv" => |call| level2::general_product::<T>(call, Full),
        "gbmv" => |call| level2::general_product::<T>(call, Band),
        "symv" => |call| level2::symmetric_product::<T>(call, Full),
        "sbmv" => |call| level2::symmetric_product::<T>(call, Band),
        "spmv" => |call| level2::symmetric_product::<T>(call, Packed),
        "trmv" => |call| level2::triangular::<T>(call, Full, plain::columns::multiply),
        "tbmv" => |call| level2::triangular::<T>(call, Band, plain::columns::multiply),
        "tpmv" => |call| level2::triangular::<T>(call, Packed, plain::columns::multiply),
        "trsv" => |call| level2::triangular::<T>(call, Full, plain::columns::solve),
        "tbsv" => |call| level2::triangular::<T>(call, Band, plain::columns::solve),
        "tpsv" => |call| level2::triangular::<T>(call, Packed, plain::columns::solve),
        "ger" => level2::general_update::<T>,
        "syr" => |call| level2::symmetric_update::<T>(call, Full, 1),
        "spr" => |call| level2::symmetric_update::<T>(call, Packed, 1),
        "syr2" => |call| level2::symmetric_update::<T>(call, Full, 2),
        "spr2" => |call| level2::symmetric_update::<T>(call, Packed, 2),
        "gemm" => level3::gemm::<T>,
        "symm" => level3::symm::<T>,
        "syrk" => |call| level3::symmetric_update::<T>(call, 1),
        "syr2k" => |call| level3::symmetric_update::<T>(call, 2),
        "trmm" => |call| level3::triangular::<T>(call, plain::tiles::multiply),
        "trsm" => |call| level3::triangular::<T>(call, plain::tiles::solve),
        _ => return None,
    })
}
