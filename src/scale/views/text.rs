//! A study for the terminal.

use std::time::Duration;

use gangway_wire::units::Clock;

use super::{Basis, JSON_FILE, Report, Row, SVG_FILE, count, span};
use crate::machine;
use crate::scale::advice::{Advice, Choice};
use crate::scale::budget;
use crate::scale::fit::{Curve, Growth};
use crate::scale::plan::{Plan, Planned};
use crate::terminal::{escape, table};

const SPEED_UP_COLUMNS: usize = 40;
const EFFICIENCY_COLUMNS: usize = 20;
/// Below this, starting the job is a good part of its time.
const SHORT_SECONDS: f64 = 0.1;

pub fn plan(plan: &Plan) -> String {
    let row = |size: &Planned| {
        let remark = match size.limit {
            None => "beyond the budget".into(),
            Some(_) if size.is_crowded => crowding(),
            Some(_) if plan.has_queue => format!("would start {}", start(size.wait)),
            Some(_) => String::new(),
        };
        let limit = size.limit.map_or("-".into(), |limit| limit.to_string());
        [
            size.spec.resources.ranks.to_string(),
            size.cpus.to_string(),
            limit,
            remark,
        ]
    };
    let heading = ["RANKS", "CPUS", "LONGEST LIMIT", ""].map(String::from);
    let cost = match plan.greatest_cost() {
        None => "nothing limits the cost; --budget or -t would".into(),
        Some(cost) if Some(cost) == plan.budget => {
            format!(
                "this costs at most {} of CPU time, which is the --budget",
                Clock(cost)
            )
        }
        Some(cost) => format!("this costs at most {} of CPU time", Clock(cost)),
    };
    format!(
        "{} of {} at each of these sizes, one after another:\n{}{cost}\n",
        count(plan.repeats, "run"),
        escape(&plan.title),
        table([heading].into_iter().chain(plan.sizes.iter().map(row))),
    )
}

pub fn report(report: &Report) -> String {
    let rows = report.rows();
    let mut parts = Vec::new();
    if rows.is_empty() {
        parts.push("No run completed, so there is nothing to compare.\n".into());
    } else {
        parts.extend([times(report, &rows), plot(report, &rows), notes(report)]);
    }
    parts.extend([
        omissions(report),
        choices(report),
        recommendation(report),
        cost(report),
    ]);
    parts.retain(|part| !part.is_empty());
    parts.join("\n")
}

fn crowding() -> String {
    format!(
        "not a fair measurement: this machine has {}",
        count(machine::cores(), "core")
    )
}

fn start(wait: Option<Duration>) -> String {
    match wait {
        None => "at an unknown time".into(),
        Some(wait) if wait.as_secs() == 0 => "now".into(),
        Some(wait) => format!("in {}", Clock(wait)),
    }
}

fn times(report: &Report, rows: &[Row]) -> String {
    let line = |row: &Row| {
        let point = report
            .findings
            .points
            .iter()
            .find(|it| it.ranks == row.ranks);
        let remark = match (row.basis, point) {
            (Basis::Extrapolated, _) => "extrapolated".into(),
            (Basis::Crowded, _) => crowding(),
            (_, Some(point)) if point.runs > 1 => {
                format!(
                    "median of {}, spread {:.0}%",
                    point.runs,
                    point.spread * 100.0
                )
            }
            _ => String::new(),
        };
        [
            row.ranks.to_string(),
            span(row.seconds),
            format!("{:.2}", row.speed_up),
            format!("{:.0}%", row.efficiency * 100.0),
            remark,
        ]
    };
    let heading = ["RANKS", "TIME", "SPEED-UP", "EFFICIENCY", ""].map(String::from);
    table([heading].into_iter().chain(rows.iter().map(line)))
}

fn plot(report: &Report, rows: &[Row]) -> String {
    let highest = |value: fn(&Row) -> f64| rows.iter().map(value).fold(1.0, f64::max);
    // Leaves room to see how far the best size falls short.
    let ideal = |row: &Row| report.findings.ideal_speed_up(row.ranks.into());
    let widest = rows.iter().map(ideal).fold(1.0, f64::max);
    let best = highest(|row| row.speed_up);
    let (speed_ups, efficiencies) = (
        widest.min(best * 1.5).max(best),
        highest(|row| row.efficiency),
    );
    let line = |row: &Row| {
        let mark = match row.basis {
            Basis::Measured => "#",
            Basis::Crowded => "?",
            Basis::Extrapolated => "~",
        };
        let bar = |value: f64, ideal: f64, most: f64, columns: usize| {
            let length =
                |value: f64| ((value / most * columns as f64).round() as usize).clamp(1, columns);
            mark.repeat(length(value)) + &".".repeat(length(ideal).saturating_sub(length(value)))
        };
        [
            row.ranks.to_string(),
            bar(row.speed_up, ideal(row), speed_ups, SPEED_UP_COLUMNS),
            bar(row.efficiency, 1.0, efficiencies, EFFICIENCY_COLUMNS),
        ]
    };
    let keys = [
        (Basis::Measured, "# measured  "),
        (Basis::Crowded, "? too few cores  "),
        (Basis::Extrapolated, "~ extrapolated  "),
    ];
    let used = keys
        .iter()
        .filter(|(basis, _)| rows.iter().any(|row| row.basis == *basis));
    let key: String = used.map(|(_, key)| *key).collect();
    let heading = ["RANKS", "SPEED-UP", "EFFICIENCY"].map(String::from);
    let bars = table([heading].into_iter().chain(rows.iter().map(line)));
    format!("{bars}       {key}. ideal\n")
}

