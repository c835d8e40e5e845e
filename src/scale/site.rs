//! Where the runs are made: on a cluster, or on private ones in this process.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::time::Duration;

use gangway_client::Client;
use gangway_wire::gpu::DeviceInfo;
use gangway_wire::node::{NodeInfo, PartitionInfo};
use gangway_wire::spec::{JobSpec, Resources};
use gangway_wire::units::Walltime;
use gangway_wire::wishes::Wishes;

use crate::embedded::{self, Embedded};
use crate::job_flags::Venue;

pub enum Site {
    ThisMachine {
        devices: Vec<DeviceInfo>,
        /// By their nodes and whether they are crowded, so that each size runs as under `gangway run`.
        clusters: HashMap<(u32, bool), (Client, Embedded)>,
    },
    Cluster {
        client: Client,
        nodes: Vec<NodeInfo>,
        partitions: Vec<PartitionInfo>,
    },
}

impl Site {
    pub fn this_machine() -> Self {
        Self::ThisMachine {
            devices: Vec::new(),
            clusters: HashMap::new(),
        }
    }

    pub async fn cluster(client: Client) -> anyhow::Result<Self> {
        Ok(Self::Cluster {
            nodes: client.nodes().await?,
            partitions: client.partitions().await?,
            client,
        })
    }

    pub fn venue(&self) -> Venue {
        match self {
            Self::ThisMachine { .. } => Venue::Embedded,
            Self::Cluster { .. } => Venue::Cluster,
        }
    }

    pub fn is_crowded(&self, resources: &Resources) -> bool {
        self.venue() == Venue::Embedded && embedded::is_crowded(resources)
    }

    pub async fn client(&mut self, resources: &Resources) -> anyhow::Result<Client> {
        let (devices, clusters) = match self {
            Self::Cluster { client, .. } => return Ok(client.clone()),
            Self::ThisMachine { devices, clusters } => (devices, clusters),
        };
        let shape = (resources.fewest_nodes(), embedded::is_crowded(resources));
        Ok(match clusters.entry(shape) {
            Entry::Occupied(started) => started.get().0.clone(),
            Entry::Vacant(room) => {
                let started = embedded::start(resources, devices.clone()).await?;
                room.insert(started).0.clone()
            }
        })
    }

    /// How long the job would wait if it were submitted now, where that is known. Nothing is queued.
    pub async fn wait(
        &mut self,
        spec: &JobSpec,
        limit: Walltime,
    ) -> anyhow::Result<Option<Duration>> {
        let client = self.client(&spec.resources).await?;
        let job = client.test(&with_limit(spec, limit)).await?;
        // Both times are the controller's, whose clock may differ from this machine's.
        Ok((job.progress.expected_start()).map(|start| start.since(job.submitted_at)))
    }

    pub fn longest_limit(&self, wishes: &Wishes) -> Option<Duration> {
        self.partition(wishes)?.max_time.limit()
    }

    /// The CPUs that the job keeps from others. With `--exclusive` on unequal nodes, the most that it could.
    pub fn cpus_held(&self, spec: &JobSpec) -> u64 {
        let resources = &spec.resources;
        let (Self::Cluster { nodes, .. }, true) = (self, spec.wishes.exclusive) else {
            return resources.cpus();
        };
        let partition = self.partition(&spec.wishes);
        let sizes = (nodes.iter())
            .filter(|node| partition.is_none_or(|it| node.partitions.contains(&it.name)))
            .map(|node| node.offer.cpus);
        let room = sizes.clone().min().unwrap_or(1) / resources.cpus_per_rank;
        let room = room.min(resources.ranks_per_node_limit()).max(1);
        let count = resources.nodes.unwrap_or(resources.ranks.div_ceil(room));
        (u64::from(count) * u64::from(sizes.max().unwrap_or(1))).max(resources.cpus())
    }

    fn partition(&self, wishes: &Wishes) -> Option<&PartitionInfo> {
        let Self::Cluster { partitions, .. } = self else {
            return None;
        };
        partitions.iter().find(|it| match &wishes.partition {
            Some(name) => it.name == *name,
            None => it.is_default,
        })
    }
}

pub fn with_limit(spec: &JobSpec, limit: Walltime) -> JobSpec {
    let mut spec = spec.clone();
    spec.resources.walltime = limit;
    spec.wishes.default_time = false;
    spec
}
