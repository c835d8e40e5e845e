//! Clusters, jobs and mishaps, made from a seed.

use std::ops::RangeInclusive;

use gangway_scheduler::policy::{Order, Settings};
use gangway_wire::native::{Gpus, Kernel, Kernels};
use gangway_wire::node::NodeOffer;
use gangway_wire::spec::Memory;
use gangway_wire::units::{Size, Walltime};

use crate::model::{self, GIB, HOUR, Job, MINUTE, job, partition, queue, span};
use crate::simulator::Simulator;

/// SplitMix64.
#[derive(Clone)]
pub struct Dice(u64);

/// Names the seed, should the test fail.
pub fn for_seeds(count: u64, mut test: impl FnMut(&mut Dice)) {
    struct Witness(u64);
    impl Drop for Witness {
        fn drop(&mut self) {
            if std::thread::panicking() {
                eprintln!("failed with seed {}", self.0);
            }
        }
    }
    for seed in 0..count {
        let _witness = Witness(seed);
        test(&mut Dice(seed));
    }
}

impl Dice {
    pub fn roll(&mut self, range: RangeInclusive<u32>) -> u32 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mut bits = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        range.start() + (bits >> 32) as u32 % (range.end() - range.start() + 1)
    }

    pub fn one_in(&mut self, count: u32) -> bool {
        self.roll(1..=count) == 1
    }

    fn maybe(&mut self, one_in: u32, range: RangeInclusive<u32>) -> Option<u32> {
        self.one_in(one_in).then(|| self.roll(range))
    }

    pub fn pick<T: Copy>(&mut self, from: &[T]) -> T {
        from[self.roll(0..=from.len() as u32 - 1) as usize]
    }

    pub fn minutes(&mut self, range: RangeInclusive<u32>) -> i64 {
        i64::from(self.roll(range)) * MINUTE
    }

    pub fn nodes(&mut self) -> Vec<NodeOffer> {
        let cpus: Vec<_> = (0..self.roll(1..=6))
            .map(|_| self.pick(&[2, 3, 4, 8]))
            .collect();
        let mut nodes = model::nodes(&cpus);
        for node in &mut nodes {
            node.memory = Size(self.pick(&[4, 8, 16]) * GIB);
            node.devices = model::gpus(self.pick(&[0, 0, 0, 1, 4]), self.pick(&["h100", "t4"]));
            node.kernels = self.pick(&[Kernels::NONE, Kernels::ALL]);
            let features = ["ib", "avx"].into_iter().filter(|_| self.one_in(2));
            node.features = features.map(String::from).collect();
        }
        nodes
    }

    pub fn settings(&mut self) -> Settings {
        let mut settings = Settings {
            order: self.pick(&[Order::Fcfs, Order::Easy, Order::Default, Order::Default]),
            preempt: self.one_in(2),
            ..Settings::default()
        };
        settings.weights.overdue = span(self.pick(&[1, 4]) * HOUR);
        settings.user_limits.max_running_cpus = self.maybe(3, 4..=16).map(u64::from);
        for index in 0..self.roll(1..=3) {
            let mut partition = partition(&format!("p{index}"));
            if index > 0 {
                let nodes = (0..6).filter(|_| self.one_in(2));
                partition.nodes = nodes.map(|it| format!("n{it}")).collect();
            }
            partition.max_nodes = self.maybe(4, 1..=3);
            partition.max_jobs = self.maybe(4, 1..=4);
            partition.priority = self.one_in(5).into();
            settings.partitions.push(partition);
        }
        for name in ["a", "a/x", "a/y", "b"] {
            let mut queue = queue(name, self.roll(1..=3).into());
            queue.max_cpus = self.maybe(5, 4..=16).map(u64::from);
            queue.priority = self.one_in(8).into();
            settings.queues.push(queue);
        }
        settings
    }

    /// One that is valid, but may not fit. It may end early.
    pub fn job(&mut self, settings: &Settings) -> Job {
        let widest = self.pick(&[2, 4, 12]);
        let mut job = job(self.roll(1..=widest), self.roll(1..=90).into());
        let (resources, wishes) = (&mut job.resources, &mut job.wishes);
        resources.nodes = self.maybe(5, 1..=3);
        resources.max_ranks_per_node = self.maybe(5, 1..=4);
        resources.cpus_per_rank = self.pick(&[1, 1, 1, 2]);
        let size = Size(u64::from(self.roll(1..=5)) * GIB);
        resources.memory = self.pick(&[
            Memory::Unreserved,
            Memory::Unreserved,
            Memory::PerNode(size),
            Memory::PerCpu(size),
        ]);
        if self.one_in(5) {
            resources.gpus = self.pick(&[Gpus::PerRank, Gpus::PerNode(1), Gpus::PerNode(2)]);
            wishes.gpu_type = self.one_in(3).then(|| "h100".into());
        }
        resources.kernel = self.one_in(12).then_some(Kernel::Hpl);
        if self.one_in(12) {
            resources.walltime = Walltime::Unlimited;
        }
        wishes.constraint = self
            .one_in(6)
            .then(|| self.pick(&["ib", "ib&avx", "ib|avx"]).parse().unwrap());
        wishes.exclusive = self.one_in(8);
        wishes.priority = self.pick(&[0, 0, 0, 0, 0, 0, 1, -1]);
        let partition = self.roll(1..=settings.partitions.len() as u32) - 1;
        wishes.partition = Some(format!("p{partition}"));
        wishes.account = self
            .pick(&[None, Some("a"), Some("a/x"), Some("a/y"), Some("b")])
            .map(String::from);
        job.runs = job.runs.min(self.minutes(1..=120));
        job.owner = self.pick(&["ann", "bob", "cat"]);
        job.requeueable = !self.one_in(4);
        match job.resources.validate() {
            Ok(()) => job,
            Err(_) => self.job(settings),
        }
    }

    pub fn cluster(&mut self) -> Simulator {
        Simulator::new(self.settings(), self.nodes())
    }

    pub fn submit(&mut self, sim: &mut Simulator) {
        _ = sim.try_submit(self.job(&sim.settings));
    }

    /// A node goes down or up, a booking is made, or a job is extended or cancelled.
    pub fn disturb(&mut self, sim: &mut Simulator) {
        let node = self.roll(1..=sim.nodes.len() as u32) as usize - 1;
        let running: Vec<_> = sim.running.keys().copied().collect();
        let waiting: Vec<_> = sim.waiting.iter().copied().collect();
        match self.roll(1..=5) {
            1 => sim.set_open(node, !sim.open[node]),
            2 => {
                let start = sim.now + self.minutes(0..=120);
                sim.book(&[&format!("n{node}")], start, start + self.minutes(1..=60));
            }
            3 if !running.is_empty() => sim.extend(self.pick(&running), self.minutes(1..=60)),
            4 if !running.is_empty() => sim.end(self.pick(&running)),
            5 if !waiting.is_empty() => sim.end(self.pick(&waiting)),
            _ => {}
        }
    }

    /// Some hours of submissions and mishaps.
    pub fn busy_day(&mut self, sim: &mut Simulator) {
        for _ in 0..50 {
            match self.one_in(5) {
                true => self.disturb(sim),
                false => self.submit(sim),
            }
            sim.run_until(sim.now + self.minutes(0..=12));
        }
    }
}
