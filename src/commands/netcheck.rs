//! `gangway netcheck`.

use std::process::ExitCode;

use anyhow::bail;
use gangway_client::ClientError;
use gangway_wire::protocol::{AdminRequest, LinkReport, Reply, Request};
use serde_json::{Value, json};

use crate::link_problems::{self, megabytes_per_second, microseconds};
use crate::{cluster, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// Print a JSON array
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let client = cluster::connect().await?;
    let nodes = client.nodes().await?;
    let mut replies = client
        .requests(Request::Admin(AdminRequest::Netcheck))
        .await?;
    let mut links = Vec::new();
    loop {
        match replies.next().await? {
            Reply::Link(link) => links.push(*link),
            Reply::Done => break,
            _ => bail!(ClientError::out_of_turn()),
        }
    }
    links.sort_by(|a, b| a.nodes.cmp(&b.nodes));
    let problems = link_problems::find(&links);
    let judged = || links.iter().zip(problems.iter().map(Option::as_deref));

    if args.json {
        terminal::print_json(&judged().map(json).collect())?;
    } else {
        let header = [
            "NODE",
            "ADDRESS",
            "PEER",
            "ADDRESS",
            "LATENCY",
            "THROUGHPUT",
            "PROBLEM",
        ];
        terminal::print(&terminal::table(
            [header.map(String::from)]
                .into_iter()
                .chain(judged().map(row)),
        ))?;
    }
    for (
        LinkReport {
            nodes: [first, second],
            ..
        },
        problem,
    ) in judged()
    {
        if let Some(problem) = problem {
            terminal::say(format_args!(
                "the link between {first} and {second} is {}",
                terminal::escape(problem)
            ));
        }
    }
    for node in nodes.iter().filter(|node| !node.up) {
        terminal::say(format_args!(
            "{} is down, and was not measured",
            node.offer.name
        ));
    }
    if links.is_empty() {
        terminal::say("there is no link to measure until two nodes are up");
    }
    Ok(u8::from(problems.iter().any(Option::is_some)).into())
}

fn row((link, problem): (&LinkReport, Option<&str>)) -> [String; 7] {
    let speed = link.speed.as_ref().ok().copied();
    let [first, second] = link.nodes.clone().map(Some);
    let [here, there] = link.addresses.map(|address| Some(address?.to_string()));
    let cells = [
        first,
        here,
        second,
        there,
        speed.map(|speed| format!("{:.0} µs", microseconds(speed))),
        speed.map(|speed| format!("{:.1} MB/s", megabytes_per_second(speed))),
        problem.map(|_| if speed.is_some() { "slow" } else { "blocked" }.into()),
    ];
    cells.map(|cell| cell.unwrap_or_else(|| "-".into()))
}

fn json((link, problem): (&LinkReport, Option<&str>)) -> Value {
    let speed = link.speed.as_ref().ok().copied();
    json!({
        "nodes": link.nodes,
        "addresses": link.addresses,
        "latency_us": speed.map(microseconds),
        "bytes_per_second": speed.map(|speed| speed.bytes_per_second),
        "problem": problem,
    })
}
