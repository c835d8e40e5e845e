//! A run of HPL as a job.
//!
//! | Module | Holds |
//! |---|---|
//! | `site` | the machine or cluster that is to run it |
//! | `sizing` | its ranks, threads and memory, where the flags leave them open |
//! | `report` | takes its report to where HPL.dat says |

mod report;
mod site;
mod sizing;
#[cfg(test)]
mod tests;

use std::process::ExitCode;

use gangway_client::{Blobs, Client};
use gangway_hpl::dat::Destination;
use gangway_wire::gpu::{DeviceId, DeviceInfo};
use gangway_wire::hpl::{HplSpec, Tests};
use gangway_wire::job::JobId;
use gangway_wire::native::{DeviceSet, Gpus, Kernel};
use gangway_wire::spec::{Files, JobSpec, Memory, Mode, Program, Resources, StepSpec};
use gangway_wire::wishes::Wishes;

use self::report::Report;
use self::site::Site;
pub use self::site::{no_gpu, no_such_device};
use crate::hosts::{Hosts, TemporaryCluster, Work};
use crate::job_flags::Venue;
use crate::resource_flags::ResourceFlags;
use crate::{embedded, foreground, steps, terminal};

/// What the user asked for.
pub struct HplJob {
    pub spec: HplSpec,
    pub flags: ResourceFlags,
    pub gpus: Gpus,
    pub destination: Destination,
}

/// Parses a value of `--device`.
pub fn device_id(text: &str) -> Result<DeviceId, String> {
    match text.parse::<DeviceId>()? {
        id if id.index <= DeviceSet::MAX_INDEX => Ok(id),
        _ => Err(format!("the highest index is {}", DeviceSet::MAX_INDEX)),
    }
}

impl HplJob {
    /// Runs it on this machine, whose `devices` the caller has found if the job needs any.
    pub async fn run_here(self, devices: Vec<DeviceInfo>) -> anyhow::Result<ExitCode> {
        let spec = self.spec_here(self.flags.wishes(Venue::Embedded)?, &devices)?;
        let (client, _cluster) = embedded::start(&spec.resources, devices).await?;
        self.follow(&client, &spec, Venue::Embedded).await
    }

    pub async fn run_on(self, cluster: Client) -> anyhow::Result<ExitCode> {
        let cluster = cluster.persist(terminal::say_outage);
        let spec = self.spec_for(&cluster, Mode::Foreground).await?;
        self.follow(&cluster, &spec, Venue::Cluster).await
    }

    /// Runs it on as many of the hosts as it has ranks for, and on the GPUs that were granted there.
    pub async fn run_across(mut self, hosts: Hosts) -> anyhow::Result<ExitCode> {
        if self.flags.time.is_none() && self.spec.tests == (Tests::Chosen { size: None }) {
            self.flags.time = hosts.time_left().await;
        }
        let cluster = TemporaryCluster::start(hosts, &mut self.flags, Work::Hpl).await?;
        if self.gpus == Gpus::None && self.spec.blas.is_none() && cluster.shape.has_gpus {
            terminal::say("using the allocation's GPUs; --blas NAME uses its processors instead");
            self.gpus = Gpus::PerRank;
        }
        if self.gpus != Gpus::PerRank && self.flags.ntasks_per_node.is_none() {
            let ranks = self.ranks_asked_for().unwrap_or(u32::MAX);
            (self.flags.nodes).get_or_insert(cluster.shape.hosts().min(ranks));
        }
        cluster
            .serve(async |client| self.run_on(client).await)
            .await
    }

    /// Runs it on the CPUs and GPUs that `salloc` holds as the job `id`.
    pub async fn run_as_step(self, id: &str) -> anyhow::Result<ExitCode> {
        let resources = self.flags.resources(Venue::Cluster);
        let spec = self.job_spec(resources, Wishes::default(), Mode::Foreground);
        let mut report = Report::to(self.destination);
        steps::run_native(id, &self.flags, spec, |output| report.deliver(output)).await
    }

