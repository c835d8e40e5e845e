//! `gangway run`.

use std::process::ExitCode;

use gangway_client::Client;
use gangway_wire::link::Patience;

use crate::job_flags::{self, JobArgs, Venue};
use crate::{cluster, embedded, foreground, terminal};

#[derive(clap::Args)]
#[command(after_help = job_flags::AFTER_HELP)]
pub struct Args {
    /// Run on this machine, even if a cluster is configured
    #[arg(long)]
    local: bool,
    #[command(flatten)]
    job: JobArgs,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let credentials = if args.local {
        None
    } else {
        cluster::configured()?
    };
    let venue = if credentials.is_some() {
        Venue::Cluster
    } else {
        Venue::Embedded
    };
    let (spec, module) = args.job.load(venue)?;
    let (client, _cluster) = match credentials {
        Some(credentials) => (
            Client::connect(&credentials, Patience::Network).await?,
            None,
        ),
        None => {
            let (client, cluster) = embedded::start(&spec.resources, Vec::new()).await?;
            (client, Some(cluster))
        }
    };
    let (job, input) = client.run(&spec, Some(&module)).await?;
    drop(module);
    foreground::follow(&client, job, Some(input), terminal::relay).await
}
