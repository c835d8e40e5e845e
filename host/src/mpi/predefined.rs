//! What the predefined datatypes and operations mean on wasm32.

use std::num::NonZeroU8;
use std::sync::LazyLock;

use gangway_abi::constants::*;
use gangway_mpi::{Builtin, Datatype, Element, Scalar};

#[inline]
pub(super) fn datatype(handle: i32) -> Option<&'static Datatype> {
    static ALL: LazyLock<[Option<Datatype>; 256]> =
        LazyLock::new(|| std::array::from_fn(|index| build(MPI_DATATYPE_NULL + index as i32)));
    ALL.get(handle.wrapping_sub(MPI_DATATYPE_NULL).cast_unsigned() as usize)?
        .as_ref()
}

/// The size of a predefined datatype whose values lie end to end.
#[inline]
pub(super) fn plain_size(handle: i32) -> Option<u32> {
    static ALL: LazyLock<[Option<NonZeroU8>; 256]> = LazyLock::new(|| {
        std::array::from_fn(|index| {
            let datatype = datatype(MPI_DATATYPE_NULL + index as i32)?;
            let is_plain = datatype.extent() == datatype.size() as i64;
            NonZeroU8::new(datatype.size() as u8).filter(|_| is_plain)
        })
    });
    let size = (*ALL.get(handle.wrapping_sub(MPI_DATATYPE_NULL).cast_unsigned() as usize)?)?;
    Some(size.get().into())
}

fn build(handle: i32) -> Option<Datatype> {
    use Element::{Complex, Located, Pair};
    use Scalar::{F32, F64, F128, I16, I32};
    if matches!(handle, MPI_LB | MPI_UB) {
        return Datatype::indexed(Vec::new()).ok();
    }
    Some(Datatype::of(match handle {
        MPI_C_FLOAT_COMPLEX | MPI_CXX_FLOAT_COMPLEX | MPI_COMPLEX | MPI_COMPLEX8 => Complex(F32),
        MPI_C_DOUBLE_COMPLEX | MPI_CXX_DOUBLE_COMPLEX | MPI_DOUBLE_COMPLEX | MPI_COMPLEX16 => {
            Complex(F64)
        }
        MPI_C_LONG_DOUBLE_COMPLEX | MPI_CXX_LONG_DOUBLE_COMPLEX | MPI_COMPLEX32 => Complex(F128),
        MPI_SHORT_INT => Located(I16),
        MPI_2INT | MPI_LONG_INT | MPI_2INTEGER => Located(I32),
        MPI_FLOAT_INT => Located(F32),
        MPI_DOUBLE_INT => Located(F64),
        MPI_LONG_DOUBLE_INT => Located(F128),
        MPI_2REAL => Pair(F32),
        MPI_2DOUBLE_PRECISION => Pair(F64),
        _ => Element::Scalar(scalar(handle)?),
    }))
}

fn scalar(handle: i32) -> Option<Scalar> {
    Some(match handle {
        MPI_BYTE | MPI_PACKED => Scalar::Byte,
        MPI_C_BOOL | MPI_CXX_BOOL | MPI_LOGICAL1 => Scalar::Bool,
        MPI_CHAR | MPI_SIGNED_CHAR | MPI_INT8_T | MPI_CHARACTER | MPI_INTEGER1 => Scalar::I8,
        MPI_SHORT | MPI_INT16_T | MPI_INTEGER2 | MPI_LOGICAL2 => Scalar::I16,
        MPI_INT | MPI_LONG | MPI_INT32_T | MPI_AINT | MPI_WCHAR => Scalar::I32,
        MPI_INTEGER | MPI_INTEGER4 | MPI_LOGICAL | MPI_LOGICAL4 => Scalar::I32,
        MPI_LONG_LONG | MPI_INT64_T | MPI_COUNT | MPI_OFFSET | MPI_INTEGER8 | MPI_LOGICAL8 => {
            Scalar::I64
        }
        MPI_INTEGER16 | MPI_LOGICAL16 => Scalar::I128,
        MPI_UNSIGNED_CHAR | MPI_UINT8_T => Scalar::U8,
        MPI_UNSIGNED_SHORT | MPI_UINT16_T => Scalar::U16,
        MPI_UNSIGNED | MPI_UNSIGNED_LONG | MPI_UINT32_T => Scalar::U32,
        MPI_UNSIGNED_LONG_LONG | MPI_UINT64_T => Scalar::U64,
        MPI_FLOAT | MPI_REAL | MPI_REAL4 => Scalar::F32,
        MPI_DOUBLE | MPI_DOUBLE_PRECISION | MPI_REAL8 => Scalar::F64,
        MPI_LONG_DOUBLE | MPI_REAL16 => Scalar::F128,
        _ => return None,
    })
}

pub(super) fn op(handle: i32) -> Option<Builtin> {
    Some(match handle {
        MPI_SUM => Builtin::Sum,
        MPI_PROD => Builtin::Product,
        MPI_MIN => Builtin::Min,
        MPI_MAX => Builtin::Max,
        MPI_LAND => Builtin::LogicalAnd,
        MPI_LOR => Builtin::LogicalOr,
        MPI_LXOR => Builtin::LogicalXor,
        MPI_BAND => Builtin::BitAnd,
        MPI_BOR => Builtin::BitOr,
        MPI_BXOR => Builtin::BitXor,
        MPI_MINLOC => Builtin::MinLoc,
        MPI_MAXLOC => Builtin::MaxLoc,
        _ => return None,
    })
}
