//! A job that waits in the queue by itself: its flags, and what `submit`, `sbatch` and `qsub` do with it.

use std::path::PathBuf;

use anyhow::Context;
use gangway_client::Client;
use gangway_wire::job::{JobId, JobInfo};
use gangway_wire::mail::{Mail, Occasions, Recipients};
use gangway_wire::spec::{JobSpec, Mode};
use gangway_wire::wishes::Array;

use crate::job_flags::{JobArgs, Venue};
use crate::transfer::{self, Draft};
use crate::{cluster, terminal, views};

#[derive(clap::Args)]
pub struct BatchArgs {
    #[command(flatten)]
    pub flags: BatchFlags,
    #[command(flatten)]
    pub job: JobArgs,
}

#[derive(clap::Args)]
pub struct BatchFlags {
    /// Also wait for the job to end, fetch its results, and exit with its code
    #[arg(short = 'W', long)]
    pub wait: bool,
    /// Do not run the job again if it loses a node, nor let it be preempted
    #[arg(long)]
    no_requeue: bool,
    /// Undo --no-requeue
    #[arg(long, overrides_with = "no_requeue")]
    requeue: bool,
    /// Run one task for each index, as 1-1000:2%50: the odd ones up to 1000, and 50 at a time
    #[arg(short, long, value_name = "INDICES", overrides_with = "array")]
    array: Option<Array>,
    /// Keep it from starting until `gangway release`
    #[arg(short = 'H', long)]
    hold: bool,
    /// Make this the job's directory, instead of the current one
    #[arg(short = 'D', long, value_name = "DIR")]
    chdir: Option<PathBuf>,
    /// When to send mail: BEGIN, END, FAIL, REQUEUE, TIME_LIMIT or ALL, with commas between
    #[arg(long, value_name = "LIST")]
    mail_type: Option<Occasions>,
    /// Where to send it [default: your name in the cluster]
    #[arg(long, value_name = "ADDRESSES")]
    mail_user: Option<Recipients>,
    /// Say when it would start and what it would wait for, and queue nothing
    #[arg(long)]
    pub test_only: bool,
    /// With --test-only, print a JSON object
    #[arg(long, requires = "test_only")]
    pub json: bool,
}

impl BatchFlags {
    pub fn mode(&self) -> Mode {
        Mode::Batch {
            requeue: self.requeue || !self.no_requeue,
        }
    }

    /// From then on, paths are relative to the job's directory.
    pub fn enter_directory(&self) -> anyhow::Result<()> {
        let Some(dir) = &self.chdir else {
            return Ok(());
        };
        std::env::set_current_dir(dir).with_context(|| format!("--chdir={}", dir.display()))
    }

    pub fn add_to(&self, spec: &mut JobSpec) {
        let occasions = self.mail_type.filter(|&it| it != Occasions::NONE);
        let to = self.mail_user.clone();
        spec.wishes.mail = occasions.map(|occasions| Mail { occasions, to });
        (spec.wishes.array, spec.wishes.hold) = (self.array.clone(), self.hold);
    }

    pub async fn connect(&self) -> anyhow::Result<Client> {
        let client = cluster::connect().await?;
        Ok(match self.wait && !self.test_only {
            true => client.persist(terminal::say_outage),
            false => client,
        })
    }
}

/// Why some or all of the mail that a job asks for will not come.
pub async fn mail_warning(client: &Client, spec: &JobSpec) -> anyhow::Result<Option<&'static str>> {
    let Some(mail) = &spec.wishes.mail else {
        return Ok(None);
    };
    let terms = client.terms(None).await.context(transfer::NOT_QUEUED)?;
    Ok(if !terms.sends_mail {
        Some("no mail will be sent, because the cluster's operator has named no sendmail program")
    } else {
        (mail.occasions.has(Occasions::PART_OF_TIME_LIMIT))
            .then_some("no mail is sent for TIME_LIMIT_50, TIME_LIMIT_80 or TIME_LIMIT_90")
    })
}

/// Also gives the job as it was sent.
pub async fn queue(client: &Client, draft: Draft) -> anyhow::Result<(JobId, JobSpec)> {
    let expiring = client.expiring().await.context(transfer::NOT_QUEUED)?;
    views::warn_of_expiry(&expiring);
    draft.submit(client, Venue::Cluster).await
}

/// Waits for the end, says why if it was a bad one, and gives the job and its tasks.
pub async fn await_end(client: &Client, id: JobId) -> anyhow::Result<(JobInfo, Vec<JobInfo>, u8)> {
    let job = client.wait(id).await?;
    let tasks = client.tasks_of(&job).await?;
    let code = views::report_end(&job, &tasks);
    Ok((job, tasks, code))
}
