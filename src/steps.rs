//! Runs a program as a step of the allocation that `salloc` holds.

use std::io;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, bail};
use gangway_client::{Blobs, Client, Step};
use gangway_wire::job::{JobId, JobInfo, Results, exit};
use gangway_wire::protocol::{Output, StepCall, StepOver, StepShape};
use gangway_wire::spec::{Files, JobSpec, Mode, Place};
use gangway_wire::units::{Size, Time, Walltime};
use tokio::task::JoinSet;

use crate::job_flags::{JobArgs, Venue};
use crate::resource_flags::ResourceFlags;
use crate::signals::Interrupts;
use crate::transfer::{self, Log, OutputFiles};
use crate::{cluster, foreground, terminal};

/// `salloc` sets it to its job's id.
pub const VARIABLE: &str = "GANGWAY_ALLOCATION";

/// The id of the job that this command's `salloc` holds, as it was given.
pub fn allocation() -> Option<String> {
    std::env::var(VARIABLE).ok().filter(|id| !id.is_empty())
}

pub async fn run_module(id: &str, args: JobArgs) -> anyhow::Result<ExitCode> {
    let (held, (shape, time)) = (Held::find(id).await?, size(&args.flags));
    let draft = args.load(Venue::Cluster, Mode::Foreground)?;
    let subdirectory = held.subdirectory(&draft.spec.files.submit_dir)?;
    let (job, blobs, inputs) = draft.into_step(&held.files)?;
    let mut files = OutputFiles::create(&held.client, held.job.id, &job).await?;
    let (name, mut spec) = (job.name, job.step);
    spec.manner.subdirectory = subdirectory;
    let call = StepCall {
        name,
        shape,
        spec,
        time,
        inputs,
        has_input: true,
    };
    held.run(call, blobs, |output| files.deliver(output)).await
}

/// For a kernel, which has no files.
pub async fn run_native(
    id: &str,
    flags: &ResourceFlags,
    job: JobSpec,
    deliver: impl FnMut(&Output) -> io::Result<()>,
) -> anyhow::Result<ExitCode> {
    let (shape, time) = size(flags);
    let call = StepCall {
        name: job.name,
        shape,
        spec: job.step,
        time,
        inputs: None,
        has_input: false,
    };
    (Held::find(id).await?)
        .run(call, Blobs::default(), deliver)
        .await
}

/// The other flags that size a job were settled for the whole allocation.
fn size(flags: &ResourceFlags) -> (StepShape, Option<Walltime>) {
    let shape = StepShape {
        ranks: flags.ntasks,
        nodes: flags.nodes,
        ranks_per_node: flags.ntasks_per_node,
        cpus_per_rank: flags.cpus_per_task,
    };
    (shape, flags.time)
}

struct Held {
    client: Client,
    job: JobInfo,
    files: Files,
}

impl Held {
    async fn find(id: &str) -> anyhow::Result<Self> {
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
        Ok(Self { client, job, files })
    }

    /// The way from the allocation's directory down to `here`.
    fn subdirectory(&self, here: &str) -> anyhow::Result<String> {
        let dir = &self.files.submit_dir;
        let below = Path::new(here).strip_prefix(dir).ok().with_context(|| {
            format!("a step sees only {dir}, where salloc was run; go there, or beneath it")
        })?;
        Ok(below.to_string_lossy().into())
    }

    /// Runs the step, brings back what it wrote, and gives the code to exit with.
    async fn run(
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
