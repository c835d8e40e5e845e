//! The jobs of the fault run, and the people who submit them and wait.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use super::{CPUS, NODES};
use crate::harness::{Dice, Workspace, c_module, wait_for};

/// Enough to keep the cluster full, with a queue.
pub const COUNT: usize = 8;

#[derive(Clone, Copy)]
pub struct Job {
    number: usize,
    nodes: usize,
    ranks_per_node: usize,
    milliseconds: usize,
}

impl Job {
    /// What `guests/tally.c` should make of it.
    pub fn sum(&self) -> String {
        let ranks = 0..self.nodes * self.ranks_per_node;
        ranks
            .map(|rank| self.number + rank)
            .sum::<usize>()
            .to_string()
    }
}

/// A submit that was acknowledged. No other `gangway submit` used its name.
pub struct Receipt {
    pub id: String,
    pub name: String,
    pub job: Job,
}

pub struct Workload {
    module: String,
    jobs: Vec<Job>,
    begun: AtomicUsize,
    allowed: AtomicUsize,
}

impl Workload {
    pub fn new(dice: &mut Dice, count: usize) -> Self {
        let job = |number| Job {
            number,
            nodes: 1 + dice.roll(NODES),
            ranks_per_node: 1 + dice.roll(CPUS),
            milliseconds: dice.roll(150),
        };
        Self {
            module: c_module(include_str!("../guests/tally.c")),
            jobs: (0..count).map(job).collect(),
            begun: AtomicUsize::new(0),
            allowed: AtomicUsize::new(0),
        }
    }

    pub fn begun(&self) -> usize {
        self.begun.load(SeqCst)
    }

    /// Holds back the jobs that come well after the next kill, so that every kill has work to hit.
    pub fn allow(&self, next_kill_at: Option<usize>) {
        self.allowed
            .store(next_kill_at.map_or(usize::MAX, |at| at + 2 * COUNT), SeqCst);
    }

    /// Submits one job after another, and waits for each.
    pub fn work_through(&self, client: &Workspace) -> Vec<Receipt> {
        let mut receipts = Vec::new();
        while let Some(&job) = self.jobs.get(self.begun.fetch_add(1, SeqCst)) {
            wait_for("a kill", || {
                (job.number <= self.allowed.load(SeqCst)).then_some(())
            });
            let mut tries = 0..;
            let receipt = wait_for("a submit to be acknowledged", || {
                self.submit(client, job, format!("job{}.{}", job.number, tries.next()?))
            });
            // A command that finds no controller when it starts does not wait for one.
            let waited = wait_for("the controller", || {
                Some(client.gangway(&["wait", &receipt.id])).filter(|it| it.code != Some(2))
            });
            waited.success();
            receipts.push(receipt);
        }
        receipts
    }

    fn submit(&self, client: &Workspace, job: Job, name: String) -> Option<Receipt> {
        let submitted = client.gangway(&[
            "submit",
            &format!("--job-name={name}"),
            &format!("--nodes={}", job.nodes),
            &format!("--ntasks={}", job.nodes * job.ranks_per_node),
            &format!("--ntasks-per-node={}", job.ranks_per_node),
            &self.module,
            &job.number.to_string(),
            &job.milliseconds.to_string(),
        ]);
        let id = submitted.stdout.trim_end().to_owned();
        (submitted.code == Some(0)).then_some(Receipt { id, name, job })
    }
}
