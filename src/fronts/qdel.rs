//! `qdel`.

use std::process::ExitCode;

use super::listing::{Choice, Survey};
use super::{qstat, scancel};
use crate::cluster;

#[derive(clap::Args)]
pub struct Args {
    /// Changes nothing, since a job always ends at once
    #[arg(short = 'W', value_parser = ["force"])]
    manner: Option<String>,
    /// Jobs as 9, arrays as 9[], or tasks as 9[3] or 9[1-4]
    #[arg(required = true, value_name = "JOB")]
    ids: Vec<String>,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let picks = args.ids.iter().map(|id| qstat::pick(id));
    let choice = Choice {
        picks: picks.collect::<anyhow::Result<_>>()?,
        ..Choice::default()
    };
    let client = cluster::connect().await?;
    let survey = Survey::take(&client, &choice.picks, None, &[]).await?;
    let mut code = qstat::report_unknown("qdel", &survey);
    for entry in survey.wholes().filter(|entry| entry.ending().is_some()) {
        code = qstat::report_finished("qdel", &entry, "");
    }
    Ok(match scancel::cancel(&client, &survey, &choice).await? {
        true => code,
        false => ExitCode::FAILURE,
    })
}
