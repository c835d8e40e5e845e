//! The flags that size a job, in Slurm's spelling. Every command that makes a job shares them.

use std::time::Duration;

use gangway_wire::native::Gpus;
use gangway_wire::spec::{Memory, Resources};
use gangway_wire::units::{Size, Walltime};
use gangway_wire::wishes::Wishes;

use crate::job_flags::Venue;
use crate::wish_flags::WishFlags;

/// Stands in until the controller gives the job its partition's default.
const CLUSTER_WALLTIME: Walltime = Walltime::Limited(Duration::from_secs(3600));

#[derive(clap::Args, Default)]
#[command(args_override_self = true)]
pub struct ResourceFlags {
    /// How many ranks to run [default: one on each node]
    #[arg(short = 'n', long, value_name = "N", value_parser = count)]
    pub ntasks: Option<u32>,
    /// Spread the ranks evenly over this many nodes [default: as few as will do]
    #[arg(short = 'N', long, value_name = "N", value_parser = count)]
    pub nodes: Option<u32>,
    /// Put at most this many ranks on a node; without -n, exactly this many
    #[arg(long, alias = "tasks-per-node", value_name = "N", value_parser = count)]
    pub ntasks_per_node: Option<u32>,
    /// The CPUs to reserve for each rank [default: 1]
    #[arg(short, long, value_name = "N", value_parser = count)]
    pub cpus_per_task: Option<u32>,
    /// The time limit: minutes, M:S, H:M:S, D-H[:M[:S]], 90s, 2h or UNLIMITED
    /// [default: the partition's on a cluster, else UNLIMITED]
    #[arg(short, long, allow_negative_numbers = true)]
    pub time: Option<Walltime>,
    /// The memory to reserve on each node, shared equally by its ranks, as 512M or 4G
    /// [default: none reserved, and a limit of 4G for each rank]
    #[arg(long, value_name = "SIZE", conflicts_with = "mem_per_cpu")]
    pub mem: Option<Size>,
    /// The memory to reserve for each CPU; a rank itself can address 4G at most
    #[arg(long, value_name = "SIZE")]
    pub mem_per_cpu: Option<Size>,
    /// The job's name [default: the program's]
    #[arg(short = 'J', long, value_name = "NAME")]
    pub job_name: Option<String>,
    #[command(flatten)]
    pub wishes: WishFlags,
}

fn count(text: &str) -> Result<u32, &'static str> {
    if text == "p" {
        return Err("mpirun's -np is spelt -n here");
    }
    text.parse()
        .ok()
        .filter(|&count| count > 0)
        .ok_or("expected a whole number from 1 to 4294967295")
}

impl ResourceFlags {
    pub fn wishes(&self, venue: Venue) -> anyhow::Result<Wishes> {
        self.wishes.wishes(venue, self.time.is_some())
    }

    pub fn resources(&self, venue: Venue) -> Resources {
        let filled = self
            .nodes
            .unwrap_or(1)
            .saturating_mul(self.ntasks_per_node.unwrap_or(1));
        let memory = self
            .mem
            .map(Memory::PerNode)
            .or(self.mem_per_cpu.map(Memory::PerCpu));
        Resources {
            ranks: self.ntasks.unwrap_or(filled),
            nodes: self.nodes,
            max_ranks_per_node: self.ntasks_per_node,
            cpus_per_rank: self.cpus_per_task.unwrap_or(1),
            memory: memory.unwrap_or(Memory::Unreserved),
            gpus: Gpus::None,
            kernel: None,
            walltime: self.time.unwrap_or(match venue {
                Venue::Embedded => Walltime::Unlimited,
                Venue::Cluster => CLUSTER_WALLTIME,
            }),
        }
    }
}
