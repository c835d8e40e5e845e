//! The crate's tests, as one program.

mod dat;
mod devices;
mod gang;
mod lu;
