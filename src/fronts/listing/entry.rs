//! One row's job or tasks, and the facts that several commands tell about it.

use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use gangway_wire::hostlist;
use gangway_wire::job::{Ending, JobId, JobInfo, JobState};
use gangway_wire::native::Gpus;
use gangway_wire::pattern::{self, Subject};
use gangway_wire::spec::Memory;
use gangway_wire::units::{Size, Time};

use super::spelling;

/// What Slurm gives `%a` where there is no one task.
const NO_TASK: u32 = u32::MAX - 1;

#[derive(Clone)]
pub struct Entry {
    /// For tasks that are not jobs of their own: their array, with their progress.
    pub job: Rc<JobInfo>,
    pub tasks: Tasks,
}

/// Which of an array's tasks an entry stands for.
#[derive(Clone)]
pub enum Tasks {
    /// It is a plain job, or a whole array.
    None,
    One(u32),
    /// In rising order.
    Several(Vec<u32>),
}

impl Entry {
    pub fn of(job: &Rc<JobInfo>) -> Self {
        Self {
            job: job.clone(),
            tasks: job.task.map_or(Tasks::None, |(_, index)| Tasks::One(index)),
        }
    }

    /// An entry for each of its tasks.
    pub fn split(self) -> Vec<Self> {
        let Tasks::Several(indices) = &self.tasks else {
            return vec![self];
        };
        let one = |&index| Self {
            job: self.job.clone(),
            tasks: Tasks::One(index),
        };
        indices.iter().map(one).collect()
    }

    pub fn indices(&self) -> &[u32] {
        match &self.tasks {
            Tasks::None => &[],
            Tasks::One(index) => std::slice::from_ref(index),
            Tasks::Several(indices) => indices,
        }
    }

    /// Its own id, if it is in no array.
    pub fn array_id(&self) -> JobId {
        self.job.task.map_or(self.job.id, |(array, _)| array)
    }

    /// Orders by id, with tasks in their array's place.
    pub fn place(&self) -> (JobId, Option<u32>) {
        (self.array_id(), self.indices().first().copied())
    }

    /// `9`, `9_3` or `9_[4-7%2]`.
    pub fn id(&self) -> String {
        match (&self.tasks, self.task_list()) {
            (_, None) => self.job.id.to_string(),
            (Tasks::Several(_), Some(list)) => format!("{}_[{list}]", self.array_id()),
            (_, Some(index)) => format!("{}_{index}", self.array_id()),
        }
    }

    /// `3` or `4-7%2`.
    pub fn task_list(&self) -> Option<String> {
        let list = spelling::indices(self.indices());
        match (&self.tasks, self.throttle()) {
            (Tasks::None, _) => None,
            (Tasks::Several(_), Some(limit)) => Some(format!("{list}%{limit}")),
            _ => Some(list),
        }
    }

    pub fn throttle(&self) -> Option<u32> {
        self.job.array.as_ref()?.tasks.throttle
    }

    pub fn state(&self) -> JobState {
        self.job.progress.state()
    }

    pub fn ending(&self) -> Option<&Ending> {
        Some(&self.job.progress.end()?.ending)
    }

    pub fn is_held(&self) -> bool {
        self.reason().starts_with("JobHeld")
    }

    /// In one of Slurm's words.
    pub fn reason(&self) -> String {
        spelling::reason(&self.job.progress).into()
    }

    pub fn account(&self) -> Option<String> {
        Some(self.job.account.clone()).filter(|name| !name.is_empty())
    }

    pub fn nodes(&self) -> &[String] {
        self.job.progress.run().map_or(&[], |run| &run.nodes)
    }

    pub fn node_list(&self) -> String {
        hostlist::compress(self.nodes())
    }

    /// Those that it has, or the fewest that it could have.
    pub fn node_count(&self) -> u32 {
        match self.nodes().len() {
            0 => self.job.resources.fewest_nodes(),
            count => count as u32,
        }
    }

    pub fn started_at(&self) -> Option<Time> {
        Some(self.job.progress.run()?.started_at)
    }

    pub fn ended_at(&self) -> Option<Time> {
        Some(self.job.progress.end()?.at)
    }

