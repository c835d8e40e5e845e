//! Talks to a Gangway controller.
