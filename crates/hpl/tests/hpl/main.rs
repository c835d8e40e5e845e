//! The crate's tests, as one program.

mod dat;
mod gang;
mod lu;
