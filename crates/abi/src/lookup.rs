//! The table of constants as data.

use crate::constants::{ConstantGroup, TABLE};

/// One row of the table of constants.
#[derive(Clone, Copy, Debug)]
pub struct Constant {
    pub group: ConstantGroup,
    pub name: &'static str,
    /// The type that it has in C, such as `int` or `MPI_Comm`.
    pub c_type: &'static str,
    pub value: i32,
}

/// Every constant that `mpi.h` defines.
pub fn mpi_constants() -> &'static [Constant] {
    TABLE
}

/// The C name of a predefined value, for messages. Of two synonyms, it gives the standard's first.
///
/// ```
/// use gangway_abi::{ConstantGroup, constant_name};
///
/// assert_eq!(constant_name(ConstantGroup::ErrorClass, 15), Some("MPI_ERR_TRUNCATE"));
/// assert_eq!(constant_name(ConstantGroup::Datatype, 0x20b), Some("MPI_LONG_LONG_INT"));
/// assert_eq!(constant_name(ConstantGroup::Comm, 15), None);
/// ```
pub fn constant_name(group: ConstantGroup, value: i32) -> Option<&'static str> {
    TABLE
        .iter()
        .find(|constant| constant.group == group && constant.value == value)
        .map(|constant| constant.name)
}
