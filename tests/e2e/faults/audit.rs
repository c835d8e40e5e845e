//! What must hold during a fault run and after it.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::time::Duration;

use rustix::process::Pid;
use serde_json::Value;

use super::users::Receipt;
use super::{CPUS, NODES};
use crate::harness::{Daemon, Site, is_alive, rank_threads, wait_for};

/// How often the census is taken.
pub const INTERVAL: Duration = Duration::from_millis(25);

/// Watches the processes themselves, whatever the controller believes.
#[derive(Default)]
pub struct Census {
    /// Those that each node started and that still run, even if that node is dead.
    children: [HashSet<Pid>; NODES],
    most_ranks: usize,
    samples: usize,
}

impl Census {
    pub fn take(&mut self, nodes: &[Daemon]) {
        for (node, children) in nodes.iter().zip(&mut self.children) {
            children.extend(node.children());
            children.retain(|&child| is_alive(child));
            let ranks = children.iter().flat_map(|&child| rank_threads(child));
            self.most_ranks = self.most_ranks.max(ranks.count());
        }
        self.samples += 1;
    }

    pub fn check(mut self, site: &Site) {
        println!(
            "at most {} ranks on a node of {CPUS} CPUs, in {} samples",
            self.most_ranks, self.samples
        );
        assert_eq!(self.most_ranks, CPUS);
        wait_for("every runner to go", || {
            self.take(&site.nodes);
            self.children.iter().all(HashSet::is_empty).then_some(())
        });
        wait_for("every node to be idle", || {
            let nodes = site.gangway(&["nodes", "--json"]).json();
            (0..NODES)
                .all(|node| nodes[node]["state"] == "IDLE")
                .then_some(())
        });
    }
}

pub fn check_record(site: &Site, receipts: &[Receipt]) {
    // A submit that was never acknowledged may have made a job all the same.
    wait_for("the queue to empty", || {
        let queue = site.gangway(&["queue", "--json"]);
        (queue.code == Some(0) && queue.json()[0].is_null()).then_some(())
    });
    let history = site
        .gangway(&["history", "--all", "--last", "1000000", "--json"])
        .json();
    let history = history.as_array().unwrap();
    let by_id: HashMap<_, _> = history
        .iter()
        .map(|job| (job["id"].to_string(), job))
        .collect();
    let names: HashSet<_> = history.iter().map(|job| job["name"].as_str()).collect();
    assert_eq!(by_id.len(), history.len(), "two jobs have one id");
    assert_eq!(names.len(), history.len(), "one submit made two jobs");

    let mut requeues = 0;
    for Receipt { id, name, job } in receipts {
        let record = by_id.get(id).unwrap_or_else(|| panic!("job {id} was lost"));
        assert_eq!(record["name"], **name, "id {id} was given out twice");
        assert_eq!(record["state"], "COMPLETED", "{record}");
        // An attempt that lost a node may have printed its sum first.
        let (log, earlier) = (site.log(id), record["requeues"].as_u64().unwrap() as usize);
        assert!(
            (1..=1 + earlier).contains(&log.len()),
            "{log:?} from {record}"
        );
        assert!(
            log.iter().all(|line| *line == job.sum()),
            "{log:?} from {record}"
        );
        let result = fs::read_to_string(site.fetch(id).join("sum"));
        assert_eq!(result.ok(), Some(job.sum()), "{record}");
        requeues += earlier;
    }
    for node in &site.nodes {
        check_no_cpu_is_booked_twice(&node.name, history);
    }
    let (acknowledged, others) = (receipts.len(), history.len() - receipts.len());
    println!(
        "{acknowledged} acknowledged jobs completed after {requeues} requeues; {others} others were made"
    );
}

fn check_no_cpu_is_booked_twice(node: &str, history: &[Value]) {
    let mut changes = Vec::new();
    for job in history {
        let nodes = job["nodes"].as_array().unwrap();
        if nodes.iter().any(|name| name == node) {
            let cpus = job["cpus"].as_i64().unwrap() / nodes.len() as i64;
            changes.push((job["started_at"].as_str().unwrap(), cpus));
            changes.push((job["ended_at"].as_str().unwrap(), -cpus));
        }
    }
    changes.sort_unstable();
    let mut booked = 0;
    for (at, change) in changes {
        booked += change;
        assert!(
            booked <= CPUS as i64,
            "{booked} CPUs of {node} were booked at {at}"
        );
    }
}
