//! Who goes first under the default order.

use gangway_scheduler::policy::{Queue, Settings};

use crate::model::{HOUR, Job, MINUTE, job, nodes, queue, settings};
use crate::simulator::Simulator;

/// Keeps enough of each job waiting to fill the cluster, for four days. Gives their parts of it.
fn parts<const N: usize>(queues: Vec<Queue>, jobs: [Job; N]) -> [f64; N] {
    let mut sim = Simulator::new(settings(|it| it.queues = queues), nodes(&[16]));
    let mut used = [0.0; N];
    while sim.now < 96 * HOUR {
        for job in &jobs {
            let waiting = sim
                .waiting
                .iter()
                .filter(|it| sim.jobs[it].owner == job.owner);
            (waiting.count()..16 / job.resources.ranks as usize)
                .for_each(|_| _ = sim.submit(job.clone()));
        }
        sim.settle();
        let held = jobs
            .each_ref()
            .map(|job| sim.cpus_held(|it| it.owner == job.owner));
        let since = sim.now;
        sim.step(96 * HOUR);
        for (used, held) in used.iter_mut().zip(held) {
            *used += held as f64 * (sim.now - since) as f64 / (16 * 96 * HOUR) as f64;
        }
    }
    used
}

#[track_caller]
fn assert_near<const N: usize>(parts: [f64; N], expected: [f64; N]) {
    let is_near = parts
        .iter()
        .zip(expected)
        .all(|(part, expected)| (part - expected).abs() < 0.08);
    assert!(is_near, "{parts:?} is far from {expected:?}");
}

fn three_to_one() -> Vec<Queue> {
    vec![queue("a", 3.0), queue("b", 1.0)]
}

#[test]
fn backlogged_queues_share_by_weight() {
    let jobs = [
        job(2, 60).charged_to("a"),
        job(2, 60).by("bob").charged_to("b"),
    ];
    assert_near(parts(three_to_one(), jobs), [0.75, 0.25]);
}

#[test]
fn the_sizes_of_jobs_hardly_sway_the_shares() {
    for (one, other) in [(job(8, 120), job(2, 30)), (job(2, 30), job(8, 120))] {
        let jobs = [one.charged_to("a"), other.by("bob").charged_to("b")];
        assert_near(parts(three_to_one(), jobs), [0.75, 0.25]);
    }
}

#[test]
fn nested_queues_divide_their_parents_share() {
    let queues = vec![
        queue("a", 1.0),
        queue("a/x", 3.0),
        queue("a/y", 1.0),
        queue("b", 1.0),
    ];
    let jobs = [("ann", "x"), ("bob", "a/y"), ("cat", "b")]
        .map(|(owner, queue)| job(2, 60).by(owner).charged_to(queue));
    assert_near(parts(queues, jobs), [0.375, 0.125, 0.5]);
}

#[test]
fn an_idle_share_is_borrowed() {
    assert_near(parts(three_to_one(), [job(2, 60).charged_to("b")]), [1.0]);
}

/// Whether `later` starts before `earlier`, when both wait behind a job that fills the cluster.
fn passes(sim: &mut Simulator, earlier: Job, later: Job) -> bool {
    sim.offer(job(4, 10).by("root"));
    let [earlier, later] = [earlier, later].map(|it| sim.offer(it));
    sim.run_out();
    sim.starts[&later] < sim.starts[&earlier]
}

fn after(history: impl IntoIterator<Item = Job>) -> Simulator {
    let mut sim = Simulator::new(Settings::default(), nodes(&[4]));
    for job in history {
        sim.submit(job);
        sim.run_out();
    }
    sim
}

#[test]
fn a_light_user_passes_a_heavy_one() {
    let history = |heavy| vec![job(4, 60).by(heavy); 10];
    assert!(passes(
        &mut after(history("ann")),
        job(4, 30),
        job(4, 30).by("bob")
    ));
    assert!(!passes(
        &mut after(history("bob")),
        job(4, 30),
        job(4, 30).by("bob")
    ));
}

#[test]
fn old_use_counts_for_less_than_new() {
    for (days, is_forgiven) in [(0, false), (35, true)] {
        let mut sim = after(vec![job(4, 60); 10]);
        sim.run_until(sim.now + days * 24 * HOUR);
        sim.submit(job(4, 120).by("bob"));
        sim.run_out();
        assert_eq!(
            passes(&mut sim, job(4, 30).by("bob"), job(4, 30)),
            is_forgiven
        );
    }
}

#[test]
fn a_job_that_is_likely_to_be_short_goes_first() {
    assert!(passes(&mut after([]), job(4, 600), job(4, 10)));
    // The same use and the same honesty, in runs of different lengths.
    let history = [vec![job(4, 300)], vec![job(4, 10).by("bob"); 30]].concat();
    assert!(passes(
        &mut after(history),
        job(4, 600),
        job(4, 600).by("bob")
    ));
}

#[test]
fn one_who_asks_for_far_too_much_time_loses_a_tie() {
    for (ann_asks, bob_asks) in [(3000, 30), (30, 3000)] {
        let runs = |owner, asks| job(4, asks).by(owner).with(|it| it.runs = 30 * MINUTE);
        let history = (0..10).flat_map(|_| [runs("ann", ann_asks), runs("bob", bob_asks)]);
        assert_eq!(
            passes(&mut after(history), job(4, 20), job(4, 20).by("bob")),
            ann_asks > bob_asks
        );
    }
}