    /// When it started, or should.
    pub fn likely_start(&self) -> Option<Time> {
        self.started_at().or(self.job.progress.expected_start())
    }

    /// When it ended, or will have used its time.
    pub fn latest_end(&self) -> Option<Time> {
        let deadline = || Some(self.likely_start()?.after(self.limit()?));
        self.ended_at().or_else(deadline)
    }

    pub fn limit(&self) -> Option<Duration> {
        self.job.resources.walltime.limit()
    }

    pub fn elapsed(&self) -> Duration {
        let until = self.ended_at().unwrap_or_else(Time::now);
        until.since(self.started_at().unwrap_or(until))
    }

    /// What it reserves on all its nodes.
    pub fn memory(&self) -> Option<Size> {
        let (Size(each), count) = match self.job.resources.memory {
            Memory::Unreserved => return None,
            Memory::PerNode(size) => (size, self.node_count().into()),
            Memory::PerCpu(size) => (size, self.job.resources.cpus()),
        };
        Some(Size(each.saturating_mul(count)))
    }

    /// What it asked for, for each node or CPU.
    pub fn least_memory(&self) -> String {
        match self.job.resources.memory {
            Memory::Unreserved => "0".into(),
            Memory::PerNode(size) | Memory::PerCpu(size) => spelling::memory(size),
        }
    }

    pub fn gpus_per_node(&self) -> u32 {
        match self.job.resources.gpus {
            Gpus::None => 0,
            Gpus::PerRank => (self.job.resources.ranks).div_ceil(self.node_count().max(1)),
            Gpus::PerNode(count) => count,
            Gpus::Named(devices) => devices.iter().count() as u32,
        }
    }

    pub fn gpus(&self) -> u64 {
        match self.job.resources.gpus {
            Gpus::PerRank => self.job.resources.ranks.into(),
            _ => u64::from(self.gpus_per_node()) * u64::from(self.node_count()),
        }
    }

    /// As `cpu=4,mem=2G,node=2,gres/gpu=1`.
    pub fn trackable_resources(&self) -> String {
        let parts = [
            Some(format!("cpu={}", self.job.resources.cpus())),
            (self.memory()).map(|size| format!("mem={}", spelling::memory(size))),
            Some(format!("node={}", self.node_count())),
            (self.gpus() > 0).then(|| format!("gres/gpu={}", self.gpus())),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(",")
    }

    // Only a job's owner and admins are told what follows.

    pub fn command(&self) -> Option<String> {
        Some(self.job.details.as_ref()?.args.join(" ")).filter(|line| !line.is_empty())
    }

    pub fn work_dir(&self) -> Option<String> {
        Some(self.job.details.as_ref()?.files.submit_dir.clone()).filter(|dir| !dir.is_empty())
    }

    /// Until it starts.
    pub fn dependencies(&self) -> Option<String> {
        let all = self.job.details.as_ref()?.dependencies.iter();
        let all: Vec<_> = all.map(ToString::to_string).collect();
        (!all.is_empty() && self.state() == JobState::Pending).then(|| all.join(","))
    }

    pub fn constraint(&self) -> Option<String> {
        Some(self.job.details.as_ref()?.constraint.as_ref()?.to_string())
    }

    pub fn stdout_path(&self) -> Option<String> {
        self.path(self.job.details.as_ref()?.files.stdout.as_ref()?)
    }

    pub fn stderr_path(&self) -> Option<String> {
        match &self.job.details.as_ref()?.files.stderr {
            Some(pattern) => self.path(pattern),
            None => self.stdout_path(),
        }
    }

    fn path(&self, pattern: &str) -> Option<String> {
        let index = match self.tasks {
            Tasks::One(index) => index,
            _ => NO_TASK,
        };
        let subject = Subject {
            job: self.job.id,
            name: &self.job.name,
            owner: &self.job.owner,
            task: Some((self.array_id(), index)),
        };
        let name = pattern::expand_on(self.nodes().first().map(String::as_str), pattern, subject);
        let path = Path::new(&self.work_dir()?).join(name);
        Some(path.display().to_string())
    }
}
