//! Jobs and nodes, and what fits where, worked out with none of the policy's code.

use std::time::Duration;

use gangway_scheduler::policy::{Partition, Queue, Request, Settings};
use gangway_wire::gpu::DeviceInfo;
use gangway_wire::native::{Gpus, Kernels};
use gangway_wire::node::NodeOffer;
use gangway_wire::spec::{Memory, Resources};
use gangway_wire::units::{Size, Time, Walltime};
use gangway_wire::wishes::Wishes;

pub const MINUTE: i64 = 60_000;
pub const HOUR: i64 = 60 * MINUTE;
pub const GIB: u64 = 1 << 30;

#[derive(Clone, Debug)]
pub struct Job {
    pub owner: &'static str,
    pub resources: Resources,
    pub wishes: Wishes,
    /// In milliseconds.
    pub runs: i64,
    pub requeueable: bool,
    pub submitted_at: i64,
    pub preemptions: u32,
}

/// It uses all its time.
pub fn job(ranks: u32, minutes: i64) -> Job {
    Job {
        owner: "ann",
        resources: Resources {
            ranks,
            nodes: None,
            max_ranks_per_node: None,
            cpus_per_rank: 1,
            memory: Memory::Unreserved,
            gpus: Gpus::None,
            kernel: None,
            walltime: Walltime::Limited(span(minutes * MINUTE)),
        },
        wishes: Wishes::default(),
        runs: minutes * MINUTE,
        requeueable: true,
        submitted_at: 0,
        preemptions: 0,
    }
}

pub fn span(millis: i64) -> Duration {
    Duration::from_millis(millis as u64)
}

impl Job {
    pub fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }

    pub fn by(self, owner: &'static str) -> Self {
        Self { owner, ..self }
    }

    pub fn charged_to(self, queue: &str) -> Self {
        self.with(|it| it.wishes.account = Some(queue.into()))
    }

    pub fn request(&self) -> Request<'_> {
        Request {
            owner: self.owner,
            resources: self.resources,
            wishes: &self.wishes,
            submitted_at: Time(self.submitted_at),
            requeueable: self.requeueable,
            was_preempted: self.preemptions > 0,
        }
    }

    pub fn limit(&self) -> Option<i64> {
        Some(self.resources.walltime.limit()?.as_millis() as i64)
    }

    pub fn partition<'a>(&self, settings: &'a Settings) -> &'a Partition {
        let name = self.wishes.partition.as_ref();
        let mut all = settings.partitions.iter();
        all.find(|it| name.is_none_or(|name| *name == it.name))
            .unwrap()
    }

    pub fn is_in(&self, queue: &Queue) -> bool {
        let own = self.wishes.account.as_deref().unwrap_or("");
        format!("{own}/").starts_with(&format!("{}/", queue.name))
    }

    pub fn priority(&self, settings: &Settings) -> i32 {
        let queues = settings.queues.iter().filter(|it| self.is_in(it));
        self.wishes.priority
            + self.partition(settings).priority
            + queues.map(|it| it.priority).sum::<i32>()
    }

    pub fn suits(&self, settings: &Settings, node: &NodeOffer) -> bool {
        let (partition, wishes) = (self.partition(settings), &self.wishes);
        (partition.nodes.is_empty() || partition.nodes.contains(&node.name))
            && wishes
                .constraint
                .iter()
                .all(|it| it.is_met_by(&node.features))
            && wishes
                .gpu_type
                .iter()
                .all(|it| node.gpus().all(|gpu| gpu.name.contains(it)))
            && self
                .resources
                .kernel
                .is_none_or(|it| node.kernels.contains(it))
    }

    /// The CPUs, memory and GPUs that so many of its ranks use.
    fn needs(&self, ranks: u32, node: &NodeOffer) -> [u64; 3] {
        let cpus = u64::from(ranks * self.resources.cpus_per_rank);
        let memory = match self.resources.memory {
            Memory::Unreserved => 0,
            Memory::PerNode(size) => size.0,
            Memory::PerCpu(size) => size.0 * cpus,
        };
        let gpus = match self.resources.gpus {
            Gpus::None => 0,
            Gpus::PerRank => ranks,
            Gpus::PerNode(count) => count,
            Gpus::Named(_) => node.gpu_count(),
        };
        [cpus, memory, gpus.into()]
    }

    pub fn holds(&self, ranks: u32, node: &NodeOffer) -> [u64; 3] {
        match self.wishes.exclusive {
            true => capacity(node),
            false => self.needs(ranks, node),
        }
    }

    pub fn fits(&self, ranks: u32, node: &NodeOffer, used: [u64; 3]) -> bool {
        let (needs, capacity) = (self.needs(ranks, node), capacity(node));
        (0..3).all(|it| used[it] + needs[it] <= capacity[it])
            && self
                .resources
                .max_ranks_per_node
                .is_none_or(|most| ranks <= most)
            && (!self.wishes.exclusive || used == [0; 3])
    }

    /// The fewest of `nodes`, each with what is used on it, that hold the job. Tries every split.
    pub fn fewest_nodes(
        &self,
        settings: &Settings,
        nodes: &[(&NodeOffer, [u64; 3])],
    ) -> Option<u32> {
        let all = self.resources.ranks;
        let mut splits = std::collections::BTreeSet::from([(0, 0)]);
        for &(node, used) in nodes.iter().filter(|(node, _)| self.suits(settings, node)) {
            for (count, seated) in splits.clone() {
                let more = (1..=all - seated).filter(|&ranks| self.fits(ranks, node, used));
                splits.extend(more.map(|ranks| (count + 1, seated + ranks)));
            }
        }
        let most = self.partition(settings).max_nodes.unwrap_or(u32::MAX);
        let is_allowed = |count| count <= most && self.resources.nodes.is_none_or(|it| it == count);
        let whole = splits
            .into_iter()
            .find(|&(count, seated)| seated == all && is_allowed(count));
        whole.map(|(count, _)| count)
    }
}

fn capacity(node: &NodeOffer) -> [u64; 3] {
    [node.cpus.into(), node.memory.0, node.gpu_count().into()]
}

/// Named `n0`, `n1` and so on, with 8 GiB each.
pub fn nodes(cpus: &[u32]) -> Vec<NodeOffer> {
    let node = |(index, &cpus)| NodeOffer {
        name: format!("n{index}"),
        cpus,
        memory: Size(8 * GIB),
        architecture: String::new(),
        features: Vec::new(),
        kernels: Kernels::NONE,
        devices: Vec::new(),
        shared_root: None,
    };
    cpus.iter().enumerate().map(node).collect()
}

pub fn gpus(count: u32, kind: &str) -> Vec<DeviceInfo> {
    let gpu = |index| DeviceInfo {
        id: format!("cuda:{index}").parse().unwrap(),
        name: format!("nvidia {kind}"),
        memory: Size(GIB),
        is_gpu: true,
    };
    (0..count).map(gpu).collect()
}

pub fn queue(name: &str, weight: f64) -> Queue {
    Queue {
        name: name.into(),
        weight,
        max_cpus: None,
        priority: 0,
        users: Vec::new(),
    }
}

pub fn partition(name: &str) -> Partition {
    Partition {
        name: name.into(),
        ..Partition::default()
    }
}

pub fn settings(change: impl FnOnce(&mut Settings)) -> Settings {
    let mut settings = Settings::default();
    change(&mut settings);
    settings
}
