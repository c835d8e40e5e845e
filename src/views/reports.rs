//! What Gangway tells a user about their jobs, on standard error.

use gangway_wire::job::{Ending, JobInfo, exit};
use gangway_wire::spec::Place;
use gangway_wire::units::Size;

use super::{or_nothing, results};
use crate::job_name::JobName;
use crate::terminal::{self, escape};

/// The most items that one message spells out.
const MAX_LISTED: usize = 8;

/// Such as `3 files (1.5M)`.
pub fn amount(files: usize, size: Size) -> String {
    format!("{files} file{} ({size})", if files == 1 { "" } else { "s" })
}

/// The first few items, escaped, and how many more there are.
pub fn brief_list(items: &[impl AsRef<str>], separator: &str) -> String {
    let mut listed: Vec<_> = (items.iter().take(MAX_LISTED))
        .map(|item| escape(item.as_ref()))
        .collect();
    if items.len() > MAX_LISTED {
        listed.push(format!("and {} more", items.len() - MAX_LISTED));
    }
    listed.join(separator)
}

pub fn waiting_notice(job: &JobInfo) -> String {
    let reason = or_nothing(job.progress.reason());
    let start = (job.progress.expected_start()).map(|time| format!("; it should start by {time}"));
    format!(
        "job {} is waiting ({reason}){}",
        job.id,
        start.unwrap_or_default()
    )
}

/// Says why a job ended, unless it ended well, and gives the code to exit with.
/// `tasks` are the job's, if it is an array.
pub fn report_end(job: &JobInfo, tasks: &[JobInfo]) -> u8 {
    let Some(ending) = job.progress.end().map(|end| &end.ending) else {
        return exit::ENDED_BY_GANGWAY;
    };
    let id = JobName::of(job);
    if *ending != Ending::Completed {
        // Indented, so that no line from a guest can pass for one of Gangway's.
        let cause = ending.to_string().replace('\n', "\n  ");
        let frames = indented(&ending.particulars());
        let failures = match ending {
            Ending::TasksFailed { .. } => format!("\n  {}", failures(tasks)),
            _ => String::new(),
        };
        terminal::say(format_args!(
            "job {id} {}: {cause}{frames}{failures}",
            ending.state()
        ));
    }
    if let Some(details) = job
        .details
        .as_ref()
        .filter(|details| !details.unopened.is_empty())
    {
        let hint = input_hint(job).map(|hint| format!("\n{hint}"));
        let (paths, hint) = (indented(&details.unopened), hint.unwrap_or_default());
        terminal::say(format_args!("job {id} could not open:{paths}{hint}"));
    }
    match job.requeues {
        0 => {}
        1 => terminal::say(format_args!(
            "job {id} was requeued once, having lost a node or been preempted"
        )),
        times => terminal::say(format_args!(
            "job {id} was requeued {times} times, having lost nodes or been preempted"
        )),
    }
    say_notes(job);
    ending.exit_code()
}

fn failures(tasks: &[JobInfo]) -> String {
    let line = |task: &JobInfo| {
        let (name, state) = (JobName::of(task), task.progress.state());
        Some(format!("{name} {state}: {}", task.progress.reason()?))
    };
    brief_list(&tasks.iter().filter_map(line).collect::<Vec<_>>(), "\n  ")
}

pub fn say_notes(job: &JobInfo) {
    for note in job.details.iter().flat_map(|details| &details.notes) {
        terminal::say(format_args!("job {}: {}", JobName::of(job), escape(note)));
    }
}

pub fn warn_of_expiry(jobs: &[JobInfo]) {
    let line = |job: &JobInfo| {
        let (results, time) = (results(job)?, job.details.as_ref()?.expires_at?);
        let amount = amount(results.files as usize, results.size);
        Some(format!(
            "job {} ({}): {amount}, kept until {time}",
            JobName::of(job),
            job.name
        ))
    };
    let lines: Vec<_> = jobs.iter().filter_map(line).collect();
    if !lines.is_empty() {
        terminal::say(format_args!(
            "results that were never fetched will soon expire; keep them with `gangway fetch JOB`\n  {}",
            brief_list(&lines, "\n  ")
        ));
    }
}

pub(super) fn input_hint(job: &JobInfo) -> Option<&'static str> {
    let details = job.details.as_ref()?;
    (matches!(details.files.place, Place::Staged { .. }) && !details.unopened.is_empty()).then_some(
        "the job sees only the files that were staged; add any that it needs with --input PATH",
    )
}

fn indented(lines: &[String]) -> String {
    lines
        .iter()
        .map(|line| format!("\n  {}", escape(line)))
        .collect()
}
