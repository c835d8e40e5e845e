//! Gangway's message engine.
