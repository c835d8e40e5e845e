//! `gangway run`.

use std::process::ExitCode;

use gangway_client::Client;
use gangway_wire::link::Patience;
use gangway_wire::spec::Mode;

use crate::hosts::{Target, TargetFlags, TemporaryCluster, Work};
use crate::job_flags::{self, JobArgs, Venue};
use crate::transfer::{self, Draft, Log, OutputFiles};
use crate::{embedded, foreground, steps, terminal, views};

#[derive(clap::Args)]
#[command(after_help = job_flags::AFTER_HELP)]
pub struct Args {
    #[command(flatten)]
    target: TargetFlags,
    /// At the end, say where the ranks' time went, as `status` does
    #[arg(long)]
    summary: bool,
    #[command(flatten)]
    pub job: JobArgs,
}

pub async fn run(
    Args {
        target,
        summary,
        mut job,
    }: Args,
) -> anyhow::Result<ExitCode> {
    let follow = |client, draft, venue| follow(client, draft, venue, summary);
    match target.target()? {
        Target::ThisMachine => {
            let draft = job.load(Venue::Embedded, Mode::Foreground)?;
            let (client, _cluster) = embedded::start(&draft.spec.resources, Vec::new()).await?;
            follow(client, draft, Venue::Embedded).await
        }
        Target::Cluster(credentials) => {
            let draft = job.load(Venue::Cluster, Mode::Foreground)?;
            let client = Client::connect(&credentials, Patience::Network).await?;
            follow(client.persist(terminal::say_outage), draft, Venue::Cluster).await
        }
        Target::Hosts(hosts) => {
            let cluster = TemporaryCluster::start(hosts, &mut job.flags, Work::Module).await?;
            cluster.shape.fill_in(&mut job.flags);
            let run = async |client| {
                let draft = job.load(Venue::Cluster, Mode::Foreground)?;
                follow(client, draft, Venue::Cluster).await
            };
            cluster.serve(run).await
        }
        Target::Step(id) => steps::run_module(&id, job).await,
        Target::AnotherCopy => Ok(ExitCode::SUCCESS),
    }
}

async fn follow(
    client: Client,
    draft: Draft,
    venue: Venue,
    summary: bool,
) -> anyhow::Result<ExitCode> {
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
    let code = ended.report();
    if summary && let Some(profile) = client.profile(id, None).await? {
        let text = views::profile::summary(&profile, false);
        terminal::say(format_args!(
            "job {id} used {}\n{text}",
            views::time_used(&ended.job).unwrap_or_default()
        ));
    }
    Ok(transfer::conclude(&client, &ended.job, &[], code, Log::Seen).await)
}
