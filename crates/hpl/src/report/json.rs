//! The report as `--json` gives it. Scripts rely on these names; docs/hpl.md lists them.

use serde_json::{Value, json};

use super::{Setting, Test};
use crate::{Tally, dat};

pub(super) fn whole(
    setting: &Setting,
    tests: &[Test],
    tally: Tally,
    best: Option<&Test>,
) -> String {
    let test = |test: &Test| {
        let problem = test.problem;
        json!({
            "variant": test.code(),
            "n": problem.size,
            "nb": problem.block,
            "p": problem.shape.p,
            "q": problem.shape.q,
            "seconds": test.seconds,
            "gflops": test.gflops(),
            "dgemm_gflops": test.dgemm / 1e9,
            "efficiency": test.efficiency(),
            "residual": test.norms.map(|norms| norms.scaled_residual),
            "passed": test.passed(setting.input.threshold),
            "norm_a": test.norms.map(|norms| norms.a),
            "norm_x": test.norms.map(|norms| norms.x),
            "norm_b": test.norms.map(|norms| norms.b),
        })
    };
    let report = json!({
        "tests": tests.iter().map(test).collect::<Value>(),
        "best": best.map(test),
        "passed": tally.passed,
        "failed": tally.failed,
        "unchecked": tally.unchecked,
        "threshold": setting.input.threshold.0,
        "threads": setting.threads,
        "nodes": setting.nodes,
        "ignored": dat::IGNORED,
        "hpl_dat": dat::write(setting.input),
    });
    format!("{report:#}\n")
}
