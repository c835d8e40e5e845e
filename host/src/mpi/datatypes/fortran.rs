//! The types that Fortran picks by size, or by precision and range.

use gangway_abi::constants::*;

use super::Type;
use super::recipe::Recipe;
use crate::mpi::call::{Call, Pointer};
use crate::mpi::fault::{Fault, Result};

/// Decimal digits, the decimal exponent's range, and the real and complex types that have them.
const FLOATS: [(i32, i32, i32, i32); 3] = [
    (6, 37, MPI_REAL4, MPI_COMPLEX8),
    (15, 307, MPI_REAL8, MPI_COMPLEX16),
    (33, 4931, MPI_REAL16, MPI_COMPLEX32),
];
const INTEGERS: [(i32, i32); 5] = [
    (2, MPI_INTEGER1),
    (4, MPI_INTEGER2),
    (9, MPI_INTEGER4),
    (18, MPI_INTEGER8),
    (38, MPI_INTEGER16),
];

fn no_such_type() -> Fault {
    Fault::new(MPI_ERR_ARG, "no type has that size, precision or range")
}

impl Call<'_> {
    pub(super) fn known_kind(&self, recipe: &Recipe) -> Option<i32> {
        let key = (recipe.is_fortran_kind()).then(|| (recipe.combiner, recipe.integers.clone()))?;
        self.rank.known_kinds.borrow().get(&key).copied()
    }

    /// The same arguments give the same handle.
    fn hand_out_kind(
        &self,
        combiner: i32,
        integers: Vec<i32>,
        named: Option<i32>,
        at: Pointer,
    ) -> Result {
        let named = self.type_of(named.ok_or_else(no_such_type)?)?;
        let handle =
            self.type_handle(&Type::new(combiner, integers.clone(), vec![], vec![named])?)?;
        (self.rank.known_kinds.borrow_mut()).insert((combiner, integers), handle);
        self.write(at, handle)
    }
}

pub(in crate::mpi) fn float<const COMPLEX: bool>(
    call: &mut Call,
    precision: i32,
    range: i32,
    at: Pointer,
) -> Result {
    let found = FLOATS.iter().find(|it| precision <= it.0 && range <= it.1);
    let (combiner, named) = match COMPLEX {
        true => (MPI_COMBINER_F90_COMPLEX, found.map(|it| it.3)),
        false => (MPI_COMBINER_F90_REAL, found.map(|it| it.2)),
    };
    call.hand_out_kind(combiner, vec![precision, range], named, at)
}

pub(in crate::mpi) fn integer(call: &mut Call, range: i32, at: Pointer) -> Result {
    let named = INTEGERS.iter().find(|it| range <= it.0).map(|it| it.1);
    call.hand_out_kind(MPI_COMBINER_F90_INTEGER, vec![range], named, at)
}

pub(in crate::mpi) fn match_size(call: &mut Call, class: i32, size: i32, at: Pointer) -> Result {
    let candidates = match class {
        MPI_TYPECLASS_INTEGER => INTEGERS.map(|it| it.1).to_vec(),
        MPI_TYPECLASS_REAL => FLOATS.map(|it| it.2).to_vec(),
        MPI_TYPECLASS_COMPLEX => FLOATS.map(|it| it.3).to_vec(),
        _ => Vec::new(),
    };
    let has_size = |&handle: &i32| {
        call.datatype(handle)
            .is_ok_and(|it| it.size() == size as usize)
    };
    call.write(
        at,
        candidates
            .into_iter()
            .find(has_size)
            .ok_or_else(no_such_type)?,
    )
}
