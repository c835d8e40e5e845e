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
use gangway_wire::hpl::HplSpec;
use gangway_wire::job::JobId;
use gangway_wire::native::{DeviceSet, Gpus, Kernel};
use gangway_wire::spec::{Files, JobSpec, Mode, Program, StepSpec};

use self::report::Report;
use self::site::Site;
pub use self::site::{no_gpu, no_such_device};
use crate::job_flags::Venue;
use crate::resource_flags::ResourceFlags;
use crate::{embedded, foreground, terminal};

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
        let spec = self.job_spec(&Site::this_machine(devices.clone())?, Mode::Foreground)?;
        let (client, _cluster) = embedded::start(&spec.resources, devices).await?;
        self.follow(&client, &spec, Venue::Embedded).await
    }

    pub async fn run_on(self, cluster: Client) -> anyhow::Result<ExitCode> {
        let cluster = cluster.persist(terminal::say_outage);
        let spec = self.job_spec(&Site::cluster(cluster.nodes().await?)?, Mode::Foreground)?;
        self.follow(&cluster, &spec, Venue::Cluster).await
    }

    pub async fn submit_to(&self, cluster: &Client, requeue: bool) -> anyhow::Result<JobId> {
        let spec = self.job_spec(
            &Site::cluster(cluster.nodes().await?)?,
            Mode::Batch { requeue },
        )?;
        Ok(cluster.submit(&spec, Blobs::default(), &()).await?)
    }

    fn job_spec(&self, site: &Site, mode: Mode) -> anyhow::Result<JobSpec> {
        let name = self.flags.job_name.clone();
        let spec = JobSpec {
            name: name.unwrap_or_else(|| Kernel::Hpl.to_string()),
            mode,
            resources: sizing::resources(self, site)?,
            files: Files::default(),
            step: StepSpec {
                program: Program::Hpl(self.spec.clone()),
                args: Vec::new(),
                env: Vec::new(),
            },
        };
        spec.validate()?;
        Ok(spec)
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
