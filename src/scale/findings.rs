//! What the runs show: a time for each size, its speed-up and efficiency, and a curve.

use std::collections::BTreeSet;

use super::fit::Curve;
use super::runs::Run;

/// Stands in for a time too short for the clock, so that ratios stay finite.
const SHORTEST_SECONDS: f64 = 1e-6;

/// A size at which a run completed. Times are medians over its runs.
#[derive(Clone, Copy)]
pub struct Point {
    pub ranks: u32,
    pub runs: usize,
    pub seconds: f64,
    /// The gap between its slowest and fastest runs, as a share of `seconds`.
    pub spread: f64,
    /// Of the whole job, which for HPL is more than the solve.
    pub elapsed: f64,
    pub longest_elapsed: f64,
    pub is_crowded: bool,
}

pub struct Findings {
    /// By rising size.
    pub points: Vec<Point>,
    /// Through the points that were not crowded.
    pub curve: Option<Curve>,
    /// The sizes at which a run did not complete.
    pub failed: BTreeSet<u32>,
}

impl Findings {
    pub fn of(runs: &[Run]) -> Self {
        let sizes: BTreeSet<_> = runs.iter().map(|run| run.ranks).collect();
        let failed = runs.iter().filter(|run| run.has_failed());
        let mut findings = Self {
            points: (sizes.into_iter().filter_map(|ranks| Point::of(ranks, runs))).collect(),
            curve: None,
            failed: failed.map(|run| run.ranks).collect(),
        };
        findings.curve = findings.curve_of(|point| point.seconds);
        findings
    }

    pub fn fair_points(&self) -> impl Iterator<Item = &Point> {
        self.points.iter().filter(|point| !point.is_crowded)
    }

    pub fn curve_of(&self, time: fn(&Point) -> f64) -> Option<Curve> {
        let points: Vec<_> = self.fair_points().map(|it| (it.ranks, time(it))).collect();
        Curve::fit(&points)
    }

    /// Over the smallest size that completed.
    pub fn speed_up(&self, seconds: f64) -> f64 {
        self.points
            .first()
            .map_or(1.0, |base| base.seconds / seconds)
    }

    pub fn ideal_speed_up(&self, ranks: f64) -> f64 {
        (self.points.first()).map_or(1.0, |base| ranks / f64::from(base.ranks))
    }

    pub fn efficiency(&self, ranks: f64, seconds: f64) -> f64 {
        self.speed_up(seconds) / self.ideal_speed_up(ranks)
    }
}

impl Point {
    fn of(ranks: u32, runs: &[Run]) -> Option<Self> {
        let runs = runs
            .iter()
            .filter(|run| run.ranks == ranks && run.seconds.is_some());
        let sorted = |time: fn(&Run) -> f64| {
            let mut all: Vec<_> = runs
                .clone()
                .map(|run| time(run).max(SHORTEST_SECONDS))
                .collect();
            all.sort_by(f64::total_cmp);
            all
        };
        let seconds = sorted(|run| run.seconds.unwrap_or_default());
        let elapsed = sorted(|run| run.elapsed.as_secs_f64());
        Some(Self {
            ranks,
            runs: seconds.len(),
            seconds: median(&seconds)?,
            spread: (seconds.last()? - seconds.first()?) / median(&seconds)?,
            elapsed: median(&elapsed)?,
            longest_elapsed: *elapsed.last()?,
            is_crowded: runs.clone().any(|run| run.is_crowded),
        })
    }
}

fn median(sorted: &[f64]) -> Option<f64> {
    let upper = sorted.get(sorted.len() / 2)?;
    Some(upper.midpoint(sorted[(sorted.len() - 1) / 2]))
}

#[cfg(test)]
mod tests {
    use gangway_wire::job::JobState;

    use super::*;

    #[test]
    fn medians_are_compared_with_the_smallest_size_that_completed() {
        let findings = Findings::of(&[
            Run::ended(1, 60.0, JobState::Timeout),
            Run::completed(2, 40.0),
            Run::completed(8, 90.0),
            Run::completed(8, 19.0),
            Run::completed(8, 20.0),
        ]);
        let point = findings.points[1];
        assert_eq!((point.ranks, point.seconds, point.runs), (8, 20.0, 3));
        assert_eq!(findings.speed_up(point.seconds), 2.0);
        assert_eq!(findings.efficiency(8.0, point.seconds), 0.5);
    }

    #[test]
    fn a_crowded_run_is_shown_but_not_fitted() {
        let mut runs = [1, 2, 4].map(|ranks| Run::completed(ranks, 50.0));
        runs[2].is_crowded = true;
        let findings = Findings::of(&runs);
        assert_eq!(
            (findings.points.len(), findings.curve.unwrap().sizes),
            (3, 2)
        );
    }
}
