//! End-to-end tests, which drive the real binary. They are one program, so that it links once.

mod harness;
