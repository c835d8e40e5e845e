//! A job and its steps, as the rows of `sacct`.

use std::time::Duration;

use gangway_client::{Client, ClientError};
use gangway_wire::job::{End, InnerStep, JobKind, JobState, Usage};
use gangway_wire::units::Time;

use crate::fronts::listing::Entry;

#[derive(Clone)]
pub struct Row {
    pub entry: Entry,
    /// What follows the dot in its id, if it is a step.
    pub step: Option<String>,
    pub name: String,
    pub nodes: Vec<String>,
    pub ranks: u32,
    pub cpus: u64,
    pub started_at: Option<Time>,
    pub end: Option<End>,
    pub usage: Usage,
}

impl Row {
    pub fn of_job(entry: Entry) -> Self {
        let job = &entry.job;
        Self {
            step: None,
            name: job.name.clone(),
            nodes: entry.nodes().to_vec(),
            ranks: job.resources.ranks,
            cpus: job.resources.cpus(),
            started_at: entry.started_at(),
            end: job.progress.end().cloned(),
            usage: job.usage,
            entry,
        }
    }

    /// A script is the step `batch`, and a program that is a job by itself is step 0.
    pub async fn with_steps(client: &Client, entry: Entry) -> Result<Vec<Self>, ClientError> {
        let (id, kind) = (entry.job.id, entry.job.kind);
        let whole = Self::of_job(entry);
        if whole.nodes.is_empty() {
            return Ok(vec![whole]);
        }
        if kind == JobKind::Program {
            let step = Some("0".into());
            return Ok(vec![whole.clone(), Self { step, ..whole }]);
        }
        let steps = match client.steps(id).await {
            // They may be for the job's owner only.
            Err(ClientError::Refused(_)) => Vec::new(),
            steps => steps?,
        };
        let mut rows = vec![whole.clone()];
        if kind == JobKind::Script {
            rows.push(whole.batch_step(&steps));
        }
        rows.extend(steps.into_iter().map(|step| whole.inner_step(step)));
        Ok(rows)
    }

    fn batch_step(&self, steps: &[InnerStep]) -> Self {
        let of_steps = (steps.iter()).fold(Usage::default(), |sum, step| sum.and(step.usage));
        Self {
            step: Some("batch".into()),
            name: "batch".into(),
            nodes: self.nodes.iter().take(1).cloned().collect(),
            ranks: 1,
            cpus: self.cpus.div_ceil(self.nodes.len().max(1) as u64),
            usage: Usage {
                cpu: self.usage.cpu.saturating_sub(of_steps.cpu),
                ..self.usage
            },
            ..self.clone()
        }
    }

    fn inner_step(&self, step: InnerStep) -> Self {
        Self {
            entry: self.entry.clone(),
            step: Some(step.id.0.saturating_sub(1).to_string()),
            name: step.name,
            nodes: step.nodes,
            ranks: step.ranks,
            cpus: u64::from(step.ranks) * u64::from(step.cpus_per_rank),
            started_at: Some(step.started_at),
            end: step.end.or_else(|| self.end.clone()),
            usage: step.usage,
        }
    }

    pub fn state(&self) -> JobState {
        match (&self.end, self.started_at) {
            (Some(end), _) => end.ending.state(),
            (None, Some(_)) => JobState::Running,
            (None, None) => JobState::Pending,
        }
    }

    /// In whole seconds.
    pub fn elapsed(&self) -> Duration {
        let until = self.end.as_ref().map_or_else(Time::now, |end| end.at);
        Duration::from_secs(until.since(self.started_at.unwrap_or(until)).as_secs())
    }
}
