//! Makes the runs one at a time, so that none disturbs another, and records what became of each.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use gangway_wire::job::{JobId, JobInfo, JobState, exit};
use gangway_wire::units::Walltime;
use tokio::sync::watch;

use super::budget::{self, Shortfall};
use super::directory::Directory;
use super::plan::{Plan, Planned};
use super::views::{count, span};
use super::{Study, site};
use crate::job_flags::Venue;
use crate::signals::Interrupts;
use crate::transfer::{self, Log};
use crate::{foreground, terminal};

pub struct Run {
    pub ranks: u32,
    pub cpus: u64,
    pub is_crowded: bool,
    /// Absent without a cluster.
    pub job: Option<JobId>,
    pub directory: PathBuf,
    pub limit: Walltime,
    pub state: JobState,
    pub reason: Option<String>,
    /// From the job's start to its end or its limit.
    pub elapsed: Duration,
    /// The time that is compared between sizes, if it completed.
    pub seconds: Option<f64>,
}

/// Runs of one size that were not made.
pub struct LeftOut {
    pub ranks: u32,
    pub runs: u32,
    pub reason: String,
}

#[derive(Default)]
pub struct Record {
    pub runs: Vec<Run>,
    pub left_out: Vec<LeftOut>,
    pub exit_code: u8,
}

impl Run {
    pub fn cost(&self) -> Duration {
        budget::cost(self.cpus, self.elapsed)
    }

    /// Being cancelled says nothing against its size.
    pub fn has_failed(&self) -> bool {
        !matches!(self.state, JobState::Completed | JobState::Cancelled)
    }

    /// Whether the problem is known to take at least as long as it ran.
    pub fn bounds_the_work(&self) -> bool {
        matches!(self.state, JobState::Completed | JobState::Timeout)
    }
}

impl Record {
    fn leave_out(&mut self, ranks: u32, reason: String) {
        match self.left_out.iter_mut().find(|it| it.ranks == ranks) {
            Some(earlier) => earlier.runs += 1,
            None => self.left_out.push(LeftOut {
                ranks,
                runs: 1,
                reason,
            }),
        }
    }

    fn fail(&mut self, code: u8) {
        if self.exit_code == 0 {
            self.exit_code = code;
        }
    }
}

impl Study {
    /// Every size runs once before any is repeated, so that a short budget goes to the curve.
    pub(super) async fn run_all(
        &mut self,
        plan: &Plan,
        directory: &Directory,
    ) -> anyhow::Result<Record> {
        let interrupted = watch_for_interrupts()?;
        let (mut record, mut is_stopped) = (Record::default(), false);
        let rounds = 1..=self.repeats;
        for (round, size) in rounds.flat_map(|round| plan.sizes.iter().map(move |it| (round, it))) {
            let ranks = size.spec.resources.ranks;
            let has_failed = |run: &Run| run.ranks == ranks && run.has_failed();
            let limit = match self.budget.limit(ranks, size.cpus, &record.runs) {
                _ if is_stopped || *interrupted.borrow() => Err("the study was stopped".into()),
                _ if record.runs.iter().any(has_failed) => Err("it did not complete before".into()),
                Err(Shortfall { needed, left }) => Err(format!(
                    "it needs {} of CPU time, and the budget has {} left",
                    span(needed.as_secs_f64()),
                    span(left.as_secs_f64())
                )),
                Ok(limit) => Ok(limit),
            };
            let limit = match limit {
                Ok(limit) => limit,
                Err(reason) => {
                    record.leave_out(ranks, reason);
                    continue;
                }
            };
            match self
                .run_once(size, round, limit, directory, interrupted.clone())
                .await
            {
                Ok((run, code)) => {
                    is_stopped = run.state == JobState::Cancelled;
                    record.fail(code);
                    record.runs.push(run);
                }
                Err(error) => {
                    terminal::say(format_args!("stopping: {error:#}"));
                    is_stopped = true;
                    record.fail(exit::ENDED_BY_GANGWAY);
                    record.leave_out(ranks, format!("{error:#}"));
                }
            }
        }
        if *interrupted.borrow() {
            record.exit_code = exit::ENDED_BY_GANGWAY;
        }
        Ok(record)
    }

