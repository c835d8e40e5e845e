//! Fetches what a job left: its results, and its log if `-o` or `-e` named a file.

use std::collections::HashMap;
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use gangway_client::{BLOBS_IN_FLIGHT, Client, ClientError, Event, Meter};
use gangway_wire::blob::BlobHash;
use gangway_wire::gang::Stream;
use gangway_wire::job::{JobId, JobInfo, exit};
use gangway_wire::manifest::{Entry, Manifest};
use gangway_wire::pattern::{self, Subject};
use gangway_wire::protocol::Until;
use gangway_wire::spec::{Files, Place};
use gangway_wire::units::Time;
use tokio::task::JoinSet;

use super::destination::Destination;
use super::progress::Bar;
use super::tally::{Arrival, Tally};
use super::{beneath, output_files};
use crate::directories::Secrets;
use crate::job_name::JobName;
use crate::signals::Interrupts;
use crate::{terminal, views};

/// What becomes of the job's log.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Log {
    /// It was delivered while the job ran.
    Seen,
    ToFiles,
}

/// Fetches for a command that saw its job end with `code`, and gives the code to exit with.
pub async fn conclude(
    client: &Client,
    job: &JobInfo,
    tasks: &[JobInfo],
    code: u8,
    log: Log,
) -> ExitCode {
    let fetched = fetch(client, job, tasks, None, log).await;
    let Err(error) = fetched.and(super::fetch_traces(client, job, tasks, None).await) else {
        return code.into();
    };
    terminal::say(format_args!("{error:#}"));
    if code == 0 {
        exit::ENDED_BY_GANGWAY
    } else {
        code
    }
    .into()
}

/// Says whether the job, or those of its `tasks` that have ended, left anything to fetch.
pub async fn fetch(
    client: &Client,
    job: &JobInfo,
    tasks: &[JobInfo],
    to: Option<&Path>,
    log: Log,
) -> anyhow::Result<bool> {
    let Some(details) = &job.details else {
        return Ok(false);
    };
    let (id, files) = (JobName::of(job), &details.files);
    let has_run = |task: &&JobInfo| task.progress.end().is_some() && task.progress.run().is_some();
    let mut sources = match job.array {
        Some(_) => tasks.iter().filter(has_run).collect(),
        None => vec![job],
    };
    sources.retain(|job| views::results(job).is_some() || !log_files(job, files, log).is_empty());
    if sources.is_empty() {
        return Ok(false);
    }
    let mut interrupts = Interrupts::catch()?;
    let work = async {
        let mut fetch = Fetch::start(client, job, files, to).await?;
        for source in &sources {
            fetch.take(source, log).await?;
        }
        fetch.tally.report(id, &fetch.dir)?;
        for source in &sources {
            client.note_fetched(source.id).await?;
        }
        anyhow::Ok(())
    };
    // Dropping the work deletes the files that are not whole yet.
    let fetched = tokio::select! {
        fetched = work => fetched,
        () = interrupts.next() => Err(anyhow::anyhow!("interrupted")),
    };
    fetched.with_context(|| {
        format!(
            "not all the files of job {id} are here; `gangway fetch {id} [--to DIR]` tries again"
        )
    })?;
    Ok(true)
}

fn log_files(job: &JobInfo, files: &Files, log: Log) -> Vec<(PathBuf, &'static [Stream])> {
    let subject = Subject {
        job: job.id,
        name: &job.name,
        owner: &job.owner,
        task: job.task,
    };
    let mut routes = output_files::routes(files, subject, pattern::node_of(job));
    routes.retain(|(path, _)| {
        log == Log::ToFiles && files.place != Place::Shared && path != Path::new("/dev/null")
    });
    routes
}

struct Fetch<'a> {
    client: &'a Client,
    /// The job or task whose files come next.
    id: JobId,
    files: &'a Files,
    is_owner: bool,
    dir: PathBuf,
    /// Set if `dir` is the submit directory.
    sealed_at: Option<Time>,
    destination: Destination,
    tally: Tally,
}

impl<'a> Fetch<'a> {
    async fn start(
        client: &'a Client,
        job: &JobInfo,
        files: &'a Files,
        to: Option<&Path>,
    ) -> anyhow::Result<Self> {
        let is_owner = client.who_am_i().await?.name == job.owner;
        let home = (Path::new(&files.submit_dir).canonicalize().ok())
            .filter(|dir| is_owner && dir.is_dir());
        let dir = to.or(home.as_deref()).unwrap_or(Path::new("."));
        let unusable = || format!("cannot use the directory {}", dir.display());
        let dir = (std::fs::create_dir_all(dir).and_then(|()| dir.canonicalize()))
            .with_context(unusable)?;
        let sealed_at = (home.as_ref() == Some(&dir)).then_some(files.sealed_at);
        Ok(Self {
            destination: Destination::open(&dir, JobName::of(job), sealed_at)
                .with_context(unusable)?,
            client,
            id: job.id,
            files,
            is_owner,
            dir,
            sealed_at,
            tally: Tally::default(),
        })
    }

    async fn take(&mut self, job: &JobInfo, log: Log) -> anyhow::Result<()> {
        (self.id, self.destination.job) = (job.id, JobName::of(job));
        if let Some(results) = views::results(job) {
            self.results(results.manifest).await?;
        }
        for (path, streams) in log_files(job, self.files, log) {
            self.log(&path, streams).await?;
        }
        Ok(())
    }

