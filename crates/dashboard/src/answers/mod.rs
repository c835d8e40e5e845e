//! The JSON that the page asks for. Times and spans are in milliseconds.
//!
//! The page shows all text as text. It is escaped here too, because characters that reorder or hide
//! their neighbours work in plain text as well.

mod job;
mod log;
mod overview;
mod profile;

use std::time::Duration;

use gangway_wire::member::{Member, Role};
use serde_json::{Value, json};

pub use self::job::{Row, job};
pub use self::log::log;
pub use self::overview::overview;
pub use self::profile::profile;

fn viewer(user: &Member) -> Value {
    json!({ "name": user.name, "is_admin": user.role == Role::Admin })
}

fn millis(span: Duration) -> f64 {
    span.as_micros() as f64 / 1e3
}
