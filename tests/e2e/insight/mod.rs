//! Why a job hangs, and where its time goes.

mod deadlocks;
mod summaries;

use crate::harness::c_module;

const SOURCE: &str = include_str!("../guests/hangs.c");

fn hangs() -> String {
    c_module(SOURCE)
}

/// The end of the words for the call on the line that is marked so.
fn line_of(mark: &str) -> String {
    let is_marked = |line: &str| line.ends_with(&format!("// {mark}"));
    format!(".c:{}", SOURCE.lines().position(is_marked).unwrap() + 1)
}
