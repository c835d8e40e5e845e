//! The flags for a job's files, and whether its directory is shared with the nodes or staged.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use clap::builder::NonEmptyStringValueParser;
use gangway_client::{Blobs, Client, ClientError, Module};
use gangway_wire::blob::BlobHash;
use gangway_wire::job::{JobId, JobInfo};
use gangway_wire::manifest::Manifest;
use gangway_wire::spec::{Files, JobSpec, Place};

use super::inputs::{self, Inputs};
use super::progress::Bar;
use crate::job_flags::Venue;
use crate::job_name::JobName;
use crate::terminal::{self, escape};
use crate::wish_flags::Dependencies;

/// What an error means if it comes before the submit itself.
pub const NOT_QUEUED: &str = "the job was not queued";

#[derive(clap::Args)]
pub struct FileFlags {
    /// Stage this file or directory, which lies under the current one; may be repeated
    #[arg(long, value_name = "PATH")]
    input: Vec<PathBuf>,
    /// Wait for these jobs, and start with their results in the working directory
    #[arg(long, value_name = "JOB", value_delimiter = ',')]
    input_from: Vec<JobName>,
    /// Write the output to this file; %j is the job's id, %x its name, %u its owner, %A its array, %a its index
    #[arg(short, long, value_name = "PATTERN", overrides_with = "output", value_parser = NonEmptyStringValueParser::new())]
    output: Option<String>,
    /// Write standard error to this file [default: with the output]
    #[arg(short, long, value_name = "PATTERN", overrides_with = "error", value_parser = NonEmptyStringValueParser::new())]
    error: Option<String>,
}

/// A job that has been checked as far as it can be without a controller.
#[derive(Clone)]
pub struct Draft {
    pub spec: JobSpec,
    /// The files and directories that a script names, to be staged if they lie under the submit directory.
    pub needed_files: Vec<PathBuf>,
    /// The directories that must be there for it, if only empty.
    pub needed_dirs: Vec<PathBuf>,
    blobs: Blobs,
    /// What `--input` names, relative to the submit directory.
    named: Vec<PathBuf>,
    dependencies: Dependencies,
    input_from: Vec<JobName>,
}

impl FileFlags {
    pub fn draft(
        self,
        mut spec: JobSpec,
        dependencies: Dependencies,
        blobs: Blobs,
        venue: Venue,
    ) -> anyhow::Result<Draft> {
        ensure!(
            venue == Venue::Cluster || self.input_from.is_empty(),
            "--input-from needs a cluster; without one, a job's results are in the directory where it ran"
        );
        (spec.files.stdout, spec.files.stderr) = (self.output, self.error);
        spec.validate()?;
        let dir = Path::new(&spec.files.submit_dir);
        let find = |path: &PathBuf| {
            inputs::find(dir, path).with_context(|| format!("--input {}", path.display()))
        };
        let named = self.input.iter().map(find).collect::<anyhow::Result<_>>()?;
        Ok(Draft {
            spec,
            needed_files: Vec::new(),
            needed_dirs: Vec::new(),
            blobs,
            named,
            dependencies,
            input_from: self.input_from,
        })
    }
}

impl Draft {
    /// Adds a module that a script runs. The script may also look for its file, or copy it.
    pub fn add_module(&mut self, module: Module, path: &Path) {
        self.blobs.add_module(module);
        if path.starts_with(&self.spec.files.submit_dir) {
            self.needed_files.push(path.into());
        }
    }

    /// Fills in what only the controller knows: the ids of tasks, and whether the directory is shared.
    async fn complete(&mut self, client: &Client) -> Result<(), ClientError> {
        let JobSpec { wishes, files, .. } = &mut self.spec;
        wishes.dependencies = self.dependencies.by_id(client).await?;
        for source in &self.input_from {
            files.input_from.push(source.id(client).await?);
        }
        if matches!(files.place, Place::Staged { .. }) && is_shared(client, files).await? {
            files.place = Place::Shared;
        }
        Ok(())
    }

    /// The job as it would wait. Nothing is queued or uploaded.
    pub async fn test(mut self, client: &Client) -> Result<JobInfo, ClientError> {
        self.complete(client).await?;
        client.test(&self.spec).await
    }

