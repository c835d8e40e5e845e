//! The ids and options by which a user chooses jobs.

use std::collections::HashMap;
use std::fmt;
use std::str::FromStr;

use gangway_client::{Client, ClientError};
use gangway_wire::job::{JobId, JobInfo};
use gangway_wire::wishes::Array;

use super::spelling::{self, StateWord};
use super::{CLUSTER, Entry, Tasks};

/// A job, an array, or some of an array's tasks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pick {
    pub job: JobId,
    /// In rising order.
    pub indices: Option<Vec<u32>>,
}

impl Pick {
    fn new(job: &str, indices: Option<&str>) -> Option<Self> {
        let indices = match indices {
            Some(list) => Some(list.parse::<Array>().ok()?.indices().collect()),
            None => None,
        };
        let job = job.parse().ok()?;
        Some(Self { job, indices })
    }

    /// Reads `9`, `9[]` or `9[3]`, each perhaps followed by a server's name.
    pub fn from_pbs(text: &str) -> Option<Self> {
        let id = text.trim().split(['.', '@']).next()?;
        match id.split_once('[') {
            None => Self::new(id, None),
            Some((job, "]")) => Self::new(job, None),
            Some((job, list)) => Self::new(job, Some(list.strip_suffix(']')?)),
        }
    }

    /// Whether `job`, which has its id, has any of the tasks that it names.
    pub fn exists_in(&self, job: &JobInfo) -> bool {
        self.indices.as_ref().is_none_or(|wanted| {
            let mut all = job.array.iter().flat_map(|array| array.tasks.indices());
            all.any(|index| wanted.binary_search(&index).is_ok())
        })
    }
}

impl fmt::Display for Pick {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.indices.as_deref() {
            None => self.job.fmt(f),
            Some([index]) => write!(f, "{}_{index}", self.job),
            Some(indices) => write!(f, "{}_[{}]", self.job, spelling::indices(indices)),
        }
    }
}

/// One word of Slurm's ids: `9,12_3,14_[1-3,7]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Picks(pub Vec<Pick>);

impl Picks {
    pub fn all(words: impl IntoIterator<Item = Self>) -> Vec<Pick> {
        words.into_iter().flat_map(|word| word.0).collect()
    }
}

impl FromStr for Picks {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let pick = |id: &str| {
            let pick = match id.split_once('_') {
                None => Pick::new(id, None),
                Some((job, "*")) => Pick::new(job, None),
                Some((job, list)) => Pick::new(job, Some(list.trim_matches(['[', ']']))),
            };
            pick.ok_or_else(|| {
                format!("Invalid job id {id:?}; name a job as 9, and tasks as 9_3 or 9_[1-4]")
            })
        };
        let picks = gangway_wire::hostlist::items(text).map(pick);
        match picks.collect::<Result<Vec<_>, _>>()? {
            picks if picks.is_empty() => Err("expected at least one job's id".into()),
            picks => Ok(Self(picks)),
        }
    }
}

/// What a job must be. An empty list asks nothing.
#[derive(Default)]
pub struct Choice {
    pub picks: Vec<Pick>,
    pub users: Vec<String>,
    pub names: Vec<String>,
    pub partitions: Vec<String>,
    pub accounts: Vec<String>,
    pub nodes: Vec<String>,
    pub states: Vec<StateWord>,
}

impl Choice {
    /// The entries that fit, each with only the tasks that do.
    pub fn among(&self, entries: impl IntoIterator<Item = Entry>) -> Vec<Entry> {
        let mut picks: HashMap<_, Vec<_>> = HashMap::new();
        for pick in &self.picks {
            picks.entry(pick.job).or_default().push(pick);
        }
        let narrow = |mut entry: Entry| {
            let ids = [entry.job.id, entry.array_id()];
            let own = || ids.iter().filter_map(|id| picks.get(id)).flatten();
            if picks.is_empty() || own().any(|pick| pick.indices.is_none()) {
                return Some(entry);
            }
            let is_picked = |index: &u32| {
                let mut lists = own().filter_map(|pick| pick.indices.as_ref());
                lists.any(|list| list.binary_search(index).is_ok())
            };
            let picked: Vec<_> = entry.indices().iter().copied().filter(is_picked).collect();
            entry.tasks = match picked[..] {
                [] => return None,
                [index] => Tasks::One(index),
                _ => Tasks::Several(picked),
            };
            Some(entry)
        };
        let fitting = entries.into_iter().filter(|entry| self.fits(entry));
        fitting.filter_map(narrow).collect()
    }

    fn fits(&self, entry: &Entry) -> bool {
        let job = &entry.job;
        admits(&self.users, &job.owner)
            && admits(&self.names, &job.name)
            && admits(&self.partitions, &job.partition)
            && admits(&self.accounts, &job.account)
            && (self.nodes.is_empty() || entry.nodes().iter().any(|it| self.nodes.contains(it)))
            && (self.states.is_empty() || self.states.iter().any(|it| it.means(entry.state())))
    }
}

/// Whether an option that lists `wanted` lets `name` through.
pub fn admits(wanted: &[String], name: &str) -> bool {
    wanted.is_empty() || wanted.iter().any(|it| it == name)
}

/// The cluster's names for the users that were `typed`, and for the caller if `me`.
///
/// Scripts say `-u $USER` to mean the caller, whose name on the cluster may be another.
pub async fn user_names(
    client: &Client,
    mut typed: Vec<String>,
    me: bool,
) -> Result<Vec<String>, ClientError> {
    let login = std::env::var("USER").or_else(|_| std::env::var("LOGNAME"));
    let count = typed.len();
    typed.retain(|name| login.as_ref() != Ok(name));
    if me || typed.len() < count {
        typed.push(client.who_am_i().await?.name);
    }
    Ok(typed)
}

/// For `--clusters`, which workflow tools pass whether or not there are several.
pub fn one_cluster(name: &str) -> Result<String, String> {
    match name {
        "all" | CLUSTER => Ok(name.into()),
        _ => Err(format!(
            "there is only one cluster, {CLUSTER}; GANGWAY_CLUSTER chooses another"
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_name_jobs_and_tasks_in_slurms_and_pbss_ways() {
        let Picks(picks) = "9, 12_3,14_[1-3,7%2] 15_*\r\n".parse().unwrap();
        let shown: Vec<_> = picks.iter().map(Pick::to_string).collect();
        assert_eq!(shown, ["9", "12_3", "14_[1-3,7]", "15"]);
        for text in ["", ",", "abc", "9_", "9.0", "-1", "9_[1-99999999]"] {
            assert!(text.parse::<Picks>().is_err(), "{text}");
        }
        for (text, shown) in [
            ("9", Some("9")),
            ("9.server.example@other", Some("9")),
            ("9[].server", Some("9")),
            ("9[3].server", Some("9_3")),
            ("9[3", None),
            ("long", None),
        ] {
            let pick = Pick::from_pbs(text).map(|pick| pick.to_string());
            assert_eq!(pick.as_deref(), shown, "{text}");
        }
    }
}
