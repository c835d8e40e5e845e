//! The queue of a live cluster: who starts when, and what people can do about it.

mod arrays;
mod dependencies;
mod history;
mod kept_runners;
mod order;
mod placement;
mod steering;

use crate::endings::stuck_module;
use crate::harness::{Workspace, wait_for, wat_module};

/// A module that completes at once.
fn quick() -> String {
    wat_module(r#"(module (memory (export "memory") 1) (func (export "_start")))"#)
}

/// Submits a job that never ends by itself.
#[track_caller]
fn submit_stuck(user: &Workspace, flags: &[&str]) -> String {
    user.submit(&[flags, &[&stuck_module()]].concat())
}

#[track_caller]
fn start_stuck(user: &Workspace, flags: &[&str]) -> String {
    let job = submit_stuck(user, flags);
    user.wait_for_line(&job, "stuck");
    job
}

#[track_caller]
fn submit_quick(user: &Workspace, flags: &[&str]) -> String {
    user.submit(&[flags, &[&quick()]].concat())
}

/// Asserts that a submit with these flags is refused for this cause.
#[track_caller]
fn assert_refused(user: &Workspace, flags: &[&str], cause: &str) {
    let refused = user.gangway(&[&["submit"], flags, &[&quick()]].concat());
    assert_eq!(refused.exits(2).says(cause).stdout, "");
}

/// Asserts that the job waits, for a reason that starts so, and gives its expected start.
#[track_caller]
fn assert_waits(user: &Workspace, job: &str, reason: &str) -> Option<String> {
    let status = wait_for("the job to reach the queue", || {
        let status = user.status(job);
        let is_passing = |why: &str| why.starts_with("None") || why.starts_with("Requeued");
        (!status["reason"].as_str().is_some_and(is_passing)).then_some(status)
    });
    assert_eq!(status["state"], "PENDING", "{status:#}");
    assert!(
        status["reason"].as_str().unwrap().starts_with(reason),
        "{status:#}"
    );
    status["expected_start"].as_str().map(String::from)
}

/// The line of `gangway COMMAND` that starts with the word `first`, with single spaces.
#[track_caller]
fn row(user: &Workspace, command: &[&str], first: &str) -> Option<String> {
    let table = user.gangway(command).success().stdout;
    let mut rows = table
        .lines()
        .map(|line| line.split_whitespace().collect::<Vec<_>>());
    rows.find(|words| words.first() == Some(&first))
        .map(|words| words.join(" "))
}