fn notes(report: &Report) -> String {
    let (points, mut notes) = (&report.findings.points, String::new());
    if let Some(base) = points.first().filter(|base| base.ranks > 1) {
        notes += &format!(
            "Speed-up and efficiency are relative to {} ranks.\n",
            base.ranks
        );
    }
    if points.iter().any(|point| point.seconds < point.elapsed) {
        notes += "Those times are of the solve alone; the recommendation counts the whole job.\n";
    }
    notes += &match &report.findings.curve {
        None => "There is no curve, which takes fair measurements at two sizes.\n".into(),
        Some(curve) => match curve.doubt() {
            Some(doubt) => format!(
                "Curve: {}. Nothing is extrapolated, since {doubt}.\n",
                formula(curve)
            ),
            None => format!(
                "Curve: {}, within {:.1}% at {} sizes.\n",
                formula(curve),
                curve.worst_miss * 100.0,
                curve.sizes
            ),
        },
    };
    if points.iter().any(|point| point.seconds < SHORT_SECONDS) {
        notes += "Runs this short measure mostly start-up and noise; try a larger problem.\n";
    }
    notes
}

fn formula(curve: &Curve) -> String {
    let growth = match curve.growth {
        Growth::Logarithmic => " × log2(n)",
        Growth::Linear => " × (n - 1)",
    };
    let term = |(weight, factor): (f64, &str)| {
        let decimals = (2.0 - weight.log10().floor()).clamp(0.0, 9.0) as usize;
        (weight > 0.0).then(|| format!("{weight:.decimals$}{factor}"))
    };
    let terms = [
        (curve.serial, ""),
        (curve.parallel, " / n"),
        (curve.communication, growth),
    ];
    let terms: Vec<_> = terms.into_iter().filter_map(term).collect();
    format!("{} seconds", terms.join(" + "))
}

/// The runs that did not complete, and those that were never made.
fn omissions(report: &Report) -> String {
    let failed = report.record.runs.iter().filter_map(|run| {
        let reason = run.reason.as_ref()?.lines().next()?;
        let (size, dir) = (count(run.ranks, "rank"), run.directory.display());
        Some(format!("{} at {size}: {reason}; see {dir}", run.state))
    });
    let left_out = report.record.left_out.iter().map(|it| {
        let (runs, size) = (count(it.runs, "run"), count(it.ranks, "rank"));
        format!("Left out {runs} at {size}: {}", it.reason)
    });
    failed
        .chain(left_out)
        .map(|line| escape(&line) + "\n")
        .collect()
}

fn choices(report: &Report) -> String {
    let choices = &report.advice.choices;
    if !report.plan.has_queue || choices.is_empty() {
        return String::new();
    }
    let line = |choice: &Choice| {
        let estimate = choice.estimate;
        [
            estimate.ranks.to_string(),
            Clock(choice.limit).to_string(),
            start(choice.wait),
            span(estimate.seconds),
            choice.finish().map_or("-".into(), span),
            if estimate.is_extrapolated {
                "extrapolated"
            } else {
                ""
            }
            .into(),
        ]
    };
    let heading = ["RANKS", "LIMIT", "STARTS", "RUNS FOR", "DONE IN", ""].map(String::from);
    table([heading].into_iter().chain(choices.iter().map(line)))
}

fn recommendation(report: &Report) -> String {
    let Advice {
        best,
        best_measured,
        ..
    } = report.advice;
    let describe = |choice: &Choice| {
        let nodes = choice.nodes.map(|nodes| format!("-N {nodes} "));
        let outlook = match choice.finish() {
            Some(finish) => format!("be done in {}", span(finish)),
            None => format!(
                "run for {}, from a start that the queue cannot tell",
                span(choice.estimate.seconds)
            ),
        };
        let (ranks, limit) = (choice.estimate.ranks, Clock(choice.limit));
        format!(
            "{}-n {ranks} -t {limit}, which should {outlook}",
            nodes.unwrap_or_default()
        )
    };
    let Some(best) = best else {
        return String::new();
    };
    let mut text = format!("Recommended: {}.\n", describe(best));
    if best.estimate.is_extrapolated {
        text += "That size is extrapolated, and was not run.\n";
    }
    if let Some(measured) = best_measured {
        text += &format!("The best that was measured: {}.\n", describe(measured));
    }
    text + "Give any other flags, such as -c and --mem, as you did here.\n"
}

fn cost(report: &Report) -> String {
    let spent = span(budget::spent(&report.record.runs).as_secs_f64());
    let budget = (report.plan.budget).map(|it| format!(", from a budget of {}", Clock(it)));
    let files = match report.findings.points.is_empty() {
        true => JSON_FILE.into(),
        false => format!("{SVG_FILE}, {JSON_FILE}"),
    };
    format!(
        "Used {spent} of CPU time{}. {files} and the runs are in {}.\n",
        budget.unwrap_or_default(),
        escape(&report.directory.to_string_lossy())
    )
}
