//! What crosses a process boundary in Gangway.

pub mod blob;
pub mod gang;
pub mod identity;
pub mod tls;