    /// Also gives the code that `gangway run` would have exited with.
    async fn run_once(
        &mut self,
        size: &Planned,
        round: u32,
        limit: Walltime,
        directory: &Directory,
        mut interrupted: watch::Receiver<bool>,
    ) -> anyhow::Result<(Run, u8)> {
        let (ranks, venue) = (size.spec.resources.ranks, self.site.venue());
        let mut dir = directory.for_run(ranks, round)?;
        terminal::say(format_args!(
            "running {} in {}, with a limit of {limit}",
            count(ranks, "rank"),
            dir.name.display()
        ));
        let client = self.site.client(&size.spec.resources).await?;
        let spec = site::with_limit(&size.spec, limit);
        let id = self.subject.submit(&client, venue, spec, &dir.path).await?;
        let job = foreground::Job {
            client: &client,
            id,
            venue,
            reads_input: false,
        };
        // `follow` hears only the signals that come after it begins.
        let cancel_if_interrupted = async {
            if interrupted.wait_for(|&it| it).await.is_ok() {
                let _ = client.cancel(id).await;
            }
            std::future::pending().await
        };
        let ended = tokio::select! {
            ended = job.follow(|output| dir.deliver(output)) => ended,
            never = cancel_if_interrupted => never,
        };
        if ended.is_err() {
            let _ = client.cancel(id).await;
        }
        let ended = ended?;
        let (mut code, job) = (ended.report(), &ended.job);
        if venue == Venue::Embedded
            && job
                .details
                .as_ref()
                .is_some_and(|it| !it.unopened.is_empty())
        {
            terminal::say(
                "a run sees only its own directory; add any file that it needs with --input PATH",
            );
        }
        if let Err(error) = transfer::fetch(&client, job, &[], None, Log::Seen).await {
            terminal::say(format_args!("{error:#}"));
            code = if code == 0 {
                exit::ENDED_BY_GANGWAY
            } else {
                code
            };
        }
        let (state, elapsed) = (job.progress.state(), elapsed(job, limit));
        let seconds = match state {
            JobState::Completed => {
                let own = self.subject.own_seconds(&dir.path);
                Some(
                    own.with_context(|| format!("job {id}"))?
                        .unwrap_or(elapsed.as_secs_f64()),
                )
            }
            _ => None,
        };
        let run = Run {
            ranks,
            cpus: size.cpus,
            is_crowded: size.is_crowded,
            job: (venue == Venue::Cluster).then_some(id),
            directory: dir.name,
            limit,
            state,
            reason: job.progress.reason(),
            elapsed,
            seconds,
        };
        Ok((run, code))
    }
}

fn elapsed(job: &JobInfo, limit: Walltime) -> Duration {
    let (Some(run), Some(end)) = (job.progress.run(), job.progress.end()) else {
        return Duration::ZERO;
    };
    (end.at.since(run.started_at)).min(limit.limit().unwrap_or(Duration::MAX))
}

/// The first signal ends the study in good order. A second does not wait for that.
fn watch_for_interrupts() -> std::io::Result<watch::Receiver<bool>> {
    let mut interrupts = Interrupts::catch_with_hang_up()?;
    let (sender, receiver) = watch::channel(false);
    tokio::spawn(async move {
        interrupts.next().await;
        sender.send_replace(true);
        interrupts.next().await;
        std::process::exit(exit::ENDED_BY_GANGWAY.into());
    });
    Ok(receiver)
}

#[cfg(test)]
impl Run {
    pub fn completed(ranks: u32, seconds: f64) -> Self {
        Self::ended(ranks, seconds, JobState::Completed)
    }

    pub fn ended(ranks: u32, seconds: f64, state: JobState) -> Self {
        Self {
            ranks,
            cpus: ranks.into(),
            is_crowded: false,
            job: None,
            directory: PathBuf::new(),
            limit: Walltime::Unlimited,
            state,
            reason: None,
            elapsed: Duration::from_secs_f64(seconds),
            seconds: (state == JobState::Completed).then_some(seconds),
        }
    }
}
