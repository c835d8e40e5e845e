//! Asks the controller for the jobs that a command is about.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;
use std::time::Duration;

use gangway_client::{Client, ClientError};
use gangway_wire::job::{JobId, JobInfo, JobState, Progress, Usage};
use gangway_wire::units::Time;

use super::{Entry, Pick, Tasks};
use crate::views::arrays;

/// How long a job that has ended is still listed with the queue, as by Slurm's `MinJobAge`.
pub const RECENT: Duration = Duration::from_secs(300);

/// Jobs, arrays and tasks, each as it was last seen.
#[derive(Default)]
pub struct Survey {
    jobs: BTreeMap<JobId, Rc<JobInfo>>,
    /// What was asked for, and does not exist.
    pub unknown: Vec<Pick>,
}

impl Survey {
    /// Those that `picks` name, however old. With no picks, the queue and what has ended `since`.
    pub async fn take(
        client: &Client,
        picks: &[Pick],
        since: Option<Time>,
        owners: &[String],
    ) -> Result<Self, ClientError> {
        let mut survey = Self::default();
        if !picks.is_empty() {
            survey.add_named(client, picks).await?;
            return Ok(survey);
        }
        // The queue first, so that a job that ends meanwhile is in one list or the other.
        survey.add(client.queue().await?);
        if since.is_some() {
            let owner = owners.first().filter(|_| owners.len() == 1).cloned();
            survey.add(client.history(owner, since, u32::MAX).await?);
        }
        Ok(survey)
    }

    async fn add_named(&mut self, client: &Client, picks: &[Pick]) -> Result<(), ClientError> {
        // One forecast serves them all, where each `status` would make its own.
        let mut queue = Self::default();
        if picks.len() > 1 {
            queue.add(client.queue().await?);
        }
        let (mut opened, mut read_whole) = (HashSet::new(), HashSet::new());
        for pick in picks {
            let job = match self.jobs.get(&pick.job).or(queue.jobs.get(&pick.job)) {
                Some(job) => Some(job.clone()),
                None => match client.status(pick.job).await {
                    Err(ClientError::Refused(_)) => None,
                    found => Some(Rc::new(found?)),
                },
            };
            let Some(job) = job.filter(|job| pick.exists_in(job)) else {
                self.unknown.push(pick.clone());
                continue;
            };
            self.jobs.insert(job.id, job.clone());
            if job.array.is_none() {
                continue;
            }
            if job.progress.end().is_none() && opened.insert(job.id) {
                if queue.jobs.is_empty() {
                    queue.add(client.queue().await?);
                }
                let is_its_own = |it: &&Rc<JobInfo>| it.task.is_some_and(|(id, _)| id == job.id);
                let live = queue.jobs.values().filter(is_its_own);
                self.jobs.extend(live.map(|task| (task.id, task.clone())));
            }
            match pick.indices.as_deref() {
                Some(&[index]) => self.add(client.task(job.id, index).await?),
                _ if read_whole.insert(job.id) => self.add(client.tasks_of(&job).await?),
                _ => {}
            }
        }
        Ok(())
    }

    /// Only the queue says why a job waits, so what it said is kept.
    fn add(&mut self, jobs: impl IntoIterator<Item = JobInfo>) {
        for job in jobs {
            if job.progress.state() != JobState::Pending || !self.jobs.contains_key(&job.id) {
                self.jobs.insert(job.id, Rc::new(job));
            }
        }
    }

    /// An entry for each job and array, with none for tasks.
    pub fn wholes(&self) -> impl Iterator<Item = Entry> {
        let jobs = self.jobs.values().filter(|job| job.task.is_none());
        jobs.map(Entry::of)
    }

    /// An entry for each job and task, and one for those of an array's tasks that are not yet
    /// jobs of their own. They come in order of id, and tasks in their array's place.
    pub fn entries(&self) -> Vec<Entry> {
        let mut last_issued = HashMap::new();
        let mut live: HashMap<_, Vec<_>> = HashMap::new();
        for job in self.jobs.values() {
            if let Some((array, index)) = job.task {
                last_issued.insert(array, index);
                if job.progress.end().is_none() {
                    live.entry(array).or_default().push(JobInfo::clone(job));
                }
            }
        }
        let entry = |job: &Rc<JobInfo>| {
            if job.array.is_none() {
                return Some(Entry::of(job));
            }
            // The tasks may have been read after the array, and so be further on.
            let last = last_issued.get(&job.id);
            let rest = arrays::unissued(job)?;
            let rest: Vec<_> = rest.indices().filter(|it| Some(it) > last).collect();
            let live = live.get(&job.id).map_or(&[][..], Vec::as_slice);
            (!rest.is_empty()).then(|| Entry {
                job: Rc::new(as_unissued(job, live)),
                tasks: Tasks::Several(rest),
            })
        };
        let mut entries: Vec<_> = self.jobs.values().filter_map(entry).collect();
        entries.sort_by_key(Entry::place);
        entries
    }

    /// Gathers an array's waiting tasks into one entry, as Slurm shows them. Those that are held
    /// stay apart from those that are not. `entries` are in the order of [`Self::entries`].
    pub fn gather_waiting(&self, entries: Vec<Entry>) -> Vec<Entry> {
        let mut gathered: Vec<Entry> = Vec::new();
        let mut places = HashMap::new();
        for entry in entries {
            let is_fresh = entry.state() == JobState::Pending && entry.job.requeues == 0;
            let array = (self.jobs.get(&entry.array_id())).filter(|it| it.array.is_some());
            let Some(array) = array.filter(|_| is_fresh) else {
                gathered.push(entry);
                continue;
            };
            let key = (array.id, entry.is_held());
            let place = *places.entry(key).or_insert_with(|| {
                let job = Rc::new(JobInfo {
                    progress: entry.job.progress.clone(),
                    ..JobInfo::clone(array)
                });
                let tasks = Tasks::Several(Vec::new());
                gathered.push(Entry { job, tasks });
                gathered.len() - 1
            });
            if let Tasks::Several(indices) = &mut gathered[place].tasks {
                indices.extend(entry.indices());
            }
        }
        gathered
    }
}

/// The array as its tasks that have not been issued see it: they wait, or went with it.
fn as_unissued(array: &JobInfo, live: &[JobInfo]) -> JobInfo {
    let progress = match array.progress.end().cloned() {
        Some(end) => Progress::Ended { run: None, end },
        None => {
            let (reason, expected_start) = arrays::outlook(array, live);
            Progress::Waiting {
                reason,
                expected_start,
            }
        }
    };
    JobInfo {
        progress,
        usage: Usage::default(),
        ..array.clone()
    }
}
