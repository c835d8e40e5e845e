//! Gangway's policy, controller and store.
