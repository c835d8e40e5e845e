//! Which size finishes soonest, counting its wait in the queue, and the time limit to ask for.

use std::time::Duration;

use super::findings::Findings;

/// The multiples of the largest measured size to which a curve is extended.
const EXTENSIONS: [u32; 2] = [2, 4];
/// A larger size must finish this much sooner to be worth its CPUs.
const WORTHWHILE_GAIN: f64 = 0.05;
const MEASURED_MARGIN: f64 = 1.25;
const EXTRAPOLATED_MARGIN: f64 = 2.0;

/// How long a whole job of some size should take.
#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    pub ranks: u32,
    pub seconds: f64,
    /// What a time limit should allow for.
    cautious_seconds: f64,
    pub is_extrapolated: bool,
}

/// A size that the queue would take.
#[derive(Clone, Copy, Debug)]
pub struct Choice {
    pub estimate: Estimate,
    pub nodes: Option<u32>,
    pub limit: Duration,
    /// Absent if the queue cannot tell.
    pub wait: Option<Duration>,
}

#[derive(Default)]
pub struct Advice {
    /// By rising size.
    pub choices: Vec<Choice>,
    pub best: Option<Choice>,
    /// For someone who would rather not trust the curve. Absent if `best` was measured.
    pub best_measured: Option<Choice>,
}

pub fn estimates(findings: &Findings) -> Vec<Estimate> {
    let reliable = (findings.fair_points()).filter(|it| !findings.failed.contains(&it.ranks));
    let measured = reliable.map(|point| Estimate {
        ranks: point.ranks,
        seconds: point.elapsed,
        cautious_seconds: point.longest_elapsed * MEASURED_MARGIN,
        is_extrapolated: false,
    });
    measured
        .chain(extrapolated(findings).into_iter().flatten())
        .collect()
}

fn extrapolated(findings: &Findings) -> Option<impl Iterator<Item = Estimate>> {
    let largest = findings.fair_points().last()?.ranks;
    let curve = findings.curve_of(|point| point.elapsed)?;
    let is_sound = findings.curve?.doubt().or(curve.doubt()).is_none();
    // No curve predicts a crash or a hang.
    let has_failed_above = findings.failed.range(largest..).next().is_some();
    let sizes = (EXTENSIONS.into_iter()).filter_map(move |times| largest.checked_mul(times));
    (is_sound && !has_failed_above).then_some(sizes.map(move |ranks| {
        let seconds = curve.seconds(ranks.into());
        Estimate {
            ranks,
            seconds,
            cautious_seconds: seconds * EXTRAPOLATED_MARGIN,
            is_extrapolated: true,
        }
    }))
}

impl Estimate {
    /// In whole minutes. The margin gives way to the partition's limit, but the time itself does not.
    pub fn time_limit(&self, partition_limit: Option<Duration>) -> Duration {
        let minutes = ((self.cautious_seconds / 60.0).ceil() as u64).max(1);
        let wanted = Duration::from_secs(minutes.saturating_mul(60));
        match partition_limit {
            Some(most) if self.seconds < most.as_secs_f64() => wanted.min(most),
            _ => wanted,
        }
    }
}

impl Choice {
    /// Seconds from now, if its start is known.
    pub fn finish(&self) -> Option<f64> {
        Some(self.wait?.as_secs_f64() + self.estimate.seconds)
    }
}

impl Advice {
    pub fn among(choices: Vec<Choice>) -> Self {
        let best = soonest(&choices);
        let mut measured = choices.clone();
        measured.retain(|choice| !choice.estimate.is_extrapolated);
        Self {
            best_measured: (best.filter(|it| it.estimate.is_extrapolated)).and(soonest(&measured)),
            best,
            choices,
        }
    }
}

/// The smallest that finishes about as soon as any. Run times alone decide only if no start is known.
fn soonest(choices: &[Choice]) -> Option<Choice> {
    let is_any_known = choices.iter().any(|choice| choice.wait.is_some());
    let finish = |choice: &Choice| match is_any_known {
        true => choice.finish(),
        false => Some(choice.estimate.seconds),
    };
    let first = choices.iter().filter_map(finish).min_by(f64::total_cmp)?;
    let is_as_good =
        |choice: &&Choice| finish(choice).is_some_and(|it| it <= first * (1.0 + WORTHWHILE_GAIN));
    choices.iter().find(is_as_good).copied()
}

