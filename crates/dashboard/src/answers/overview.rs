//! The whole cluster: its nodes, its queue, and the jobs that ended last.

use gangway_client::Client;
use gangway_wire::member::Member;
use gangway_wire::node::{Booking, NodeInfo};
use gangway_wire::text::escape;
use gangway_wire::units::Time;
use serde::Serialize;
use serde_json::{Value, json};

use super::{Row, viewer};
use crate::failure::Result;

const ENDED_JOBS: u32 = 1000;

#[derive(Serialize)]
pub struct Overview {
    now: Time,
    user: Value,
    nodes: Vec<Value>,
    bookings: Vec<Value>,
    jobs: Vec<Row>,
    /// Jobs that ended before this are left out.
    known_since: Option<Time>,
}

pub async fn overview(client: &Client, user: &Member) -> Result<Overview> {
    let (mut queue, nodes, bookings) =
        tokio::try_join!(client.queue(), client.nodes(), client.bookings())?;
    // After the queue, so that a job which ends meanwhile is in both lists, not in neither.
    let ended = client.history(None, None, ENDED_JOBS).await?;
    let mut ids: Vec<_> = ended.iter().map(|job| job.id).collect();
    ids.sort_unstable();
    queue.retain(|job| ids.binary_search(&job.id).is_err());
    let ends = ended.iter().filter_map(|job| Some(job.progress.end()?.at));
    Ok(Overview {
        now: Time::now(),
        user: viewer(user),
        nodes: nodes.iter().map(node).collect(),
        bookings: bookings.iter().map(booking).collect(),
        jobs: queue.iter().chain(&ended).map(Row::of).collect(),
        known_since: ends.min().filter(|_| ended.len() >= ENDED_JOBS as usize),
    })
}

fn node(node: &NodeInfo) -> Value {
    json!({
        "name": node.offer.name,
        "state": node.state(),
        "drained": node.drained.as_deref().map(escape),
        "partitions": node.partitions,
        "cpus": node.offer.cpus,
        "cpus_used": node.cpus_used,
        "memory": node.offer.memory,
        "memory_reserved": node.memory_reserved,
        "gpus": node.offer.gpu_count(),
        "gpus_used": node.gpus_used,
        "seats": node.jobs.iter().zip(&node.job_cpus).collect::<Vec<_>>(),
    })
}

fn booking(booking: &Booking) -> Value {
    json!({
        "name": escape(&booking.name),
        "nodes": escape(&gangway_wire::hostlist::compress(&booking.nodes)),
        "start": booking.start,
        "end": booking.end,
    })
}
