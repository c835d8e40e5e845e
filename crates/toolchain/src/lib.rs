//! Compiles programs for Gangway.
