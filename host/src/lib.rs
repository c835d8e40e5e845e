//! Gangway's node daemon, runner and sandbox.
