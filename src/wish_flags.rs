//! The flags that say where and when a job should run, in Slurm's spelling.

use std::str::FromStr;

use anyhow::ensure;
use clap::builder::NonEmptyStringValueParser;
use gangway_client::{Client, ClientError};
use gangway_wire::wishes::{After, Constraint, Dependency, WishError, Wishes};

use crate::job_flags::Venue;
use crate::job_name::JobName;
use crate::terminal;

#[derive(clap::Args, Default)]
pub struct WishFlags {
    /// The partition to run in [default: the cluster's default]
    #[arg(short, long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    partition: Option<String>,
    /// The queue to charge [default: the first of yours]
    #[arg(short = 'A', long, value_name = "QUEUE", value_parser = NonEmptyStringValueParser::new())]
    account: Option<String>,
    /// The features that its nodes must have, as 'avx2&(ib|roce)'
    #[arg(short = 'C', long, value_name = "FEATURES")]
    constraint: Option<Constraint>,
    /// The GPUs to reserve on each node
    #[arg(long, value_name = "gpu[:TYPE][:N]")]
    gres: Option<Gres>,
    /// Share its nodes with no other job
    #[arg(long)]
    exclusive: bool,
    /// A higher priority goes first; only an admin may go above 0
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    priority: Option<i32>,
    /// Lower its priority by this much
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    nice: Option<i32>,
    /// Wait for other jobs: afterok, afternotok or afterany, then :JOB for each, with commas between
    #[arg(short, long, value_name = "LIST")]
    pub dependency: Option<Dependencies>,
}

impl WishFlags {
    pub fn gpus_per_node(&self) -> Option<u32> {
        let count = self.gres.as_ref().map(|gres| gres.count);
        count.filter(|&count| count > 0)
    }

    /// All but the dependencies, whose names only a controller can turn into ids.
    pub fn wishes(&self, venue: Venue, has_time_limit: bool) -> anyhow::Result<Wishes> {
        let gres = self.gres.as_ref().filter(|gres| gres.count > 0);
        let anywhere = Wishes {
            constraint: self.constraint.clone(),
            gpu_type: gres.and_then(|gres| gres.kind.clone()),
            ..Wishes::default()
        };
        if venue == Venue::Embedded {
            self.check_without_cluster()?;
            return Ok(anywhere);
        }
        Ok(Wishes {
            partition: self.partition.clone(),
            account: self.account.clone(),
            exclusive: self.exclusive,
            priority: (self.priority.unwrap_or(0)).saturating_sub(self.nice.unwrap_or(0)),
            default_time: !has_time_limit,
            ..anywhere
        })
    }

    fn check_without_cluster(&self) -> anyhow::Result<()> {
        ensure!(
            self.dependency.is_none(),
            "--dependency needs a cluster; without one, there is no other job to wait for"
        );
        let flags = [
            ("--partition", self.partition.is_some()),
            ("--account", self.account.is_some()),
            ("--exclusive", self.exclusive),
            ("--priority", self.priority.is_some()),
            ("--nice", self.nice.is_some()),
        ];
        let given = flags.into_iter().filter(|&(_, is_given)| is_given);
        let given: Vec<_> = given.map(|(flag, _)| flag).collect();
        if !given.is_empty() {
            terminal::say(format_args!(
                "ignoring {}: without a cluster there is no queue",
                given.join(", ")
            ));
        }
        Ok(())
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Gres {
    kind: Option<String>,
    count: u32,
}

impl FromStr for Gres {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let expected = "expected gpu, gpu:N, gpu:TYPE or gpu:TYPE:N, as in gpu:h100:2";
        let is_word = |word: &str| word.starts_with(|first: char| first.is_ascii_alphabetic());
        let (kind, count) = match text.split(':').collect::<Vec<_>>()[..] {
            ["gpu"] => (None, "1"),
            ["gpu", kind] if is_word(kind) => (Some(kind), "1"),
            ["gpu", count] => (None, count),
            ["gpu", kind, count] if !kind.is_empty() => (Some(kind), count),
            _ => return Err(expected),
        };
        Ok(Self {
            kind: kind.map(String::from),
            count: count.parse().map_err(|_| expected)?,
        })
    }
}

/// As [`Dependency::parse_list`] reads them, but a job may be an array's task.
#[derive(Clone, Debug, Default)]
pub struct Dependencies(Vec<(After, JobName)>);

impl FromStr for Dependencies {
    type Err = WishError;

    fn from_str(text: &str) -> Result<Self, WishError> {
        let mut all = Vec::new();
        for item in text.split(',') {
            let (kind, jobs) = item.split_once(':').unwrap_or(("afterany", item));
            for job in jobs.split(':') {
                let name = job.trim().parse().map_err(|_| WishError::Dependency)?;
                let (JobName::Job(id) | JobName::Task { array: id, .. }) = name;
                let parsed = Dependency::parse_list(&format!("{kind}:{id}"))?;
                all.extend(parsed.iter().map(|it| (it.after, name)));
            }
        }
        Ok(Self(all))
    }
}

impl Dependencies {
    pub async fn by_id(&self, client: &Client) -> Result<Vec<Dependency>, ClientError> {
        let mut all = Vec::new();
        for &(after, name) in &self.0 {
            let job = name.id(client).await?;
            all.push(Dependency { after, job });
        }
        Ok(all)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gres_takes_a_type_and_a_count_or_either() {
        for (text, kind, count) in [
            ("gpu", None, 1),
            ("gpu:2", None, 2),
            ("gpu:h100", Some("h100"), 1),
            ("gpu:4090:3", Some("4090"), 3),
        ] {
            let kind = kind.map(String::from);
            assert_eq!(text.parse(), Ok(Gres { kind, count }), "{text}");
        }
        for text in [
            "",
            "mic:1",
            "gpu:",
            "gpu::1",
            "gpu:-1",
            "gpu:a:b",
            "gpu:a:1:1",
        ] {
            assert!(text.parse::<Gres>().is_err(), "{text}");
        }
    }
}
