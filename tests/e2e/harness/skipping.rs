//! Tests that this machine cannot run.

use std::io::Write;

/// Says that the test is skipped. Where the variable `required` is set, as in CI, it fails instead.
pub fn skip(required: &str, cause: &str) {
    let is_required = std::env::var_os(required).is_some();
    assert!(!is_required, "{required} is set, but: {cause}");
    let thread = std::thread::current();
    let (test, cause) = (thread.name().unwrap_or_default(), cause.trim());
    // Unlike `eprintln!`, this is shown for a test that passes.
    let _ = writeln!(std::io::stderr(), "skipped {test}: {cause}");
}
