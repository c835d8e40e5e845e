//! Write Gangway jobs in Rust.
