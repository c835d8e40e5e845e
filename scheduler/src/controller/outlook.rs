//! Tells each waiting job what it waits for, and when it should start.

use std::collections::HashMap;

use gangway_wire::job::{JobId, JobInfo, Progress};
use gangway_wire::spec::JobSpec;
use gangway_wire::units::{Time, Walltime};

use super::Core;
use super::allowance::Allowance;
use super::queue::Standing;
use crate::policy::{Event, Forecast};
use crate::store::JobRecord;

/// Stands for a job that is only being tried. It comes after every real one.
const TRIAL: JobId = JobId(u64::MAX);

impl Core {
    /// Every job that has not ended, oldest first; and last of all `trial`, as if it were queued too.
    /// Each comes without its details, which may be long.
    pub(super) async fn outlook(&self, trial: Option<JobRecord>) -> Vec<(JobRecord, JobInfo)> {
        let now = Time::now();
        let (mut policy, mut jobs) = {
            let queue = self.queue.lock();
            (
                queue.policy().clone(),
                queue.standings().collect::<Vec<_>>(),
            )
        };
        if let Some(record) = trial {
            let is_live = |job: JobId| {
                jobs.binary_search_by_key(&job, |(record, _)| record.id)
                    .is_ok()
            };
            let standing = match record.prerequisites().find(|&job| is_live(job)) {
                _ if record.tweaks.held.is_some() => {
                    Standing::Held("JobHeldUser: it would wait for `gangway release`".into())
                }
                Some(job) => Standing::Kept(format!("Dependency: waits for job {job} to end")),
                None => {
                    policy.handle(
                        now,
                        Event::Queued {
                            job: TRIAL,
                            request: record.request(),
                        },
                    );
                    Standing::Waiting
                }
            };
            jobs.push((record, standing));
        }
        let describe = move || {
            let names = |(record, _): &(JobRecord, _)| record.outline(&policy);
            let infos: Vec<_> = jobs.iter().map(names).collect();
            let infos = fill_in(infos, &jobs, &policy.forecast(now), now);
            let records = jobs.into_iter().map(|(record, _)| record);
            records.zip(infos).collect()
        };
        tokio::task::spawn_blocking(describe)
            .await
            .unwrap_or_default()
    }

    /// A job that has not ended. Only one that waits takes a forecast.
    pub(super) async fn live_job(&self, asker: &Allowance, id: JobId) -> Option<JobInfo> {
        let is_waiting = matches!(
            self.queue.lock().record(id)?.state.progress,
            Progress::Waiting { .. }
        );
        if !is_waiting && !self.queue.lock().is_held(id) {
            return self.queue.lock().info(id);
        }
        let _turn = asker.work.take().await;
        let mut jobs = self.outlook(None).await.into_iter();
        let (record, outline) = jobs.find(|(record, _)| record.id == id)?;
        Some(JobInfo {
            details: Some(record.details()),
            ..outline
        })
    }

    /// What would become of this job if it were submitted now.
    pub(super) async fn try_out(&self, owner: &str, spec: JobSpec) -> Option<JobInfo> {
        let record = JobRecord::new(TRIAL, owner.into(), spec.into());
        let (record, job) = self.outlook(Some(record)).await.pop()?;
        Some(JobInfo {
            id: JobId(0),
            details: Some(record.details()),
            ..job
        })
    }
}

fn fill_in(
    mut infos: Vec<JobInfo>,
    jobs: &[(JobRecord, Standing)],
    forecasts: &HashMap<JobId, Forecast>,
    now: Time,
) -> Vec<JobInfo> {
    // An array waits for what its first task waits for.
    let mut firsts = HashMap::new();
    for (record, _) in jobs {
        if let Some(((array, _), forecast)) = record.task.zip(forecasts.get(&record.id)) {
            firsts.entry(array).or_insert(forecast);
        }
    }
    // For each array: how many tasks are live, and when the last of them ends.
    let mut issued: HashMap<JobId, (u32, Option<Time>)> = HashMap::new();
    for (record, standing) in jobs {
        if let Some((array, _)) = record.task {
            let is_starting = matches!(standing, Standing::Waiting).then_some(now);
            let start = forecasts
                .get(&record.id)
                .map_or(is_starting, |forecast| forecast.start);
            let (live, last) = issued.entry(array).or_insert((0, Some(now)));
            (*live, *last) = (
                *live + 1,
                last.zip(end_of(record, start, 1)).map(|(a, b)| a.max(b)),
            );
        }
    }
    // A job can depend only on older ones, so one pass finds the ends that each needs.
    let mut ends: HashMap<JobId, Option<Time>> = HashMap::new();
    for (info, (record, standing)) in infos.iter_mut().zip(jobs) {
        // An array that has begun waits again once it is held.
        if info.array.is_some() && matches!(standing, Standing::Held(_)) {
            info.progress = Progress::default();
        }
        if let Progress::Waiting {
            reason,
            expected_start,
        } = &mut info.progress
        {
            (*reason, *expected_start) = match (
                standing,
                forecasts.get(&info.id).or(firsts.get(&info.id).copied()),
            ) {
                (Standing::Held(reason), _) => (reason.clone(), None),
                (Standing::Kept(reason), _) => {
                    let fenced = record.state.fence.iter().map(|fence| fence.until);
                    let mut waits = record
                        .prerequisites()
                        .filter_map(|job| ends.get(&job).copied())
                        .chain(fenced);
                    (
                        reason.clone(),
                        waits.try_fold(now, |latest, end| Some(latest.max(end?))),
                    )
                }
                (
                    _,
                    Some(Forecast {
                        obstacle: Some(obstacle),
                        start,
                    }),
                ) => (obstacle.to_string(), *start),
                _ if info.id == TRIAL => ("None: it can start now".into(), Some(now)),
                _ => ("Starting: its nodes are getting ready".into(), Some(now)),
            };
        }
        let end = match (&info.array, issued.get(&info.id)) {
            // The tasks still to be issued are taken to go at the pace of those that have been.
            (Some(array), Some(&(live, last_end))) => last_end.map(|last: Time| {
                let rounds = f64::from(array.tasks.count() - array.issued) / f64::from(live);
                last.after(last.since(now).min(Walltime::LONGEST).mul_f64(rounds))
            }),
            (array, _) => {
                let rounds = array.as_ref().map_or(1, |it| {
                    it.tasks
                        .count()
                        .div_ceil(it.tasks.throttle.unwrap_or(u32::MAX))
                });
                end_of(record, info.progress.expected_start(), rounds)
            }
        };
        ends.insert(info.id, end);
    }
    infos
}

/// When a job that runs, or is `expected` to start, will have used its limit so many times over.
fn end_of(record: &JobRecord, expected: Option<Time>, rounds: u32) -> Option<Time> {
    let start = record
        .state
        .progress
        .run()
        .map(|run| run.started_at)
        .or(expected)?;
    Some(start.after(record.resources().walltime.limit()?.saturating_mul(rounds)))
}
