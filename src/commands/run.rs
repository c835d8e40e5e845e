//! `gangway run`.

use std::process::ExitCode;

use gangway_client::Client;
use gangway_wire::link::Patience;
use gangway_wire::spec::Mode;

use crate::job_flags::{self, JobArgs, Venue};
use crate::transfer::{self, Log, OutputFiles};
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
    let draft = args.job.load(venue, Mode::Foreground)?;
    let (client, _cluster) = match credentials {
        Some(credentials) => (
            Client::connect(&credentials, Patience::Network)
                .await?
                .persist(terminal::say_outage),
            None,
        ),
        None => {
            let (client, cluster) = embedded::start(&draft.spec.resources, Vec::new()).await?;
            (client, Some(cluster))
        }
    };
    let (id, spec) = draft.submit(&client, venue).await?;
    let job = foreground::Job {
        client: &client,
        id,
        venue,
        reads_input: true,
    };
    let mut files = match OutputFiles::create(&client, id, &spec).await {
        Ok(files) => files,
        Err(error) => {
            job.abandon().await?;
            return Err(error.context(format!("cancelled job {id}")));
        }
    };
    let ended = job.follow(|output| files.deliver(output)).await?;
    Ok(transfer::conclude(&client, &ended.job, &[], ended.report(), Log::Seen).await)
}
