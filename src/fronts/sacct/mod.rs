//! `sacct`.

mod fields;
mod rows;

use std::collections::{HashMap, HashSet};
use std::process::ExitCode;

use anyhow::ensure;
use gangway_wire::hostlist;
use gangway_wire::member::Role;
use gangway_wire::units::Time;

use self::fields::FIELDS;
use self::rows::Row;
use super::listing::layout::{self, Column, Layout};
use super::listing::spelling::StateWord;
use super::listing::{self, Choice, Pick, Picks, Survey, moment};
use crate::{cluster, terminal};

const PLAIN: &str = "JobID,JobName,Partition,Account,AllocCPUS,State,ExitCode";
const BRIEF: &str = "JobID,State,ExitCode";

#[derive(clap::Args)]
#[command(infer_long_args = true, args_override_self = true)]
pub struct Args {
    /// Only these jobs, arrays, tasks or steps, however old
    #[arg(short, long, alias = "job", value_name = "IDS", value_parser = ids)]
    jobs: Vec<Ids>,
    /// Only these users' jobs [default: your own; for an admin, everyone's]
    #[arg(short, long, value_delimiter = ',')]
    user: Vec<String>,
    /// Everyone's jobs
    #[arg(short, long)]
    allusers: bool,
    /// Only jobs of these names
    #[arg(long, value_delimiter = ',')]
    name: Vec<String>,
    /// Only jobs in these partitions
    #[arg(short = 'r', long, value_delimiter = ',')]
    partition: Vec<String>,
    /// Only jobs that are charged to these queues
    #[arg(short = 'A', long, value_delimiter = ',')]
    accounts: Vec<String>,
    /// Only jobs on any of these nodes
    #[arg(short = 'N', long)]
    nodelist: Option<String>,
    /// Only jobs that are now in these states
    #[arg(short, long, value_delimiter = ',')]
    state: Vec<StateWord>,
    /// Only jobs that had not ended by then [default: midnight]
    #[arg(short = 'S', long, value_name = "TIME", value_parser = moment::parse)]
    starttime: Option<Time>,
    /// Only jobs that had been submitted by then
    #[arg(short = 'E', long, value_name = "TIME", value_parser = end_time)]
    endtime: Option<Time>,
    /// Leave out the steps
    #[arg(short = 'X', long)]
    allocations: bool,
    /// The fields, each perhaps with a width, as JobID,State%20
    #[arg(short = 'o', long, alias = "fields")]
    format: Vec<String>,
    /// List the fields
    #[arg(short = 'e', long)]
    helpformat: bool,
    /// Only the id, the state and the exit code
    #[arg(short, long)]
    brief: bool,
    /// Leave out the titles
    #[arg(short, long)]
    noheader: bool,
    /// End each field with a bar
    #[arg(short, long)]
    parsable: bool,
    /// Put bars between the fields
    #[arg(short = 'P', long)]
    parsable2: bool,
    /// What to use for a bar
    #[arg(long, default_value = "|", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    delimiter: String,
    /// Changes nothing, since a requeued job has one record
    #[arg(short = 'D', long)]
    duplicates: bool,
    /// Changes nothing, since there is one cluster
    #[arg(short = 'M', long, value_parser = listing::one_cluster)]
    clusters: Option<String>,
}

/// One word of `-j`: jobs, each perhaps with one of its steps.
#[derive(Clone)]
struct Ids(Vec<(Pick, Option<String>)>);

fn ids(text: &str) -> Result<Ids, String> {
    let mut ids = Vec::new();
    for item in hostlist::items(text) {
        let (job, step) = item.split_once('.').unzip();
        let Picks(picks) = job.unwrap_or(item).parse()?;
        ids.extend(picks.into_iter().map(|it| (it, step.map(String::from))));
    }
    match ids.is_empty() {
        true => Err("expected at least one job's id".into()),
        false => Ok(Ids(ids)),
    }
}

