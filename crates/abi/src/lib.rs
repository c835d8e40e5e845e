//! The imports and constants that Gangway offers to guests.
