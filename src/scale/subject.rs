//! What is timed: a module with its arguments, or one HPL problem.

use std::path::{Path, PathBuf};

use anyhow::Context;
use gangway_client::{Blobs, Client};
use gangway_wire::hpl::{Shape, Tests};
use gangway_wire::job::JobId;
use gangway_wire::manifest::Manifest;
use gangway_wire::spec::{DirGrant, JobSpec, Mode, Place};
use gangway_wire::units::Time;
use gangway_wire::wishes::Wishes;

use super::directory::STDOUT_FILE;
use super::{Site, Sizes};
use crate::hpl_job::HplJob;
use crate::job_flags::{JobArgs, Venue};
use crate::transfer::Draft;

pub enum Subject {
    /// It is read once, so that rebuilding it does not change a study that is under way.
    Module {
        draft: Box<Draft>,
        has_files: bool,
    },
    Hpl {
        job: Box<HplJob>,
        wishes: Wishes,
    },
}

impl Subject {
    pub fn module(mut job: JobArgs, sizes: &Sizes, venue: Venue) -> anyhow::Result<Self> {
        // The largest size has the least of --mem for each rank.
        let ranks = sizes.listed.last().copied().unwrap_or(1);
        (job.flags.ntasks, job.flags.nodes) = (Some(ranks), sizes.nodes(ranks));
        job.directories.works_elsewhere = true;
        Ok(Self::Module {
            has_files: !job.directories.no_files,
            draft: Box::new(job.load(venue, Mode::Foreground)?),
        })
    }

    pub fn hpl(job: HplJob, venue: Venue) -> anyhow::Result<Self> {
        Ok(Self::Hpl {
            wishes: job.flags.wishes(venue)?,
            job: Box::new(job),
        })
    }

    /// As the user wrote it, so it must be escaped.
    pub fn title(&self) -> String {
        match self {
            Self::Module { draft, .. } => draft.spec.step.args.join(" "),
            Self::Hpl { job, .. } => {
                let size = match &job.spec.tests {
                    Tests::Listed(input) => input.sizes.first().copied(),
                    Tests::Chosen { size } => *size,
                };
                format!("HPL with N={}", size.unwrap_or_default())
            }
        }
    }

    pub fn wishes(&self) -> &Wishes {
        match self {
            Self::Module { draft, .. } => &draft.spec.wishes,
            Self::Hpl { wishes, .. } => wishes,
        }
    }

    /// What each run's directory starts with, from the current one.
    pub fn inputs(&self) -> anyhow::Result<Manifest> {
        match self {
            Self::Module { draft, has_files } if *has_files => draft.clone().list_inputs(),
            _ => Ok(Manifest::default()),
        }
    }

    pub async fn spec(
        &mut self,
        site: &Site,
        ranks: u32,
        nodes: Option<u32>,
    ) -> anyhow::Result<JobSpec> {
        match self {
            Self::Module { draft, .. } => {
                let mut spec = draft.spec.clone();
                (spec.resources.ranks, spec.resources.nodes) = (ranks, nodes);
                spec.validate()?;
                Ok(spec)
            }
            Self::Hpl { job, wishes } => {
                (job.flags.ntasks, job.flags.nodes) = (Some(ranks), nodes);
                if let Tests::Listed(input) = &mut job.spec.tests {
                    input.shapes = vec![squarest_grid(ranks)];
                }
                match site {
                    Site::ThisMachine { devices, .. } => job.spec_here(wishes.clone(), devices),
                    Site::Cluster { client, .. } => job.spec_for(client, Mode::Foreground).await,
                }
            }
        }
    }

    /// Queues one run, to work in `dir`.
    pub async fn submit(
        &self,
        client: &Client,
        venue: Venue,
        mut spec: JobSpec,
        dir: &Path,
    ) -> anyhow::Result<JobId> {
        let Self::Module { draft, has_files } = self else {
            return Ok(client.submit(&spec, Blobs::default(), &()).await?);
        };
        if *has_files {
            move_into(&mut spec, dir, venue)?;
        }
        let mut draft = draft.clone();
        draft.spec = spec;
        Ok(draft.submit(client, venue).await?.0)
    }

    /// The time of HPL's solve alone, from the report in `dir`. A module's whole run counts.
    pub fn own_seconds(&self, dir: &Path) -> anyhow::Result<Option<f64>> {
        let Self::Hpl { .. } = self else {
            return Ok(None);
        };
        let path = dir.join(STDOUT_FILE);
        let seconds = || {
            let report: serde_json::Value = serde_json::from_slice(&std::fs::read(&path)?)?;
            (report["tests"][0]["seconds"].as_f64()).context("it holds no test")
        };
        (seconds().map(Some))
            .with_context(|| format!("cannot read HPL's report {}", path.display()))
    }
}

fn squarest_grid(ranks: u32) -> Shape {
    let p = (1..=ranks.isqrt()).rfind(|&p| ranks.is_multiple_of(p));
    let p = p.unwrap_or(1);
    Shape { p, q: ranks / p }
}

/// Makes the job as it would be if it were submitted from `dir`.
fn move_into(spec: &mut JobSpec, dir: &Path, venue: Venue) -> anyhow::Result<()> {
    let name = (dir.to_str())
        .with_context(|| format!("a guest cannot see {}, which is not UTF-8", dir.display()))?;
    let files = &mut spec.files;
    let from = PathBuf::from(std::mem::replace(&mut files.submit_dir, name.into()));
    for argument in spec.step.args.iter_mut().skip(1) {
        if let Some(moved) = moved_path(argument, &from, dir) {
            *argument = moved;
        }
    }
    files.sealed_at = Time::now();
    if let (Place::Granted(grants), Venue::Embedded) = (&mut files.place, venue) {
        let own = DirGrant {
            host: dir.into(),
            guest: name.into(),
            writable: true,
        };
        grants.insert(0, own);
    }
    Ok(())
}

/// An absolute path beneath `from`, whole or after `=`, as the same path beneath `to`.
fn moved_path(argument: &str, from: &Path, to: &Path) -> Option<String> {
    let moved = |path: &str| {
        let rest = Path::new(path).strip_prefix(from).ok()?;
        let slash = if path.ends_with('/') && rest != Path::new("") {
            "/"
        } else {
            ""
        };
        Some(format!("{}{slash}", to.join(rest).display()))
    };
    moved(argument).or_else(|| {
        let (name, value) = argument.split_once('=')?;
        Some(format!("{name}={}", moved(value)?))
    })
}
