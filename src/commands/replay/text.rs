//! A replay as tables.

use std::collections::BTreeMap;
use std::time::Duration;

use gangway_scheduler::replay::{Figures, Trace, Tuning};
use gangway_wire::units::Clock;

use crate::config::{PolicyName, weights_section};
use crate::terminal;

/// What a reader must know before trusting the figures.
pub(super) fn caveats(trace: &Trace) -> Vec<String> {
    let (mut caveats, jobs) = (Vec::new(), trace.jobs.len());
    if trace.dropped > 0 {
        caveats.push(format!(
            "dropped {} of {} jobs, which have no submit time, run time or width, or need more than {} CPUs",
            trace.dropped,
            trace.dropped + jobs,
            trace.cpus
        ));
    }
    if trace.without_limit > 0 {
        caveats.push(format!(
            "warning: no time limit was logged for {} of {jobs} jobs, so the policy is told how long \
             they will run; figures that rest on such jobs support no claim about a policy",
            trace.without_limit
        ));
    }
    caveats
}

/// One column for each policy.
pub(super) fn comparison(trace: &Trace, results: &[(PolicyName, Figures)]) -> String {
    let mut rows = vec![(
        "POLICY".to_owned(),
        Vec::from_iter(results.iter().map(|it| it.0.as_str().to_owned())),
    )];
    let mut row = |label: &str, cell: &dyn Fn(&Figures) -> String| {
        rows.push((label.into(), results.iter().map(|it| cell(&it.1)).collect()));
    };
    row("utilisation", &|it| {
        format!("{:.2}%", 100.0 * it.utilisation)
    });
    row("bounded slowdown", &|it| {
        format!("{:.1}", it.bounded_slowdown)
    });
    row("mean wait", &|it| clock(it.mean_wait_s));
    let classes = results.iter().flat_map(|it| &it.1.waits_by_size);
    let sizes: BTreeMap<_, _> = classes.map(|it| (it.min_cpus, it.max_cpus)).collect();
    for (least, most) in sizes {
        let label = match most {
            1 => "  on 1 CPU".into(),
            _ => format!("  on {least}-{} CPUs", most.min(trace.cpus.into())),
        };
        row(&label, &|it| {
            let class = it.waits_by_size.iter().find(|it| it.min_cpus == least);
            class.map_or("-".into(), |class| clock(class.mean_wait_s))
        });
    }
    row("longest wait", &|it| clock(it.max_wait_s as f64));
    row("wait of a first job", &|it| clock(it.first_job_wait_s));
    row("jobs started", &|it| {
        format!("{}/{}", it.jobs_started, it.jobs)
    });
    if results.iter().any(|it| it.1.refused > 0) {
        row("jobs refused", &|it| it.refused.to_string());
    }
    row("users served", &|it| {
        format!("{}/{}", it.users_served, it.users)
    });
    row("loss", &|it| format!("{:.1}", it.loss));

    let cells = rows.iter().flat_map(|(_, cells)| cells);
    let width = cells.map(String::len).max().unwrap_or(0);
    let aligned = |(label, cells): (String, Vec<String>)| {
        let cells: Vec<_> = cells.iter().map(|cell| format!("{cell:>width$}")).collect();
        [label, cells.join("  ")]
    };
    format!(
        "{}\n\n{}",
        heading(trace),
        terminal::table(rows.into_iter().map(aligned))
    )
}

/// The report is in comments, so that the whole is a configuration file.
pub(super) fn tuning(trace: &Trace, tuning: &Tuning) -> String {
    let row = |part: &str, [before, after]: &[Figures; 2]| {
        [
            part.into(),
            before.jobs.to_string(),
            format!("{:.1}", before.loss),
            format!("{:.1}", after.loss),
        ]
    };
    let table = terminal::table([
        ["PART", "JOBS", "LOSS BEFORE", "LOSS AFTER"].map(String::from),
        row("first, tuned on", &tuning.on_first_part),
        row("rest, tested on", &tuning.on_the_rest),
    ]);
    let report = format!(
        "{}; {} sets of weights tried\n{table}",
        heading(trace),
        tuning.replays
    );
    let comments: String = report.lines().flat_map(|line| ["# ", line, "\n"]).collect();
    format!("{comments}\n{}", weights_section(tuning.weights))
}

fn heading(trace: &Trace) -> String {
    format!("{} jobs on {} CPUs", trace.jobs.len(), trace.cpus)
}

fn clock(seconds: f64) -> String {
    Clock(Duration::from_secs(seconds.round() as u64)).to_string()
}
