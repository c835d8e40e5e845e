//! Every routine's work, for when there is no library, or a call is not fit for one.

pub(super) mod columns;
pub(super) mod rotations;
pub(super) mod tiles;
pub(super) mod vectors;
