//! `gangway logs`.

use std::ops::ControlFlow;
use std::process::ExitCode;
use std::time::Duration;

use gangway_client::{Client, Event};
use gangway_wire::job::JobInfo;
use gangway_wire::protocol::{Output, Until};

use crate::job_name::JobName;
use crate::{cluster, terminal};

/// How often `--follow` asks whether an array has issued more tasks.
const TASK_PAUSE: Duration = Duration::from_millis(250);

type Show = fn(&Output) -> std::io::Result<()>;

#[derive(clap::Args)]
pub struct Args {
    /// Go on printing until the job ends
    #[arg(short, long)]
    follow: bool,
    /// The id of a job or an array, or a task as ARRAY_INDEX
    job: JobName,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let client = cluster::connect().await?;
    let (client, until) = match args.follow {
        true => (client.persist(terminal::say_outage), Until::End),
        false => (client, Until::Now),
    };
    let job = client.status(args.job.id(&client).await?).await?;
    let show = match client.who_am_i().await?.name == job.owner {
        true => terminal::relay,
        false => terminal::relay_as_text,
    };
    match job.array {
        Some(_) => relay_tasks(&client, job, until, show).await?,
        None => _ = relay(&client, &job, until, None, show).await?,
    }
    Ok(ExitCode::SUCCESS)
}

/// One task after another, so that their lines do not mingle.
async fn relay_tasks(
    client: &Client,
    mut array: JobInfo,
    until: Until,
    show: Show,
) -> anyhow::Result<()> {
    let mut shown = 0;
    while let Some(info) = &array.array {
        for index in info.tasks.indices().take(info.issued as usize).skip(shown) {
            if let Some(task) = client.task(array.id, index).await? {
                let heading = format!("task {}", JobName::of(&task));
                if relay(client, &task, until, Some(heading), show)
                    .await?
                    .is_break()
                {
                    return Ok(());
                }
            }
        }
        if until == Until::Now || array.progress.end().is_some() {
            break;
        }
        if std::mem::replace(&mut shown, info.issued as usize) == info.issued as usize {
            tokio::time::sleep(TASK_PAUSE).await;
        }
        array = client.status(array.id).await?;
    }
    Ok(())
}

/// Breaks once the reader has left.
async fn relay(
    client: &Client,
    job: &JobInfo,
    until: Until,
    mut heading: Option<String>,
    show: Show,
) -> anyhow::Result<ControlFlow<()>> {
    let mut log = client.log(job.id, until);
    while let Some(event) = log.next().await? {
        let Event::Output(output) = event else {
            continue;
        };
        heading.take().into_iter().for_each(terminal::say);
        if let Err(error) = show(&output) {
            return terminal::unless_reader_left(error).map(ControlFlow::Break);
        }
    }
    Ok(ControlFlow::Continue(()))
}
