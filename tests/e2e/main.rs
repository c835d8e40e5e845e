//! End-to-end tests, which drive the real binary. They are one program, so that it links once.

mod cc;
mod endings;
mod examples;
mod harness;
mod hpl;
mod mpi;
mod queue;
mod refusals;
mod rust_sdk;
mod sandbox_failures;
mod sandbox_files;
mod sandbox_streams;
