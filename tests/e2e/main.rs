//! End-to-end tests, which drive the real binary. They are one program, so that it links once.

mod cc;
mod examples;
mod harness;
mod rust_sdk;
mod sandbox_failures;
mod sandbox_files;
mod sandbox_streams;
