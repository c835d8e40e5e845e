//! `qstat`, as OpenPBS has it.

mod attributes;
mod tables;

use std::process::ExitCode;

use anyhow::Context;
use gangway_wire::job::JobState;
use gangway_wire::units::Time;

use super::listing::{self, CLUSTER, Choice, Entry, Pick, Survey, Tasks, layout};
use super::sinfo;
use crate::{cluster, terminal};

/// The low bytes of PBS's error numbers, which its commands exit with.
const UNKNOWN_JOB: u8 = 153;
const FINISHED_JOB: u8 = 35;

#[derive(clap::Args)]
#[command(args_override_self = true)]
pub struct Args {
    /// Show every attribute
    #[arg(short = 'f')]
    full: bool,
    /// Show them as JSON
    #[arg(short = 'F', value_parser = ["json"], ignore_case = true, requires = "full")]
    form: Option<String>,
    /// Show sizes and limits too
    #[arg(short = 'a')]
    alternative: bool,
    /// Only these users' jobs, shown as by -a
    #[arg(short = 'u', value_delimiter = ',')]
    users: Vec<String>,
    /// Show finished jobs too
    #[arg(short = 'x')]
    history: bool,
    /// Show each of an array's tasks
    #[arg(short = 't')]
    tasks: bool,
    /// Cut nothing off
    #[arg(short = 'w')]
    wide: bool,
    /// Changes nothing, since no line is folded
    #[arg(short = '1')]
    unfolded: bool,
    /// Show the server instead
    #[arg(short = 'B', conflicts_with_all = ["full", "operands"])]
    server: bool,
    /// Jobs as 9, 9[] or 9[3]; or partitions
    #[arg(value_name = "JOB|QUEUE")]
    operands: Vec<String>,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let client = cluster::connect().await?;
    let mut choice = Choice {
        users: listing::user_names(&client, args.users.clone(), false).await?,
        ..Choice::default()
    };
    for operand in &args.operands {
        if operand.starts_with(|it: char| it.is_ascii_digit()) {
            choice.picks.push(pick(operand)?);
        } else {
            let queue = operand.split('@').next().filter(|name| !name.is_empty());
            choice.partitions.extend(queue.map(String::from));
        }
    }
    if !choice.partitions.is_empty() {
        sinfo::keep_partitions(&mut client.partitions().await?, &choice.partitions)?;
    }
    let since = args.history.then_some(Time(0));
    let survey = Survey::take(&client, &choice.picks, since, &choice.users).await?;

    let mut entries = choice.among(survey.wholes());
    let tasks = survey.entries().into_iter();
    let tasks = tasks.filter(|entry| !matches!(entry.tasks, Tasks::None));
    if args.tasks {
        entries.extend(choice.among(tasks).into_iter().flat_map(Entry::split));
    } else {
        entries.extend(named_tasks(&choice, tasks));
    }
    entries.sort_by_key(Entry::place);
    let mut code = report_unknown("qstat", &survey);
    if !args.history {
        // A finished task is shown for as long as its array is.
        let arrays = survey.wholes().filter(|entry| entry.ending().is_none());
        let live: std::collections::HashSet<_> = arrays.map(|entry| entry.job.id).collect();
        let is_over = |it: &mut Entry| it.ending().is_some() && !live.contains(&it.array_id());
        for entry in entries.extract_if(.., is_over) {
            let advice = ", use -x to obtain historical job information";
            code = report_finished("qstat", &entry, advice);
        }
    }

    let whole = args.wide || layout::is_for_a_person();
    match args.form {
        Some(_) => terminal::print_json(&attributes::json(&entries))?,
        None if args.server => terminal::print(&tables::server(&entries))?,
        None if entries.is_empty() => {}
        None if args.full => terminal::print(&attributes::text(&entries))?,
        None if args.alternative || !args.users.is_empty() => {
            terminal::print(&tables::alternative(&entries, whole))?
        }
        None => terminal::print(&tables::plain(&entries, whole))?,
    }
    Ok(code)
}

/// Those that were asked for by index, or by their own ids.
fn named_tasks(choice: &Choice, tasks: impl Iterator<Item = Entry>) -> Vec<Entry> {
    let is_named = |entry: &Entry| {
        let names = |pick: &Pick| match pick.indices {
            Some(_) => pick.job == entry.array_id(),
            None => pick.job == entry.job.id && entry.job.task.is_some(),
        };
        choice.picks.iter().any(names)
    };
    let named = choice.among(tasks.filter(is_named));
    named.into_iter().flat_map(Entry::split).collect()
}

pub fn pick(id: &str) -> anyhow::Result<Pick> {
    Pick::from_pbs(id).with_context(|| {
        format!("illegally formed job identifier: {id}; name a job as 9, and a task as 9[3]")
    })
}

/// Gives the code to exit with.
pub fn report_unknown(command: &str, survey: &Survey) -> ExitCode {
    for pick in &survey.unknown {
        let tasks = pick.indices.as_deref().map(listing::spelling::indices);
        let tasks = tasks.map(|list| format!("[{list}]")).unwrap_or_default();
        let message = format_args!("Unknown Job Id {}{tasks}.{CLUSTER}", pick.job);
        listing::say(command, message);
    }
    match survey.unknown.is_empty() {
        true => ExitCode::SUCCESS,
        false => UNKNOWN_JOB.into(),
    }
}

/// Gives the code to exit with.
pub fn report_finished(command: &str, entry: &Entry, advice: &str) -> ExitCode {
    let message = format_args!("{} Job has finished{advice}", id(entry));
    listing::say(command, message);
    FINISHED_JOB.into()
}

fn id(entry: &Entry) -> String {
    let job = entry.array_id();
    match entry.tasks {
        Tasks::One(index) => format!("{job}[{index}].{CLUSTER}"),
        _ if entry.job.array.is_some() => format!("{job}[].{CLUSTER}"),
        _ => format!("{job}.{CLUSTER}"),
    }
}

/// PBS holds a job that waits for another, and says of an array that it has begun.
fn state(entry: &Entry) -> &'static str {
    match (entry.state(), &entry.tasks) {
        (JobState::Pending, _) if entry.is_held() || entry.reason() == "Dependency" => "H",
        (JobState::Pending, _) => "Q",
        (JobState::Running, _) if entry.job.array.is_some() => "B",
        (JobState::Running, _) => "R",
        (_, Tasks::None) => "F",
        _ => "X",
    }
}

/// `HH:MM:SS`, with as many hours as it takes.
fn clock(span: std::time::Duration) -> String {
    let all = span.as_secs();
    format!("{:02}:{:02}:{:02}", all / 3600, all / 60 % 60, all % 60)
}
