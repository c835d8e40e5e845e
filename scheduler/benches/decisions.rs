//! How long the policy takes to decide a submit or a completion on a large, busy, simulated cluster.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};
use std::time::{Duration, Instant};

use gangway_scheduler::policy::{Decision, Event, NodeId, Policy, Queue, Request, Settings};
use gangway_wire::job::JobId;
use gangway_wire::native::{Gpus, Kernels};
use gangway_wire::node::NodeOffer;
use gangway_wire::spec::{Memory, Resources};
use gangway_wire::units::{Size, Time, Walltime};
use gangway_wire::wishes::Wishes;

const NODES: usize = 10_000;
const WAITING: usize = 100_000;
const EVENTS: usize = 10_000;
const USERS: u64 = 500;
const QUEUES: u64 = 10;

struct Simulation {
    policy: Policy,
    now: Time,
    seed: u64,
    submitted: u64,
    /// How long each waiting job will really run, in milliseconds.
    waiting: HashMap<JobId, i64>,
    ends: BinaryHeap<Reverse<(Time, JobId)>>,
}

impl Simulation {
    fn random(&mut self, below: u64) -> u64 {
        self.seed = self.seed.wrapping_mul(6364136223846793005).wrapping_add(1);
        (self.seed >> 33) % below
    }

    /// Most jobs take part of a node, a fifth take several, and one in a hundred takes hundreds.
    fn submit(&mut self) {
        let ranks = match self.random(100) {
            0 => 64 << (6 + self.random(4)),
            1..20 => 64 << self.random(5),
            _ => 1 << self.random(7),
        };
        let (limit, user) = (600 << self.random(8), self.random(USERS));
        let wishes = Wishes {
            account: Some(format!("queue{}", user % QUEUES)),
            constraint: (self.random(10) == 0)
                .then(|| "fast".parse().ok())
                .flatten(),
            exclusive: self.random(20) == 0,
            ..Wishes::default()
        };
        let request = Request {
            owner: &format!("user{user}"),
            resources: Resources {
                ranks,
                nodes: None,
                max_ranks_per_node: None,
                cpus_per_rank: 1,
                memory: Memory::PerCpu(Size((1 + self.random(12)) << 29)),
                gpus: Gpus::None,
                kernel: None,
                walltime: Walltime::Limited(Duration::from_secs(limit)),
            },
            wishes: &wishes,
            submitted_at: self.now,
            requeueable: true,
            was_preempted: false,
        };
        self.policy
            .admit(&request)
            .expect("the cluster can hold every job");
        self.submitted += 1;
        let (job, runs) = (JobId(self.submitted), 1 + self.random(limit * 1000));
        self.waiting.insert(job, runs as i64);
        self.policy.handle(self.now, Event::Queued { job, request });
    }

    fn complete(&mut self) {
        if let Some(Reverse((end, job))) = self.ends.pop() {
            self.now = end;
            self.policy.handle(end, Event::Ended { job });
        }
    }

    fn decide(&mut self) {
        while let Some(decision) = self.policy.poll(self.now) {
            if let Decision::Start { job, .. } = decision {
                self.policy.handle(self.now, Event::Started { job });
                let runs = self
                    .waiting
                    .remove(&job)
                    .expect("only a waiting job starts");
                self.ends.push(Reverse((Time(self.now.0 + runs), job)));
            }
        }
    }

    fn timed(&mut self, event: fn(&mut Self)) -> Duration {
        let started = Instant::now();
        event(self);
        self.decide();
        started.elapsed()
    }
}

fn cluster() -> Policy {
    let queue = |index| Queue {
        name: format!("queue{index}"),
        weight: 1.0 + index as f64,
        max_cpus: None,
        priority: 0,
        users: Vec::new(),
    };
    let queues = (0..QUEUES).map(queue).collect();
    let mut policy = Policy::new(Settings {
        queues,
        ..Settings::default()
    });
    for index in 0..NODES {
        let offer = &NodeOffer {
            name: format!("node{index}"),
            cpus: 64,
            memory: Size(256 << 30),
            architecture: "x86_64".into(),
            features: Vec::from_iter((index % 4 == 0).then(|| "fast".into())),
            kernels: Kernels::NONE,
            devices: Vec::new(),
            shared_root: None,
        };
        policy.handle(
            Time(0),
            Event::Node {
                node: NodeId(index),
                offer,
                open: true,
            },
        );
    }
    policy
}

fn main() {
    let mut simulation = Simulation {
        policy: cluster(),
        now: Time(0),
        seed: 1,
        submitted: 0,
        waiting: HashMap::new(),
        ends: BinaryHeap::new(),
    };
    while simulation.waiting.len() < WAITING {
        (0..1000).for_each(|_| simulation.submit());
        simulation.decide();
    }
    let (mut submits, mut completions) = (Vec::new(), Vec::new());
    while completions.len() < EVENTS {
        completions.push(simulation.timed(Simulation::complete));
        while simulation.waiting.len() < WAITING {
            submits.push(simulation.timed(Simulation::submit));
        }
    }

    let busy: i64 = simulation
        .policy
        .loads()
        .iter()
        .map(|load| load.used.cpus)
        .sum();
    println!(
        "{NODES} nodes, {:.0}% busy; {} jobs running and {WAITING} waiting\n",
        100.0 * busy as f64 / (64 * NODES) as f64,
        simulation.ends.len()
    );
    println!("| Event | Median | 99th percentile | Slowest |\n|---|--:|--:|--:|");
    for (name, mut times) in [("Submit", submits), ("Completion", completions)] {
        times.sort();
        let at =
            |share: f64| times[((times.len() - 1) as f64 * share) as usize].as_secs_f64() * 1e3;
        println!(
            "| {name} | {:.2} ms | {:.2} ms | {:.2} ms |",
            at(0.5),
            at(0.99),
            at(1.0)
        );
    }
    let started = Instant::now();
    let forecasts = simulation.policy.clone().forecast(simulation.now);
    println!(
        "\nA forecast for {} jobs takes {:.2?}.",
        forecasts.len(),
        started.elapsed()
    );
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    if let Some(peak) = status.lines().find_map(|line| line.strip_prefix("VmHWM:")) {
        println!("Peak memory is {}.", peak.trim());
    }
}
