//! `gangway dashboard` in headless Chromium, its guards, and the controller's metrics.

mod browser;
mod guards;
mod http;
mod large;
mod metrics;
mod page;

use crate::harness::{Process, Workspace, wat_module};

/// A `gangway dashboard`, which ends when this is dropped.
struct Dashboard {
    process: Process,
    url: String,
}

impl Dashboard {
    #[track_caller]
    fn of(user: &Workspace) -> Self {
        let mut process = user.spawn(&["dashboard"]);
        let url = process.read_line();
        let is_up = url.starts_with("http://127.0.0.1:");
        assert!(is_up, "{url}: {:?}", process.finish());
        Self { process, url }
    }
}

/// A module that sleeps for a day.
fn sleeper() -> String {
    wat_module(
        r#"(module
            (import "wasi_snapshot_preview1" "poll_oneoff"
                (func $poll (param i32 i32 i32 i32) (result i32)))
            (memory (export "memory") 1)
            (func (export "_start")
                (i32.store (i32.const 16) (i32.const 1))
                (i64.store (i32.const 24) (i64.const 86400000000000))
                (drop (call $poll (i32.const 0) (i32.const 64) (i32.const 1) (i32.const 128)))))"#,
    )
}