#[cfg(test)]
mod tests {
    use gangway_wire::job::JobState;

    use super::*;
    use crate::scale::runs::Run;

    fn runs(sizes: &[u32], time: fn(f64) -> f64) -> Vec<Run> {
        (sizes.iter().map(|&n| Run::completed(n, time(n.into())))).collect()
    }

    fn amdahl(ranks: f64) -> f64 {
        100.0 + 3200.0 / ranks
    }

    /// `wait` gives the seconds that a size would wait.
    fn advise(runs: &[Run], wait: fn(u32) -> Option<u64>) -> Advice {
        let choice = |estimate: Estimate| Choice {
            estimate,
            nodes: None,
            limit: estimate.time_limit(None),
            wait: wait(estimate.ranks).map(Duration::from_secs),
        };
        Advice::among(
            estimates(&Findings::of(runs))
                .into_iter()
                .map(choice)
                .collect(),
        )
    }

    fn summary(choice: Option<Choice>) -> (u32, bool, u64) {
        let Choice {
            estimate, limit, ..
        } = choice.unwrap();
        (
            estimate.ranks,
            estimate.is_extrapolated,
            limit.as_secs() / 60,
        )
    }

    #[test]
    fn an_idle_queue_favours_a_larger_size_which_is_marked_and_given_more_margin() {
        let advice = advise(&runs(&[1, 2, 4, 8], amdahl), |_| Some(0));
        assert_eq!(summary(advice.best), (32, true, 7));
        assert_eq!(summary(advice.best_measured), (8, false, 11));
    }

    #[test]
    fn a_wait_counts_as_much_as_a_run() {
        let runs = runs(&[1, 2, 4, 8], amdahl);
        let long = advise(&runs, |ranks| Some(if ranks > 4 { 3600 } else { 0 }));
        assert_eq!(summary(long.best), (4, false, 19));
        assert!(long.best_measured.is_none());
        let short = advise(&runs, |ranks| Some(if ranks > 4 { 600 } else { 0 }));
        assert_eq!(summary(short.best).0, 32);
    }

    #[test]
    fn a_size_with_no_known_start_is_chosen_only_if_none_has_one() {
        let runs = runs(&[1, 2], amdahl);
        assert_eq!(
            summary(advise(&runs, |ranks| (ranks == 1).then_some(0)).best).0,
            1
        );
        assert_eq!(summary(advise(&runs, |_| None).best).0, 2);
    }

    #[test]
    fn more_ranks_that_gain_little_or_lose_are_not_recommended() {
        let flat = runs(&[1, 2, 4, 8], |n| 100.0 + 8.0 / n);
        assert_eq!(summary(advise(&flat, |_| Some(0)).best).0, 2);
        let talkative = runs(&[1, 2, 4, 8, 16], |n| 160.0 / n + 10.0 * (n - 1.0));
        assert_eq!(summary(advise(&talkative, |_| Some(0)).best).0, 4);
    }

    #[test]
    fn nothing_is_extrapolated_from_two_sizes_or_past_a_failure() {
        let mut crashed = runs(&[1, 2, 4], amdahl);
        crashed.push(Run::ended(8, 1.0, JobState::Failed));
        for (runs, largest) in [(runs(&[1, 2], amdahl), 2), (crashed, 4)] {
            let choices = advise(&runs, |_| Some(0)).choices;
            assert_eq!(summary(choices.last().copied()).0, largest);
        }
    }

    #[test]
    fn the_margin_gives_way_to_the_partitions_limit() {
        let estimate = estimates(&Findings::of(&[Run::completed(1, 550.0)]))[0];
        let limit = |most| {
            estimate
                .time_limit(Some(Duration::from_secs(most)))
                .as_secs()
        };
        assert_eq!([limit(3600), limit(600), limit(500)], [720, 600, 720]);
    }
}