    /// Also gives the job as it was sent.
    pub async fn submit(
        mut self,
        client: &Client,
        venue: Venue,
    ) -> anyhow::Result<(JobId, JobSpec)> {
        self.complete(client).await.context(NOT_QUEUED)?;
        if matches!(self.spec.files.place, Place::Staged { .. }) {
            let inputs = self.stage(&self.spec.files.submit_dir.clone())?;
            self.spec.files.place = Place::Staged { inputs };
        }
        let Self { spec, blobs, .. } = self;
        let id = match venue {
            Venue::Embedded => client.submit(&spec, blobs, &()).await,
            Venue::Cluster => {
                Bar::during("sending", async |bar| {
                    client.submit(&spec, blobs, bar).await
                })
                .await
            }
        };
        Ok((id?, spec))
    }

    /// For a step of the job that has these `files`. Also gives the manifest of its inputs.
    pub fn into_step(
        mut self,
        files: &Files,
    ) -> anyhow::Result<(JobSpec, Blobs, Option<BlobHash>)> {
        self.needed_dirs
            .push(self.spec.files.submit_dir.clone().into());
        let inputs = match files.place {
            Place::Staged { .. } => self.stage(&files.submit_dir)?,
            _ => None,
        };
        Ok((self.spec, self.blobs, inputs))
    }

    /// What would be staged from the submit directory, for a caller that copies it itself.
    pub fn list_inputs(mut self) -> anyhow::Result<Manifest> {
        let dir = self.spec.files.submit_dir.clone();
        Ok(self.gather(&dir)?.list())
    }

    fn stage(&mut self, dir: &str) -> anyhow::Result<Option<BlobHash>> {
        self.gather(dir)?.seal()
    }

    /// Lists what the job's directory starts with. That is `dir`, which the submit directory lies under.
    fn gather<'a>(&'a mut self, dir: &'a str) -> anyhow::Result<Inputs<'a>> {
        let mut inputs = Inputs::under(Path::new(dir), &mut self.blobs);
        inputs.here = self.spec.files.submit_dir.clone().into();
        for path in &self.named {
            inputs.add_named(path)?;
        }
        for path in &self.needed_files {
            let added = inputs.add_needed(path);
            added.with_context(|| format!("cannot stage {}", path.display()))?;
        }
        for path in &self.needed_dirs {
            inputs.add_empty(path)?;
        }
        for argument in self.spec.step.args.iter().skip(1) {
            inputs.add_argument(argument)?;
        }
        Ok(inputs)
    }
}

async fn is_shared(client: &Client, files: &Files) -> Result<bool, ClientError> {
    if !(client.nodes().await?.iter()).any(|node| node.offer.shared_root.is_some()) {
        return Ok(false);
    }
    let cause = match staged_source(client, files).await? {
        Some(source) => Some(format!("the results of job {source} are staged")),
        None => why_not_shared(client, &files.submit_dir).await?,
    };
    if let Some(cause) = &cause {
        let (dir, cause) = (escape(&files.submit_dir), escape(cause));
        terminal::say(format_args!(
            "the job's files are staged, rather than shared from {dir}: {cause}"
        ));
    }
    Ok(cause.is_none())
}

/// The controller refuses a mixture, so the first source speaks for all.
async fn staged_source(client: &Client, files: &Files) -> Result<Option<JobId>, ClientError> {
    let Some(&source) = files.input_from.first() else {
        return Ok(None);
    };
    let place = client
        .status(source)
        .await?
        .details
        .map(|details| details.files.place);
    Ok(matches!(place, Some(Place::Staged { .. })).then_some(source))
}

/// A node may have a directory of the same name that is not this one, so it must find a new file there.
async fn why_not_shared(client: &Client, dir: &str) -> Result<Option<String>, ClientError> {
    let marker = match tempfile::Builder::new()
        .prefix(".gangway-")
        .rand_bytes(16)
        .tempfile_in(dir)
    {
        Ok(marker) => marker,
        Err(error) => return Ok(Some(format!("you cannot write there ({})", error.kind()))),
    };
    let name = marker.path().file_name().unwrap_or_default();
    client
        .why_not_shared(dir.into(), name.to_string_lossy().into())
        .await
}
