//! The configured cluster: its controller, its nodes, and the links between them.

use std::time::Instant;

use gangway_client::{Client, ClientError};
use gangway_wire::cluster::Credentials;
use gangway_wire::link::Patience;
use gangway_wire::member::{Member, Role};
use gangway_wire::node::NodeInfo;
use gangway_wire::protocol::{AdminRequest, LinkReport, Reply, Request};

use super::{Finding, Status};
use crate::{cluster, link_problems};

/// The pairs of more would take long, and slow the jobs that run.
const MOST_NODES_MEASURED: usize = 8;
const MOST_NODES_NAMED: usize = 10;

pub async fn cluster() -> Vec<Finding> {
    let credentials = match cluster::configured() {
        Ok(Some(credentials)) => credentials,
        Ok(None) => {
            let detail = "none is configured, so `gangway run` uses this machine";
            return vec![Status::Skipped.of("cluster", detail)];
        }
        Err(cause) => {
            return vec![Status::Failed.of("cluster", cause).with_fix(format!(
                "set {} to a cluster file, or unset it and use `gangway login TOKEN`",
                cluster::VARIABLE
            ))];
        }
    };
    examine(&credentials).await.unwrap_or_else(|cause| {
        let fix = match cause {
            ClientError::Refused(_) => "ask an admin for a token, and use `gangway login TOKEN`",
            _ => {
                "check the controller, and the address in the cluster file; \
                  `gangway run --local` needs neither"
            }
        };
        vec![Status::Failed.of("cluster", cause).with_fix(fix)]
    })
}

async fn examine(credentials: &Credentials) -> Result<Vec<Finding>, ClientError> {
    let client = Client::connect(credentials, Patience::Network).await?;
    let asked = Instant::now();
    let Member { name, role, .. } = client.who_am_i().await?;
    let detail = format!(
        "{} answered in {:.1} ms, and knows you as {name}, with the role {role}",
        credentials.address,
        asked.elapsed().as_secs_f64() * 1e3
    );
    let nodes = client.nodes().await?;
    let mut findings = vec![Status::Ok.of("cluster", detail), judge_nodes(&nodes)];
    let skipped = |reason| vec![Status::Skipped.of("links", reason)];
    findings.extend(match nodes.iter().filter(|node| node.up).count() {
        0 | 1 => skipped("there is none until two nodes are up"),
        _ if role != Role::Admin => skipped("only an admin can try the links between nodes"),
        2..=MOST_NODES_MEASURED => judge_links(&measure(&client).await?, &nodes),
        _ => skipped("so many take a while; `gangway netcheck` tries them all"),
    });
    Ok(findings)
}

fn judge_nodes(nodes: &[NodeInfo]) -> Finding {
    if nodes.is_empty() {
        return (Status::Failed.of("nodes", "the cluster has none"))
            .with_fix("join one, with the token from `gangway invite node`");
    }
    let closed: Vec<_> = nodes.iter().filter(|node| !node.is_open()).collect();
    let open = nodes.len() - closed.len();
    let mut detail = format!("{open} of {} up and taking jobs", nodes.len());
    if closed.is_empty() {
        return Status::Ok.of("nodes", detail);
    }
    for node in closed.iter().take(MOST_NODES_NAMED) {
        detail += &format!("; {} is {}", node.offer.name, node.state());
    }
    if closed.len() > MOST_NODES_NAMED {
        detail += "; `gangway nodes` lists the rest";
    }
    let mut fixes = Vec::new();
    if closed.iter().any(|node| !node.up) {
        fixes.push(
            "start `gangway node` on each that is down, and let its UDP reach the controller",
        );
    }
    if closed.iter().any(|node| node.drained.is_some()) {
        fixes.push("an admin can undo a drain with `gangway nodes resume NAME`");
    }
    let status = if open == 0 {
        Status::Failed
    } else {
        Status::Warning
    };
    status.of("nodes", detail).with_fix(fixes.join("; "))
}

async fn measure(client: &Client) -> Result<Vec<LinkReport>, ClientError> {
    let request = Request::Admin(AdminRequest::Netcheck);
    let (mut replies, mut links) = (client.requests(request).await?, Vec::new());
    loop {
        match replies.next().await? {
            Reply::Link(link) => links.push(*link),
            Reply::Done => return Ok(links),
            _ => return Err(ClientError::out_of_turn()),
        }
    }
}

/// A job that is placed across a blocked link fails. One across a slow link does not.
fn judge_links(links: &[LinkReport], nodes: &[NodeInfo]) -> Vec<Finding> {
    let is_open = |name: &String| {
        nodes
            .iter()
            .any(|it| it.offer.name == *name && it.is_open())
    };
    let judge = |(link, problem): (&LinkReport, Option<String>)| {
        let [first, second] = &link.nodes;
        let detail = format!("the link between {first} and {second} is {}", problem?);
        let (status, fix) = match link.speed {
            Ok(_) => (
                Status::Warning,
                "see whether `gangway netcheck` agrees when no job runs",
            ),
            Err(_) if !link.nodes.iter().all(is_open) => (
                Status::Warning,
                "open it before the drained node is resumed",
            ),
            Err(_) => (
                Status::Failed,
                "until it is open, `gangway nodes drain` one of the two",
            ),
        };
        Some(status.of("links", detail).with_fix(fix))
    };
    let judged = links.iter().zip(link_problems::find(links));
    let mut findings: Vec<_> = judged.filter_map(judge).collect();
    if findings.is_empty() {
        findings.push(Status::Ok.of(
            "links",
            "messages passed between every pair of nodes that are up",
        ));
    }
    findings
}
