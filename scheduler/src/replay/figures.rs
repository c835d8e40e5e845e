//! What a replay is judged by.

use std::collections::HashSet;

use serde::Serialize;

use super::TraceJob;

/// A job shorter than this many seconds counts as this long in its slowdown.
const SLOWDOWN_BOUND: i64 = 10;
const HOUR: f64 = 3600.0;

/// What each figure adds to the loss.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LossWeights {
    /// For each unit of mean bounded slowdown.
    pub slowdown: f64,
    /// For each hour of the mean wait, and likewise the next three.
    pub mean_wait: f64,
    pub max_wait: f64,
    /// Of the size of job that waits longest on average.
    pub size_wait: f64,
    pub first_job_wait: f64,
    /// For each per cent of the machine that stood idle.
    pub idle: f64,
    /// For each per cent of jobs that had not started when the last was submitted.
    pub jobs_not_started: f64,
    /// For each per cent of users who had by then had none started.
    pub users_not_served: f64,
}

impl Default for LossWeights {
    fn default() -> Self {
        Self {
            slowdown: 1.0,
            mean_wait: 5.0,
            max_wait: 0.25,
            size_wait: 1.0,
            first_job_wait: 2.0,
            idle: 1.0,
            jobs_not_started: 1.0,
            users_not_served: 1.0,
        }
    }
}

/// Waits and slowdowns are of the jobs that started at all.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Figures {
    pub jobs: usize,
    /// Those that a limit would have refused.
    pub refused: usize,
    pub mean_wait_s: f64,
    pub max_wait_s: i64,
    pub bounded_slowdown: f64,
    /// From the first submission to the last end.
    pub utilisation: f64,
    pub waits_by_size: Vec<SizeClass>,
    /// The mean, over users.
    pub first_job_wait_s: f64,
    /// By the time of the last submission, as is `users_served`.
    pub jobs_started: usize,
    pub users: usize,
    pub users_served: usize,
    pub loss: f64,
}

/// The jobs of 1 CPU, of 2 to 4, of 5 to 16, and so on.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SizeClass {
    pub min_cpus: u64,
    pub max_cpus: u64,
    pub jobs: usize,
    pub mean_wait_s: f64,
    pub max_wait_s: i64,
}

#[derive(Clone, Copy, Default)]
struct Waits {
    count: usize,
    sum: f64,
    max: i64,
}

impl Waits {
    fn add(&mut self, wait: i64) {
        (self.count, self.sum, self.max) =
            (self.count + 1, self.sum + wait as f64, self.max.max(wait));
    }

    fn mean(self) -> f64 {
        self.sum / self.count.max(1) as f64
    }
}

impl Figures {
    /// `starts` is what [`super::play`] gave for `jobs`.
    pub fn of(jobs: &[TraceJob], starts: &[Option<i64>], cpus: u32, weights: &LossWeights) -> Self {
        let Some((first, last)) = jobs.first().zip(jobs.last()) else {
            return Self::default();
        };
        let (mut all, mut firsts, mut by_size) =
            (Waits::default(), Waits::default(), [Waits::default(); 17]);
        let (mut slowdowns, mut work, mut last_end, mut jobs_started) =
            (0.0, 0.0, last.submitted, 0);
        let (mut seen, mut served) = (HashSet::new(), HashSet::new());
        for (job, start) in jobs.iter().zip(starts) {
            let is_first = seen.insert(job.user);
            let Some(start) = *start else { continue };
            let wait = start - job.submitted;
            all.add(wait);
            by_size[u64::from(job.width).next_power_of_two().ilog2().div_ceil(2) as usize]
                .add(wait);
            if is_first {
                firsts.add(wait);
            }
            if start <= last.submitted {
                jobs_started += 1;
                served.insert(job.user);
            }
            slowdowns += ((wait + job.ran) as f64 / job.ran.max(SLOWDOWN_BOUND) as f64).max(1.0);
            work += f64::from(job.width) * job.ran as f64;
            last_end = last_end.max(start + job.ran);
        }
        let class = |(index, waits): (u32, Waits)| SizeClass {
            min_cpus: 4u64.pow(index) / 4 + 1,
            max_cpus: 4u64.pow(index),
            jobs: waits.count,
            mean_wait_s: waits.mean(),
            max_wait_s: waits.max,
        };
        let mut figures = Self {
            jobs: jobs.len(),
            refused: jobs.len() - all.count,
            mean_wait_s: all.mean(),
            max_wait_s: all.max,
            bounded_slowdown: slowdowns / all.count.max(1) as f64,
            utilisation: work / (f64::from(cpus) * (last_end - first.submitted).max(1) as f64),
            waits_by_size: (0..)
                .zip(by_size)
                .filter(|(_, waits)| waits.count > 0)
                .map(class)
                .collect(),
            first_job_wait_s: firsts.mean(),
            jobs_started,
            users: seen.len(),
            users_served: served.len(),
            loss: 0.0,
        };
        figures.loss = figures.loss(weights);
        figures
    }

    fn loss(&self, weights: &LossWeights) -> f64 {
        let missing = |part: usize, whole: usize| 100.0 * (1.0 - part as f64 / whole as f64);
        let worst_size = self
            .waits_by_size
            .iter()
            .map(|class| class.mean_wait_s)
            .fold(0.0, f64::max);
        weights.slowdown * self.bounded_slowdown
            + weights.mean_wait * self.mean_wait_s / HOUR
            + weights.max_wait * self.max_wait_s as f64 / HOUR
            + weights.size_wait * worst_size / HOUR
            + weights.first_job_wait * self.first_job_wait_s / HOUR
            + weights.idle * 100.0 * (1.0 - self.utilisation)
            + weights.jobs_not_started * missing(self.jobs_started, self.jobs)
            + weights.users_not_served * missing(self.users_served, self.users)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_figures_of_three_jobs_are_those_worked_by_hand() {
        let job = |submitted, ran, width, user| TraceJob {
            submitted,
            ran,
            limit: ran,
            width,
            user,
        };
        let jobs = [job(0, 100, 4, 1), job(10, 5, 5, 2), job(20, 50, 1, 1)];
        let figures = Figures::of(
            &jobs,
            &[Some(0), Some(100), Some(20)],
            5,
            &LossWeights::default(),
        );
        assert_eq!((figures.mean_wait_s, figures.max_wait_s), (30.0, 90));
        assert_eq!(figures.bounded_slowdown, (1.0 + 9.5 + 1.0) / 3.0);
        assert_eq!(figures.utilisation, 475.0 / 525.0);
        assert_eq!(
            (
                figures.first_job_wait_s,
                figures.jobs_started,
                figures.users_served
            ),
            (45.0, 2, 1)
        );
        let sizes: Vec<_> = figures
            .waits_by_size
            .iter()
            .map(|it| (it.min_cpus, it.max_cpus, it.max_wait_s))
            .collect();
        assert_eq!(sizes, [(1, 1, 0), (2, 4, 0), (5, 16, 90)]);
    }
}
