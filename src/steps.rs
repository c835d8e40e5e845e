//! Runs a program as a step of the allocation that `salloc` holds.

use std::io;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, bail};
use gangway_client::{Blobs, Client, Step};
use gangway_wire::job::{JobId, JobInfo, Results, exit};
use gangway_wire::protocol::{Output, StepCall, StepOver};
use gangway_wire::spec::{Files, Place};
use gangway_wire::units::{Size, Time};
use tokio::task::JoinSet;

use crate::signals::Interrupts;
use crate::transfer::{self, Log};
use crate::{cluster, foreground, terminal};

/// `salloc` sets it to its job's id.
pub const VARIABLE: &str = "GANGWAY_ALLOCATION";

/// The job that this command's `salloc` holds.
pub struct Held {
    pub client: Client,
    job: JobInfo,
    pub files: Files,
}

impl Held {
    pub async fn find() -> anyhow::Result<Option<Self>> {
        let Some(id) = std::env::var(VARIABLE).ok().filter(|id| !id.is_empty()) else {
            return Ok(None);
        };
        let id: JobId = id.parse().with_context(|| format!("{VARIABLE}={id}"))?;
        let client = cluster::connect().await?.persist(terminal::say_outage);
        let job = client.status(id).await?;
        if let Some(reason) = job.progress.end().map(|end| &end.ending) {
            bail!(
                "the allocation, job {id}, has ended ({reason}); leave its shell, and run salloc again"
            );
        }
        let details = job.details.clone();
        let files = details
            .with_context(|| format!("job {id} is not yours"))?
            .files;
        // What is older than the step is the step's to overwrite.
        let sealed_at = Time::now();
        let files = Files { sealed_at, ..files };
        Ok(Some(Self { client, job, files }))
    }

    pub fn id(&self) -> JobId {
        self.job.id
    }

    /// The way from the allocation's directory down to `here`.
    pub fn subdirectory(&self, here: &str) -> anyhow::Result<String> {
        let dir = &self.files.submit_dir;
        let below = Path::new(here).strip_prefix(dir).ok().with_context(|| {
            format!("a step sees only {dir}, where salloc was run; go there, or beneath it")
        })?;
        Ok(below.to_string_lossy().into())
    }

    /// Runs the step, brings back what it wrote, and gives the code to exit with.
    pub async fn run(
        self,
        call: StepCall,
        blobs: Blobs,
        mut deliver: impl FnMut(&Output) -> io::Result<()>,
    ) -> anyhow::Result<ExitCode> {
        let (step, mut helpers) = (self.client.new_step(self.job.id)?, JoinSet::new());
        helpers.spawn(stop_on_interrupt(
            Interrupts::catch_with_hang_up()?,
            step.clone(),
        ));
        if call.has_input {
            let step = step.clone();
            helpers.spawn(foreground::feed(move |chunk| {
                let step = step.clone();
                async move { step.pass_input(chunk).await }
            }));
        }
        let mut unwritable = None;
        let deliver = |output: &Output| {
            if unwritable.is_none()
                && let Err(error) = deliver(output)
            {
                unwritable = Some(error);
                let step = step.clone();
                tokio::spawn(async move { _ = step.stop().await });
            }
        };
        let over = step.run(&call, blobs, &(), deliver).await?;
        helpers.abort_all();
        let code = match (unwritable, &over.ending) {
            (Some(error), _) if error.kind() == io::ErrorKind::BrokenPipe => exit::ENDED_BY_GANGWAY,
            (Some(error), _) => {
                terminal::say(format_args!(
                    "stopped the step: cannot write its output: {error}"
                ));
                exit::ENDED_BY_GANGWAY
            }
            (None, ending) => {
                over.remarks().into_iter().for_each(terminal::say);
                ending.exit_code()
            }
        };
        self.fetch(&call, &over).await?;
        step.release().await?;
        Ok(code.into())
    }

    /// Fetches as for a job that had the step's inputs and results.
    async fn fetch(mut self, call: &StepCall, over: &StepOver) -> anyhow::Result<()> {
        let Some(details) = &mut self.job.details else {
            return Ok(());
        };
        let inputs = call.inputs;
        let place = Place::Staged { inputs };
        details.files = Files {
            place,
            ..self.files
        };
        details.results = over.changes.first().map(|&(_, manifest)| Results {
            manifest,
            files: 0,
            size: Size(0),
            fetched: false,
        });
        transfer::fetch(&self.client, &self.job, &[], None, Log::Seen)
            .await
            .map(drop)
    }
}

/// The first signal ends the step in good order. A second does not wait for that.
async fn stop_on_interrupt(mut interrupts: Interrupts, step: Step) {
    interrupts.next().await;
    tokio::select! {
        Err(_) = step.stop() => {}
        () = interrupts.next() => {}
    }
    std::process::exit(exit::ENDED_BY_GANGWAY.into());
}