/// The controller's clock may be ahead of this one, so `now` is no bound.
fn end_time(text: &str) -> Result<Time, &'static str> {
    match text.eq_ignore_ascii_case("now") {
        true => Ok(Time(i64::MAX)),
        false => moment::parse(text),
    }
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    if args.helpformat {
        let names: String = FIELDS.iter().map(|it| format!("{}\n", it.0)).collect();
        return terminal::print(&names).map(|()| ExitCode::SUCCESS);
    }
    let layout = args.layout()?;
    let ids: Vec<_> = args.jobs.into_iter().flat_map(|word| word.0).collect();
    let client = cluster::connect().await?;
    let is_unsaid = ids.is_empty() && args.user.is_empty() && !args.allusers;
    let me = is_unsaid && client.who_am_i().await?.role != Role::Admin;
    let choice = Choice {
        picks: ids.iter().map(|(pick, _)| pick.clone()).collect(),
        users: listing::user_names(&client, args.user, me).await?,
        names: args.name,
        partitions: args.partition,
        accounts: args.accounts,
        nodes: hostlist::expand(&args.nodelist.unwrap_or_default())?,
        states: args.state,
    };
    let midnight = || moment::parse("midnight").ok().filter(|_| ids.is_empty());
    let since = args.starttime.or_else(midnight);
    let survey = Survey::take(&client, &choice.picks, since, &choice.users).await?;
    let mut entries = choice.among(survey.entries());
    entries.retain(|entry| {
        entry.ended_at().is_none_or(|end| Some(end) >= since)
            && args.endtime.is_none_or(|end| entry.job.submitted_at <= end)
    });
    if choice.picks.iter().all(|pick| pick.indices.is_none()) {
        entries = survey.gather_waiting(entries);
    }

    let mut steps_named = HashMap::<_, HashSet<_>>::new();
    for (pick, step) in ids {
        steps_named.entry(pick.job).or_default().insert(step);
    }
    let mut rows = Vec::new();
    for entry in entries {
        let named = (steps_named.get(&entry.job.id)).or(steps_named.get(&entry.array_id()));
        let is_named =
            |row: &Row| named.is_none_or(|it| it.contains(&None) || it.contains(&row.step));
        let own = match args.allocations {
            true => vec![Row::of_job(entry)],
            false => Row::with_steps(&client, entry).await?,
        };
        rows.extend(own.into_iter().filter(is_named));
    }
    terminal::print(&layout.render(&rows, !args.noheader))?;
    for pick in &survey.unknown {
        let message = format_args!("there is no job {pick}, or its record has expired");
        listing::say("sacct", message);
    }
    let none_exists = !survey.unknown.is_empty() && survey.unknown.len() == choice.picks.len();
    Ok(listing::verdict(!none_exists))
}

impl Args {
    fn layout(&self) -> anyhow::Result<Layout<Row>> {
        let mut lists: Vec<_> = self.format.iter().map(String::as_str).collect();
        match self.brief {
            true => lists.insert(0, BRIEF),
            false if lists.is_empty() => lists.push(PLAIN),
            false => {}
        }
        let items = lists.into_iter().flat_map(hostlist::items);
        let mut columns = items.map(column).collect::<anyhow::Result<Vec<_>>>()?;
        ensure!(!columns.is_empty(), "the format names no field");
        if !self.parsable && !self.parsable2 {
            return Ok(Layout {
                cut_mark: Some('+'),
                ruled: true,
                ..Layout::new(columns)
            });
        }
        for column in &mut columns {
            (column.width, column.suffix) = (0, self.delimiter.clone());
        }
        if let Some(last) = columns.last_mut().filter(|_| self.parsable2) {
            last.suffix.clear();
        }
        Ok(Layout {
            delimiter: Some(self.delimiter.clone()),
            ..Layout::new(columns)
        })
    }
}

/// Reads `NAME[%[-]WIDTH]`. The start of a name will do.
fn column(item: &str) -> anyhow::Result<Column<Row>> {
    let (name, size) = item.split_once('%').unwrap_or((item, ""));
    let starts_so = |field: &&fields::Field| {
        (field.0.get(..name.len())).is_some_and(|start| start.eq_ignore_ascii_case(name))
    };
    let field = (FIELDS.iter().filter(starts_so)).min_by_key(|field| field.0.len());
    let Some(&(title, usual_width, value)) = field.filter(|_| !name.is_empty()) else {
        return Err(layout::no_such_field(name, FIELDS.iter().map(|it| it.0)));
    };
    let mut column = Column::new(title, value, " ");
    if size.is_empty() {
        (column.width, column.to_right) = (usual_width.unsigned_abs().into(), usual_width > 0);
        column.grows = layout::is_for_a_person();
    } else {
        column.width = layout::width(size.strip_prefix('-').unwrap_or(size))?;
        column.to_right = !size.starts_with('-');
    }
    Ok(column)
}
