//! Keeps a study within its CPU time, by the time limit that it gives each run.

use std::time::Duration;

use gangway_wire::units::Walltime;

use super::runs::Run;

/// Without `-t`, a run is taken to hang once it needs this many times the slowest so far, and a minute.
const PATIENCE: u32 = 5;
const MINUTE: Duration = Duration::from_secs(60);

#[derive(Clone, Copy)]
pub struct Budget {
    /// CPUs held, times the time that they were held.
    pub total: Option<Duration>,
    /// What `-t` gave.
    pub each_run: Option<Walltime>,
    pub partition_limit: Option<Duration>,
}

/// What is left would not pay for a run.
#[derive(Debug, PartialEq, Eq)]
pub struct Shortfall {
    pub needed: Duration,
    pub left: Duration,
}

pub fn cost(cpus: u64, time: Duration) -> Duration {
    time.saturating_mul(cpus.try_into().unwrap_or(u32::MAX))
}

pub fn spent(runs: &[Run]) -> Duration {
    (runs.iter().map(Run::cost)).fold(Duration::ZERO, Duration::saturating_add)
}

impl Budget {
    /// The time limit for a run of this size, after `earlier` ones.
    pub fn limit(&self, ranks: u32, cpus: u64, earlier: &[Run]) -> Result<Walltime, Shortfall> {
        let own = match self.each_run {
            Some(given) => given.limit(),
            None => least(self.partition_limit, patience(earlier)),
        };
        let Some(total) = self.total else {
            return Ok(own.map_or(Walltime::Unlimited, Walltime::Limited));
        };
        let left = total.saturating_sub(spent(earlier));
        let affordable = Duration::from_secs(left.as_secs() / cpus.max(1));
        // More ranks seldom take less CPU time, and a run that is cut off measures nothing.
        let smaller = (earlier.iter()).filter(|run| run.ranks <= ranks && run.bounds_the_work());
        let likely = smaller.max_by_key(|run| run.ranks).map(Run::cost);
        let whole_seconds = likely.unwrap_or_default().as_secs_f64() / cpus.max(1) as f64;
        let shortest = Duration::from_secs((whole_seconds.ceil() as u64).max(1));
        if affordable < shortest {
            let needed = cost(cpus, shortest);
            return Err(Shortfall { needed, left });
        }
        Ok(Walltime::Limited(
            own.map_or(affordable, |own| own.min(affordable)),
        ))
    }
}

fn patience(earlier: &[Run]) -> Option<Duration> {
    let completed = earlier.iter().filter(|run| run.seconds.is_some());
    let slowest = completed.map(|run| run.elapsed).max()?;
    let limit = slowest.saturating_mul(PATIENCE).saturating_add(MINUTE);
    Some(Duration::from_secs(limit.as_secs()).min(Walltime::LONGEST))
}

pub fn least(one: Option<Duration>, other: Option<Duration>) -> Option<Duration> {
    one.into_iter().chain(other).min()
}

#[cfg(test)]
mod tests {
    use gangway_wire::job::JobState;

    use super::*;

    const fn seconds(count: u64) -> Duration {
        Duration::from_secs(count)
    }

    fn budget(total: u64) -> Budget {
        Budget {
            total: Some(seconds(total)),
            each_run: None,
            partition_limit: None,
        }
    }

    #[test]
    fn runs_that_last_as_long_as_they_may_never_pass_the_budget() {
        for total in [1, 7, 100, 3600] {
            for share in [0.1, 0.5, 1.0] {
                let mut runs = Vec::new();
                for ranks in [1, 2, 3, 8, 64, 1, 2, 3] {
                    if let Ok(limit) = budget(total).limit(ranks, ranks.into(), &runs) {
                        let time = limit.limit().unwrap().as_secs_f64() * share;
                        runs.push(Run::completed(ranks, time));
                    }
                }
                assert!(!runs.is_empty() && spent(&runs) <= seconds(total));
            }
        }
    }

    #[test]
    fn a_run_that_would_be_cut_off_is_not_started() {
        let mut runs = vec![Run::completed(1, 40.0)];
        assert_eq!(
            budget(100).limit(2, 2, &runs),
            Ok(Walltime::Limited(seconds(30)))
        );
        runs.push(Run::completed(2, 22.0));
        let (needed, left) = (seconds(44), seconds(16));
        assert_eq!(
            budget(100).limit(4, 4, &runs),
            Err(Shortfall { needed, left })
        );
    }

    #[test]
    fn a_crash_is_charged_but_says_nothing_of_the_next_runs_cost() {
        let runs = [Run::ended(1, 60.0, JobState::Failed)];
        assert_eq!(
            budget(100).limit(2, 2, &runs),
            Ok(Walltime::Limited(seconds(20)))
        );
        let runs = [Run::ended(1, 60.0, JobState::Timeout)];
        assert!(budget(100).limit(2, 2, &runs).is_err());
    }

    #[test]
    fn a_hang_cannot_take_the_whole_budget_unless_the_time_flag_allows_it() {
        let (mut budget, runs) = (budget(3600), [Run::completed(1, 10.0)]);
        assert_eq!(
            budget.limit(2, 2, &runs),
            Ok(Walltime::Limited(seconds(110)))
        );
        budget.partition_limit = Some(seconds(90));
        assert_eq!(
            budget.limit(2, 2, &runs),
            Ok(Walltime::Limited(seconds(90)))
        );
        budget.each_run = Some(Walltime::Unlimited);
        assert_eq!(
            budget.limit(2, 2, &runs),
            Ok(Walltime::Limited(seconds(1795)))
        );
    }
}
