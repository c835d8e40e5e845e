//! The operations that reductions apply: built in, and the guest's own.

use gangway_abi::constants::*;
use gangway_abi::{ConstantGroup, constant_name};
use gangway_mpi::Reduction;

use crate::mpi::call::{Call, Pointer};
use crate::mpi::callbacks::reduction_token;
use crate::mpi::fault::{Fault, Result};
use crate::mpi::predefined;

#[derive(Clone, Copy)]
pub(in crate::mpi) struct UserOp {
    function: Pointer,
    /// Only reported back: every reduction here keeps rank order.
    commutes: bool,
}

impl Call<'_> {
    #[inline(always)]
    pub(in crate::mpi) fn reduction(&self, op: i32, datatype: i32) -> Result<Reduction> {
        let layout = self.committed(datatype)?;
        let Some(builtin) = predefined::op(op) else {
            if predefined::datatype(datatype).is_none() {
                (self.rank.datatypes).with(datatype, |derived| derived.is_reduced = true)?;
            }
            return Ok(Reduction::user(
                reduction_token(self.rank.ops.get(op)?.function, datatype),
                &layout,
            ));
        };
        Reduction::builtin(builtin, &layout).map_err(|_| {
            let op = constant_name(ConstantGroup::Op, op).unwrap_or_default();
            let datatype =
                constant_name(ConstantGroup::Datatype, datatype).unwrap_or("this derived datatype");
            Fault::new(
                MPI_ERR_OP,
                format_args!("{op} is not defined for {datatype}"),
            )
        })
    }
}

pub(in crate::mpi) fn op_create(
    call: &mut Call,
    function: Pointer,
    commutes: i32,
    op: Pointer,
) -> Result {
    if function == 0 {
        return Err(Fault::new(MPI_ERR_ARG, "the function is NULL"));
    }
    call.write(
        op,
        call.rank.ops.insert(UserOp {
            function,
            commutes: commutes != 0,
        })?,
    )
}

pub(in crate::mpi) fn op_free(call: &mut Call, op: Pointer) -> Result {
    call.rank.ops.remove(call.read(op)?)?;
    call.write(op, MPI_OP_NULL)
}

pub(in crate::mpi) fn op_commutative(call: &mut Call, op: i32, commutes: Pointer) -> Result {
    call.write_flag(
        commutes,
        predefined::op(op).is_some() || call.rank.ops.get(op)?.commutes,
    )
}