    /// Whether nothing but the nodes' memory bounds its size.
    pub fn fills_its_nodes(&self) -> bool {
        self.spec.tests == Tests::Chosen { size: None }
            && self.flags.resources(Venue::Cluster).memory == Memory::Unreserved
    }

    /// By `-n`, or else by the largest grid in the file.
    pub fn ranks_asked_for(&self) -> Option<u32> {
        let Tests::Listed(input) = &self.spec.tests else {
            return self.flags.ntasks;
        };
        let largest = input.shapes.iter().map(|shape| shape.ranks()).max();
        let largest = largest.map_or(1, |ranks| ranks.try_into().unwrap_or(u32::MAX));
        self.flags.ntasks.or(Some(largest))
    }

    pub async fn submit_to(&self, cluster: &Client, requeue: bool) -> anyhow::Result<JobId> {
        let spec = self.spec_for(cluster, Mode::Batch { requeue }).await?;
        Ok(cluster.submit(&spec, Blobs::default(), &()).await?)
    }

    /// Sizes the job for this machine.
    pub fn spec_here(&self, wishes: Wishes, devices: &[DeviceInfo]) -> anyhow::Result<JobSpec> {
        let site = Site::this_machine(devices.to_vec())?;
        let spec = self.job_spec(sizing::resources(self, &site)?, wishes, Mode::Foreground);
        spec.validate()?;
        Ok(spec)
    }

    /// Sizes the job for the nodes that it may be given.
    pub async fn spec_for(&self, cluster: &Client, mode: Mode) -> anyhow::Result<JobSpec> {
        let mut wishes = self.flags.wishes(Venue::Cluster)?;
        if let Some(dependencies) = &self.flags.wishes.dependency {
            wishes.dependencies = dependencies.by_id(cluster).await?;
        }
        let mut nodes = cluster.nodes().await?;
        if wishes.partition.is_none()
            && nodes
                .windows(2)
                .any(|two| two[0].partitions != two[1].partitions)
        {
            wishes.partition = Some(self.default_partition(cluster, &wishes).await?);
        }
        site::keep_wished_for(&mut nodes, &wishes);
        let spec = self.job_spec(
            sizing::resources(self, &Site::cluster(nodes)?)?,
            wishes,
            mode,
        );
        spec.validate()?;
        Ok(spec)
    }

    /// Only the controller knows it, and tells by trying the smallest job.
    async fn default_partition(&self, cluster: &Client, wishes: &Wishes) -> anyhow::Result<String> {
        let smallest = Resources {
            kernel: Some(Kernel::Hpl),
            walltime: self.flags.resources(Venue::Cluster).walltime,
            ..ResourceFlags::default().resources(Venue::Cluster)
        };
        let mut probe = self.job_spec(
            smallest,
            Wishes {
                gpu_type: None,
                ..wishes.clone()
            },
            Mode::Foreground,
        );
        probe.step.program = Program::Hpl(HplSpec {
            tests: Tests::Chosen { size: None },
            ..self.spec.clone()
        });
        Ok(cluster.test(&probe).await?.partition)
    }

    fn job_spec(&self, resources: Resources, wishes: Wishes, mode: Mode) -> JobSpec {
        let name = self.flags.job_name.clone();
        JobSpec {
            name: name.unwrap_or_else(|| Kernel::Hpl.to_string()),
            mode,
            resources,
            wishes,
            files: Files::default(),
            step: StepSpec {
                program: Program::Hpl(self.spec.clone()),
                args: Vec::new(),
                env: Vec::new(),
                reproducible: false,
                limits: Default::default(),
                manner: Default::default(),
            },
        }
    }

    async fn follow(
        self,
        client: &Client,
        spec: &JobSpec,
        venue: Venue,
    ) -> anyhow::Result<ExitCode> {
        let id = client.submit(spec, Blobs::default(), &()).await?;
        let mut report = Report::to(self.destination);
        let job = foreground::Job {
            client,
            id,
            venue,
            reads_input: false,
        };
        let ended = job.follow(|output| report.deliver(output)).await?;
        Ok(ended.report().into())
    }
}
