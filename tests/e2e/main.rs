//! End-to-end tests, which drive the real binary. They are one program, so that it links once.

mod access;
mod blas;
mod cc;
mod crashes;
mod endings;
mod examples;
mod faults;
mod files;
mod harness;
mod hostile;
mod hpl;
mod languages;
mod mpi;
mod netcheck;
mod operating;
mod partitions;
mod queue;
mod refusals;
mod replay;
mod resources;
mod rust_sdk;
mod sandbox_failures;
mod sandbox_files;
mod sandbox_streams;
mod scheduling;
mod transfers;
