//! What crosses a process boundary in Gangway.
