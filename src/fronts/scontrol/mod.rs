//! `scontrol`.

mod records;

use std::process::ExitCode;

use anyhow::{Context, bail, ensure};
use gangway_wire::hostlist;
use gangway_wire::units::Time;
use gangway_wire::wishes::MAX_TASKS;

use self::records::Record;
use super::listing::{self, CLUSTER, Choice, Picks, RECENT, Survey, admits};
use super::sinfo::{self, Group};
use super::squeue;
use crate::cluster;
use crate::job_name::{self, JobName, Order};
use crate::terminal::{self, escape};

const SUPPORTED: &str = "show job|node|partition|config|hostnames|hostlist, hold and release";

#[derive(clap::Args)]
#[command(infer_long_args = true, args_override_self = true)]
pub struct Args {
    /// Give each record one line
    #[arg(short, long)]
    oneliner: bool,
    /// Changes nothing, since all that is known is shown
    #[arg(short, long)]
    details: bool,
    /// show job|node|partition [NAME], show config, show hostnames|hostlist [LIST],
    /// hold IDS or release IDS
    #[arg(required = true, value_name = "COMMAND")]
    words: Vec<String>,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let mut words = args.words.iter().map(String::as_str);
    match words.next().unwrap_or_default().to_lowercase().as_str() {
        "show" => {
            // Both `job 9` and `JobId=9`.
            let word = words.next().unwrap_or_default();
            let (entity, name) = word.split_once('=').unwrap_or((word, ""));
            let names: Vec<_> = [name].into_iter().chain(words).collect();
            show(
                &entity.to_lowercase(),
                names.join(" ").trim(),
                args.oneliner,
            )
            .await
        }
        "hold" | "uhold" => set_held(words, true).await,
        "release" => set_held(words, false).await,
        "update" => bail!(
            "update is not supported; see `gangway extend` for a job's time, \
             and `gangway nodes drain` for a node's state"
        ),
        verb => bail!("{verb:?} is not supported; these are: {SUPPORTED}"),
    }
}

async fn show(entity: &str, names: &str, on_one_line: bool) -> anyhow::Result<ExitCode> {
    let (records, code) = match entity.strip_suffix('s').unwrap_or(entity) {
        "job" | "jobid" => jobs(names).await?,
        "node" | "nodename" => (nodes(names).await?, ExitCode::SUCCESS),
        "partition" | "partitionname" | "part" => (partitions(names).await?, ExitCode::SUCCESS),
        "hostname" => return print_lines(&hosts(names)?),
        "hostlist" => return print_lines(&[hostlist::compress(&hosts(names)?)]),
        "config" => {
            return print_lines(&[
                format!("ClusterName             = {CLUSTER}"),
                format!("MaxArraySize            = {MAX_TASKS}"),
                format!("MinJobAge               = {} sec", RECENT.as_secs()),
            ]);
        }
        _ => bail!("showing {entity:?} is not supported; these are: {SUPPORTED}"),
    };
    let texts = records.iter().map(|record| record.text(on_one_line));
    terminal::print(&texts.collect::<String>())?;
    Ok(code)
}

fn print_lines(lines: &[String]) -> anyhow::Result<ExitCode> {
    terminal::print(&lines.iter().map(|it| escape(it) + "\n").collect::<String>())?;
    Ok(ExitCode::SUCCESS)
}

/// With no list, the nodes of the job that this runs in.
fn hosts(list: &str) -> anyhow::Result<Vec<String>> {
    let list = match list {
        "" => (std::env::var("SLURM_JOB_NODELIST").or_else(|_| std::env::var("SLURM_NODELIST")))
            .unwrap_or_default(),
        _ => list.into(),
    };
    let names = hostlist::expand(&list).context("invalid host list")?;
    ensure!(
        !names.is_empty(),
        "host list is empty; give one, or set SLURM_JOB_NODELIST"
    );
    Ok(names)
}

async fn jobs(ids: &str) -> anyhow::Result<(Vec<Record>, ExitCode)> {
    let mut choice = Choice::default();
    if !ids.is_empty() {
        Picks(choice.picks) = ids.parse().map_err(anyhow::Error::msg)?;
    }
    let (client, since) = (cluster::connect().await?, Time::now().before(RECENT));
    let survey = Survey::take(&client, &choice.picks, Some(since), &[]).await?;
    survey.unknown.iter().for_each(squeue::report_unknown);
    let mut entries = choice.among(survey.entries());
    if choice.picks.iter().all(|pick| pick.indices.is_none()) {
        entries = survey.gather_waiting(entries);
    }
    if entries.is_empty() && ids.is_empty() {
        terminal::print("No jobs in the system\n")?;
    }
    let code = listing::verdict(survey.unknown.is_empty());
    Ok((entries.iter().map(records::job).collect(), code))
}

async fn nodes(list: &str) -> anyhow::Result<Vec<Record>> {
    let names = hostlist::expand(list).context("invalid host list")?;
    let mut nodes = cluster::connect().await?.nodes().await?;
    nodes.retain(|node| admits(&names, &node.offer.name));
    for name in &names {
        let exists = nodes.iter().any(|node| node.offer.name == *name);
        ensure!(exists, "Node {name} not found; `sinfo -N` lists the nodes");
    }
    sinfo::sort_nodes(&mut nodes);
    Ok(nodes.iter().map(records::node).collect())
}

async fn partitions(list: &str) -> anyhow::Result<Vec<Record>> {
    let client = cluster::connect().await?;
    let (mut partitions, nodes) = tokio::try_join!(client.partitions(), client.nodes())?;
    let names: Vec<_> = hostlist::items(list).map(String::from).collect();
    sinfo::keep_partitions(&mut partitions, &names)?;
    let groups = Group::of_partitions(partitions, nodes);
    Ok(groups.iter().map(records::partition).collect())
}

async fn set_held(words: impl Iterator<Item = &str>, held: bool) -> anyhow::Result<ExitCode> {
    let ids: Vec<_> = words
        .map(|word| match word.split_once('=') {
            Some((key, ids)) if "jobid".starts_with(&key.to_lowercase()) => ids,
            _ => word,
        })
        .collect();
    let Picks(picks) = ids.join(",").parse().map_err(anyhow::Error::msg)?;
    let mut names = Vec::new();
    for pick in picks {
        let array = pick.job;
        match pick.indices {
            None => names.push(JobName::Job(array)),
            Some(all) => names.extend(all.into_iter().map(|index| JobName::Task { array, index })),
        }
    }
    let order = match held {
        true => Order::YoungestFirst,
        false => Order::OldestFirst,
    };
    let client = cluster::connect().await?;
    let act = async |id| client.set_held(id, held).await;
    let code = job_name::for_each(&client, &names, order, act).await?;
    Ok(listing::verdict(code == ExitCode::SUCCESS))
}
