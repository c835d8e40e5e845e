//! The tables of `queue` and `history`.

use std::collections::BTreeMap;
use std::time::Duration;

use gangway_wire::job::{JobInfo, JobState};
use gangway_wire::units::Clock;

use super::{account, arrays, cpu_time, elapsed, nodes, or_nothing, usage};
use crate::job_name::JobName;
use crate::terminal::{escape, table};

pub fn queue(jobs: &[JobInfo]) -> String {
    let header = [
        "JOB",
        "PARTITION",
        "ACCOUNT",
        "NAME",
        "USER",
        "STATE",
        "RANKS",
        "TIME",
        "LIMIT",
        "NODES",
        "EXPECTED_START",
        "REASON",
    ];
    // An array's row stands for the tasks that come after those listed.
    let mut listed: Vec<_> = jobs.iter().collect();
    listed.sort_by_key(|job| {
        (
            job.task.map_or(job.id, |(array, _)| array),
            job.array.is_some(),
        )
    });
    let rows = listed.into_iter().filter_map(|job| {
        let progress = &job.progress;
        let (label, state, time, (reason, start)) = match job.array {
            None => (
                JobName::of(job).to_string(),
                progress.state(),
                elapsed(job),
                (or_nothing(progress.reason()), progress.expected_start()),
            ),
            Some(_) => (
                format!("{}_[{}]", job.id, arrays::unissued(job)?),
                JobState::Pending,
                None,
                arrays::outlook(job, jobs),
            ),
        };
        Some([
            label,
            job.partition.clone(),
            or_nothing(account(job)),
            job.name.clone(),
            job.owner.clone(),
            state.to_string(),
            job.resources.ranks.to_string(),
            or_nothing(time),
            job.resources.walltime.to_string(),
            or_nothing(nodes(job)),
            or_nothing(start),
            reason,
        ])
    });
    table([header.map(String::from)].into_iter().chain(rows))
}

pub fn history(jobs: &[JobInfo]) -> String {
    let header = [
        "JOB",
        "PARTITION",
        "ACCOUNT",
        "NAME",
        "USER",
        "STATE",
        "EXIT",
        "RANKS",
        "ELAPSED",
        "LIMIT",
        "USED",
        "CPU_TIME",
        "PEAK_MEMORY",
        "ENDED",
    ];
    let rows = jobs.iter().map(|job| {
        let end = job.progress.end();
        [
            match &job.array {
                Some(array) => format!("{}_[{}]", job.id, array.tasks),
                None => JobName::of(job).to_string(),
            },
            job.partition.clone(),
            or_nothing(account(job)),
            job.name.clone(),
            job.owner.clone(),
            job.progress.state().to_string(),
            or_nothing(end.map(|end| end.ending.exit_code())),
            job.resources.ranks.to_string(),
            or_nothing(elapsed(job)),
            job.resources.walltime.to_string(),
            or_nothing(TimeUse::of(job).map(TimeUse::percent)),
            or_nothing(usage(job).map(cpu_time)),
            or_nothing(usage(job).map(|usage| usage.peak_memory)),
            or_nothing(end.map(|end| end.at)),
        ]
    });
    table([header.map(String::from)].into_iter().chain(rows)) + &ratios(jobs)
}

fn ratios(jobs: &[JobInfo]) -> String {
    let mut totals = BTreeMap::<_, TimeUse>::new();
    for job in jobs {
        if let Some(TimeUse { used, asked }) = TimeUse::of(job) {
            let total = totals.entry(&job.owner).or_default();
            total.used = total.used.saturating_add(used);
            total.asked = total.asked.saturating_add(asked);
        }
    }
    if totals.is_empty() {
        return String::new();
    }
    let line = |(user, total): (&String, TimeUse)| {
        let (used, asked) = (Clock(total.used), Clock(total.asked));
        format!(
            "{} used {} of the time asked for ({used} of {asked}).\n",
            escape(user),
            total.percent()
        )
    };
    let lines: String = totals.into_iter().map(line).collect();
    format!("\n{lines}Asking for far more time than one uses costs some priority.\n")
}

#[derive(Clone, Copy, Default)]
struct TimeUse {
    used: Duration,
    asked: Duration,
}

impl TimeUse {
    /// For a job that ran, and had a limit. An array's time is its tasks'.
    fn of(job: &JobInfo) -> Option<Self> {
        let Clock(used) = elapsed(job).filter(|_| job.array.is_none())?;
        let asked = job.resources.walltime.limit()?;
        Some(Self {
            used: used.min(asked),
            asked,
        })
    }

    fn percent(self) -> String {
        match 100.0 * self.used.div_duration_f64(self.asked) {
            percent if percent >= 1.0 => format!("{percent:.0}%"),
            _ => "<1%".into(),
        }
    }
}