    async fn results(&mut self, manifest: BlobHash) -> anyhow::Result<()> {
        let results = self.client.manifest(self.id, manifest).await?;
        let inputs = match self.files.inputs() {
            Some(hash) => self.client.manifest(self.id, hash).await?,
            None => Manifest::default(),
        };
        let (secrets, mut wanted) = (Secrets::within(&self.dir), Vec::new());
        for (name, entry) in results.iter() {
            let path = self.safe_path(&secrets, Path::new(name));
            match entry {
                Entry::Directory => {
                    if let Err(error) = self.destination.make_directory(&path) {
                        self.tally.note(&path, Err(error));
                    }
                }
                Entry::File { hash, size } => match self.destination.find(&path, hash, size) {
                    Some(place) => self.tally.note(&path, Ok(Arrival::AlreadyAt(place))),
                    None => {
                        let staged = match inputs.get(name) {
                            Some(Entry::File { hash, size }) => Some((hash, size)),
                            _ => None,
                        };
                        wanted.push(Wanted {
                            path,
                            hash,
                            size,
                            staged,
                        });
                    }
                },
            }
        }
        Bar::during("fetching", async |bar| self.download(wanted, bar).await).await
    }

    /// A job must not write a shell's start-up file, a key or compiled code, even in the submit directory.
    fn safe_path(&mut self, secrets: &Secrets, path: &Path) -> PathBuf {
        if !secrets.is_sensitive(&self.dir.join(path)) {
            return path.into();
        }
        let safe = Path::new(&format!("gangway-job-{}", self.destination.job)).join(path);
        self.tally
            .note_moved(path, "is among your settings or Gangway's own files", &safe);
        safe
    }

    async fn download(&mut self, wanted: Vec<Wanted>, bar: &Bar) -> anyhow::Result<()> {
        bar.begin(
            wanted
                .iter()
                .map(|file| file.size)
                .fold(0, u64::saturating_add),
        );
        let (mut wanted, mut coming, mut partials) =
            (wanted.into_iter(), JoinSet::new(), HashMap::new());
        loop {
            while coming.len() < BLOBS_IN_FLIGHT
                && let Some(file) = wanted.next()
            {
                let started = self.destination.start(&file.path);
                match started.and_then(|partial| Ok((partial.file.try_clone()?, partial))) {
                    Ok((to, partial)) => {
                        let (client, bar, id) = (self.client.clone(), bar.clone(), self.id);
                        let (hash, size, mut to) =
                            (file.hash, file.size, tokio::fs::File::from_std(to));
                        let task = coming.spawn(async move {
                            client.download(id, hash, size, &mut to, &bar).await
                        });
                        partials.insert(task.id(), (file, partial));
                    }
                    Err(error) => self.tally.note(&file.path, Err(error)),
                }
            }
            let Some((task, outcome)) = coming.join_next_with_id().await.transpose()? else {
                return Ok(());
            };
            let (
                Wanted {
                    path, size, staged, ..
                },
                partial,
            ) = partials.remove(&task).context("a download went astray")?;
            let kept = match outcome {
                Ok(()) => self
                    .destination
                    .keep(partial, staged, self.tally.is_claimed(&path)),
                Err(loss @ ClientError::Lost(_)) => return Err(loss.into()),
                Err(error) => Err(io::Error::other(error)),
            };
            self.tally
                .note(&path, kept.map(|place| Arrival::Written { place, size }));
        }
    }

    async fn log(&mut self, named: &Path, streams: &[Stream]) -> anyhow::Result<()> {
        let inside = beneath(Path::new(&self.files.submit_dir), named);
        let Some(name) = named.file_name().map(Path::new) else {
            self.tally
                .note(named, Err(io::ErrorKind::IsADirectory.into()));
            return Ok(());
        };
        // The owner chose the pattern, so it may lead anywhere. For anyone else it stays here.
        let (folder, path) = match (self.is_owner, inside) {
            (true, inside) => (
                inside
                    .as_deref()
                    .unwrap_or(named)
                    .parent()
                    .map(Path::to_owned),
                name.into(),
            ),
            (false, inside) => (
                None,
                self.safe_path(
                    &Secrets::within(&self.dir),
                    inside.as_deref().unwrap_or(name),
                ),
            ),
        };
        let folder = folder.unwrap_or_default();
        let is_claimed = self.tally.is_claimed(&folder.join(&path));
        let arrival = match Destination::open(
            &self.dir.join(&folder),
            self.destination.job,
            self.sealed_at,
        ) {
            Ok(destination) => {
                self.write_log(&destination, &path, streams, is_claimed)
                    .await?
            }
            Err(error) => Err(error),
        };
        self.tally.note(
            &folder.join(path),
            arrival.map(|arrival| arrival.under(&folder)),
        );
        Ok(())
    }

    /// The outer error is the controller's, and the inner one this machine's.
    async fn write_log(
        &self,
        to: &Destination,
        path: &Path,
        streams: &[Stream],
        is_claimed: bool,
    ) -> Result<io::Result<Arrival>, ClientError> {
        let mut partial = match to.start(path) {
            Ok(partial) => partial,
            Err(error) => return Ok(Err(error)),
        };
        let mut log = self.client.log(self.id, Until::Now);
        while let Some(event) = log.next().await? {
            if let Event::Output(output) = event
                && streams.contains(&output.stream)
                && let Err(error) = partial.file.write_all(&output.bytes)
            {
                return Ok(Err(error));
            }
        }
        let hashed = partial
            .file
            .rewind()
            .and_then(|()| BlobHash::of_reader(&partial.file));
        Ok(
            hashed.and_then(|(hash, size)| match to.find(path, hash, size) {
                Some(place) => Ok(Arrival::AlreadyAt(place)),
                None => to
                    .keep(partial, None, is_claimed)
                    .map(|place| Arrival::Written { place, size }),
            }),
        )
    }
}

struct Wanted {
    path: PathBuf,
    hash: BlobHash,
    size: u64,
    staged: Option<(BlobHash, u64)>,
}
