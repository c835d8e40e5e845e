//! `gangway logs`.

use std::process::ExitCode;

use gangway_client::Event;
use gangway_wire::job::JobId;
use gangway_wire::protocol::Until;

use crate::{cluster, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// Go on printing until the job ends
    #[arg(short, long)]
    follow: bool,
    /// The job's id
    job: JobId,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let client = cluster::connect().await?;
    let mut log = match args.follow {
        true => client
            .persist(terminal::say_outage)
            .log(args.job, Until::End),
        false => client.log(args.job, Until::Now),
    };
    while let Some(event) = log.next().await? {
        if let Event::Output(output) = event
            && let Err(error) = terminal::relay(&output)
        {
            terminal::unless_reader_left(error)?;
            break;
        }
    }
    Ok(ExitCode::SUCCESS)
}
