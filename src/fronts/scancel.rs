//! `scancel`.

use std::collections::{HashMap, HashSet};
use std::process::ExitCode;

use anyhow::ensure;
use gangway_client::Client;
use gangway_wire::hostlist;
use gangway_wire::job::JobId;
use gangway_wire::member::Role;

use super::listing::spelling::StateWord;
use super::listing::{self, Choice, Entry, Picks, Survey};
use crate::job_name::{self, JobName, Order};
use crate::{cluster, terminal};

#[derive(clap::Args)]
#[command(infer_long_args = true, args_override_self = true)]
pub struct Args {
    /// Only this user's jobs
    #[arg(short, long, value_delimiter = ',')]
    user: Vec<String>,
    /// Only your own jobs
    #[arg(long)]
    me: bool,
    /// Only jobs of this name
    #[arg(short, long, alias = "jobname")]
    name: Vec<String>,
    /// Only jobs in this state: PENDING or RUNNING
    #[arg(short = 't', long, value_delimiter = ',')]
    state: Vec<StateWord>,
    /// Only jobs in this partition
    #[arg(short, long, value_delimiter = ',')]
    partition: Vec<String>,
    /// Only jobs that are charged to this queue
    #[arg(short = 'A', long, value_delimiter = ',')]
    account: Vec<String>,
    /// Only jobs on any of these nodes
    #[arg(short = 'w', long)]
    nodelist: Option<String>,
    /// Say nothing of jobs that have ended or do not exist, and succeed
    #[arg(short = 'Q', long)]
    quiet: bool,
    /// Only KILL, which cancels
    #[arg(short, long, value_parser = kill_only)]
    signal: Option<()>,
    /// Changes nothing, since the whole job always ends
    #[arg(short, long)]
    full: bool,
    /// Changes nothing, since there is one cluster
    #[arg(short = 'M', long, value_parser = listing::one_cluster)]
    clusters: Option<String>,
    /// Jobs, arrays, or tasks as 9_3 or 9_[1-4]
    ids: Vec<Picks>,
}

fn kill_only(signal: &str) -> Result<(), &'static str> {
    match signal.to_ascii_uppercase().as_str() {
        "9" | "KILL" | "SIGKILL" => Ok(()),
        _ => Err("WebAssembly programs take no signals; leave this out to cancel the job"),
    }
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let nodes = hostlist::expand(&args.nodelist.unwrap_or_default())?;
    let lists = [
        &args.user,
        &args.name,
        &args.partition,
        &args.account,
        &nodes,
    ];
    ensure!(
        args.me
            || !(args.ids.is_empty()
                && args.state.is_empty()
                && lists.iter().all(|it| it.is_empty())),
        "No job identification provided; name jobs, or choose them with -u, -n, -t or -p"
    );
    let client = cluster::connect().await?;
    // Only an admin's options reach other people's jobs unasked.
    let is_sweep = args.ids.is_empty() && args.user.is_empty();
    let me = args.me || (is_sweep && client.who_am_i().await?.role != Role::Admin);
    let choice = Choice {
        picks: Picks::all(args.ids),
        users: listing::user_names(&client, args.user, me).await?,
        names: args.name,
        partitions: args.partition,
        accounts: args.account,
        nodes,
        states: args.state,
    };
    let survey = Survey::take(&client, &choice.picks, None, &[]).await?;
    let chosen = choice.among(survey.entries());
    let succeeded = cancel(&client, &survey, &choice).await?;
    if args.quiet {
        return Ok(listing::verdict(succeeded));
    }
    for pick in &survey.unknown {
        let cause = "Invalid job id specified";
        let message = format_args!("error: Kill job error on job id {pick}: {cause}");
        listing::say("scancel", message);
    }
    if chosen.is_empty() && survey.unknown.is_empty() {
        listing::say("scancel", "no job matches, so none was cancelled");
    }
    for entry in survey.wholes().filter(|entry| entry.ending().is_some()) {
        let (id, state) = (entry.id(), entry.state());
        let message = format_args!("job {id} had already ended as {state}");
        listing::say("scancel", message);
    }
    Ok(listing::verdict(succeeded && survey.unknown.is_empty()))
}

/// Cancels what `choice` finds alive in `survey`. Says whether all of it could be.
pub async fn cancel(client: &Client, survey: &Survey, choice: &Choice) -> anyhow::Result<bool> {
    let mut live = survey.entries();
    live.retain(|entry| entry.ending().is_none());
    let chosen = choice.among(live.clone());
    let wholes = whole_arrays(&live, &chosen, choice);
    let (mut names, mut is_complete) = (Vec::new(), true);
    for entry in &chosen {
        let array = entry.array_id();
        if wholes.contains(&array) {
            names.push(JobName::Job(array));
        } else if entry.job.array.is_none() {
            names.push(JobName::Job(entry.job.id));
        } else {
            is_complete = false;
            terminal::say(format_args!(
                "{} has not been issued yet, and so can be cancelled only with all of array {array}",
                entry.id()
            ));
        }
    }
    names.dedup();
    let cancel = async |id| client.cancel(id).await.map(drop);
    let code = job_name::for_each(client, &names, Order::YoungestFirst, cancel).await?;
    Ok(is_complete && code == ExitCode::SUCCESS)
}

/// The arrays to cancel as a whole, since none of their `live` tasks is spared.
fn whole_arrays(live: &[Entry], chosen: &[Entry], choice: &Choice) -> HashSet<JobId> {
    let counts = |entries: &[Entry]| {
        let mut counts = HashMap::<JobId, usize>::new();
        for entry in entries {
            *counts.entry(entry.array_id()).or_default() += entry.indices().len();
        }
        counts
    };
    let (live_tasks, chosen_tasks) = (counts(live), counts(chosen));
    let named = choice.picks.iter().filter(|pick| pick.indices.is_none());
    let named: HashSet<_> = named.map(|pick| pick.job).collect();
    // A last task that was named by itself is no reason to mark its array as cancelled.
    let concerns_array = |entry: &&Entry| {
        choice.picks.is_empty() || named.contains(&entry.array_id()) || entry.job.array.is_some()
    };
    let arrays = chosen.iter().filter(concerns_array).map(Entry::array_id);
    (arrays.filter(|id| chosen_tasks.get(id) == live_tasks.get(id))).collect()
}
