//! A study for programs. Scripts rely on these names; docs/scale.md lists them.

use std::time::Duration;

use gangway_wire::units::Walltime;
use serde_json::{Value, json};

use super::{Basis, Report, Row};
use crate::scale::advice::Choice;
use crate::scale::budget;
use crate::scale::fit::{Curve, Growth};
use crate::scale::plan::{Plan, Planned};
use crate::scale::runs::{LeftOut, Run};

pub fn plan(plan: &Plan) -> Value {
    let size = |size: &Planned| {
        json!({
            "ranks": size.spec.resources.ranks,
            "nodes": size.spec.resources.nodes,
            "cpus": size.cpus,
            "crowded": size.is_crowded,
            "affordable": size.limit.is_some(),
            "time_limit_s": seconds(size.limit.and_then(Walltime::limit)),
            "wait_s": seconds(size.wait),
        })
    };
    json!({
        "title": plan.title,
        "sizes": plan.sizes.iter().map(size).collect::<Value>(),
        "repeat": plan.repeats,
        "budget_s": seconds(plan.budget),
        "max_cost_s": seconds(plan.greatest_cost()),
    })
}

pub fn report(report: &Report) -> Value {
    let Report { record, advice, .. } = report;
    let left_out = |it: &LeftOut| json!({"ranks": it.ranks, "runs": it.runs, "reason": it.reason});
    json!({
        "plan": plan(report.plan),
        "directory": report.directory.to_string_lossy(),
        "cost_s": budget::spent(&record.runs).as_secs_f64(),
        "runs": record.runs.iter().map(run).collect::<Value>(),
        "left_out": record.left_out.iter().map(left_out).collect::<Value>(),
        "sizes": report.rows().iter().map(row).collect::<Value>(),
        "curve": report.findings.curve.as_ref().map(curve),
        "choices": advice.choices.iter().map(choice).collect::<Value>(),
        "recommended": advice.best.as_ref().map(choice),
    })
}

fn run(run: &Run) -> Value {
    json!({
        "ranks": run.ranks,
        "cpus": run.cpus,
        "job": run.job,
        "directory": run.directory.to_string_lossy(),
        "state": run.state.to_string(),
        "reason": run.reason,
        "time_limit_s": seconds(run.limit.limit()),
        "elapsed_s": run.elapsed.as_secs_f64(),
        "time_s": run.seconds,
    })
}

fn row(row: &Row) -> Value {
    json!({
        "ranks": row.ranks,
        "time_s": row.seconds,
        "speed_up": row.speed_up,
        "efficiency": row.efficiency,
        "crowded": row.basis == Basis::Crowded,
        "extrapolated": row.basis == Basis::Extrapolated,
    })
}

fn curve(curve: &Curve) -> Value {
    let growth = match curve.growth {
        Growth::Logarithmic => "log2(n)",
        Growth::Linear => "n-1",
    };
    json!({
        "serial_s": curve.serial,
        "parallel_s": curve.parallel,
        "communication_s": curve.communication,
        "growth": (curve.communication > 0.0).then_some(growth),
        "sizes": curve.sizes,
        "worst_miss": curve.worst_miss,
        "doubt": curve.doubt(),
    })
}

fn choice(choice: &Choice) -> Value {
    json!({
        "ranks": choice.estimate.ranks,
        "nodes": choice.nodes,
        "wait_s": seconds(choice.wait),
        "elapsed_s": choice.estimate.seconds,
        "finish_s": choice.finish(),
        "time_limit_s": choice.limit.as_secs(),
        "extrapolated": choice.estimate.is_extrapolated,
    })
}

fn seconds(time: Option<Duration>) -> Option<f64> {
    time.map(|time| time.as_secs_f64())
}
