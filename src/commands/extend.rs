//! `gangway extend`.

use std::process::ExitCode;
use std::str::FromStr;

use anyhow::Context;
use gangway_wire::protocol::AdminRequest;
use gangway_wire::units::{UnitError, Walltime};

use crate::job_name::JobName;
use crate::values::Span;
use crate::{cluster, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// The job's id, or a task as ARRAY_INDEX
    job: JobName,
    /// The whole new limit, as -t takes it, or +TIME to add to the present one
    time: NewLimit,
}

#[derive(Clone, Copy)]
enum NewLimit {
    Whole(Walltime),
    More(Span),
}

impl FromStr for NewLimit {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.strip_prefix('+') {
            Some(more) => Ok(Self::More(more.parse()?)),
            None => (text.parse().map(Self::Whole)).map_err(|error: UnitError| error.to_string()),
        }
    }
}

pub async fn run(Args { job: name, time }: Args) -> anyhow::Result<ExitCode> {
    let client = cluster::connect().await?;
    let job = name.id(&client).await?;
    let limit = match time {
        NewLimit::Whole(limit) => limit,
        NewLimit::More(Span(more)) => {
            let present = client.status(job).await?.resources.walltime.limit();
            let present =
                present.with_context(|| format!("job {name} has no time limit to add to"))?;
            Walltime::Limited(present.saturating_add(more))
        }
    };
    cluster::change_as_admin(AdminRequest::Extend { job, limit }).await?;
    terminal::say(format_args!("the time limit of job {name} is now {limit}"));
    Ok(ExitCode::SUCCESS)
}
