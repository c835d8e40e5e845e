//! Dense linear algebra on what the machine has. Every library is loaded at run time.
//!
//! | Module | Holds |
//! |---|---|
//! | `host` | [`Blas`]: OpenBLAS, MKL, BLIS or faer, on one thread |
//! | [`routines`] | all of the real BLAS, with checked arguments, for guests |
//! | `team` | [`Team`]: the threads of one rank |
//! | [`device`] | the interface to whatever holds a matrix, and its back ends |

pub mod device;
mod host;
pub mod routines;
mod team;

pub use host::{Blas, BlasError, ENVIRONMENT};
pub use team::Team;
