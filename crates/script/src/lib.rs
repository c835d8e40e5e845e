//! Job scripts: their directives, and the part of the shell that they use.

pub mod directives;
mod interface;

pub use self::interface::*;
