//! `squeue`.

mod fields;

use std::process::ExitCode;

use gangway_wire::hostlist;
use gangway_wire::units::{Time, Walltime};

use self::fields::FIELDS;
use super::listing::layout::{self, Layout};
use super::listing::spelling::{self, StateWord};
use super::listing::{self, Choice, Entry, Pick, Picks, RECENT, Survey};
use crate::{cluster, terminal};

const PLAIN: &str = "%.18i %.9P %.8j %.8u %.2t %.10M %.6D %R";
const LONG: &str = "%.18i %.9P %.8j %.8u %.8T %.10M %.9l %.6D %R";
const START: &str = "%.18i %.9P %.8j %.8u %.2t %.19S %.6D %20Y %R";

#[derive(clap::Args)]
#[command(disable_help_flag = true, infer_long_args = true)]
#[command(args_override_self = true)]
pub struct Args {
    /// Only these jobs, arrays or tasks
    #[arg(short, long, alias = "job", value_name = "IDS")]
    jobs: Vec<Picks>,
    /// Only these users' jobs
    #[arg(short, long, alias = "user", value_delimiter = ',')]
    users: Vec<String>,
    /// Only your own jobs
    #[arg(long)]
    me: bool,
    /// Only jobs of these names
    #[arg(short, long, value_delimiter = ',')]
    name: Vec<String>,
    /// Only jobs in these partitions
    #[arg(short, long, value_delimiter = ',')]
    partition: Vec<String>,
    /// Only jobs that are charged to these queues
    #[arg(short = 'A', long, value_delimiter = ',')]
    account: Vec<String>,
    /// Only jobs on any of these nodes
    #[arg(short = 'w', long)]
    nodelist: Option<String>,
    /// Only jobs in these states; `all` adds those that ended in the last five minutes
    #[arg(short = 't', long, alias = "state", value_delimiter = ',')]
    states: Vec<StateWord>,
    /// Show when waiting jobs should start
    #[arg(long)]
    start: bool,
    /// Give each of an array's tasks a line
    #[arg(short = 'r', long)]
    array: bool,
    /// Show the date, states in full, and time limits
    #[arg(short, long)]
    long: bool,
    /// The fields by letter, as "%.18i %T"
    #[arg(short = 'o', long, allow_hyphen_values = true)]
    format: Option<String>,
    /// The fields by name, as JobID,State:12
    #[arg(short = 'O', long = "Format", conflicts_with = "format")]
    fields: Option<String>,
    /// Sort by the fields of these letters, as P,-i
    #[arg(short = 'S', long, allow_hyphen_values = true)]
    sort: Option<String>,
    /// Leave out the titles
    #[arg(short = 'h', long)]
    noheader: bool,
    /// Changes nothing, since no partition is hidden
    #[arg(short, long)]
    all: bool,
    /// Changes nothing, since there is one cluster
    #[arg(short = 'M', long, value_parser = listing::one_cluster)]
    clusters: Option<String>,
    /// Print help
    #[arg(long, action = clap::ArgAction::Help)]
    help: (),
    /// As for --jobs
    ids: Vec<Picks>,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let layout = args.layout()?;
    let states = match (args.states.is_empty(), args.start) {
        (false, _) => args.states,
        (true, true) => vec![StateWord::Code("PD")],
        (true, false) => StateWord::LIVE.into(),
    };
    let wants_ended = states.iter().any(|it| !StateWord::LIVE.contains(it));
    let client = cluster::connect().await?;
    let choice = Choice {
        picks: Picks::all(args.jobs.into_iter().chain(args.ids)),
        users: listing::user_names(&client, args.users, args.me).await?,
        names: args.name,
        partitions: args.partition,
        accounts: args.account,
        nodes: hostlist::expand(&args.nodelist.unwrap_or_default())?,
        states,
    };
    let since = wants_ended.then(|| Time::now().before(RECENT));
    let survey = Survey::take(&client, &choice.picks, since, &choice.users).await?;
    survey.unknown.iter().for_each(report_unknown);
    // Tools that poll a list of jobs count on success when some have been forgotten.
    if choice.picks.len() == 1 && !survey.unknown.is_empty() {
        return Ok(ExitCode::FAILURE);
    }

    let mut entries = choice.among(survey.entries());
    let names_tasks = choice.picks.iter().any(|pick| pick.indices.is_some());
    if args.array {
        entries = entries.into_iter().flat_map(Entry::split).collect();
    } else if !names_tasks {
        entries = survey.gather_waiting(entries);
    }
    match args.sort {
        Some(keys) => sort(&mut entries, &keys)?,
        None if args.start => entries.sort_by_key(|it| it.likely_start().unwrap_or(Time(i64::MAX))),
        None => entries.sort_by_cached_key(|it| {
            let state = spelling::state_code(it.state());
            (it.job.partition.clone(), state, it.is_held())
        }),
    }
    if args.long && !args.noheader {
        terminal::print(&spelling::date_line())?;
    }
    terminal::print(&layout.render(&entries, !args.noheader))?;
    Ok(ExitCode::SUCCESS)
}

/// In Slurm's words, which tools look for.
pub fn report_unknown(pick: &Pick) {
    let message = format_args!("Invalid job id specified: there is no job {pick}");
    listing::say("slurm_load_jobs error", message);
}

impl Args {
    fn layout(&self) -> anyhow::Result<Layout<Entry>> {
        let usual = match (&self.format, &self.fields) {
            (Some(format), _) => return Layout::from_letters(format, FIELDS),
            (_, Some(fields)) => return Layout::from_names(fields, FIELDS),
            _ if self.start => START,
            _ if self.long => LONG,
            _ => PLAIN,
        };
        let mut layout = Layout::from_letters(usual, FIELDS)?;
        let is_for_a_person = layout::is_for_a_person();
        if let Some(last) = layout.columns.last_mut().filter(|_| is_for_a_person) {
            last.value = fields::nodes_or_explanation;
        }
        Ok(layout.uncut(is_for_a_person))
    }
}

/// The last key first, since each sort keeps the order of equals.
fn sort(entries: &mut [Entry], keys: &str) -> anyhow::Result<()> {
    for key in keys.rsplit(',') {
        let key = key.trim();
        for letter in key.trim_start_matches(['+', '-']).chars().rev() {
            let value = layout::by_letter(letter, FIELDS)?.3;
            let order = |entry: &Entry| {
                let text = value(entry);
                let span = "lLM".contains(letter).then(|| seconds(&text));
                (span, spelling::natural_order(&text))
            };
            match key.starts_with('-') {
                true => entries.sort_by_cached_key(|entry| std::cmp::Reverse(order(entry))),
                false => entries.sort_by_cached_key(order),
            }
        }
    }
    Ok(())
}

fn seconds(clock: &str) -> u64 {
    match clock.parse() {
        Ok(Walltime::Limited(span)) => span.as_secs(),
        _ if clock == "0:00" => 0,
        _ => u64::MAX,
    }
}
