//! Searches for the weights with the least loss on the first part of a trace, and tests them on the rest.

use std::time::Duration;

use super::{Figures, LossWeights, TraceJob, play};
use crate::policy::{Order, Settings, Weights};

/// The search sees this share of the jobs.
const TRAINING_SHARE: f64 = 0.6;
const SWEEPS: usize = 2;
/// A change must lower the loss by this share, since a smaller gain is likely chance.
const WORTHWHILE: f64 = 0.005;

/// How to set one weight, and the values that are tried for it.
type Dial = (fn(&mut Weights, f64), &'static [f64]);

const DIALS: [Dial; 7] = [
    (
        |it, hours| it.overdue = Duration::from_secs_f64(hours * 3600.0),
        &[8.0, 16.0, 32.0, 64.0, 128.0],
    ),
    (|it, value| it.width = value, &[0.0, 0.3, 0.7, 1.0]),
    (|it, value| it.waiting = value, &[0.0, 0.1, 0.2, 0.5, 1.0]),
    (|it, value| it.run_time = value, &[0.5, 1.0, 2.0]),
    (|it, value| it.fair_share = value, &[0.2, 0.7, 1.5]),
    (|it, value| it.standing = value, &[0.0, 1.0, 2.0]),
    (|it, value| it.overasking = value, &[0.05, 0.2, 0.5]),
];

pub struct Tuning {
    pub weights: Weights,
    pub replays: usize,
    /// With the weights that were given, and then with the best found.
    pub on_first_part: [Figures; 2],
    pub on_the_rest: [Figures; 2],
}

/// Changes one weight at a time, and keeps each change that helps. Gives nothing for too few jobs to divide.
pub fn tune(
    jobs: &[TraceJob],
    cpus: u32,
    settings: &Settings,
    loss: &LossWeights,
) -> Option<Tuning> {
    let (first_part, rest) = jobs.split_at((jobs.len() as f64 * TRAINING_SHARE) as usize);
    first_part.first().zip(rest.first())?;
    let judge = |jobs: &[TraceJob], weights: Weights| {
        let settings = Settings {
            order: Order::Default,
            weights,
            ..settings.clone()
        };
        Figures::of(jobs, &play(jobs, cpus, &settings), cpus, loss)
    };
    let before = judge(first_part, settings.weights);
    let (mut best, mut tried) = ((settings.weights, before.clone()), vec![settings.weights]);
    for (set, values) in DIALS.iter().cycle().take(SWEEPS * DIALS.len()) {
        let with = |&value| {
            let mut weights = best.0;
            set(&mut weights, value);
            weights
        };
        let fresh: Vec<_> = values
            .iter()
            .map(with)
            .filter(|weights| !tried.contains(weights))
            .collect();
        let results: Vec<_> = std::thread::scope(|scope| {
            let threads: Vec<_> = fresh
                .iter()
                .map(|&weights| scope.spawn(move || (weights, judge(first_part, weights))))
                .collect();
            threads
                .into_iter()
                .map(|thread| thread.join().expect("a replay does not panic"))
                .collect()
        });
        let enough = best.1.loss * (1.0 - WORTHWHILE);
        let better = results
            .into_iter()
            .filter(|(_, figures)| figures.loss < enough);
        best = better
            .min_by(|a, b| a.1.loss.total_cmp(&b.1.loss))
            .unwrap_or(best);
        tried.extend(fresh);
    }
    Some(Tuning {
        weights: best.0,
        replays: tried.len(),
        on_the_rest: [settings.weights, best.0].map(|weights| judge(rest, weights)),
        on_first_part: [before, best.1],
    })
}
